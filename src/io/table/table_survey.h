/// Finds the shape of a dense matrix in text, as `numpy.savetxt`, pandas or a spreadsheet writes
/// it.
#pragma once

#include <complex>

#include "io/element_type.h"
#include "io/entries.h"
#include "io/text/cell_stream.h"
#include "io/text/text_sample.h"

namespace outcore::sources {

struct TextTable {
  char separator = ' ';
  std::uint64_t first_line = 0;  ///< Of the numbers.
  bool has_labels = false;       ///< A column of row names comes before the numbers.
  /// The first of the row names, if they count up from it. Without any, rows count from 0.
  std::optional<Index> first_label = 0;
  Extent size;
  ElementType type;

  /// Moves to the next row, and past its label. Returns false after the last.
  bool next_row(CellStream& cells) const;
};

/// Reads through the file. Throws unless all rows are equally long.
TextTable survey_table(const File& file, const TextSample& sample, const ExpectedShape& expected,
                       const std::function<void()>& poll);

/// A real number, or a complex one such as `(1+2j)`. A `length` may be +∞.
std::complex<double> read_table_cell(const LinePlace& place, std::string_view cell, bool length);

}  // namespace outcore::sources
