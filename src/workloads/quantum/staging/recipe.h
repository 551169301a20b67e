/// How fused gates come from the circuit's varying ones. Gates are staged once, with random angles,
/// which hide nothing of their form. The recipe then makes the same products for any angles, and
/// takes derivatives back through them.
#pragma once

#include <span>

#include "workloads/quantum/staging/gate.h"

namespace outcore::quantum {

class Recipe {
 public:
  /// A varying gate has at most so many values.
  static constexpr Mask most_values = 64;
  /// Bounds what a gate and its share of the recipe take while they are staged.
  static constexpr std::uint64_t bytes_per_gate = 4 << 10;

  using Entries = std::vector<std::uint32_t>;

  /// `matrices` are the circuit's, which must stay in their place.
  explicit Recipe(std::span<const Complex> matrices) : matrices_(matrices) {}

  /// Each of these three marks `gate` as made so. Here its values are these of the matrices.
  void note_source(Gate& gate, Entries entries, bool conjugates);
  void note_copy(Gate& gate, const Gate& origin, Entries entries);
  void note_product(Gate& gate, const Gate& earlier, const Gate& later);

  /// Makes all gates again from the matrices as they are now, and sets their slopes to zero.
  void refresh();
  const std::vector<Complex>& values_of(const Gate& gate) const {
    return steps_[gate.step].gate.values;
  }
  /// A result changes by the real part of the sum of these times the changes of the values.
  std::vector<Complex>& slopes_of(const Gate& gate);
  /// Adds the slopes that follow for the matrices.
  void pull_back(std::span<Complex> of_matrices);

 private:
  enum class Way : std::uint8_t { constant, source, conjugate, copy, product };

  struct Making {
    Way way;
    Gate gate;
    Entries entries = {};
    std::uint32_t earlier = 0;  ///< Or the origin of a copy.
    std::uint32_t later = 0;
    std::vector<Complex> slopes = {};
  };

  void add(Gate& gate, Making making);
  std::uint32_t step_of(const Gate& gate);
  std::vector<Complex>& slopes_at(std::uint32_t step);
  void pull_back_product(const Making& product);

  std::span<const Complex> matrices_;
  std::vector<Making> steps_;
};

}  // namespace outcore::quantum
