#pragma once

#include "workloads/stencil/leg.h"

namespace outcore::stencil {

/// What a trial pass has found.
struct Verdict {
  Index steps = 0;  ///< Up to the one after which a condition holds, or else all of them.
  bool stops = false;
  bool blows_up = false;  ///< A field is not finite at the end of the pass.
};

/// The blocks and the tasks that take records at points, and totals, from the tiles to their files.
class RecordGraph {
 public:
  /// `shift` is the steps from the leg that was recorded to the one that runs.
  RecordGraph(Runtime& runtime, const Job& job, const Index& shift);

  /// Each of these is one block, or none.
  Blocks rows_of(Index tile) const;
  Blocks tallies_of(Index tile) const;

  /// Is called for each tile in turn, after its tasks in the pass with this number.
  void merge(Graph& graph, Index tile, Index pass) const;
  void finish_pass(Graph& graph, const Leg& leg, Index done, Index pass);
  void finish_leg(Graph& graph, const Leg& leg, bool is_last) const;

  /// Once a trial leg has run.
  const Verdict& verdict() const { return verdict_; }

 private:
  /// A run that may stop holds its records' rows in these until it knows how many there are.
  struct Page {
    Index first;
    Index rows;
    Matrix<std::byte> values;
  };

  void evaluate(Graph& graph, Index done, Index pass) const;
  void keep(Graph& graph, Index done, Index pass);
  /// `block` has room for `capacity` rows of each record, and holds so many `rows` from `first` on.
  void save(Graph& graph, const Leg& leg, Block<std::byte> block, Index capacity, Index first,
            Index rows) const;

  Runtime& runtime_;
  const Job& job_;
  const Program& program_;
  const Index& shift_;
  bool has_formulas_;
  Matrix<std::byte> merged_rows_;  ///< Its two blocks take turns from pass to pass.
  std::vector<Index> receiving_;   ///< The tiles that have receivers.
  Matrix<std::byte> rows_;         ///< For each of those.
  Matrix<std::byte> tallies_;      ///< For each tile, and two that take turns for all.
  Matrix<Verdict> verdicts_;
  Verdict verdict_;
  Index rows_in_a_page_;
  std::vector<Page> pages_;
};

}  // namespace outcore::stencil
