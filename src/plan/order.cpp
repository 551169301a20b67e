#include "plan/order.h"

#include <algorithm>
#include <limits>

#include "plan/list_scheduler.h"
#include "plan/liveness.h"
#include "plan/ranks.h"
#include "plan/traffic_estimate.h"

namespace outcore {
namespace {

/// A level of the hierarchy, with the link that feeds it. All devices count as one level.
struct Tier {
  std::uint64_t capacity;
  double bytes_per_second;
};

std::vector<Tier> tiers_of(const BlockTable& blocks, const Machine& machine) {
  const auto usable = [&](MemoryId id) {
    return machine[id].capacity - prefetch_bytes(blocks, machine[id]);
  };
  Tier devices{0, 0};
  for (std::size_t device = 0; device < machine.devices(); ++device) {
    devices.capacity += usable(Machine::device(device));
    devices.bytes_per_second += machine[Machine::device(device)].link_bytes_per_second;
  }
  const Tier host{std::max(usable(MemoryId::host), devices.capacity),
                  machine[MemoryId::disk].link_bytes_per_second};
  return machine.devices() > 0 ? std::vector{host, devices} : std::vector{host};
}

/// Keeps the best of the orders that it is shown.
class Contest {
 public:
  Contest(const TaskGraph& graph, const std::vector<Tier>& tiers,
          const std::vector<NextUse>& at_end)
      : graph_(graph), tiers_(tiers), at_end_(at_end) {}

  /// Returns whether `order` moves no block twice, so that none can beat it.
  bool enter(std::vector<TaskId> order) {
    constexpr double margin = 1.01;  // An earlier entry wins a near tie.
    const Liveness liveness = find_liveness(graph_, order, at_end_);
    const std::uint64_t compulsory = compulsory_bytes(liveness);
    double seconds = 0;
    double least_seconds = 0;
    for (const Tier& tier : tiers_) {
      const std::uint64_t bytes = liveness.peak_bytes <= tier.capacity
                                      ? compulsory
                                      : estimate_traffic(graph_, order, liveness, tier.capacity);
      seconds += static_cast<double>(bytes) / tier.bytes_per_second;
      least_seconds += static_cast<double>(compulsory) / tier.bytes_per_second;
    }
    if (seconds * margin < best_seconds_) {
      best_seconds_ = seconds;
      best_ = std::move(order);
    }
    return seconds <= least_seconds * margin;
  }

  std::vector<TaskId> winner() { return std::move(best_); }

 private:
  std::uint64_t compulsory_bytes(const Liveness& liveness) const {
    std::uint64_t bytes = 0;
    for (std::uint32_t block = 0; block < at_end_.size(); ++block) {
      if (liveness.at_start[block] < after_the_end) bytes += graph_.blocks[BlockId{block}].bytes;
    }
    return bytes;
  }

  const TaskGraph& graph_;
  const std::vector<Tier>& tiers_;
  const std::vector<NextUse>& at_end_;
  std::vector<TaskId> best_;
  double best_seconds_ = std::numeric_limits<double>::infinity();
};

bool has_io(const TaskGraph& graph, const Phase& phase) {
  for (std::uint32_t task = phase.begin; task < phase.end; ++task) {
    if (graph[TaskId{task}].io) return true;
  }
  return false;
}

std::vector<TaskId> order_phase(const TaskGraph& graph, const Phase& phase,
                                const std::vector<Tier>& tiers, const std::vector<NextUse>& at_end,
                                const std::function<void()>& poll) {
  ListScheduler scheduler(graph, phase);
  Contest contest(graph, tiers, at_end);
  // By critical path, all results would be finished last, and written with nothing to overlap.
  if (!has_io(graph, phase) && contest.enter(scheduler.order(critical_path_ranks(graph, phase)))) {
    return contest.winner();
  }
  if (contest.enter(scheduler.order(std::vector<Rank>(phase.end - phase.begin)))) {
    return contest.winner();
  }
  const BoxRanks boxes(graph, phase);
  for (const Tier& tier : tiers) {
    for (const BoxShapes& shapes : boxes.candidates(tier.capacity)) {
      if (poll) poll();
      if (contest.enter(scheduler.order(boxes.ranks(shapes)))) return contest.winner();
    }
  }
  return contest.winner();
}

}  // namespace

std::uint64_t prefetch_bytes(const BlockTable& blocks, const Memory& memory) {
  std::uint64_t tile = 0;
  for (const ArrayShape& array : blocks.arrays()) {
    if (array.blocks() > 1) tile = std::max(tile, array.bytes_of(0, 0));
  }
  const std::uint64_t for_workers = tile * static_cast<std::uint64_t>(memory.workers + 2);
  const std::uint64_t for_bursts = std::min(memory.capacity / 12, 16 * for_workers);
  return std::min(memory.capacity / 4, std::max(for_workers, for_bursts));
}

std::vector<TaskId> order_tasks(const TaskGraph& graph, const Machine& machine,
                                const std::function<void()>& poll) {
  const std::vector<Tier> tiers = tiers_of(graph.blocks, machine);
  std::vector<TaskId> order(graph.size());
  // Last phase first, because each needs to know what later ones still want.
  std::vector<NextUse> wanted = liveness_at_exit(graph.blocks);
  for (auto phase = graph.phases().rbegin(); phase != graph.phases().rend(); ++phase) {
    const std::vector<TaskId> part = order_phase(graph, *phase, tiers, wanted, poll);
    std::copy(part.begin(), part.end(), order.begin() + phase->begin);
    wanted = find_liveness(graph, part, std::move(wanted)).at_start;
    for (NextUse& use : wanted) use = std::max(use, after_the_end);
  }
  return order;
}

}  // namespace outcore
