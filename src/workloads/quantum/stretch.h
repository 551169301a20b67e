/// Gates that run one after another, with nothing to decide between them.
#pragma once

#include <memory>
#include <random>

#include "workloads/quantum/circuit.h"
#include "workloads/quantum/staging/recipe.h"
#include "workloads/quantum/staging/staging.h"

namespace outcore::quantum {

/// An instruction's matrix, on the state's qubits.
class Placement {
 public:
  /// `wire_of` and then `qubit_of` lead from an operand to the state's qubit.
  Placement(const Circuit& circuit, const Instruction& instruction, const std::vector<int>& wire_of,
            const std::vector<int>& qubit_of);

  /// The simplified gate, or its inverse.
  Gate gate(std::span<const Complex> matrix, bool inverted = false) const;
  /// Which of the matrix's entries that gate has at this place, conjugation aside.
  std::size_t entry(Mask row, Mask column, bool inverted) const;

 private:
  Roles roles_;
  unsigned targets_;
  std::array<std::uint8_t, 64> place_in_matrix_{};
};

class Stretch {
 public:
  /// So many gates at most are held with their recipe.
  static constexpr Index most_recipe_gates = 4096;

  /// It runs once, with the values that the gates have.
  explicit Stretch(std::vector<Gate> gates) : gates_(std::move(gates)) {}
  /// Gates are added to it. It may run many times from the same layout, and each time takes the
  /// values that the circuit's matrices have then. With `undoes`, it takes the gates' inverses, and
  /// probes those that vary.
  Stretch(const Circuit& circuit, bool undoes);

  /// Returns the gate's targets.
  Mask add(const Instruction& instruction, const Placement& placement);

  /// As `stage`, which only the first call needs.
  std::span<const Pass> passes(const Shape& shape, Layout& layout, Mask wanted);

  /// How many sums the probes take.
  Index probed_values() const { return probed_values_; }
  /// Takes those sums, and adds the slopes of the observable by the circuit's matrices.
  void add_slopes(std::span<const Complex> sums, std::span<Complex> of_matrices);

 private:
  const Circuit* circuit_ = nullptr;
  bool undoes_ = false;
  std::unique_ptr<Recipe> recipe_;
  std::minstd_rand angles_;
  std::vector<Gate> gates_;
  std::vector<Pass> passes_;
  Layout after_;
  std::uint32_t probed_values_ = 0;
};

}  // namespace outcore::quantum
