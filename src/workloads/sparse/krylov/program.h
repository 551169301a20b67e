/// Several operations on vectors, fused into one pass over memory. CUDA device code includes this.
#pragma once

#include <cstdint>

namespace outcore::sparse {

/// A place in a solver's block of scalars.
using ScalarId = std::uint16_t;
constexpr ScalarId zero = 0;
constexpr ScalarId one = 1;

/// With t the vector `source`, times `weight` element by element if there is one, either
/// target = factor · t + keep · target, or the next of the task's sums is conj(target) · t,
/// or |t|².
/// Vectors are numbered: first those that are only read, then those that change.
struct Instruction {
  static constexpr std::uint8_t none = 255;

  bool is_sum = false;
  bool is_square = false;
  std::uint8_t target = 0;
  std::uint8_t source = 0;
  std::uint8_t weight = none;
  ScalarId factor = one;
  ScalarId keep = zero;
};

struct Program {
  static constexpr int most_instructions = 10;
  static constexpr int most_vectors = 10;

  int length = 0;
  Instruction instructions[most_instructions];
};

}  // namespace outcore::sparse
