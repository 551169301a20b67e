#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "checkpoint/checkpoint_observer.h"
#include "plan/cluster/division.h"
#include "runtime/graph_builder.h"

namespace outcore::detail {

/// The state behind a `Plan`. It keeps the order and the places. The steps follow from those and
/// from where the blocks are. They run from the engine's `PlanCache`, or else are derived again, a
/// window at a time, as they run.
class Schedule {
 public:
  explicit Schedule(std::shared_ptr<GraphBuilder> builder);

  const Statistics& statistics() const { return statistics_; }
  /// Once, and then for as long as `again`, if given, says so.
  void run(const std::function<bool()>& again = {});
  void rehearse();
  Statistics rehearse_repeat(bool shown);

 private:
  /// Brings the plan up to date with the runtime, and verifies it unless that has been done before.
  void prepare();
  /// See `Problem::is_loop`.
  void prepare_if_outdated(bool is_loop = false);
  /// Whether `auto` has this graph on the CPU, and may yet take the GPUs for it.
  bool may_gain_by_gpus() const;
  void weigh_gpus();
  /// Plans again until the devices have the memory that the plan needs.
  void provide_devices();
  /// Of the graph's blocks, now.
  std::vector<RankId> holders() const;
  void take_share();
  /// What is to run in this pass, and this rank's part of it.
  const TaskGraph& whole() const { return remainder_ ? *remainder_ : builder_->graph; }
  const TaskGraph& own() const { return share_ ? share_->graph : whole(); }
  Problem problem() const;
  /// Unlike the prediction, it is a number even if some costs are unknown.
  double simulated_seconds() const { return (share_ ? of_all_ranks_ : summary_).seconds; }
  Statistics planned_statistics(const Summary& summary) const;
  void warn_of_scratch(std::uint64_t bytes);

  void choose_for_pass();
  void run_pass(bool is_first, bool reports_progress);
  /// With the checkpointer, whose lineage of the whole graph it returns.
  Lineage begin_pass();
  CheckpointObserver observer_for(Lineage lineage);
  void join_ranks();
  void execute(Lineage lineage, bool reports_progress);

  std::shared_ptr<GraphBuilder> builder_;
  Engine& engine_;
  Memories& memories_;
  std::function<void()> check_stop_;
  Arrangement arrangement_;
  PlanKey arrangement_key_{};
  std::optional<TaskGraph> remainder_;
  bool is_in_pass_ = false;

  /// With several ranks: the holders that the graph was divided for, and the simulation of them
  /// all.
  std::optional<Share> share_;
  Division division_;  ///< Without its shares.
  std::vector<RankId> holders_;
  Summary of_all_ranks_;
  bool has_joined_ = false;  ///< Whether the ranks have compared that division.

  std::optional<std::uint64_t> epoch_;
  bool is_loop_ = false;
  PlanKey key_{};
  std::uint64_t buffer_bytes_ = 0;  ///< See `Memories::set_buffer_bytes`.
  Machine machine_;
  std::vector<ArrayState*> arrays_;
  BlockTable blocks_;
  std::vector<Location> start_;
  Summary summary_;
  Statistics statistics_;
};

/// Simulates a closed builder's graph from empty memories, and changes nothing in the engine.
Forecast forecast_of(const GraphBuilder& builder, const Budget& budget);

[[noreturn]] void throw_budget_error(Engine& engine, const Needs& needs, std::string_view advice);

}  // namespace outcore::detail
