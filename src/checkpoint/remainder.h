/// What is left of a graph, given what a checkpoint holds.
#pragma once

#include <functional>
#include <optional>

#include "checkpoint/lineage.h"

namespace outcore {

struct Stored {
  /// Whether the run had gone on to a later pass. Then only the logged tasks are left of this one.
  bool is_past = false;
  std::function<bool(Version)> in_blocks;
  std::function<bool(Version)> in_logs;
  std::function<bool(LogId)> is_published;
};

struct Remainder {
  /// The tasks that must run, with a restore before each that lacks a block.
  TaskGraph graph;
  /// Its `start` and `end` are what the memories hold, which is `unnamed` for an absent block.
  Lineage lineage;
  bool is_all = false;  ///< It is the graph itself.
};

/// It works back from the results, so any set of stored contents gives the right ones. None if some
/// are needed that are neither stored nor in a block that is not `absent`.
std::optional<Remainder> remainder_of(const TaskGraph& graph, const Lineage& lineage,
                                      const std::vector<bool>& absent, const Stored& stored);

}  // namespace outcore
