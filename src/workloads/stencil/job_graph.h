#pragma once

#include "workloads/stencil/costs.h"
#include "workloads/stencil/extremes.h"
#include "workloads/stencil/files.h"
#include "workloads/stencil/job.h"

namespace outcore::stencil {

struct RecordOutput {
  std::size_t operation;
  ArrayOutput file;
};

/// The part of a run that one graph holds. Its graph must not outlive it.
struct Leg {
  Index begin = 0;
  Index end = 0;
  std::vector<FieldOutput> fields = {};  ///< Saved at its end.
  std::vector<RecordOutput> records = {};
  bool is_repeated = false;  ///< See `JobGraph::repeat_from`.
};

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
  /// Of each variable that is a field, once the last leg has run.
  const std::vector<Extremes>& extremes() const { return extremes_; }

 private:
  void record_pass(Graph& graph, const Leg& leg, Index done);
  void advance(Graph& graph, const Stretch& stretch, Index n, const Blocks& tables) const;
  void load_series(Graph& graph, Index done, Block<std::byte> table) const;
  Blocks load_tables(Graph& graph, Index done) const;
  void merge_records(Graph& graph, Index tile) const;
  void save_records(Graph& graph, const Leg& leg, Index done) const;
  void take_results(Graph& graph, const Leg& leg, const Box& box, Index tile) const;
  void sum_up(Graph& graph);

  bool is_in_tile_order() const { return takes_turns_ && job_.ranks == 1; }
  /// These two are for the n-th tile in a pass.
  Index tile_at(Index n) const;
  Block<std::byte> workspace_of(Index n) const;
  /// None if the tile has no receivers.
  std::optional<Block<std::byte>> records_of(Index tile) const;
  /// Where a variable is after so many passes.
  const Store& store(std::size_t variable, Index passes) const;

  const Job& job_;
  const Program& program_;
  Costs costs_;
  Index passes_ = 0;
  Index recorded_begin_ = 0;
  Index shift_ = 0;  ///< The steps from the leg that was recorded to the one that runs.
  std::vector<std::vector<Store>> stores_;  ///< Two for a variable that changes.
  /// A rank's tiles take turns with a few, which bounds how many are under way. After a checkpoint
  /// that might tie other ranks together, so there each tile has its own in each pass.
  bool takes_turns_;
  std::vector<Matrix<std::byte>> workspaces_;
  Matrix<std::byte> points_;
  Matrix<std::byte> series_;  ///< This and the next take turns from pass to pass.
  Matrix<std::byte> merged_records_;
  std::vector<Index> receiving_;  ///< The tiles that have receivers.
  Matrix<std::byte> records_;     ///< For each of those.
  Matrix<Extremes> partial_;      ///< A row for each tile, and one for all.
  std::vector<Extremes> extremes_;
};

}  // namespace outcore::stencil
