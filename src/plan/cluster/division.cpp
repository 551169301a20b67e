#include "plan/cluster/division.h"

#include <map>
#include <numeric>

#include "plan/cluster/owners.h"
#include "plan/place.h"
#include "support/serialize.h"

namespace outcore {
namespace {

/// The ranks as one large computer, for the order pass.
Machine merged(Machine machine) {
  const int ranks = std::exchange(machine.hardware.cluster.nodes, 1);
  for (Memory& memory : std::span(machine.memories).subspan(index(MemoryId::host))) {
    memory.capacity = std::min(memory.capacity, disk_memory.capacity / most_nodes) * ranks;
  }
  Hardware& hardware = machine.hardware;
  machine.memories[index(MemoryId::host)].workers *= ranks;
  hardware.cpu.cores *= ranks;
  hardware.disk.read_rate *= ranks;
  hardware.disk.write_rate *= ranks;
  hardware.disk.request_seconds /= ranks;
  for (Gpu& gpu : hardware.gpus) {
    for (auto& rates : gpu.processor.flops) {
      for (double& rate : rates) rate *= ranks;
    }
    for (double* rate : {&gpu.processor.memory_rate, &gpu.upload_rate, &gpu.download_rate})
      *rate *= ranks;
  }
  return machine;
}

class Divider {
 public:
  Divider(const TaskGraph& graph, std::span<const RankId> holders, int ranks)
      : graph_(graph), copies_(graph, holders, ranks), phases_(ranks, SIZE_MAX) {
    TaskGraph empty = graph.emptied();
    send_ = {.name = empty.add_name("send"), .role = Role::send};
    receive_ = {.name = empty.add_name("receive"), .role = Role::receive};
    division_.shares.assign(ranks, {empty, {}, {}});
  }

  void add(TaskId task, RankId owner) {
    division_.fingerprint = mix(division_.fingerprint, std::uint64_t{index(task)} << 16U | owner);
    copies_.run(task, owner, [&](std::size_t operand, RankId from, RankId to) {
      const BlockId block = graph_.operands(task)[operand].block;
      const std::uint32_t number = numbers_[{from, to}]++;
      share_for(from, task).add_message(send_, {block, Mode::read}, to, number);
      share_for(to, task).add_message(receive_, {block, Mode::write}, from, number);
      division_.fingerprint =
          mix(division_.fingerprint, index(block) ^ graph_.blocks[block].bytes << 20U);
    });
    if (owner != everyone) return give(task, owner);
    for (std::size_t rank = 0; rank < division_.shares.size(); ++rank)
      give(task, static_cast<RankId>(rank));
  }

  Division finish(const Machine& machine) {
    division_.holders = copies_.holders();
    for (std::uint32_t block = 0; block < division_.holders.size(); ++block) {
      RankId& holder = division_.holders[block];
      if (graph_.blocks[BlockId{block}].discarded) holder = nobody;
      for (RankId rank = 0; rank < division_.shares.size() && holder != everyone; ++rank) {
        if (rank != holder) division_.shares[rank].graph.blocks.discard(BlockId{block});
      }
    }
    for (Share& share : division_.shares) {
      share.arrangement.places = place_tasks(share.graph, machine);
      for (std::uint32_t task = 0; task < share.graph.size(); ++task)
        share.arrangement.order.push_back(TaskId{task});
    }
    return std::move(division_);
  }

 private:
  TaskGraph& share_for(RankId rank, TaskId origin) {
    division_.shares[rank].origins.push_back(origin);
    return division_.shares[rank].graph;
  }

  void give(TaskId task, RankId rank) {
    TaskGraph& own = share_for(rank, task);
    // Phases only name the progress here.
    const std::size_t phase = graph_.phase_of(task);
    if (phases_[rank] == SIZE_MAX || (phase > phases_[rank] && !graph_[task].io)) {
      own.begin_phase(graph_.phases()[phases_[rank] = phase].name);
    }
    // The rank's devices share its stretch.
    std::optional<std::uint16_t>& position = own[own.add_from(graph_, task)].position;
    if (position) position = static_cast<std::uint16_t>(*position * division_.shares.size());
  }

  const TaskGraph& graph_;
  Copies copies_;
  std::vector<std::size_t> phases_;
  TaskInfo send_;
  TaskInfo receive_;
  std::map<std::pair<RankId, RankId>, std::uint32_t> numbers_;
  Division division_;
};

}  // namespace

Division divide(const Problem& problem, std::span<const RankId> holders, Effort effort,
                const std::function<void()>& poll) {
  const TaskGraph& graph = problem.graph;
  const Machine as_one = merged(problem.machine);
  const Arrangement arrangement =
      arrange({graph, graph.blocks, as_one, {}, {}, {}, problem.window_entries}, effort, poll);
  const Problem arranged = arrangement.applied_to(problem);
  const std::vector<RankId> owners = find_owners(arranged, holders);
  Divider divider(graph, holders, problem.machine.ranks());
  for (const TaskId task : interleave(arranged, owners)) divider.add(task, owners[index(task)]);
  return divider.finish(problem.machine);
}

}  // namespace outcore
