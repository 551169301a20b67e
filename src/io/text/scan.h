/// The steps of reading a clean line. Each returns where it stopped, or null if the text is
/// anything but plain. They rely on a line break to stop them, and look up to 8 bytes past it.
#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "io/entries/batch.h"
#include "outcore/matrix.h"

namespace outcore::sources::scan {

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_line_break(char c) { return c == '\n' || c == '\r'; }

inline std::uint64_t little_word(const char* at) {
  std::uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return std::endian::native == std::endian::little ? word : __builtin_bswap64(word);
}

constexpr std::uint64_t each_byte = 0x0101010101010101;

inline const char* find_line_break(const char* at) {
  const auto first_zero = [](std::uint64_t word) {
    return (word - each_byte) & ~word & 0x80 * each_byte;
  };
  for (;; at += 8) {
    const std::uint64_t word = little_word(at);
    const std::uint64_t found =
        first_zero(word ^ '\n' * each_byte) | first_zero(word ^ '\r' * each_byte);
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
}

inline const char* any_blanks(const char* at) {
  while (is_blank(*at)) ++at;
  return at;
}

inline const char* blanks(const char* at) { return is_blank(*at) ? any_blanks(at + 1) : nullptr; }

inline const char* line_break(const char* at) {
  if (*at == '\n') return at + 1;
  return *at == '\r' ? at + (at[1] == '\n' ? 2 : 1) : nullptr;
}

inline const char* end_of_line(const char* at) {
  return *at == '\n' ? at + 1 : line_break(any_blanks(at));
}

/// Up to eight digits without a branch, by multiplying neighbours together (Lemire, "Number parsing
/// at a gigabyte per second", 2021). Returns how many there were.
inline int eight_digits(const char* at, std::uint64_t& value) {
  std::uint64_t word = little_word(at) ^ '0' * each_byte;
  const int count = std::countr_zero(((word + 0x76 * each_byte) | word) & 0x80 * each_byte) / 8;
  word <<= (64 - 8 * count) & 63;
  word = (word * (10 * 256 + 1) >> 8) & 0x00ff00ff00ff00ff;
  word = (word * (100 * 65536 + 1) >> 16) & 0x0000ffff0000ffff;
  value = word * ((std::uint64_t{10000} << 32) + 1) >> 32;
  return count;
}

template <class Number, std::size_t Count>
constexpr std::array<Number, Count> powers_of_ten() {
  std::array<Number, Count> powers{1};
  for (std::size_t i = 1; i < Count; ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Appends any digits to `value`, unless it would overflow.
[[gnu::always_inline]] inline const char* more_digits(const char* at, std::uint64_t& value) {
  static constexpr auto scale = powers_of_ten<std::uint64_t, 9>();
  while (is_digit(*at)) {
    std::uint64_t part = 0;
    const int count = eight_digits(at, part);
    if (__builtin_mul_overflow(value, scale[count], &value) ||
        __builtin_add_overflow(value, part, &value)) {
      return nullptr;
    }
    if (count < 8) return at + count;
    at += 8;
  }
  return at;
}

[[gnu::always_inline]] inline const char* natural(const char* at, std::uint64_t& value) {
  const int count = eight_digits(at, value);
  if (count < 8) return count == 0 ? nullptr : at + count;
  return more_digits(at + 8, value);
}

/// Sets `value` to `digits` times 10^`exponent` if one operation on exact operands gives it
/// (Clinger, "How to read floating point numbers accurately", 1990). With x87's 64 bits that covers
/// the 17 digits of a double; rounding twice is harmless unless the first result is a tie.
[[gnu::always_inline]] inline bool scale_exactly(std::uint64_t digits, Index exponent,
                                                 double& value) {
  if constexpr (std::numeric_limits<long double>::digits != 64) {
    value = static_cast<double>(digits);
    return exponent == 0;
  }
  static constexpr auto scale = powers_of_ten<long double, 28>();
  if (digits >> 63 != 0 || std::abs(exponent) >= std::ssize(scale)) return false;
  const auto exact = static_cast<long double>(static_cast<std::int64_t>(digits));
  const long double wide = exponent < 0 ? exact / scale[-exponent] : exact * scale[exponent];
  std::uint64_t mantissa = 0;
  std::memcpy(&mantissa, &wide, sizeof mantissa);
  value = static_cast<double>(wide);
  return (mantissa & 0x7ff) != 0x400;
}

/// The usual numbers, about twice as fast as `from_chars`.
[[gnu::always_inline]] inline const char* plain_real(const char* at, double& value) {
  const std::uint64_t negative = *at == '-' ? 1 : 0;
  at += negative;
  std::uint64_t digits = static_cast<unsigned char>(*at) - '0';
  at = digits < 10 && at[1] == '.' ? at + 1 : natural(at, digits);
  if (at == nullptr) return nullptr;
  Index exponent = 0;
  if (*at == '.') {
    const char* fraction = at + 1;
    if ((at = more_digits(fraction, digits)) == nullptr) return nullptr;
    exponent = fraction - at;
  }
  if (*at == 'e' || *at == 'E') {
    if ((at[1] != '+' && at[1] != '-') || !is_digit(at[2]) || !is_digit(at[3]) || is_digit(at[4])) {
      return nullptr;
    }
    // The comma lies between the two signs.
    exponent += (',' - at[1]) * (10 * (at[2] - '0') + at[3] - '0');
    at += 4;
  }
  if (!scale_exactly(digits, exponent, value)) return nullptr;
  value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) | negative << 63);
  return at;
}

/// Only finite ones.
[[gnu::always_inline]] inline const char* real(const char* at, const char* end, double& value) {
  if (const char* stop = plain_real(at, value)) return stop;
  double general = 0;
  const auto [stop, error] = std::from_chars(at, end, general);
  value = general;
  return error == std::errc{} && std::isfinite(value) ? stop : nullptr;
}

/// Two indices that count from 1, then `numbers` values, all between blanks, and the line's end.
[[gnu::always_inline]] inline const char* indexed_line(const char* at, const char* end, Extent size,
                                                       int numbers, Item& item) {
  if ((at = natural(any_blanks(at), item.row)) == nullptr) return nullptr;
  if ((at = blanks(at)) == nullptr) return nullptr;
  if ((at = natural(at, item.col)) == nullptr) return nullptr;
  if (--item.row >= static_cast<std::uint64_t>(size.rows)) return nullptr;
  if (--item.col >= static_cast<std::uint64_t>(size.cols)) return nullptr;
  for (int part = 0; part < numbers; ++part) {
    double value = 0;
    if ((at = blanks(at)) == nullptr) return nullptr;
    if ((at = real(at, end, value)) == nullptr) return nullptr;
    part == 0 ? item.value.real(value) : item.value.imag(value);
  }
  return end_of_line(at);
}

}  // namespace outcore::sources::scan
