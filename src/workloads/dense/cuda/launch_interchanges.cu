#include "workloads/dense/cuda/launch_interchanges.h"

namespace outcore::dense {
namespace {

__global__ void interchange_words(std::uint32_t* const* tiles, Index tile_rows, Index words,
                                  Interchanges interchanges, const int* pivots) {
  const Index word = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (word < words) interchange_word(word, tiles, tile_rows, words, interchanges, pivots);
}

}  // namespace

void launch_interchanges(cudaStream_t stream, std::uint32_t* const* tiles, Index tile_rows,
                         Index words, Interchanges interchanges, const int* pivots) {
  constexpr unsigned threads = 128;
  const auto blocks = static_cast<unsigned>((words + threads - 1) / threads);
  interchange_words<<<blocks, threads, 0, stream>>>(tiles, tile_rows, words, interchanges, pivots);
}

}  // namespace outcore::dense
