/// What each thread of the sparse workload's CUDA kernels does between barriers. The host compiles
/// this too, and a test runs it a thread at a time. No sum uses atomics, so the bits repeat.
#pragma once

#include <cuda_runtime_api.h>

#include "workloads/sparse/kernels.h"

namespace outcore::sparse {

constexpr int block_threads = 256;

/// `group` neighbouring threads compute one element of y, so that long rows are read in
/// whole cache lines.
template <class T>
struct DeviceProduct {
  Product product;
  const std::byte* block;
  std::uint32_t slots;
  std::uint32_t group;
  Index width;
  T* y;  ///< At the piece's first row.
  const T* x[Product::most_slots];

  /// A power of two near the mean length of a row. A band's rows, and wide ones of y, lie side by
  /// side already.
  static std::uint32_t group_for(const PieceShape& shape, Index width) {
    std::uint32_t group = 1;
    const std::uint32_t mean = shape.diagonals > 0 || width > 1 ? 0 : shape.entries / shape.rows;
    while (group < block_threads && 4 * group <= mean) group *= 2;
    return group;
  }
  __host__ __device__ Index elements() const { return product.shape.rows * width; }
  Index blocks() const { return (elements() * group + block_threads - 1) / block_threads; }

  /// `thread` counts through all blocks.
  __host__ __device__ T share_of(Index thread) const {
    const Index element = thread / group;
    if (element >= elements()) return 0;
    const auto row = static_cast<std::uint32_t>(element / width);
    if (!product.has_values)
      return share_of_row(PieceView<One>(product.shape, block), thread, row, nullptr);
    const PieceView<T> piece(product.shape, block);
    if (piece.diagonals == 0) return share_of_row(piece, thread, row, piece.values);
    T sum = 0;
    for (std::uint32_t n = 0; n < piece.runs; ++n) {
      const Run run = piece.run_list()[n];
      if (row < run.begin || row >= run.end) continue;
      sum += piece.values[piece.place_in_band(run.diagonal, row)] *
             x_at(run.index + row - run.begin, element % width);
    }
    return sum;
  }

  /// `shares` are those of the thread's block.
  __host__ __device__ void finish(Index thread, const T* shares) const {
    const Index element = thread / group;
    if (thread % group != 0 || element >= elements()) return;
    const bool adds = product.first_slot > 0 || (product.shape.continues && element < width);
    T sum = adds ? y[element] : 0;
    for (std::uint32_t member = 0; member < group; ++member)
      sum += shares[thread % block_threads + member];
    y[element] = sum;
  }

 private:
  __host__ __device__ T x_at(std::uint32_t index, Index col) const {
    const std::uint32_t slot = (index >> product.shape.shift) - product.first_slot;
    return slot < slots ? x[slot][(index & ((1U << product.shape.shift) - 1)) * width + col] : 0;
  }

  template <class Piece>
  __host__ __device__ T share_of_row(const Piece& piece, Index thread, std::uint32_t row,
                                     const T* values) const {
    const Index col = thread / group % width;
    T sum = 0;
    for (auto n = static_cast<std::uint32_t>(piece.offsets()[row] + thread % group);
         n < piece.offsets()[row + 1]; n += group) {
      sum += (values != nullptr ? values[n] : 1) * x_at(piece.indices()[n], col);
    }
    return sum;
  }
};

/// Each thread runs the whole program on every element of its stride.
template <class T>
struct DeviceProgram {
  static constexpr Index most_blocks = 512;
  using Sums = double[Program::most_instructions];

  Program program;
  Index length;
  const double* scalars;  ///< This and `sums` are complex, and only their real parts count.
  double* sums;           ///< Null if it takes none.
  Sums* of_blocks;        ///< A workspace for `most_blocks`.
  T* vectors[Program::most_vectors];

  __host__ __device__ Index blocks() const {
    const Index wanted = (length + block_threads - 1) / block_threads;
    return wanted < most_blocks ? wanted : most_blocks;
  }

  __host__ __device__ void run(Index thread, Sums& own) const {
    for (double& sum : own) sum = 0;
    for (Index n = thread; n < length; n += blocks() * block_threads) {
      for (int step = 0, sum = 0; step < program.length; ++step) {
        const Instruction& next = program.instructions[step];
        T& target = vectors[next.target][n];
        const T term = vectors[next.source][n] *
                       (next.weight == Instruction::none ? 1 : vectors[next.weight][n]);
        if (next.is_sum) {
          own[sum++] += static_cast<double>(next.is_square ? term : target) * term;
        } else {
          const T kept = next.keep == zero ? 0 : static_cast<T>(scalars[2 * next.keep]) * target;
          target = static_cast<T>(scalars[2 * next.factor]) * term + kept;
        }
      }
    }
  }

  /// For each of a block's first threads, one for each sum.
  __host__ __device__ void add_threads(Index block, int sum, const Sums* of_threads) const {
    of_blocks[block][sum] = total(of_threads, block_threads, sum);
  }
  /// Likewise, in a launch of one block.
  __host__ __device__ void add_blocks(int sum) const {
    sums[2 * sum] = total(of_blocks, blocks(), sum);
    sums[2 * sum + 1] = 0;
  }

 private:
  __host__ __device__ static double total(const Sums* parts, Index count, int sum) {
    double all = 0;
    for (Index n = 0; n < count; ++n) all += parts[n][sum];
    return all;
  }
};

template <class T>
void launch_product(cudaStream_t stream, const DeviceProduct<T>& work);
template <class T>
void launch_program(cudaStream_t stream, const DeviceProgram<T>& work);

}  // namespace outcore::sparse
