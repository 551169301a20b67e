#pragma once

#include "outcore/source.h"
#include "runtime/engine.h"

namespace outcore::detail {

/// A Zarr array in the folder `info.name`, of which any rank may write parts. See `ZarrWriter`.
std::shared_ptr<ArraySink> zarr_sink(Engine& engine, ArrayInfo info);

}  // namespace outcore::detail
