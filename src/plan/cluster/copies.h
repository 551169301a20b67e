#pragma once

#include <algorithm>
#include <vector>

#include "graph/task_graph.h"

namespace outcore {

/// In place of the rank that holds a block: it is all zeros, or each rank has made its own.
constexpr RankId nobody = UINT16_MAX;
constexpr RankId everyone = nobody - 1;

/// Follows which ranks have each block's present contents, through a serial order of tasks.
class Copies {
 public:
  Copies(const TaskGraph& graph, std::span<const RankId> holders, int ranks)
      : graph_(graph),
        ranks_(static_cast<RankId>(ranks)),
        holders_(holders.begin(), holders.end()),
        takers_(holders.size()) {}

  /// The rank that last changed each block.
  const std::vector<RankId>& holders() const { return holders_; }

  /// Calls `send(number of the operand, from, to)` for all that `task` lacks on `rank`, which may
  /// be `everyone`. The takers of a block form a binary tree.
  template <class Send>
  void run(TaskId task, RankId rank, const Send& send) {
    const auto operands = graph_.operands(task);
    for (std::size_t n = 0; n < operands.size(); ++n) {
      const auto [block, mode, argument] = operands[n];
      RankId& holder = holders_[index(block)];
      std::vector<RankId>& takers = takers_[index(block)];
      // A dry run's swept blocks were never filled, and must still stay with their readers.
      if (holder == nobody && graph_.blocks.array_of(block).is_swept()) holder = rank;
      const auto provide = [&](RankId to) {
        if (to == holder || std::find(takers.begin(), takers.end(), to) != takers.end()) return;
        send(n, takers.size() < 2 ? holder : takers[takers.size() / 2 - 1], to);
        takers.push_back(to);
      };
      if (needs_contents(mode) && holder < everyone) {
        if (rank != everyone) provide(rank);
        for (RankId to = 0; rank == everyone && to < ranks_; ++to) provide(to);
      }
      if (!changes_contents(mode)) continue;
      holder = rank;
      takers.clear();
    }
  }

 private:
  const TaskGraph& graph_;
  RankId ranks_;
  std::vector<RankId> holders_;
  std::vector<std::vector<RankId>> takers_;
};

}  // namespace outcore
