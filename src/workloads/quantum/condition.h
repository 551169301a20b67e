/// What an `if` asks of the classical bits.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace outcore::quantum {

/// A postfix program over unsigned numbers of any length. It holds where the result is not 0.
class Condition {
 public:
  struct Bits {
    std::uint32_t first;
    std::uint32_t count;
  };

  enum class Operation : std::uint8_t {
    bits,      ///< Pushes `count` classical bits from `first`, which is the lowest.
    constant,  ///< Pushes `count` words from `first`, which is the lowest.
    is_zero,
    narrow,      ///< Keeps `count` bits.
    invert,      ///< In `count` bits.
    shift_left,  ///< In `count` bits. This and those below take two operands.
    shift_right,
    bit_and,
    bit_or,
    bit_xor,
    both,
    either,
    equal,
    unequal,
    less,
    at_most,
    greater,
    at_least,
  };

  struct Step {
    Operation operation;
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };

  /// The steps must leave one number.
  Condition(std::vector<Step> steps, std::vector<std::uint32_t> words)
      : steps_(std::move(steps)), words_(std::move(words)) {}

  bool holds(const std::vector<bool>& bits) const;
  /// The classical bits that it looks at.
  std::vector<Bits> reads() const;
  /// What it holds on the heap.
  std::uint64_t bytes() const {
    return steps_.capacity() * sizeof(Step) + words_.capacity() * sizeof(std::uint32_t);
  }

 private:
  std::vector<Step> steps_;
  std::vector<std::uint32_t> words_;
};

}  // namespace outcore::quantum
