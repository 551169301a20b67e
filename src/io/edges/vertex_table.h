#pragma once

#include <functional>
#include <string_view>

#include "backends/disk/file.h"

namespace outcore::sources {

/// Reads text with a vertex on each line, perhaps with a weight after it and a header above. A
/// missing weight is 1, and none is negative. `add` returns false, and does nothing, if there is no
/// such vertex.
void read_vertex_table(const File& file, const std::function<void()>& poll,
                       const std::function<bool(std::string_view vertex, double weight)>& add);

}  // namespace outcore::sources
