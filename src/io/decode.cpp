#include "io/decode.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace outcore {
namespace {

struct Half {
  std::uint16_t bits;
};
struct Boolean {
  std::uint8_t byte;
};

template <class T>
T value_of(T value) {
  return value;
}
float value_of(Boolean value) { return value.byte != 0 ? 1 : 0; }
float value_of(BFloat16 value) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(value) << 16U);
}
float value_of(Half value) {
  const int exponent = (value.bits >> 10) & 31;
  const auto fraction = static_cast<float>(value.bits & 1023);
  const float special = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
  const float magnitude = exponent == 31  ? special
                          : exponent == 0 ? std::ldexp(fraction, -24)
                                          : std::ldexp(fraction + 1024, exponent - 25);
  return value.bits >> 15 != 0 ? -magnitude : magnitude;
}

/// Has its top bit set exactly when the exponent is all ones. Unlike `isfinite`, it vectorises.
std::uint64_t carry_of(double x) {
  return (std::bit_cast<std::uint64_t>(x) & 0x7ff0000000000000U) + 0x0010000000000000U;
}
std::uint32_t carry_of(float x) {
  return (std::bit_cast<std::uint32_t>(x) & 0x7f800000U) + 0x00800000U;
}
template <class Real>
auto carry_of(std::complex<Real> z) {
  return carry_of(z.real()) | carry_of(z.imag());
}

template <class From, class To>
bool decode(const std::byte* from, Index count, std::byte* to, Index stride) {
  using Real = decltype(std::real(To{}));
  auto* __restrict out = reinterpret_cast<To*>(to);
  decltype(carry_of(To{})) carries = 0;
  for (Index i = 0; i < count; ++i) {
    From stored;
    std::memcpy(&stored, from + i * static_cast<Index>(sizeof stored), sizeof stored);
    To value;
    if constexpr (std::is_arithmetic_v<decltype(value_of(stored))>) {
      value = static_cast<Real>(value_of(stored));
    } else {
      value = static_cast<To>(stored);
    }
    carries |= carry_of(value);
    out[i * stride] = value;
  }
  return std::countl_one(carries) == 0;
}

/// Picks among types whose sizes double from one to the next.
template <class To, class Smallest, class... Larger>
Decoder of_size(int bytes) {
  if constexpr (sizeof...(Larger) > 0) {
    if (bytes != sizeof(Smallest)) return of_size<To, Larger...>(bytes);
  }
  return decode<Smallest, To>;
}

template <class Signed>
void widen(bool is_signed, const std::byte* from, Index count, std::uint64_t* __restrict to) {
  const auto widen_from = [&]<class T>(T stored) {
    for (Index i = 0; i < count; ++i) {
      std::memcpy(&stored, from + i * static_cast<Index>(sizeof stored), sizeof stored);
      to[i] = static_cast<std::uint64_t>(std::int64_t{0} + stored);
    }
  };
  is_signed ? widen_from(Signed{}) : widen_from(std::make_unsigned_t<Signed>{});
}

template <class Word>
void swap_words(std::span<std::byte> bytes) {
  for (auto word = bytes.begin(); word != bytes.end(); word += sizeof(Word)) {
    std::reverse(word, word + sizeof(Word));
  }
}

}  // namespace

Decoder decoder_for(Scalar stored, Scalar to) {
  return with_scalar(to, [stored]<class To>(To) -> Decoder {
    using Kind = ElementType::Kind;
    const ElementType from = element_type_of(stored);
    if (stored == Scalar::bfloat16) return decode<BFloat16, To>;
    if constexpr (!std::is_arithmetic_v<To>) {
      if (from.kind == Kind::complex) {
        return of_size<To, std::complex<float>, std::complex<double>>(from.bytes);
      }
    }
    if (from.kind == Kind::boolean) return decode<Boolean, To>;
    if (from.kind == Kind::integer) {
      return of_size<To, std::int8_t, std::int16_t, std::int32_t, std::int64_t>(from.bytes);
    }
    if (from.kind == Kind::natural) {
      return of_size<To, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(from.bytes);
    }
    return of_size<To, Half, float, double>(from.bytes);
  });
}

void widen_integers(ElementType type, const std::byte* from, Index count, std::uint64_t* to) {
  const auto of_type = type.bytes == 1   ? widen<std::int8_t>
                       : type.bytes == 2 ? widen<std::int16_t>
                       : type.bytes == 4 ? widen<std::int32_t>
                                         : widen<std::int64_t>;
  of_type(type.kind == ElementType::Kind::integer, from, count, to);
}

void swap_bytes(ElementType type, std::span<std::byte> elements) {
  const int word = type.kind == ElementType::Kind::complex ? type.bytes / 2 : type.bytes;
  if (word == 2) swap_words<std::uint16_t>(elements);
  if (word == 4) swap_words<std::uint32_t>(elements);
  if (word == 8) swap_words<std::uint64_t>(elements);
}

}  // namespace outcore
