#include "kernels.h"

#include <dlpack/dlpack.h>
#include <malloc.h>

#include "../worker_gil.h"
#include "machine/host.h"
#include "runtime/engine.h"

namespace outcore::python {
namespace {

const detail::Memories& memories_of(Session& session) {
  return detail::Engine::of(session.runtime_at_work())->memories;
}

std::byte* arena_of(const detail::Memories& memories, std::size_t memory) {
  return memory == 0 ? memories.arena()->data() : memories.devices().all.at(memory - 1)->arena();
}

/// The one whose arena starts last before `block`.
std::size_t memory_of(const detail::Memories& memories, const std::byte* block) {
  const auto distance = [&](std::size_t memory) {
    return reinterpret_cast<std::uintptr_t>(block) -
           reinterpret_cast<std::uintptr_t>(arena_of(memories, memory));
  };
  std::size_t nearest = 0;
  for (std::size_t memory = 1; memory <= memories.devices().all.size(); ++memory) {
    if (distance(memory) < distance(nearest)) nearest = memory;
  }
  return nearest;
}

struct ArenaTensor {
  DLManagedTensor managed;
  std::int64_t bytes = 0;
};

}  // namespace

void TorchKernels::call(std::uint32_t task, std::span<const std::byte* const> blocks,
                        std::uint64_t temporaries, const Stream& stream) {
  if (stream.stream == nullptr) make_room_on_heap(temporaries);
  const detail::Memories& memories = memories_of(session_);
  const std::size_t memory = blocks.empty() ? 0 : memory_of(memories, blocks[0]);
  const std::byte* arena = arena_of(memories, memory);
  const WorkerGil gil;
  const py::tuple offsets(blocks.size());
  for (std::size_t n = 0; n < blocks.size(); ++n) offsets[n] = blocks[n] - arena;
  runner_(task, memory, reinterpret_cast<std::uintptr_t>(stream.stream), offsets);
}

/// The allocator keeps what earlier kernels have freed, in pieces that the next may not fit in.
void TorchKernels::make_room_on_heap(std::uint64_t temporaries) {
  if (temporaries < 256 * kib) return;
  const std::lock_guard lock(mutex_);
  const std::uint64_t now = resident_bytes();
  trimmed_ = std::min(now, trimmed_.value_or(now));
  if (now - *trimmed_ + temporaries <= heap_room_) return;
  malloc_trim(0);
  trimmed_ = resident_bytes();
}

py::capsule TorchKernels::arena_as_dlpack(Session& session, std::size_t memory, int gpu) {
  const detail::Memories& memories = memories_of(session);
  auto tensor = std::make_unique<ArenaTensor>();
  const MemoryId id = memory == 0 ? MemoryId::host : Machine::device(memory - 1);
  tensor->bytes = static_cast<std::int64_t>(memories.layout().machine[id].capacity);
  tensor->managed = {
      {arena_of(memories, memory),
       {gpu < 0 ? kDLCPU : kDLCUDA, std::max(gpu, 0)},
       1,
       {kDLUInt, 8, 1},
       &tensor->bytes,
       nullptr,
       0},
      tensor.get(),
      [](DLManagedTensor* self) { delete static_cast<ArenaTensor*>(self->manager_ctx); }};
  // Whoever takes the tensor renames the capsule, and then owns it.
  return py::capsule(
      &tensor.release()->managed, "dltensor", +[](PyObject* capsule) {
        if (PyCapsule_IsValid(capsule, "dltensor") == 0) return;
        auto* unused = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
        unused->deleter(unused);
      });
}

}  // namespace outcore::python
