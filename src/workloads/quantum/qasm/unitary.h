/// The small matrices of gates.
#pragma once

#include <complex>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

namespace outcore::quantum::qasm {

/// On a few qubits, of which the first is the lowest bit of an index.
struct Unitary {
  using Entry = std::complex<double>;

  /// The identity.
  explicit Unitary(std::size_t qubits);
  /// Row by row.
  Unitary(std::initializer_list<Entry> values);

  Entry& operator()(std::size_t row, std::size_t column) { return entries[row * size + column]; }
  Entry operator()(std::size_t row, std::size_t column) const {
    return entries[row * size + column];
  }

  std::size_t size = 1;
  std::vector<Entry> entries;
};

Unitary operator*(const Unitary& a, const Unitary& b);

/// A matrix on `targets`, as one on all of `qubits` qubits. It acts where an index has `ones` under
/// `controls`.
Unitary widened(const Unitary& matrix, std::span<const std::uint32_t> targets,
                std::uint64_t controls, std::uint64_t ones, std::size_t qubits);

/// A fractional power takes the eigenvalues' angles in (-pi, pi]. Whole powers of matrices of
/// 0, 1, i and their negatives are exact, and a diagonal matrix stays diagonal.
Unitary power(const Unitary& u, double exponent);

}  // namespace outcore::quantum::qasm
