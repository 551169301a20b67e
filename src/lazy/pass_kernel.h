/// What the tasks of a pass share, and how one of them runs its tile.
#pragma once

#include "lazy/guarded_memory.h"
#include "lazy/kernels/program.h"
#include "lazy/kernels/stream_queue.h"

namespace outcore::lazy {

/// What is left of a shape, or of a tile, by a reduction.
Shape reduced_shape(const Reducer& reducer, const Shape& shape);

struct PassKernel {
  struct Input {
    Scalar scalar;
    IndexMap indices;
    std::shared_ptr<const Cuts> cuts;  ///< It is null for the program's memory.
    Elements elements;
    const GuardedMemory* guard;
  };
  struct Result {
    Scalar scalar;
    std::optional<Reducer> reducer;
    std::byte* memory;
  };

  Program program;
  Cuts cuts;
  std::vector<Input> inputs = {};
  std::vector<Result> results = {};
  std::optional<GpuKernels> gpu = {};  ///< If its tasks may run on a device.

  /// Bit `n` of `starts` is set if the nth result is among the `written`, with states to be
  /// started. With a `queue`, the blocks lie on a GPU.
  void run(Index number, std::uint64_t starts, DeviceQueue* queue, Views<const std::byte> read,
           Views<std::byte> written, Views<std::byte> updated,
           std::span<std::byte> workspace) const;
  void run_on_gpu(Index number, std::uint64_t starts, const detail::Call& call) const;
  bool suits_gpu() const;

 private:
  Strided tile_of(const Input& input, const ArrayPart& tile, const std::byte* block) const;
  void run_guarded(const ArrayPart& tile, const std::vector<Strided>& from,
                   const std::vector<Strided>& to, std::span<std::byte> workspace) const;
};

}  // namespace outcore::lazy
