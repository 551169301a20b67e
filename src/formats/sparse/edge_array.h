/// An edge list as an E × 2 array, or E × 3 with the values.
#pragma once

#include "formats/sparse/array_stream.h"
#include "formats/sparse/lanes.h"

namespace outcore::sources {

/// Throws unless it is one.
StoredArray open_edge_array(const std::shared_ptr<File>& file);

/// `marks` are those of `Tally`.
void read_edge_array(const StoredArray& array, const Reading& reading, EntryValues values,
                     unsigned& marks);

}  // namespace outcore::sources
