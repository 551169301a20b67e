/// The sets of values for a circuit's parameters, and the matrices that follow from them.
#pragma once

#include "outcore/circuit.h"
#include "workloads/quantum/circuit.h"

namespace outcore::quantum {

/// Bounds what `read_parameter_sets` holds.
std::uint64_t bytes_to_read_sets(const workload::SourceText& file);

/// A line of names, and then a line of numbers for each set.
ParameterSets read_parameter_sets(const workload::SourceText& file);

/// Rounds to an `angle` of so many bits. There is none if the value is out of range.
std::optional<double> as_angle(double value, int width);
inline constexpr std::string_view out_of_a_turn =
    "an \"angle\" is at least 0 and less than 2*pi, and wrapping this one would change a "
    "rotation's sign; declare it \"float\", or give it within that range";

/// One set of values, and all that is computed from it.
class Binding {
 public:
  Binding(const Circuit& circuit, std::span<const double> parameters);

  /// The first gate with an angle that is infinite or NaN, if there is one.
  const VaryingGate* find_undefined() const;
  /// Overwrites the varying gates' entries in the circuit's matrices.
  void fill_in(std::span<Complex> matrices) const;
  /// The derivatives by the parameters, of a result that changes by the real part of the sum of
  /// `slopes[n]` times the change of `Circuit::matrices[n]`.
  std::vector<double> gradient(std::span<const Complex> slopes) const;

 private:
  std::span<const double> angles_of(const VaryingGate& gate) const;

  const Circuit& circuit_;
  std::vector<double> values_;  ///< Those of the tape.
};

/// The gate's matrix for these angles.
std::vector<Complex> matrix_for(const VaryingGate& gate, std::span<const double> angles);

}  // namespace outcore::quantum
