/// Random task programs, and what they compute when run serially.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "graph/task_graph.h"

namespace outcore::testing {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  /// Both ends are included.
  std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    return least + engine_() % (most - least + 1);
  }
  bool one_in(std::uint64_t n) { return between(1, n) == 1; }

 private:
  std::mt19937_64 engine_;
};

/// Depends on the order of its arguments, so that any wrong version or order shows.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const std::uint64_t x = (a * 0x9e3779b97f4a7c15U + b + 1) * 0xbf58476d1ce4e5b9U;
  return x ^ (x >> 31U);
}

/// Operands come as reads, then updates, then writes. A block that is read may be named twice.
inline std::vector<Operand> random_operands(Dice& dice, std::uint64_t blocks) {
  std::vector<Operand> operands;
  for (const Mode mode : {Mode::read, Mode::update, Mode::write}) {
    for (std::uint64_t n = dice.between(0, mode == Mode::write ? 1 : 2); n > 0; --n) {
      const auto block = static_cast<BlockId>(dice.between(0, blocks - 1));
      const auto same = [block](const Operand& other) { return other.block == block; };
      if (mode == Mode::read || std::none_of(operands.begin(), operands.end(), same)) {
        operands.push_back({block, mode});
      }
    }
  }
  return operands;
}

/// What task number `task` does. `value(i)` is a reference to the value of its i-th operand.
template <class Value>
void apply_task(std::uint64_t task, std::span<const Operand> operands, const Value& value) {
  std::uint64_t state = task;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (needs_contents(operands[i].mode)) state = mix(state, value(i));
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (changes_contents(operands[i].mode)) value(i) = state = mix(state, i);
  }
}

inline void apply_serially(std::uint64_t task, std::span<const Operand> operands,
                           std::vector<std::uint64_t>& values) {
  apply_task(task, operands,
             [&](std::size_t i) -> std::uint64_t& { return values[index(operands[i].block)]; });
}

}  // namespace outcore::testing
