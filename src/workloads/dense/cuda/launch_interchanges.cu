#include "workloads/dense/cuda/launch_interchanges.h"

namespace outcore::dense {
namespace {

/// A thread owns one word of every row, and makes the interchanges in order.
__global__ void interchange_words(std::uint32_t* const* tiles, Index tile_rows, Index words,
                                  Interchanges interchanges, const int* pivots) {
  const Index word = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (word >= words) return;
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

}  // namespace

void launch_interchanges(cudaStream_t stream, std::uint32_t* const* tiles, Index tile_rows,
                         Index words, Interchanges interchanges, const int* pivots) {
  constexpr unsigned threads = 128;
  const auto blocks = static_cast<unsigned>((words + threads - 1) / threads);
  interchange_words<<<blocks, threads, 0, stream>>>(tiles, tile_rows, words, interchanges, pivots);
}

}  // namespace outcore::dense
