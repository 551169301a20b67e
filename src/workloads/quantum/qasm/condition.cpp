#include "workloads/quantum/condition.h"

#include <algorithm>

namespace outcore::quantum {
namespace {

using Operation = Condition::Operation;
/// The lowest bit first, and no zeros at the top: so 0 is empty.
using Number = std::vector<bool>;

bool bit_at(const Number& number, std::size_t n) { return n < number.size() && number[n]; }

template <class Bit>
Number number_of(std::size_t width, Bit bit_at) {
  while (width > 0 && !bit_at(width - 1)) --width;
  Number number(width);
  for (std::size_t n = 0; n < width; ++n) number[n] = bit_at(n);
  return number;
}

Number truth(bool value) { return value ? Number{true} : Number{}; }

bool less(const Number& a, const Number& b) {
  if (a.size() != b.size()) return a.size() < b.size();
  return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
}

/// Saturates, beyond the width of any number.
std::size_t distance_of(const Number& number) {
  constexpr std::size_t farthest = std::size_t{1} << 30U;
  std::size_t distance = 0;
  for (std::size_t n = number.size(); n-- > 0;) {
    distance = std::min(farthest, 2 * distance + (number[n] ? 1 : 0));
  }
  return distance;
}

Number combined(const Condition::Step& step, const Number& a, const Number& b) {
  const std::size_t width = std::max(a.size(), b.size());
  const std::size_t by = distance_of(b);
  switch (step.operation) {
    case Operation::shift_left:
      return number_of(step.count, [&](std::size_t n) { return n >= by && bit_at(a, n - by); });
    case Operation::shift_right:
      return number_of(width, [&](std::size_t n) { return bit_at(a, n + by); });
    case Operation::bit_and:
      return number_of(width, [&](std::size_t n) { return bit_at(a, n) && bit_at(b, n); });
    case Operation::bit_or:
      return number_of(width, [&](std::size_t n) { return bit_at(a, n) || bit_at(b, n); });
    case Operation::bit_xor:
      return number_of(width, [&](std::size_t n) { return bit_at(a, n) != bit_at(b, n); });
    case Operation::both:
      return truth(!a.empty() && !b.empty());
    case Operation::either:
      return truth(width > 0);
    case Operation::equal:
      return truth(a == b);
    case Operation::unequal:
      return truth(a != b);
    case Operation::less:
      return truth(less(a, b));
    case Operation::at_most:
      return truth(!less(b, a));
    case Operation::greater:
      return truth(less(b, a));
    default:
      return truth(!less(a, b));
  }
}

}  // namespace

bool Condition::holds(const std::vector<bool>& bits) const {
  std::vector<Number> stack;
  for (const Step& step : steps_) {
    if (step.operation == Operation::bits) {
      stack.push_back(number_of(step.count, [&](std::size_t n) { return bits[step.first + n]; }));
    } else if (step.operation == Operation::constant) {
      stack.push_back(number_of(std::size_t{32} * step.count, [&](std::size_t n) {
        return (words_[step.first + n / 32] >> (n % 32) & 1U) != 0;
      }));
    } else if (step.operation == Operation::is_zero) {
      stack.back() = truth(stack.back().empty());
    } else if (step.operation == Operation::narrow || step.operation == Operation::invert) {
      stack.back() = number_of(step.count, [&](std::size_t n) {
        return bit_at(stack.back(), n) != (step.operation == Operation::invert);
      });
    } else {
      const Number right = std::move(stack.back());
      stack.pop_back();
      stack.back() = combined(step, stack.back(), right);
    }
  }
  return !stack.back().empty();
}

std::vector<Condition::Bits> Condition::reads() const {
  std::vector<Bits> read;
  for (const Step& step : steps_) {
    if (step.operation == Operation::bits) read.push_back({step.first, step.count});
  }
  return read;
}

}  // namespace outcore::quantum
