/// An order for a long serial program over blocks that form no grid, such as a training step.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/task_graph.h"

namespace outcore {

struct SerialProgram {
  struct Block {
    std::uint64_t bytes = 0;
    bool is_new = false;   ///< It takes no space before its first task.
    bool is_kept = false;  ///< It is wanted after the program.
  };
  struct Task {
    std::vector<Operand> operands;  ///< No block comes twice.
    /// It is as cheap as a copy. If all that it reads is there from the start, or comes from
    /// such tasks, it waits until another task needs it.
    bool may_wait = false;
    /// It may run before its turn. The tiles of a product may not: their order is what lets them
    /// share blocks.
    bool may_hurry = false;
  };

  std::vector<Block> blocks;
  std::vector<Task> tasks;
};

/// The order as written, except that a short chain of tasks runs as soon as it can if it frees as
/// much memory as it takes. So a weight is updated when its gradient is made, and each piece of a
/// large tensor goes through a chain of operations while it is in memory. It takes linear time.
std::vector<std::uint32_t> freeing_order(const SerialProgram& program);

}  // namespace outcore
