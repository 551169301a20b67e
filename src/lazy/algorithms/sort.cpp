/// Turns numbers into records whose order as unsigned integers is theirs, and back.

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <limits>

#include "lazy/algorithms/records.h"
#include "support/scalars.h"

namespace outcore::lazy {
namespace {

/// For numbers of 4 or 8 bytes.
struct KeyCode {
  Scalar scalar;
  bool descending = false;
  bool merges_zeros = false;

  Scalar key_scalar() const { return bytes_of(scalar) == 4 ? Scalar::uint32 : Scalar::uint64; }
  std::string text() const { return fmt::format("{} {}", descending, merges_zeros); }

  template <class Key>
  static constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);

  /// The bits that are flipped in every number.
  template <class Key>
  Key flipped() const {
    return (is_signed(scalar) ? sign<Key> : 0) ^ (descending ? ~Key{} : 0);
  }

  template <class Key>
  void encode(const Key* from, Key* to, Index count) const {
    using Real = std::conditional_t<sizeof(Key) == 4, float, double>;
    constexpr auto infinity = std::bit_cast<Key>(std::numeric_limits<Real>::infinity());
    constexpr auto nan = std::bit_cast<Key>(std::numeric_limits<Real>::quiet_NaN());
    const Key flip = flipped<Key>();
    const Key zero = merges_zeros ? sign<Key> : 0;
    const bool is_real = !is_integer(scalar);
    for (Index n = 0; n < count; ++n) {
      Key bits = from[n];
      if (is_real) {
        bits = (bits & ~sign<Key>) > infinity ? nan : bits;
        bits = bits == zero ? 0 : bits;
        bits ^= (bits & sign<Key>) != 0 ? ~Key{} : sign<Key>;
      }
      to[n] = bits ^ flip;
    }
  }

  template <class Key>
  void decode(const Key* from, Key* to, Index count) const {
    const Key flip = flipped<Key>();
    const bool is_real = !is_integer(scalar);
    for (Index n = 0; n < count; ++n) {
      const Key bits = from[n] ^ flip;
      to[n] = is_real ? bits ^ ((bits & sign<Key>) != 0 ? sign<Key> : ~Key{}) : bits;
    }
  }
};

KeyCode code_for(std::string_view operation, Scalar scalar, bool descending, bool merges_zeros) {
  if (is_complex(scalar)) refuse_operands(operation, "complex numbers have no order");
  if (bytes_of(scalar) < 4) scalar = is_half(scalar) ? Scalar::float32 : Scalar::int32;
  return {scalar, descending, merges_zeros};
}

Expression encode_keys(const KeyCode& code, const Expression& x) {
  return map_tiles("sort keys", code.text(), cast(x, code.scalar), code.key_scalar(),
                   [code](const Blockwise::Tile& from, std::byte* to) {
                     const auto run = [&]<class Key>(Key) {
                       code.encode(typed<Key>(from.data), typed<Key>(to),
                                   product_of(from.part.size));
                     };
                     bytes_of(code.scalar) == 4 ? run(std::uint32_t{}) : run(std::uint64_t{});
                   });
}

Expression decode_keys(const KeyCode& code, const Expression& keys) {
  return map_tiles("sorted values", code.text(), cast(keys, code.key_scalar()), code.scalar,
                   [code](const Blockwise::Tile& from, std::byte* to) {
                     const auto run = [&]<class Key>(Key) {
                       code.decode(typed<Key>(from.data), typed<Key>(to),
                                   product_of(from.part.size));
                     };
                     bytes_of(code.scalar) == 4 ? run(std::uint32_t{}) : run(std::uint64_t{});
                   });
}

/// Highway's 128-bit keys have their low half first.
void pack_pairs(Blockwise::Tiles from, Blockwise::Tiles to, std::span<std::byte> /*workspace*/) {
  auto* records = typed<std::uint64_t>(to[0].data);
  for (Index n = 0, count = product_of(to[0].part.size); n < count; ++n) {
    records[2 * n] = typed<std::uint64_t>(from[1].data)[n];
    records[2 * n + 1] = typed<std::uint64_t>(from[0].data)[n];
  }
}

Expression half_of_pairs(const Expression& records, int half) {
  return map_tiles("unpack records", std::to_string(half), records, Scalar::int64,
                   [half](const Blockwise::Tile& from, std::byte* to) {
                     for (Index n = 0, count = product_of(from.part.size); n < count; ++n)
                       typed<Index>(to)[n] = typed<Index>(from.data)[2 * n + half];
                   });
}

}  // namespace

Pairs algorithms::sort_pairs(const Pairs& pairs, std::size_t axis) {
  const Expression records =
      blockwise({.name = "pack records", .parameters = {}, .kernel = pack_pairs},
                {{pairs.high}, {pairs.low}}, {{Scalar::complex128, pairs.high.shape()}})[0];
  const Expression sorted = sort_records(records, axis);
  return {half_of_pairs(sorted, 1), half_of_pairs(sorted, 0)};
}

Expression algorithms::reinterpret(const Expression& x, Scalar scalar) {
  if (is_integer(x.scalar()) && is_integer(scalar)) return cast(x, scalar);
  return map_tiles("reinterpret", {}, x, scalar, [=](const Blockwise::Tile& from, std::byte* to) {
    std::copy_n(from.data, product_of(from.part.size) * element_bytes(scalar), to);
  });
}

Expression algorithms::ordered_keys(const Expression& x) {
  return encode_keys(code_for("searchsorted", x.scalar(), false, true), x);
}

Expression sort(const Expression& x, std::size_t axis, bool descending) {
  require_axis("sort", x, axis);
  const KeyCode code = code_for("sort", x.scalar(), descending, false);
  return cast(decode_keys(code, sort_records(encode_keys(code, x), axis)), x.scalar());
}

Sorted sort_with_indices(const Expression& x, std::size_t axis, bool descending) {
  require_axis("sort", x, axis);
  const KeyCode code = code_for("sort", x.scalar(), descending, true);
  const Expression keys = cast(encode_keys(code, x), Scalar::uint64);
  const Expression positions = cast(positions_along(x.shape(), axis), Scalar::uint64);
  const auto values_of = [&](const Expression& sorted) {
    return cast(decode_keys(code, sorted), x.scalar());
  };
  if (bytes_of(code.scalar) == 8 || x.shape()[axis] > UINT32_MAX) {
    const Pairs sorted = sort_pairs({keys, positions}, axis);
    return {values_of(sorted.high), sorted.low};
  }
  const Expression half = constant(std::uint64_t{32});
  const Expression sorted =
      sort_records(map(Function::bitwise_left_shift, {keys, half}) + positions, axis);
  return {values_of(map(Function::bitwise_right_shift, {sorted, half})),
          cast(cast(sorted, Scalar::uint32), Scalar::int64)};
}

Expression sort_by_key(const Expression& keys, const Expression& values, std::size_t axis) {
  require_axis("sort_by_key", keys, axis);
  if (!is_integer(keys.scalar()) || values.scalar() != Scalar::int64 ||
      keys.shape() != values.shape())
    refuse_operands("sort_by_key", "it takes integer keys, and int64 values of the same shape");
  return sort_pairs({cast(keys, Scalar::int64), values}, axis).low;
}

}  // namespace outcore::lazy
