/// All ranks' simulators on one clock. A message starts when both its ends are ready, and queues
/// for the sender's link and for the receiver's.

#include <cmath>
#include <deque>
#include <map>

#include "plan/cluster/division.h"
#include "plan/simulator.h"
#include "plan/verifier.h"

namespace outcore {
namespace {

Problem problem_of(const Share& share, const Machine& machine, std::size_t window_entries) {
  return share.arrangement.applied_to(
      {share.graph, share.graph.blocks, machine, {}, {}, {}, window_entries});
}

struct Node {
  Node(Problem from_empty, bool later_pass)
      : start(later_pass ? start_of_a_later_pass(from_empty) : std::vector<Location>()),
        problem([&] {
          from_empty.start = start;
          if (later_pass) from_empty.touched_host_bytes = UINT64_MAX;
          return from_empty;
        }()) {}

  std::vector<Location> start;
  Problem problem;
  StepPlanner planner{problem};
  Simulator simulator{problem};
  const Window* window = nullptr;
  Summary summary;
  double sending_until = 0;
  double receiving_until = 0;
};

class Simulation {
 public:
  Simulation(const Division& division, const Machine& machine, std::size_t window_entries,
             bool later_pass)
      : machine_(machine), events_(division.shares.size()) {
    for (const Share& share : division.shares)
      nodes_.emplace_back(problem_of(share, machine, window_entries), later_pass);
  }

  void run(const std::function<void()>& poll) {
    for (std::size_t rank = 0; rank < nodes_.size(); ++rank) attend(rank);
    for (std::uint64_t count = 1;; ++count) {
      const auto first = std::min_element(events_.begin(), events_.end());
      if (std::isinf(*first)) break;
      const auto rank = static_cast<std::size_t>(first - events_.begin());
      nodes_[rank].simulator.step();
      attend(rank);
      if (poll && count % (1U << 16U) == 0) poll();
    }
    if (!waiting_.empty()) throw InvalidPlan("invalid plan: the ranks wait for each other");
  }

  Summary total() const {
    Summary all{.traffic = {}, .high_water = std::vector<std::uint64_t>(machine_.memories.size())};
    double busy = 0;
    for (const Node& node : nodes_) {
      all.traffic += node.summary.traffic;
      for (std::size_t n = 0; n < all.high_water.size(); ++n) {
        all.high_water[n] =
            std::max(all.high_water[n], node.planner.high_water(static_cast<MemoryId>(n)));
      }
      all.seconds = std::max(all.seconds, node.simulator.now());
      all.transfer_seconds = std::max(all.transfer_seconds, node.simulator.transfer_seconds());
      all.longest_step = std::max(all.longest_step, node.summary.longest_step);
      busy += node.simulator.now() - node.simulator.stall_seconds();
    }
    all.stall_seconds = all.seconds - busy / static_cast<double>(nodes_.size());
    return all;
  }

 private:
  /// Sender, receiver, number.
  using Key = std::tuple<std::size_t, std::size_t, std::uint32_t>;

  void attend(std::size_t rank) {
    Node& node = nodes_[rank];
    if (node.simulator.done()) {
      if (node.window != nullptr)
        add_window(node.problem, *node.window, node.simulator, node.summary);
      node.window = node.planner.next_window();
      if (node.window != nullptr) node.simulator.start(*node.window);
    }
    while (const auto step = node.simulator.take_message()) post(rank, *step);
    events_[rank] = node.simulator.next_event();
  }

  void post(std::size_t rank, std::uint32_t step) {
    Node& node = nodes_[rank];
    const TaskGraph& graph = node.problem.graph;
    const TaskId task = node.window->steps[step].task;
    const auto [own, peer, number] = graph.message(task);
    const bool sends = graph[task].role == Role::send;
    const auto [entry, is_first] =
        waiting_.try_emplace(sends ? Key{rank, peer, number} : Key{peer, rank, number}, step);
    if (is_first) return;

    Node& other = nodes_[peer];
    const double now = std::max(node.simulator.now(), other.simulator.now());
    const double seconds =
        seconds_on_network(machine_, graph.blocks.content_bytes(graph.operands(task)[0].block));
    double end = 0;
    for (double* until :
         {&(sends ? node : other).sending_until, &(sends ? other : node).receiving_until}) {
      *until = std::max(*until, now) + seconds;
      end = std::max(end, *until + machine_.hardware.cluster.latency);
    }
    node.simulator.deliver(step, end);
    other.simulator.deliver(entry->second, end);
    events_[peer] = other.simulator.next_event();
    waiting_.erase(entry);
  }

  const Machine& machine_;
  std::deque<Node> nodes_;
  std::vector<double> events_;            ///< The next of each rank.
  std::map<Key, std::uint32_t> waiting_;  ///< The step of the end that was ready first.
};

}  // namespace

Summary summarise(const Division& division, const Machine& machine, std::size_t window_entries,
                  bool later_pass, const std::function<void()>& poll) {
  Simulation simulation(division, machine, window_entries, later_pass);
  simulation.run(poll);
  return simulation.total();
}

}  // namespace outcore
