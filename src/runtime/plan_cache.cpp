#include "runtime/plan_cache.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>

namespace outcore {
namespace {

/// An entry's own record and its summary.
constexpr std::uint64_t bytes_per_entry = kib;

class KeyMaker {
 public:
  template <class... Values>
  void add(Values... values) {
    if (size_ + sizeof...(values) > words_.size()) finish();
    ((words_[size_++] = word_of(values)), ...);
  }

  /// Folds the words so far into the first two, and returns those.
  PlanKey finish() {
    const XXH128_hash_t hash = XXH3_128bits(words_.data(), size_ * sizeof words_[0]);
    size_ = 0;
    add(hash.low64, hash.high64);
    return {hash.low64, hash.high64};
  }

 private:
  static std::uint64_t word_of(float value) { return std::bit_cast<std::uint32_t>(value); }
  template <class T>
  static std::uint64_t word_of(T value) {
    return static_cast<std::uint64_t>(value);
  }

  std::array<std::uint64_t, 512> words_{};
  std::size_t size_ = 0;
};

/// An engine's hardware never changes, so it is left out.
void add_machine(KeyMaker& key, const Machine& machine) {
  key.add(machine.host_helps, machine.memories.size());
  for (const Memory& memory : machine.memories) key.add(memory.capacity, memory.workers);
}

/// Leaves out the first arrays and their blocks, as many as `known` has.
void add_blocks(KeyMaker& key, const BlockTable& blocks, const BlockTable& known = {}) {
  key.add(blocks.arrays().size(), blocks.size());
  for (const ArrayShape& array : std::span(blocks.arrays()).subspan(known.arrays().size())) {
    const auto [size, tile] = array.tiling;
    key.add(size.rows, size.cols, tile.rows, tile.cols, array.element_bytes, array.is_swept());
  }
  for (auto block = static_cast<std::uint32_t>(known.size()); block < blocks.size(); ++block) {
    const auto [bytes, array, row, col, discarded] = blocks[BlockId{block}];
    key.add(bytes, array, row, col, discarded);
  }
}

void add_file_work(KeyMaker& key, const FileWork& work) {
  const auto [task, read, written, requests] = work;
  key.add(task, read, written, requests);
}

/// The structured bindings stop compiling when a member is added, so that none is forgotten.
void add_task(KeyMaker& key, const TaskGraph& graph, TaskId task) {
  const auto& [host_kernel, cuda_kernel, name, work, touched, width, position, arithmetic,
               precision, io, on_workers, repeatable, runs_on_host, runs_on_device, role] =
      graph[task];
  key.add(name, work, touched, width, position ? *position + 1 : 0, arithmetic, precision, io,
          on_workers, repeatable, runs_on_host, runs_on_device, role, graph.operands(task).size());
  for (const auto [block, mode, argument] : graph.operands(task)) key.add(block, mode, argument);
  if (io) add_file_work(key, graph.file_work(task));
}

/// Of all that the planner looks at. Kernels may differ, since a step names only its task.
PlanKey key_of_graph(const TaskGraph& graph, const Machine& machine) {
  KeyMaker key;
  key.add('g', graph.keeps_order, graph.phases().size(), graph.size());
  add_machine(key, machine);
  add_blocks(key, graph.blocks);
  for (const Phase& phase : graph.phases()) key.add(phase.end);
  for (std::uint32_t task = 0; task < graph.size(); ++task) add_task(key, graph, TaskId{task});
  for (const auto& [work, block, flops] : graph.repeats()) {
    add_file_work(key, work);
    key.add(block, flops);
  }
  return key.finish();
}

template <class... Vectors>
std::uint64_t bytes_held_by(const Vectors&... vectors) {
  return (... + (vectors.capacity() * sizeof vectors[0]));
}

}  // namespace

std::pair<Arrangement, PlanKey> PlanCache::arrange(const Problem& problem, std::uint64_t room,
                                                   const Poll& poll) {
  const PlanKey key = key_of_graph(problem.graph, problem.machine);
  if (const Entry* known = bring_to_front(key)) return {known->arrangement, known->name};
  trim(room);
  std::pair result(outcore::arrange(problem, Effort::full, poll), name_arrangement());
  const auto& [arrangement, name] = result;
  const auto bytes = bytes_per_entry + bytes_held_by(arrangement.places, arrangement.order);
  if (bytes > room) return result;
  trim(room - bytes);
  entries_.push_front({key, bytes, nullptr, arrangement, name});
  bytes_ += bytes;
  return result;
}

PlanKey PlanCache::key_of(const Problem& problem, const PlanKey& arrangement) {
  KeyMaker key;
  key.add('p', arrangement[0], problem.window_entries, problem.is_loop, problem.start.size());
  add_machine(key, problem.machine);
  add_blocks(key, problem.blocks, problem.graph.blocks);
  for (const auto [block, memory, address] : problem.start) key.add(block, memory, address);
  return key.finish();
}

std::shared_ptr<const VerifiedPlan> PlanCache::find(const PlanKey& key) {
  const Entry* known = bring_to_front(key);
  return known != nullptr ? known->plan : nullptr;
}

std::shared_ptr<const VerifiedPlan> PlanCache::verify(const Problem& problem, const PlanKey& key,
                                                      const Room& room, const Poll& poll) {
  release_window();
  trim(room(0));
  auto plan = std::make_shared<VerifiedPlan>();
  std::uint64_t bytes = bytes_per_entry;
  bool keeps_stages = true;
  const auto keep = [&](const Window& window, const StepPlanner& planner) {
    poll();
    if (!keeps_stages) return;
    const Stage& stage = plan->stages.emplace_back(Stage{window, planner.locations()});
    bytes += sizeof stage + bytes_held_by(stage.window.steps, stage.window.addresses,
                                          stage.window.waits, stage.end);
    if (planner.finished() && plan->stages.size() == 1) return;
    const std::uint64_t most = room(planner.high_water(MemoryId::host));
    if (bytes <= most) return trim(most - bytes);
    keeps_stages = false;
    plan->stages = std::vector<Stage>();
    bytes = bytes_per_entry;
  };
  plan->summary = verify_and_summarise(problem, keep);
  ++verified_;
  entries_.push_front({key, bytes, plan});
  bytes_ += bytes;
  return find(key);
}

const PlanCache::Entry* PlanCache::bring_to_front(const PlanKey& key) {
  release_window();
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  has_window_ = found->plan && found->plan->stages.size() <= 1;
  return &*found;
}

void PlanCache::trim(std::uint64_t room) {
  constexpr std::size_t most_entries = 64;
  while (entries_.size() > most_entries || bytes() > room) {
    bytes_ -= entries_.back().bytes;
    entries_.pop_back();
  }
}

}  // namespace outcore
