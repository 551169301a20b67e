#include "plan/arrange.h"

#include <algorithm>

#include "plan/costs.h"
#include "plan/order.h"
#include "plan/place.h"

namespace outcore {
namespace {

/// Seconds for each operand of a graph.
constexpr double to_try_an_order = 0.1e-6;
constexpr double to_simulate = 0.4e-6;
constexpr double to_plan = 1e-6;
constexpr double to_count = 0.07e-6;

struct Allowance {
  std::size_t boxings;
  std::size_t simulations;
};

Allowance allowance_for(const TaskGraph& graph, const Machine& machine,
                        std::span<const MemoryId> places, Effort effort) {
  double busy = 0;
  for (std::uint32_t task = 0; task < graph.size(); ++task) {
    busy += seconds_in(machine, places[task], graph[TaskId{task}]);
  }
  const double seconds = std::clamp(busy / 200, 0.04, 1.0) / (effort == Effort::full ? 1 : 8);
  const double each = seconds / static_cast<double>(graph.operand_count() + 1);
  return {static_cast<std::size_t>(std::max(2.0, each / to_try_an_order)),
          graph.size() > most_tasks_for_finals ? 0 : static_cast<std::size_t>(each / to_simulate)};
}

/// The rivals of the usual dealing, the likeliest first.
std::vector<Dealing> other_dealings(const Machine& machine) {
  std::vector<Dealing> dealings;
  if (machine.host_helps && machine.devices() > 0) {
    dealings = {{Grain::columns, true}, {Grain::tiles, true}};
  }
  if (machine.devices() > 1) dealings.insert(dealings.end(), {{Grain::rows}, {Grain::tiles}});
  return dealings;
}

/// Whether blocks may be evicted, and some of them take longer to make again than to keep.
bool may_gain_by_costly_repeats(const Problem& problem) {
  std::uint64_t bytes = 0;
  for (std::uint32_t block = 0; block < problem.blocks.size(); ++block)
    bytes += problem.blocks[BlockId{block}].bytes;
  return bytes > problem.machine[MemoryId::host].capacity &&
         std::ranges::any_of(problem.graph.repeats(), [&](const Repeat& repeat) {
           return !is_cheap_to_repeat(problem, repeat.work.task, repeat.block);
         });
}

}  // namespace

Problem Arrangement::applied_to(const Problem& problem) const {
  Problem arranged = problem;
  arranged.places = places;
  arranged.order = order;
  arranged.repeats = repeats;
  return arranged;
}

Arrangement arrange(const Problem& problem, Effort effort, const std::function<void()>& poll) {
  const TaskGraph& graph = problem.graph;
  Arrangement best{place_tasks(graph, problem.machine), {}};
  const Allowance allowance = allowance_for(graph, problem.machine, best.places, effort);
  std::vector<Dealing> dealings = other_dealings(problem.machine);
  dealings.resize(std::min(dealings.size(), allowance.simulations));
  const std::size_t finalists = std::clamp<std::size_t>(allowance.simulations, 1, most_finalists);
  auto orders =
      order_tasks(graph, problem.machine, best.places, {allowance.boxings, finalists, poll});
  best.order = std::move(orders.front());
  const bool tries_repeats = allowance.simulations > 0 && may_gain_by_costly_repeats(problem);
  if (orders.size() == 1 && dealings.empty() && !tries_repeats) return best;

  const auto score_of = [&](const Arrangement& arrangement) {
    return summarise(arrangement.applied_to(problem),
                     [&](const Window&, std::span<const Timing>) {
                       if (poll) poll();
                     })
        .score();
  };
  double best_score = score_of(best);
  const auto challenge = [&](Arrangement rival, double margin) {
    const double score = score_of(rival);
    if (score * margin >= best_score) return;
    best_score = score;
    best = std::move(rival);
  };
  // A rival must win by more than the simulator can be trusted for.
  for (std::size_t n = 1; n < orders.size(); ++n) {
    challenge({best.places, std::move(orders[n])}, 1.005);
  }
  for (const Dealing dealing : dealings) {
    challenge({place_tasks(graph, problem.machine, dealing), best.order},
              dealing.with_host ? 1.05 : 1.01);
  }
  if (tries_repeats) challenge({best.places, best.order, RepeatRule::all}, 1.01);
  return best;
}

double counting_seconds(std::uint64_t operands) { return to_count * static_cast<double>(operands); }

double planning_seconds(const TaskGraph& graph) {
  return to_plan * static_cast<double>(graph.operand_count());
}

}  // namespace outcore
