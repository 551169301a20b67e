#pragma once

#include <span>

#include "shuffle/id_census.h"

namespace outcore {

/// Numbers an edge list's ids in rising order: by a bitmap if they lie close together, else by a
/// hash table. Either way it is given the same memory, at most 17 bytes for each id.
class IdDictionary {
 public:
  /// What `finish` may need room for.
  static std::uint64_t capacity_for(const IdCensus& census);
  static std::uint64_t bytes_for(const IdCensus& census);

  IdDictionary(const IdCensus& census, bool is_signed, std::span<std::byte> memory);

  /// From any number of threads.
  void insert(std::uint64_t id);
  /// Lists the ids, and returns how many there are.
  std::uint64_t finish(std::span<std::uint64_t> ids);
  /// Afterwards: replaces each id with its number.
  void translate(std::span<std::uint64_t> ids) const;

 private:
  /// A slot holds an offset from the least id, so zero is free to mean an empty one.
  std::uint64_t offset_of(std::uint64_t id) const { return (id ^ flip_) - least_; }
  std::size_t home_of(std::uint64_t offset) const;
  std::size_t slot_of(std::uint64_t offset) const;

  std::uint64_t flip_;
  std::uint64_t least_;
  bool is_bitmap_;
  std::span<std::uint64_t> slots_;    ///< Or the words of the bitmap.
  std::span<std::uint32_t> numbers_;  ///< Of each slot's id, or of the first in each word.
};

}  // namespace outcore
