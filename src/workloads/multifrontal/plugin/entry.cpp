/// The plug-in that calls METIS and CAMD.
///
/// METIS has no setting for its allocator, and draws from the process's `rand`. Both go through
/// functions of its helper library GKlib, which this plug-in defines first. So a call takes its
/// memory from a task's workspace, and several can run at once with repeatable results. Any other
/// caller of METIS in the process is passed on to GKlib.

#include <camd.h>
#include <dlfcn.h>
#include <metis.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstring>
#include <mutex>
#include <new>
#include <string_view>

#include "support/split_mix.h"
#include "support/units.h"
#include "workloads/multifrontal/plugin/library.h"

static_assert(sizeof(idx_t) == sizeof(std::int32_t), "METIS must have 32-bit indices");

namespace outcore::multifrontal {
namespace {

/// First fit, which suits the few and large arrays of METIS.
class Heap {
 public:
  explicit Heap(std::span<std::byte> memory)
      : first_(reinterpret_cast<Chunk*>(memory.data())),
        end_(reinterpret_cast<Chunk*>(memory.data() + round_down(memory.size(), sizeof(Chunk)))) {
    if (first_ != end_) *first_ = {static_cast<std::size_t>(end_ - first_), false};
  }

  void* allocate(std::size_t bytes) {
    has_been_used = true;
    const std::size_t length = length_for(bytes);
    for (Chunk* chunk = first_; chunk != end_; chunk += chunk->length) {
      if (chunk->is_taken) continue;
      for (Chunk* next = chunk + chunk->length; next != end_ && !next->is_taken;
           next = chunk + chunk->length)
        chunk->length += next->length;
      if (chunk->length >= length) return take(chunk, length);
    }
    throw std::bad_alloc();
  }

  void* resize(void* old, std::size_t bytes) {
    if (old == nullptr) return allocate(bytes);
    Chunk* chunk = static_cast<Chunk*>(old) - 1;
    if (chunk->length >= length_for(bytes)) return take(chunk, length_for(bytes));
    void* moved = std::memcpy(allocate(bytes), old, (chunk->length - 1) * sizeof(Chunk));
    release(old);
    return moved;
  }

  static void release(void* memory) { (static_cast<Chunk*>(memory) - 1)->is_taken = false; }

  bool has_been_used = false;

 private:
  struct alignas(std::max_align_t) Chunk {
    std::size_t length;  ///< In these headers, itself among them.
    bool is_taken;
  };

  static std::size_t length_for(std::size_t bytes) {
    return 1 + round_up(bytes, sizeof(Chunk)) / sizeof(Chunk);
  }
  static void* take(Chunk* chunk, std::size_t length) {
    if (chunk->length > length) chunk[length] = {chunk->length - length, false};
    *chunk = {length, true};
    return chunk + 1;
  }

  Chunk* first_;
  Chunk* end_;
};

/// The state of this thread's call of METIS.
struct MetisCall {
  explicit MetisCall(std::span<std::byte> memory) : heap(memory) { current = this; }
  ~MetisCall() { current = nullptr; }
  MetisCall(const MetisCall&) = delete;
  MetisCall& operator=(const MetisCall&) = delete;

  static inline thread_local MetisCall* current = nullptr;
  Heap heap;
  std::uint64_t draws = 0;
};

template <class Function>
Function* in_gklib(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

bool call_metis(const LibraryGraph& graph, const std::int32_t* weights, std::int32_t* sides) try {
  idx_t nodes = graph.nodes;
  idx_t size = 0;
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  return METIS_ComputeVertexSeparator(
             &nodes, const_cast<idx_t*>(graph.starts), const_cast<idx_t*>(graph.neighbours),
             const_cast<idx_t*>(weights), options.data(), &size, sides) == METIS_OK;
} catch (const std::bad_alloc&) {
  return false;  // All that METIS held lies in the workspace.
}

bool metis_uses_own_heap() {
  constexpr std::array starts{0, 1, 3, 4};
  constexpr std::array neighbours{1, 0, 2, 1};
  std::array<std::int32_t, 3> sides{};
  const MetisCall call({});
  call_metis({3, starts.data(), neighbours.data()}, nullptr, sides.data());
  return call.heap.has_been_used;
}

class Library final : public OrderingLibrary {
 public:
  void order_by_degree(const LibraryGraph& graph, const std::int32_t* sets, std::int32_t* order,
                       std::int32_t* workspace) const override {
    const int nodes = graph.nodes;
    const int edges = graph.starts[nodes];
    constexpr int arrays = 9;
    const auto array = [&](std::int64_t number) { return workspace + number * (nodes + 1); };
    int* starts = array(0);
    int* lengths = array(1);
    int* lists = array(arrays);
    const auto room = static_cast<int>(degree_words(nodes, edges) - (lists - workspace));
    std::copy_n(graph.neighbours, edges, lists);
    std::copy_n(graph.starts, nodes, starts);
    for (int node = 0; node < nodes; ++node) lengths[node] = graph.starts[node + 1] - starts[node];
    camd_2(nodes, starts, lists, lengths, room, edges, array(2), array(3), order, array(4),
           array(5), array(6), array(7), nullptr, nullptr, sets, array(8));
  }

  bool confines_memory() const override { return confines_memory_; }

  bool separate(const LibraryGraph& graph, const std::int32_t* weights, std::int32_t* sides,
                std::span<std::byte> memory) const override {
    if (!confines_memory_) {
      const std::lock_guard lock(turn_);
      return call_metis(graph, weights, sides);
    }
    const MetisCall call(memory);
    return call_metis(graph, weights, sides);
  }

 private:
  bool confines_memory_ = metis_uses_own_heap();
  mutable std::mutex turn_;
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* gk_malloc(std::size_t bytes, char* what) {
  if (MetisCall* call = MetisCall::current) return call->heap.allocate(bytes);
  static auto* const original = in_gklib(gk_malloc, "gk_malloc");
  return original(bytes, what);
}

void* gk_realloc(void* old, std::size_t bytes, char* what) {
  if (MetisCall* call = MetisCall::current) return call->heap.resize(old, bytes);
  static auto* const original = in_gklib(gk_realloc, "gk_realloc");
  return original(old, bytes, what);
}

/// Its arguments end with a null pointer.
void gk_free(void** pointer, ...) {
  static auto* const original = in_gklib(gk_free, "gk_free");
  std::va_list others;
  va_start(others, pointer);
  for (; pointer != nullptr; pointer = va_arg(others, void**)) {
    if (MetisCall::current == nullptr) original(pointer, nullptr);
    if (*pointer != nullptr) Heap::release(*pointer);
    *pointer = nullptr;
  }
  va_end(others);
}

void gk_randinit(std::uint64_t seed) {
  static auto* const original = in_gklib(gk_randinit, "gk_randinit");
  if (MetisCall::current == nullptr) original(seed);
}

std::uint32_t gk_randint32() {
  if (MetisCall* call = MetisCall::current) return random_bits_at(0, call->draws++) >> 33U;
  static auto* const original = in_gklib(gk_randint32, "gk_randint32");
  return original();
}

/// Null for another version of outcore.
const OrderingLibrary* outcore_ordering_library(const char* version) {
  static const Library library;
  return version == std::string_view(OUTCORE_VERSION) ? &library : nullptr;
}
}
#pragma GCC visibility pop

}  // namespace outcore::multifrontal
