/// Which columns of an edge table hold what, by their names.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/entries.h"
#include "io/text/text_sample.h"

namespace outcore::sources {

using ColumnNames = std::span<const std::string_view>;

struct EdgeColumns {
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> value = {};
  GraphTraits::Values values = GraphTraits::Values::none;
  bool lengths_in_doubt = false;
  std::optional<std::size_t> direction = {};  ///< Gephi's column `Type`.
  /// As in `TF,Target,Source`, where `Source` may say where the fact is from.
  bool source_in_doubt = false;
};

/// How surely a line's cells name the ends of an edge. `u v`, or `node1 node2`, may well be an edge
/// between vertices of those names.
enum class EndNames : std::uint8_t { none, likely, sure };
EndNames end_names_in(ColumnNames cells);
/// Whether it names a weight or a length.
bool names_value(std::string_view name);
/// As `i j weight` does.
bool names_weight_after_ends(ColumnNames cells);
[[noreturn]] void refuse_header(const SampleLine& header, std::string_view cause);

/// Whether they only count the columns, as pandas and R do for a table that has no names.
bool is_numbering(ColumnNames header);
/// Whether the first column is the unnamed row index of pandas or R.
bool starts_with_index(ColumnNames header);

/// Throws if the `names` on this line leave in doubt which are the ends, or the `wanted` weights.
EdgeColumns columns_by_names(const SampleLine& header, ColumnNames names, EntryValues wanted);
/// Sets what concerns the value, from the `names` that are not the ends'. They may also be the keys
/// of NetworkX's dictionaries.
void choose_value(const SampleLine& header, ColumnNames names, EntryValues wanted,
                  EdgeColumns& columns);

/// The column that one word of `--columns` stands for. `names` are empty without a header.
std::optional<std::size_t> find_column(const std::string& word, ColumnNames names);
/// Throws, in the name of `file`, unless all of `words` stand for different columns.
EdgeColumns columns_as_asked(const std::string& file, const std::vector<std::string>& words,
                             ColumnNames names);

/// For the summary: a column's name, or else its number.
std::string name_of_column(std::size_t column, ColumnNames names);

}  // namespace outcore::sources
