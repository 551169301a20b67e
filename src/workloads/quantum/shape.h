/// How the state is cut up.
#pragma once

#include <algorithm>

#include "outcore/scalar.h"
#include "workloads/quantum/kernels/sweep.h"

namespace outcore::quantum {

/// All sizes count qubits. Each bit of an amplitude's index is a *position*, which holds a qubit.
struct Shape {
  /// More than 2^20 blocks would take longer to plan than to move.
  static constexpr int most_block_bits = 20;

  static int least_local(int all_qubits) {
    return std::min(all_qubits,
                    std::max(vector_qubits, all_qubits - most_block_bits) + most_targets);
  }

  Shape(int all_qubits, int local_qubits, Precision number, bool for_gpu)
      : precision(number), qubits(all_qubits), local(local_qubits) {
    const int wider = precision == Precision::float32 ? 0 : 1;
    // Blocks of 1 MiB suit the disk, and 2^14 of them the planner. It gets more where that lets a
    // pass exchange more qubits, and they take little memory beside a group.
    const int usual = std::clamp(local - 6, std::min(9, local - most_targets), 17 - wider);
    const int for_planner = std::max(qubits - std::clamp(local - 8, 14, most_block_bits),
                                     std::min(qubits - 14, 2 * local - qubits));
    block = local == qubits ? std::min(qubits, std::max(17 - wider, qubits - 14))
                            : std::clamp(for_planner, usual, local - most_targets);
    chunk = std::min(local, (for_gpu ? gpu_chunk_qubits : most_chunk_qubits) - wider);
    // Shorter runs would spare some sweeps, but lie on too few sets of a CPU's cache.
    run =
        std::max(vector_qubits, std::min({block, chunk - most_targets, for_gpu ? 0 : 10 - wider}));
  }

  /// The same blocks and groups for the CPU, whose cache holds a chunk of each of two states.
  Shape for_pairs() const {
    Shape halved(qubits, local, precision, false);
    halved.chunk = std::min(local, most_chunk_qubits - (precision == Precision::float32 ? 1 : 2));
    return halved;
  }

  Index bytes_of(int count) const {
    return Index{precision == Precision::float32 ? 8 : 16} << count;
  }
  Index blocks() const { return Index{1} << (qubits - block); }
  /// How many threads a task keeps busy, each with a buffer for its chunk.
  Index buffers(Index threads) const { return std::min(threads, Index{1} << (local - chunk)); }
  Index groups() const { return Index{1} << (qubits - local); }

  Precision precision;
  int qubits;
  int local;  ///< A task holds a *group* of blocks: the low `block` positions, and some others.
  int block = 0;
  int chunk = 0;  ///< The cache holds a *chunk*: the low `run` positions, and other local ones.
  int run = 0;
};

}  // namespace outcore::quantum
