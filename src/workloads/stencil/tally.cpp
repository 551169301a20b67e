#include "workloads/stencil/tally.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace outcore::stencil {
namespace {

__extension__ using Wide = unsigned __int128;

constexpr std::int64_t digit_base = std::int64_t{1} << 32;
constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;
constexpr std::uint64_t leading_one = std::uint64_t{1} << 52U;

}  // namespace

void Tally::add(double term) {
  const auto bits = std::bit_cast<std::uint64_t>(term);
  const std::uint64_t exponent = (bits & ~sign_bit) / leading_one;
  if (!std::isfinite(term)) is_bad = 1;
  if (exponent == 0 || is_bad != 0) return;
  Wide rest = Wide{bits % leading_one + leading_one} << (exponent - 1) % 32;
  bool is_full = false;
  for (std::size_t n = (exponent - 1) / 32; rest != 0; ++n, rest >>= 32U) {
    const auto digit = static_cast<std::int64_t>(rest % digit_base);
    digits[n] += bits >= sign_bit ? -digit : digit;
    is_full = is_full || std::abs(digits[n]) > std::int64_t{1} << 60;
  }
  if (is_full) carry();
}

void Tally::raise_to(double term) {
  if (std::isnan(term)) is_bad = 1;
  const auto bits = std::bit_cast<std::uint64_t>(term);
  greatest = std::max(greatest, bits >= sign_bit ? ~bits : bits | sign_bit);
}

void Tally::include(const Tally& other) {
  is_bad |= other.is_bad;
  greatest = std::max(greatest, other.greatest);
  for (std::size_t n = 0; n < digits.size(); ++n) digits[n] += other.digits[n];
  carry();
}

void Tally::carry() {
  for (std::size_t n = 0; n + 1 < digits.size(); ++n) {
    const std::int64_t carried = digits[n] >> 32;
    digits[n] -= carried * digit_base;
    digits[n + 1] += carried;
  }
}

double Tally::sum() const {
  if (is_bad != 0) return NAN;
  Tally size = *this;
  size.carry();
  const bool is_negative = size.digits.back() < 0;
  for (std::int64_t& digit : size.digits) digit = is_negative ? -digit : digit;
  size.carry();
  std::size_t low = digits.size() - 3;
  while (low > 0 && size.digits[low + 2] == 0) --low;
  Wide leading = 0;
  for (std::size_t n = 3; n-- > 0;)
    leading = leading << 32U | static_cast<Wide>(size.digits[low + n]);
  // The digits below these can only break a tie.
  for (std::size_t n = 0; n < low; ++n) leading |= size.digits[n] != 0 ? 1U : 0U;
  const double result = std::ldexp(static_cast<double>(leading), 32 * static_cast<int>(low) - 1074);
  return is_negative ? -result : result;
}

double Tally::max() const {
  if (is_bad != 0) return NAN;
  return std::bit_cast<double>(greatest >= sign_bit ? greatest ^ sign_bit : ~greatest);
}

}  // namespace outcore::stencil
