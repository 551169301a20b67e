/// `compute`: finds sizes with which the graph fits the budget, and runs it.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "backends/disk/output_file.h"
#include "lazy/saving.h"
#include "lazy/small.h"
#include "runtime/needs.h"
#include "runtime/processors.h"
#include "runtime/runtime_state.h"
#include "runtime/tasks.h"
#include "support/units.h"
#include "workloads/dense/host_blas.h"
#include "workloads/dense/kernels.h"

namespace outcore::lazy {
namespace {

/// All that shapes the graph, beside the expressions.
struct Choice {
  Grain grain;
  Index kept_bytes = 0;  ///< For small results that stay in their expressions.
  std::uint64_t fingerprint = 0;
};

void require_sound_targets(const std::vector<Assignment>& assignments) {
  std::set<std::filesystem::path> paths;
  for (const Assignment& each : assignments) {
    if (const auto* memory = std::get_if<std::span<std::byte>>(&each.target)) {
      if (std::ssize(*memory) == bytes_in(each.value)) continue;
      refuse(fmt::format("a result of {} bytes cannot go to {} bytes of memory",
                         bytes_in(each.value), memory->size()));
    }
    const std::filesystem::path* path = std::get<Output>(each.target).path();
    if (path == nullptr || assignments.size() == 1) continue;
    if (!paths.insert(resolve_output(path->has_filename() ? *path : path->parent_path())).second)
      refuse(path->string() + ": two results would be written to it");
  }
}

std::vector<Expression> values_of(const std::vector<Assignment>& assignments) {
  std::vector<Expression> values;
  for (const Assignment& each : assignments) values.push_back(each.value);
  return values;
}

class Computation {
 public:
  Computation(Runtime& runtime, const std::vector<Assignment>& assignments)
      : runtime_(runtime),
        assignments_(assignments),
        terms_(values_of(assignments)),
        inputs_(runtime, terms_) {}

  RunReport run(const RunOptions& options) {
    Needs needs;
    const Choice choice = runtime_.pin([&] { return choose(options.tile, needs); });
    if (choice.fingerprint != terms_.fingerprint()) {
      refuse(has_checkpoints(runtime_) ? "the checkpoint is of another expression"
                                       : "the ranks compute different expressions");
    }
    Graph graph(runtime_);
    const Recorded recorded = record(graph, choice);
    Plan plan = graph.plan();
    if (options.dry_run) {
      plan.rehearse();
    } else {
      run_plan(plan, recorded.blas_tile);
      recorded.deliver_results();
      recorded.keep_results();
    }
    return {.size = {},
            .tile = {},
            .least_memory = needs.least_memory,
            .planned = plan.statistics(),
            .least_device_memory = needs.least_device_memory};
  }

 private:
  struct Recorded {
    std::function<void()> deliver_results;
    std::function<void()> keep_results;
    std::optional<Extent> blas_tile;
    std::string largest_cut;
  };

  void run_plan(Plan& plan, const std::optional<Extent>& blas_tile) const try {
    blas_tile ? dense::run_with_blas(plan, *blas_tile, runtime_.budget()) : plan.run();
  } catch (const dense::Breakdown& breakdown) {
    throw SolveError(fmt::format("the matrix is not positive definite: Cholesky fails in column {}",
                                 breakdown.column));
  }

  Recorded record(Graph& graph, const Choice& choice, Index most_blocks = INT64_MAX) {
    // Each block is asked for just before its first use, which is the order that moves least.
    graph.keep_order();
    trust_costs(graph);
    graph.reserve(held_bytes_);
    Stages stages({runtime_, graph, choice.grain, {}, most_blocks}, terms_, inputs_);
    return {add_results(stages, terms_, inputs_, assignments_),
            keep_small_results(stages, terms_, choice.kept_bytes), stages.blas_tile(),
            stages.largest_cut()};
  }

  /// The likeliest to be fast come first. Only the first few depend on the budget, so the least
  /// budget of the others is one that works.
  std::vector<Choice> candidates(std::size_t& first_fixed) const {
    const Index workers = Index{runtime_.threads()} * runtime_.ranks();
    const auto budget = static_cast<Index>(runtime_.budget());
    const Index room = std::max<Index>(
        budget - static_cast<Index>(needs_of(runtime_).least_memory + held_bytes_), mib);
    const Index largest = terms_.largest_bytes();
    const auto power_of_two = [](Index bytes) {
      return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
    };
    // Each worker has a few tiles under way. A small job still has some for each.
    const Index streaming = std::min(room / (10 * (runtime_.threads() + 2)),
                                     std::max<Index>(largest / (4 * workers), 256 * kib));
    Index tile = power_of_two(std::clamp<Index>(streaming, 16 * kib, 8 * mib));
    while (largest / tile * 3 * plan_bytes_per_block > room / 4 && tile < room / 16) tile *= 2;
    const Index kept =
        holds_small_arrays() && !has_checkpoints(runtime_)
            ? std::min<Index>(room / 32, 256 * mib) - static_cast<Index>(kept_bytes())
            : 0;
    std::vector<Choice> choices{{{tile, room / 4, workers}, kept},
                                {{tile, room / 8, workers}},
                                {{tile / 4, room / 8, workers}}};
    first_fixed = choices.size();
    for (Index bytes = 16 * kib; bytes <= std::max<Index>(2 * largest, 16 * kib); bytes *= 2)
      choices.push_back({{bytes, 8 * bytes, workers}});
    const auto estimate = [&](const Choice& each) {
      return 8 * each.grain.tile_bytes + largest / each.grain.tile_bytes * 2 * plan_bytes_per_block;
    };
    // First the largest of those that may fit, and then those that come nearest to it.
    std::ranges::sort(std::span(choices).subspan(first_fixed), {}, [&](const Choice& each) {
      return estimate(each) <= room ? -each.grain.tile_bytes : estimate(each);
    });
    return choices;
  }

  struct Trial {
    Needs needs;
    std::string largest_cut;
  };

  /// There is none if the plan or the tile is sure to take more than `bytes`.
  std::optional<Trial> try_choice(const Choice& choice, Index bytes) try {
    const Index tile = choice.grain.tile_bytes;
    const Index most_blocks = bytes / plan_bytes_per_block * 3 / 2;
    if (terms_.largest_bytes() / tile > 8 * most_blocks || tile / 8 > bytes) return std::nullopt;
    Trial trial;
    trial.needs = needs_of(runtime_, [&](Graph& graph) {
      trial.largest_cut = record(graph, choice, most_blocks).largest_cut;
    });
    return trial;
  } catch (const TooManyBlocks&) {
    return std::nullopt;
  }

  Choice choose(std::optional<Index> pinned, Needs& needs) {
    // The bits of a sum depend on how many of its parts run side by side.
    constexpr Index pinned_workers = 8;
    std::size_t first_fixed = 0;
    std::vector<Choice> choices =
        pinned ? std::vector<Choice>{{{*pinned, 8 * *pinned, pinned_workers}}}
               : candidates(first_fixed);
    std::optional<Trial> least;
    // Once none has fitted, ever larger budgets are imagined, to find one that can be named.
    for (auto bytes = static_cast<Index>(runtime_.budget()); !least; bytes *= 2) {
      if (bytes > Index{1} << 56) refuse("the arrays are too large: no budget could hold the plan");
      for (std::size_t n = 0; n < choices.size(); ++n) {
        const std::optional<Trial> trial = try_choice(choices[n], bytes);
        if (trial && trial->needs.fits) {
          needs = trial->needs;
          choices[n].fingerprint = terms_.fingerprint();
          return choices[n];
        }
        if (trial && n >= first_fixed &&
            (!least || trial->needs.least_memory < least->needs.least_memory))
          least = trial;
      }
    }
    require_budget(runtime_, least->needs,
                   least->largest_cut.empty() ? "" : "; " + least->largest_cut);
    throw std::logic_error("a graph that does not fit was accepted");
  }

  Runtime& runtime_;
  const std::vector<Assignment>& assignments_;
  Terms terms_;
  OpenInputs inputs_;
  std::uint64_t held_bytes_ = held_bytes();
};

}  // namespace

RunReport compute(Runtime& runtime, const std::vector<Assignment>& assignments,
                  const RunOptions& options) {
  if (options.precision) refuse("a lazy array has its own type, and takes no precision");
  if (options.tile && (*options.tile < 1 || *options.tile > Index{1} << 40))
    refuse(fmt::format("a tile of {} bytes is out of range", *options.tile));
  require_sound_targets(assignments);
  return run_where_faster(runtime, options, [&](Runtime& on, const RunOptions& with) {
    return Computation(on, assignments).run(with);
  });
}

}  // namespace outcore::lazy
