/// An edge list as an array with a row for each edge, or with a column for each.
#pragma once

#include "io/edges/edge_columns.h"
#include "io/entries/array_stream.h"
#include "io/entries/lanes.h"

namespace outcore::sources {

struct EdgeArray {
  /// Throws unless it is one.
  EdgeArray(StoredArray stored, const GraphInput& input);

  Index edges() const { return array.npy.shape[is_transposed ? 1 : 0]; }
  Index fields() const { return array.npy.shape[is_transposed ? 0 : 1]; }

  StoredArray array;
  bool is_transposed = false;
  EdgeColumns columns;
  GraphTraits traits;
};

/// `marks` are those of `Tally`.
void read_edge_array(const EdgeArray& array, const Reading& reading, EntryValues values,
                     unsigned& marks);

}  // namespace outcore::sources
