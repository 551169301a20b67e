#pragma once

#include <cuda_runtime_api.h>

#include "workloads/dense/interchanges.h"

namespace outcore::dense {

/// What one thread does: it owns one word of every row, and makes the interchanges in order.
__host__ __device__ inline void interchange_word(Index word, std::uint32_t* const* tiles,
                                                 Index tile_rows, Index words,
                                                 Interchanges interchanges, const int* pivots) {
  const auto starts = [tiles](Index n) { return tiles[n]; };
  for (Index step = 0; step < interchanges.count; ++step) {
    const Interchanges::Pair pair = interchanges.at(step, pivots);
    if (pair.row == pair.other) continue;
    std::uint32_t& first = row_start(starts, tile_rows, words, pair.row)[word];
    std::uint32_t& second = row_start(starts, tile_rows, words, pair.other)[word];
    const std::uint32_t held = first;
    first = second;
    second = held;
  }
}

/// Queues the interchanges on rows of `words` 32-bit words. `tiles` is an array on the device.
void launch_interchanges(cudaStream_t stream, std::uint32_t* const* tiles, Index tile_rows,
                         Index words, Interchanges interchanges, const int* pivots);

}  // namespace outcore::dense
