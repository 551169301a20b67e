/// `apsp`, which hands a dense graph to Floyd–Warshall and a sparse one to Dijkstra's algorithm.
///
/// Costs are those of one nominal computer, so that the choice, and with it the last bits of the
/// result, depend neither on the machine nor on the threads.

#include <fmt/core.h>

#include "outcore/error.h"
#include "runtime/files.h"
#include "runtime/replay.h"
#include "shuffle/vertex_ids.h"
#include "support/duration.h"
#include "support/scalars.h"
#include "workloads/common/inputs.h"
#include "workloads/paths/paths.h"
#include "workloads/sparse/graphs/all_pairs.h"

namespace outcore {
namespace {

struct PathChoice {
  bool searches;
  std::string reason;
};

/// Whether it can be seen to be no sparse graph without opening it.
bool is_plainly_dense(const Input& input) {
  if (input.path() != nullptr) return !std::filesystem::exists(*input.path());
  if (input.array() == nullptr && input.source() == nullptr) return false;
  const std::vector<Index>& shape =
      input.array() != nullptr ? input.array()->shape() : (*input.source())->info().shape;
  return shape.size() == 2 && shape[0] == shape[1];
}

PathChoice compare_path_methods(Runtime& runtime, const Inputs& inputs,
                                const ApspOptions& options) {
  // Min-plus operations a second, in double precision.
  constexpr double core_rate = 1.2e10;
  constexpr double gpu_rate = 2e11;  // Beside each core of its host.
  constexpr double no_time = 0.05;
  PathChoice dense{false, "the input is a dense matrix"};
  if (inputs.size() == 1 && is_plainly_dense(inputs[0])) return dense;
  if (options.run.tile) return {false, "the size of its tiles was given"};
  const SparseFile file(runtime, inputs, {SparseRole::graph, EntryValues::lengths, options.input},
                        options.undirected);
  if (file.header().traits.is_dense) return dense;
  const std::uint64_t copies = file.reading.undirected && !file.header().is_hermitian() ? 2 : 1;
  const auto fits = [&](std::uint64_t listed) {
    return copies * listed <= sparse::AllPairs::most_entries;
  };
  if (!fits(file.header().entries()) || !fits(file.outline().entries))
    return {false, "the graph has too many edges for one block"};
  const auto [size, entries, names] = file.outline();
  // Floyd-Warshall refuses these.
  if (size.rows != size.cols || size.rows > Index{VertexIds::most}) return {false, ""};

  const auto vertices = static_cast<double>(size.rows);
  const bool is_single =
      options.run.precision.value_or(precision_of(file.scalar())) == Precision::float32;
  const double on_a_core = vertices * vertices * vertices / core_rate / (is_single ? 2 : 1);
  if (on_a_core <= no_time) return {false, "the graph is so small that it takes no time"};
  const double blocked = runtime.gpus() > 0 ? on_a_core * core_rate / gpu_rate : on_a_core;
  const double searching = sparse::AllPairs::nominal_seconds(
      vertices, static_cast<double>(copies * entries), file.has_values());
  return {searching < blocked,
          fmt::format("on a nominal core, the searches take about {} and Floyd-Warshall {}",
                      format_duration(searching), format_duration(blocked))};
}

ApspResult route_paths(Runtime& runtime, const Inputs& inputs, const ApspOptions& options) {
  const auto by_blocks = [&](std::string reason) {
    ApspResult result = paths::find_distances(runtime, inputs, options);
    result.reason = std::move(reason);
    return result;
  };
  if (options.method == ApspMethod::floyd_warshall) return by_blocks("");
  if (options.method == ApspMethod::dijkstra)
    return *sparse::AllPairs(runtime, inputs, options).run(true);
  const auto [searches, reason] = compare_path_methods(runtime, inputs, options);
  if (!searches) return by_blocks(reason);
  if (!may_begin_with(runtime, "paths by the method of least cost"))
    return by_blocks("the checkpoint was begun with it");

  std::optional<sparse::AllPairs> job;
  std::optional<BudgetError> shortage;
  try {
    job.emplace(runtime, inputs, options);
  } catch (const BudgetError& error) {
    shortage = error;
  }
  if (runtime.pin([&] { return job.has_value(); })) {
    if (shortage) throw BudgetError(*shortage);
    std::optional<ApspResult> result = job->run(false);
    job.reset();
    if (!result) return by_blocks("an edge has a negative length");
    result->reason = reason;
    return *result;
  }
  job.reset();
  if (!shortage) return by_blocks("the checkpoint was begun with it");
  const std::string lack = "the searches need a budget of " + format_size(shortage->least_memory());
  runtime.warn(fmt::format("{}, so Floyd-Warshall is used; {}", lack, reason));
  try {
    return by_blocks(lack);
  } catch (const BudgetError& error) {
    throw BudgetError(error.least_memory() < shortage->least_memory() ? error : *shortage);
  }
}

}  // namespace

ApspResult apsp(Runtime& runtime, const Inputs& weights, const ApspOptions& options) {
  workload::require_one_meaning_of_zeros(options.zero_edges, options.no_zero_edges);
  if (options.output && options.output->path() != nullptr &&
      !names_array_format(options.output->name())) {
    throw Error(ErrorKind::bad_input, options.output->name() +
                                          ": distances may be infinite, so the name of their file "
                                          "must end in .npy, .zarr, .h5 or .nc");
  }
  return run_where_faster(runtime, options, [&](Runtime& on, const ApspOptions& with) {
    return route_paths(on, weights, with);
  });
}

}  // namespace outcore
