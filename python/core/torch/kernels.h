/// Hands a task's blocks to Python, which runs ATen's kernel on them.
#pragma once

#include <mutex>
#include <span>

#include "../session.h"
#include "outcore/kernel.h"

namespace outcore::python {

/// Each arena reaches PyTorch once, through DLPack, and a block is an offset in it.
class TorchKernels {
 public:
  /// `runner(task, memory, stream, offsets)` runs a task. Memory 0 is the host's, and the others
  /// are the devices'. Kernels may hold `heap_room` bytes of the heap at a time.
  TorchKernels(Session& session, py::handle runner, std::uint64_t heap_room)
      : session_(session), runner_(runner), heap_room_(heap_room) {}

  /// For the work. `temporaries` is about what the kernel allocates.
  void call(std::uint32_t task, std::span<const std::byte* const> blocks, std::uint64_t temporaries,
            const Stream& stream);

  /// For the work: the bytes of a memory's arena, which lies on that GPU or, with -1, on the host.
  static py::capsule arena_as_dlpack(Session& session, std::size_t memory, int gpu);

 private:
  void make_room_on_heap(std::uint64_t temporaries);

  Session& session_;
  py::handle runner_;
  std::uint64_t heap_room_;
  std::mutex mutex_;                      ///< It guards the next member.
  std::optional<std::uint64_t> trimmed_;  ///< The resident bytes when the heap last held nothing.
};

}  // namespace outcore::python
