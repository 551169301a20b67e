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
};

/// A job's blocks, and the graphs that take them from step to step.
class JobGraph {
 public:
  JobGraph(Runtime& runtime, const Job& job);

  /// Legs are recorded in order, and each is run before the next is recorded.
  void record(Graph& graph, const Leg& leg);
  /// Of each variable that is a field, once the last leg has run.
  const std::vector<Extremes>& extremes() const { return extremes_; }

 private:
  void record_pass(Graph& graph, const Leg& leg, Index done);
  void advance(Graph& graph, const Stretch& stretch, Index tile, const Blocks& tables) const;
  Blocks load_tables(Graph& graph, Index done) const;
  void merge_records(Graph& graph, Index tile) const;
  void save_records(Graph& graph, const Leg& leg, Index done) const;
  void take_results(Graph& graph, const Leg& leg, const Box& box, Index tile) const;
  void sum_up(Graph& graph);

  /// The n-th in a pass.
  Index tile_at(Index n) const;
  Block<std::byte> workspace_of(Index tile) const;
  /// None if the tile has no receivers.
  std::optional<Block<std::byte>> records_of(Index tile) const;
  /// Where a variable is after so many passes.
  const Store& store(std::size_t variable, Index passes) const;

  const Job& job_;
  const Program& program_;
  Costs costs_;
  Index passes_ = 0;
  std::vector<std::vector<Store>> stores_;  ///< Two for a variable that changes.
  /// The tiles take turns with a few, which bounds how many are under way. That would tie ranks
  /// together, now or after a checkpoint, so with either each tile has its own in each pass.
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
