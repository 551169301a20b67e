#pragma once

#include <cuda_runtime_api.h>

#include "workloads/dense/interchanges.h"

namespace outcore::dense {

/// Queues the interchanges on rows of `words` 32-bit words. `tiles` is an array on the device.
void launch_interchanges(cudaStream_t stream, std::uint32_t* const* tiles, Index tile_rows,
                         Index words, Interchanges interchanges, const int* pivots);

}  // namespace outcore::dense
