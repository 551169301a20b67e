#pragma once

#include "workloads/stencil/costs.h"
#include "workloads/stencil/extremes.h"
#include "workloads/stencil/record_graph.h"
#include "workloads/stencil/reel_graph.h"

namespace outcore::stencil {

/// A job's blocks, and the graphs that take them from step to step.
class JobGraph {
 public:
  JobGraph(Runtime& runtime, const Job& job);

  /// Legs are recorded in order, and each is run before the next is recorded.
  void record(Graph& graph, const Leg& leg);
  /// Whether its tasks name the same blocks in any steps. The rows of an `Array` differ.
  bool can_repeat(const Leg& leg) const;
  /// Makes the graph of the last leg that was recorded take the steps from `begin` on. That leg has
  /// an even number of full passes, and is neither the first nor ends at a stop.
  void repeat_from(Index begin) { shift_ = begin - recorded_begin_; }
  /// Of the last leg, if that was a trial.
  const Verdict& verdict() const { return records_.verdict(); }
  /// Goes back to the start of that leg, for a job that may have a new stepper.
  void take_back();
  /// Of each variable that is a field, once the last leg has run.
  const std::vector<Extremes>& extremes() const { return extremes_; }

 private:
  void make_workspaces();
  void record_pass(Graph& graph, const Leg& leg, Index done);
  void advance(Graph& graph, const Leg& leg, Stretch stretch, Index n, const Blocks& tables);
  void load_series(Graph& graph, Index done, Block<std::byte> table) const;
  Blocks load_tables(Graph& graph, Index done) const;
  /// Takes the results of a leg that has no pass.
  void take_all_results(Graph& graph, const Leg& leg) const;
  /// From the fields after so many `passes`.
  void take_results(Graph& graph, const Leg& leg, const Box& box, Index tile, Index passes) const;
  void sum_up(Graph& graph);

  bool is_last(const Leg& leg) const { return leg.end == job_.course.steps && !leg.is_trial; }
  bool is_in_tile_order() const { return takes_turns_ && job_.ranks == 1; }
  /// These two are for the n-th tile in a pass.
  Index tile_at(Index n) const;
  Index workspace_of(Index n) const;
  /// Where a variable is after so many passes.
  const Store& store(std::size_t variable, Index passes) const;

  Runtime& runtime_;
  const Job& job_;
  const Program& program_;
  Costs costs_;
  Index passes_ = 0;
  Index recorded_begin_ = 0;
  Index shift_ = 0;  ///< The steps from the leg that was recorded to the one that runs.
  std::vector<std::vector<Store>> stores_;  ///< Two for a variable that changes, none for frames.
  /// A rank's tiles take turns with a few, which bounds how many are under way. After a checkpoint
  /// that might tie other ranks together, so there each tile has its own in each pass.
  bool takes_turns_;
  std::vector<Matrix<std::byte>> workspaces_;
  Matrix<std::byte> points_;
  Matrix<std::byte> series_;  ///< Its two blocks take turns from pass to pass.
  RecordGraph records_;
  std::optional<ReelGraph> reels_;
  Matrix<Extremes> partial_;  ///< A row for each tile, and one for all.
  std::vector<Extremes> extremes_;
};

}  // namespace outcore::stencil
