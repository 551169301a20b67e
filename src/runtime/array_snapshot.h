#pragma once

#include "outcore/operands.h"
#include "runtime/engine.h"

namespace outcore::detail {

/// Runs a graph that copies `array` to a scratch file, and returns a source of that. It is for a
/// task that reads all of an array in its own order, and so cannot name the blocks.
std::shared_ptr<const ArraySource> snapshot_of(const std::shared_ptr<Engine>& engine,
                                               const Array& array);

}  // namespace outcore::detail
