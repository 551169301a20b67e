#include "workloads/quantum/qasm/library.h"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace outcore::quantum::qasm {
namespace {

using Angles = std::span<const double>;
using Entry = Unitary::Entry;
using std::numbers::pi;

constexpr Entry i{0, 1};
constexpr double root_half = std::numbers::sqrt2 / 2;

Entry phase(double angle) { return std::polar(1.0, angle); }

Unitary x(Angles) { return {0, 1, 1, 0}; }
Unitary y(Angles) { return {0, -i, i, 0}; }
Unitary z(Angles) { return {1, 0, 0, -1}; }
Unitary h(Angles) { return {root_half, root_half, root_half, -root_half}; }
Unitary s(Angles) { return {1, 0, 0, i}; }
Unitary sdg(Angles) { return {1, 0, 0, -i}; }
Unitary t(Angles) { return {1, 0, 0, {root_half, root_half}}; }
Unitary tdg(Angles) { return {1, 0, 0, {root_half, -root_half}}; }
Unitary sx(Angles) { return {{0.5, 0.5}, {0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}}; }
Unitary sxdg(Angles) { return power(sx({}), -1); }
Unitary swap(Angles) { return {1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1}; }
/// The Toffoli gates with relative phases: their last control is a target here.
Unitary rccx(Angles) { return {1, 0, 0, 0, 0, 0, 0, -i, 0, 0, -1, 0, 0, i, 0, 0}; }
Unitary rc3x(Angles) { return {i, 0, 0, 0, 0, 0, 0, 1, 0, 0, -i, 0, 0, -1, 0, 0}; }

Unitary gphase(Angles a) { return {phase(a[0])}; }
Unitary p(Angles a) { return {1, 0, 0, phase(a[0])}; }
Unitary rz(Angles a) { return {phase(-a[0] / 2), 0, 0, phase(a[0] / 2)}; }

Unitary u(Angles a) {
  const double cosine = std::cos(a[0] / 2);
  const double sine = std::sin(a[0] / 2);
  const Entry phi = phase(a[1]);
  const Entry lambda = phase(a[2]);
  return {cosine, -sine * lambda, sine * phi, cosine * phi * lambda};
}

Unitary u2(Angles a) { return u(std::array{pi / 2, a[0], a[1]}); }
Unitary ry(Angles a) { return u(std::array{a[0], 0.0, 0.0}); }

Unitary phased_u(Angles a) {
  Unitary matrix = u(a);
  for (Entry& entry : matrix.entries) entry *= phase(a[3]);
  return matrix;
}

Unitary rx(Angles a) {
  const Entry stay = std::cos(a[0] / 2);
  const Entry flip = -i * std::sin(a[0] / 2);
  return {stay, flip, flip, stay};
}

Unitary rxx(Angles a) {
  const Entry stay = std::cos(a[0] / 2);
  const Entry flip = -i * std::sin(a[0] / 2);
  return {stay, 0, 0, flip, 0, stay, flip, 0, 0, flip, stay, 0, flip, 0, 0, stay};
}

Unitary rzz(Angles a) {
  const Entry odd = phase(a[0] / 2);
  const Entry even = std::conj(odd);
  return {even, 0, 0, 0, 0, odd, 0, 0, 0, 0, odd, 0, 0, 0, 0, even};
}

Unitary ryy(Angles a) {
  Unitary matrix = rxx(a);
  matrix(0, 3) = matrix(3, 0) = -matrix(0, 3);
  return matrix;
}

Unitary rzx(Angles a) {
  const Entry stay = std::cos(a[0] / 2);
  const Entry flip = -i * std::sin(a[0] / 2);
  return {stay, 0, flip, 0, 0, stay, 0, -flip, flip, 0, stay, 0, 0, -flip, 0, stay};
}

/// A rotation by `a[0]`, about the axis in the xy plane that is at the angle `a[1]` from x.
Unitary r(Angles a) {
  Unitary matrix = rx(a);
  matrix(0, 1) *= phase(-a[1]);
  matrix(1, 0) *= phase(a[1]);
  return matrix;
}

/// Applies `matrix` to the basis states `low` and `high` of two qubits.
Unitary between(std::size_t low, std::size_t high, const Unitary& matrix) {
  Unitary wide(2);
  wide(low, low) = matrix(0, 0);
  wide(low, high) = matrix(0, 1);
  wide(high, low) = matrix(1, 0);
  wide(high, high) = matrix(1, 1);
  return wide;
}

Unitary dcx(Angles) { return {1, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1, 0}; }
Unitary ix(Angles) { return {0, i, i, 0}; }
Unitary iswap(Angles) { return between(1, 2, ix({})); }
Unitary xx_plus_yy(Angles a) { return between(1, 2, r(a)); }
Unitary xx_minus_yy(Angles a) { return between(0, 3, r(a)); }

Unitary ecr(Angles) {
  Unitary matrix{0, 1, 0, i, 1, 0, -i, 0, 0, i, 0, 1, -i, 0, 1, 0};
  for (Entry& entry : matrix.entries) entry *= root_half;
  return matrix;
}

template <std::size_t State>
Unitary phase_of_state(Angles a) {
  Unitary matrix(2);
  matrix(State, State) = phase(a[0]);
  return matrix;
}

Unitary pswap(Angles a) { return between(1, 2, {0, phase(a[0]), phase(a[0]), 0}); }
Unitary xy(Angles a) { return between(1, 2, rx(std::array{-a[0]})); }
Unitary gpi(Angles a) { return {0, phase(-a[0]), phase(a[0]), 0}; }
Unitary gpi2(Angles a) { return r(std::array{pi / 2, a[0]}); }

Unitary ms(Angles a) {
  return xx_minus_yy(std::array{a[2], a[0] + a[1]}) * xx_plus_yy(std::array{a[2], a[1] - a[0]});
}

Unitary zz_max(Angles) { return rzz(std::array{pi / 2}); }
Unitary rxxyyzz(Angles a) { return rxx(a) * ryy(a.subspan(1)) * rzz(a.subspan(2)); }
Unitary berkeley(Angles) { return rxxyyzz(std::array{-pi / 2, -pi / 4, 0.0}); }
Unitary root_iswap(Angles) { return xy(std::array{pi / 2}); }
Unitary root_t(Angles) { return p(std::array{pi / 8}); }
Unitary fsim(Angles a) { return xy(std::array{-2 * a[0]}) * phase_of_state<3>(std::array{-a[1]}); }
Unitary sycamore(Angles) { return fsim(std::array{pi / 2, pi / 6}); }

/// Its parameters are in half turns.
Unitary phased_xz(Angles a) {
  Unitary matrix = p(std::array{pi * a[1]}) * r(std::array{pi * a[0], pi * a[2]});
  for (Entry& entry : matrix.entries) entry *= phase(pi * a[0] / 2);
  return matrix;
}

/// The phases of all basis states but the first, where the first qubit is the highest bit.
Unitary diagonal(Angles a) {
  const int qubits = std::countr_zero(a.size() + 1);
  Unitary matrix(static_cast<std::size_t>(qubits));
  for (std::size_t state = 1; state < matrix.size; ++state) {
    std::size_t reversed = 0;
    for (int n = 0; n < qubits; ++n) reversed = reversed << 1U | (state >> n & 1U);
    matrix(reversed, reversed) = phase(a[state - 1]);
  }
  return matrix;
}

// clang-format off
constexpr LibraryGate gates[] = {
    // qelib1.inc and stdgates.inc
    {"id", 0, 0, 0, nullptr},    {"u0", 1, 0, 1, nullptr}, {"delay", 1, 0, 1, nullptr},
    {"gphase", 1, 0, 0, gphase}, {"x", 0, 0, 1, x},        {"cx", 0, 1, 1, x},
    {"ccx", 0, 2, 1, x},         {"c3x", 0, 3, 1, x},      {"c4x", 0, 4, 1, x},
    {"y", 0, 0, 1, y},           {"cy", 0, 1, 1, y},       {"z", 0, 0, 1, z},
    {"cz", 0, 1, 1, z},          {"h", 0, 0, 1, h},        {"ch", 0, 1, 1, h},
    {"s", 0, 0, 1, s},           {"sdg", 0, 0, 1, sdg},    {"t", 0, 0, 1, t},
    {"tdg", 0, 0, 1, tdg},       {"sx", 0, 0, 1, sx},      {"csx", 0, 1, 1, sx},
    {"c3sqrtx", 0, 3, 1, sx},    {"sxdg", 0, 0, 1, sxdg},  {"swap", 0, 0, 2, swap},
    {"cswap", 0, 1, 2, swap},    {"rccx", 0, 1, 2, rccx},  {"rc3x", 0, 2, 2, rc3x},
    {"p", 1, 0, 1, p},           {"phase", 1, 0, 1, p},    {"u1", 1, 0, 1, p},
    {"cp", 1, 1, 1, p},          {"cphase", 1, 1, 1, p},   {"cu1", 1, 1, 1, p},
    {"rx", 1, 0, 1, rx},         {"crx", 1, 1, 1, rx},     {"ry", 1, 0, 1, ry},
    {"cry", 1, 1, 1, ry},        {"rz", 1, 0, 1, rz},      {"crz", 1, 1, 1, rz},
    {"rxx", 1, 0, 2, rxx},       {"rzz", 1, 0, 2, rzz},    {"u2", 2, 0, 1, u2},
    {"u", 3, 0, 1, u},           {"u3", 3, 0, 1, u},       {"cu3", 3, 1, 1, u},
    {"cu", 4, 1, 1, phased_u},
    // Qiskit
    {"cs", 0, 1, 1, s},          {"csdg", 0, 1, 1, sdg},   {"ccz", 0, 2, 1, z},
    {"dcx", 0, 0, 2, dcx},       {"ecr", 0, 0, 2, ecr},    {"iswap", 0, 0, 2, iswap},
    {"ryy", 1, 0, 2, ryy},       {"rzx", 1, 0, 2, rzx},    {"r", 2, 0, 1, r},
    {"xx_plus_yy", 2, 0, 2, xx_plus_yy},
    {"xx_minus_yy", 2, 0, 2, xx_minus_yy},
    // Braket
    {"i", 0, 0, 1, nullptr},     {"si", 0, 0, 1, sdg},     {"ti", 0, 0, 1, tdg},
    {"v", 0, 0, 1, sx},          {"vi", 0, 0, 1, sxdg},    {"cv", 0, 1, 1, sx},
    {"cnot", 0, 1, 1, x},        {"ccnot", 0, 2, 1, x},    {"pswap", 1, 0, 2, pswap},
    {"xy", 1, 0, 2, xy},         {"gpi", 1, 0, 1, gpi},    {"gpi2", 1, 0, 1, gpi2},
    {"prx", 2, 0, 1, r},         {"ms", 3, 0, 2, ms},      {"phaseshift", 1, 0, 1, p},
    {"cphaseshift", 1, 1, 1, p},
    {"cphaseshift00", 1, 0, 2, phase_of_state<0>},
    {"cphaseshift01", 1, 0, 2, phase_of_state<2>},
    {"cphaseshift10", 1, 0, 2, phase_of_state<1>},
    {"xx", 1, 0, 2, rxx},        {"yy", 1, 0, 2, ryy},     {"zz", 1, 0, 2, rzz},
    // pytket, with hqslib1.inc
    {"zz", 0, 0, 2, zz_max},     {"u1q", 2, 0, 1, r},      {"rxxyyzz", 3, 0, 2, rxxyyzz},
    {"sleep", 1, 0, 1, nullptr},
    // BQSKit
    {"b", 0, 0, 2, berkeley},    {"ct", 0, 1, 1, t},       {"st", 0, 0, 1, root_t},
    {"iccx", 0, 2, 1, ix},       {"syc", 0, 0, 2, sycamore}, {"sqisw", 0, 0, 2, root_iswap},
    {"ccp", 1, 2, 1, p},         {"cu2", 2, 1, 1, u2},     {"fsim", 2, 0, 2, fsim},
    {"pxz", 3, 0, 1, phased_xz},
    {"diag", 1, 0, 1, diagonal}, {"diag", 3, 0, 2, diagonal}, {"diag", 7, 0, 3, diagonal},
};
// clang-format on

}  // namespace

std::span<const LibraryGate> library() { return gates; }

}  // namespace outcore::quantum::qasm
