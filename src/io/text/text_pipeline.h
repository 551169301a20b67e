#pragma once

#include "io/entries/parcels.h"
#include "io/text/line_format.h"

namespace outcore::sources {

/// Reads text files one after another. A thread of its own reads and inflates ahead, and cuts the
/// text into parcels of whole lines, which the threads parse. `marks` are those of `Tally`.
void read_text(std::span<const LineFormat* const> files, const Reading& reading, int width,
               unsigned& marks, SparseFindings& findings);

}  // namespace outcore::sources
