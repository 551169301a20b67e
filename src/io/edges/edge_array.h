/// An edge list in arrays: one with a row or a column for each edge, or one for each column of a
/// table.
#pragma once

#include "io/edges/edge_columns.h"
#include "io/entries/array_stream.h"
#include "io/entries/parcels.h"

namespace outcore::sources {

struct EdgeArray {
  /// Where the sources, the targets or the values lie: that of edge e is element
  /// `first + e * step + place`. Text takes all of a step.
  struct Field {
    StoredArray array;
    Index first = 0;
    Index step = 1;
    Index place = 0;
    bool is_text = false;
  };

  /// Each throws unless it is one.
  EdgeArray(StoredArray stored, const GraphInput& input);
  EdgeArray(const TableOfEdges& table, const SourceRequest& request);

  std::string name;
  Index edges = 0;
  std::vector<Field> fields;    ///< The sources, the targets, and perhaps the values.
  bool is_interleaved = false;  ///< So one stream reads all the fields.
  bool has_names = false;
  GraphTraits traits;
  std::uint64_t file_bytes = 0;
  std::uint64_t heap_bytes = 0;
};

/// `marks` are those of `Tally`.
void read_edge_array(const EdgeArray& array, const Reading& reading, EntryValues values,
                     unsigned& marks);

/// The next row of a stream of text, without its padding. `row` has the width of one.
std::string_view read_text_row(ArrayStream& stream, std::string& row);

}  // namespace outcore::sources
