#pragma once

#include <array>
#include <cstdint>

#include "io/entries.h"

namespace outcore {

/// What an edge list's ids look like, in a fixed 16 KiB, whatever order they come in.
class IdCensus {
 public:
  void add(const Entries& edges);
  void add(const IdCensus& other);
  /// Counts it only among the different ids.
  void add(std::uint64_t id);

  std::uint64_t edges() const { return edges_; }
  /// A few percent above the number of different ids.
  std::uint64_t most_vertices() const;

  struct Range {
    std::uint64_t least = UINT64_MAX;
    std::uint64_t most = 0;
  };
  /// Flipping the top bit makes signed ids rise as unsigned numbers do.
  static constexpr std::uint64_t sign = std::uint64_t{1} << 63U;
  /// Of the ids, with that bit flipped if `is_signed`.
  Range range(bool is_signed) const { return ranges_[is_signed ? 1 : 0]; }

 private:
  static constexpr unsigned register_bits = 14;

  std::array<std::uint8_t, 1U << register_bits> registers_{};
  std::array<Range, 2> ranges_;
  std::uint64_t edges_ = 0;
};

}  // namespace outcore
