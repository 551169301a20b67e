/// Numbers the vertices that a graph names by text.
#pragma once

#include <span>
#include <string_view>

#include "shuffle/id_census.h"

namespace outcore {

/// Bounds how many different names there are, and the memory that they take. It is for one thread.
class NameCensus {
 public:
  void add(std::string_view name);

  std::uint64_t most_names() const { return names_.most_vertices(); }
  /// Of the list that `NameDictionary` makes.
  std::uint64_t list_words() const { return capacity() + words_.most_vertices() / 16 * 17 + 1024; }
  std::uint64_t table_slots() const { return capacity() / 4 * 5 + 8; }
  std::uint64_t capacity() const { return most_names() / 16 * 17 + 128; }

 private:
  IdCensus names_;
  IdCensus words_;  ///< Each word of each name counts as an id of its own.
};

/// Gathers names in a hash table, and then numbers them in rising order.
class NameDictionary {
 public:
  /// `list` has the census's `list_words`, and `table` its `table_slots`.
  NameDictionary(const NameCensus& census, std::span<std::uint64_t> list,
                 std::span<std::uint64_t> table);

  /// From one thread.
  void insert(std::string_view name);
  /// Makes `list` a list of names, as `name_in` reads it, and returns how many there are. With
  /// `may_be_numbers`, if all are whole numbers it becomes a list of rising signed ids instead.
  std::uint64_t finish(bool may_be_numbers);
  bool is_text() const { return is_text_; }
  /// Afterwards, from any threads. Throws for a name that was not inserted.
  std::uint64_t number_of(std::string_view name) const;

 private:
  /// The slot that has this name, or else the empty one where it belongs.
  std::uint64_t& slot_of(std::string_view name, std::uint64_t hash) const;
  char* text_at(std::uint64_t offset) const {
    return reinterpret_cast<char*>(list_.data()) + offset;
  }

  std::uint64_t capacity_;
  std::span<std::uint64_t>
      list_;  ///< Offsets, and then a record for each name: number, text, null.
  std::span<std::uint64_t> table_;  ///< Some bits of a name's hash, above its offset; or 0.
  std::uint64_t count_ = 0;
  std::uint64_t end_;  ///< Of the records, in bytes.
  bool is_text_ = true;
};

}  // namespace outcore
