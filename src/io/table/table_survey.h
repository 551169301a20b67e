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
  std::uint64_t first_line = 0;   ///< Of the numbers.
  std::uint64_t header_line = 0;  ///< It is 0 without a header.
  bool has_labels = false;        ///< A column of row names comes before the numbers.
  bool has_corner = false;        ///< The header has a cell above those.
  bool header_could_be_row = false;
  LabelDigest row_labels = {};
  LabelDigest column_labels = {};
  /// The first of the row names, if they count up from it. Without any, rows count from 0.
  std::optional<Index> first_label = 0;
  Extent size = {};
  ElementType type = {};

  /// Calls `visit` with each label of the header. `cells` must be at the file's start.
  void read_header(CellStream& cells, const std::function<void(std::string_view)>& visit) const;
  /// Moves to the next row, and past its label, which it returns.
  std::string_view next_row(CellStream& cells) const;
};

/// Reads through the file. Throws unless all rows are equally long.
TextTable survey_table(const File& file, const TextSample& sample, const ExpectedShape& expected,
                       const std::function<void()>& poll);

/// Whether a header labels the columns just as the rows below are labelled. A header `,0,1,2` does
/// not count, as pandas writes that for any table.
bool is_labelled_square(const TextSample& sample);

/// Throws for a first line that could be a row or a header.
[[noreturn]] void refuse_first_line(const LinePlace& place);

/// A real number, or a complex one such as `(1+2j)`. A `length` may be +∞.
std::complex<double> read_table_cell(const LinePlace& place, std::string_view cell, bool length);

}  // namespace outcore::sources
