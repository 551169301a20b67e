#pragma once

#include "io/copy.h"
#include "outcore/graph.h"
#include "runtime/open_array.h"

namespace outcore::detail {

/// Adds the tasks that fill `array` from `input`, which has its shape. `each` is called with the
/// number of every block once its task has been added, in an order that no budget changes.
void load_array(Graph& graph, const OpenArray& input, const Array& array, Allowed allowed,
                const std::function<void(Index)>& each = {});

}  // namespace outcore::detail
