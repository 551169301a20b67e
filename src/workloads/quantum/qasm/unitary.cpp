#include "workloads/quantum/qasm/unitary.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace outcore::quantum::qasm {
namespace {

using Entry = Unitary::Entry;

Unitary identity_like(const Unitary& u) { return Unitary(std::countr_zero(u.size)); }

Unitary adjoint(const Unitary& u) {
  Unitary result = u;
  for (std::size_t r = 0; r < u.size; ++r) {
    for (std::size_t c = 0; c < u.size; ++c) result(r, c) = std::conj(u(c, r));
  }
  return result;
}

/// One Newton-Schulz step, since squaring doubles a matrix's distance from the unitary ones.
Unitary restored(const Unitary& u) {
  Unitary correction = adjoint(u) * u;
  for (Entry& entry : correction.entries) entry *= -0.5;
  for (std::size_t n = 0; n < u.size; ++n) correction(n, n) += 1.5;
  return u * correction;
}

Unitary whole_power(Unitary base, double exponent) {
  Unitary result = identity_like(base);
  while (exponent > 0) {
    if (std::fmod(exponent, 2) == 1) result = result * base;
    exponent = std::floor(exponent / 2);
    base = restored(base * base);
  }
  return result;
}

bool is_diagonal(const Unitary& u) {
  for (std::size_t n = 0; n < u.entries.size(); ++n) {
    if (n % (u.size + 1) != 0 && std::abs(u.entries[n]) > 1e-14) return false;
  }
  return true;
}

/// One sweep of Jacobi's method over the Hermitian part of `turn * u`. It keeps
/// `basis * u * adjoint(basis)` as it is, and returns whether it rotated.
bool sweep(Unitary& u, Unitary& basis, Entry turn) {
  bool rotated = false;
  for (std::size_t p = 0; p < u.size; ++p) {
    for (std::size_t q = p + 1; q < u.size; ++q) {
      const Entry off = (turn * u(p, q) + std::conj(turn * u(q, p))) / 2.0;
      if (std::abs(off) < 1e-15) continue;
      const double gap = (turn * (u(p, p) - u(q, q))).real();
      const double angle = std::atan2(std::copysign(2 * std::abs(off), gap), std::abs(gap)) / 2;
      Unitary rotation = identity_like(u);
      rotation(p, p) = rotation(q, q) = std::cos(angle);
      rotation(p, q) = -std::sin(angle) * off / std::abs(off);
      rotation(q, p) = -std::conj(rotation(p, q));
      u = adjoint(rotation) * u * rotation;
      basis = basis * rotation;
      rotated = true;
    }
  }
  return rotated;
}

/// A unitary matrix shares its eigenvectors with the Hermitian part of any multiple of it. One
/// multiple may merge two eigenvalues, and then the next one parts them.
Unitary fractional_power(Unitary u, double exponent) {
  constexpr int most_tries = 16;
  Unitary basis = identity_like(u);
  for (int turn = 1; turn <= most_tries && !is_diagonal(u); ++turn) {
    int sweeps = 0;
    while (sweeps < most_tries && sweep(u, basis, std::polar(1.0, 1.0 * turn))) ++sweeps;
  }
  Unitary diagonal = identity_like(u);
  for (std::size_t n = 0; n < u.size; ++n) {
    double angle = std::arg(u(n, n));
    // Rounding must not choose the branch at -1.
    if (angle < 1e-11 - std::numbers::pi) angle += 2 * std::numbers::pi;
    diagonal(n, n) = std::polar(1.0, angle * exponent);
  }
  return basis * diagonal * adjoint(basis);
}

}  // namespace

Unitary::Unitary(std::size_t qubits) : size(std::size_t{1} << qubits), entries(size * size) {
  for (std::size_t n = 0; n < size; ++n) (*this)(n, n) = 1;
}

Unitary::Unitary(std::initializer_list<Entry> values)
    : size(std::size_t{1} << (std::countr_zero(values.size()) / 2)), entries(values) {}

Unitary operator*(const Unitary& a, const Unitary& b) {
  Unitary product = a;
  std::fill(product.entries.begin(), product.entries.end(), 0);
  for (std::size_t r = 0; r < a.size; ++r) {
    for (std::size_t k = 0; k < a.size; ++k) {
      if (a(r, k) == 0.0) continue;
      for (std::size_t c = 0; c < a.size; ++c) product(r, c) += a(r, k) * b(k, c);
    }
  }
  return product;
}

Unitary widened(const Unitary& matrix, std::span<const std::uint32_t> targets,
                std::uint64_t controls, std::uint64_t ones, std::size_t qubits) {
  Unitary wide(qubits);
  for (std::size_t row = 0; row < wide.size; ++row) {
    if ((row & controls) != ones) continue;
    for (std::size_t narrow_column = 0; narrow_column < matrix.size; ++narrow_column) {
      std::size_t narrow_row = 0;
      std::size_t column = row;
      for (std::size_t n = 0; n < targets.size(); ++n) {
        narrow_row |= (row >> targets[n] & 1U) << n;
        column ^= ((row >> targets[n] ^ narrow_column >> n) & 1U) << targets[n];
      }
      wide(row, column) = matrix(narrow_row, narrow_column);
    }
  }
  return wide;
}

Unitary power(const Unitary& u, double exponent) {
  if (exponent != std::floor(exponent)) return fractional_power(restored(u), exponent);
  if (exponent == -1) return adjoint(u);
  return whole_power(exponent < 0 ? adjoint(u) : u, std::abs(exponent));
}

}  // namespace outcore::quantum::qasm
