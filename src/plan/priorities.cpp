#include "plan/priorities.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "plan/place.h"

namespace outcore {
namespace {

constexpr std::uint32_t no_anchor = std::numeric_limits<std::uint32_t>::max();

Extent count_in(Extent grid, Extent box) { return Tiling{grid, box}.grid(); }

/// The position of (i, j) in a sweep along the longer side of `box`.
Index sweep(Extent box, Index i, Index j) {
  return box.rows >= box.cols ? i * box.cols + j : j * box.rows + i;
}

}  // namespace

std::vector<Priority> critical_path_priorities(const TaskGraph& graph, const Phase& phase) {
  struct Chains {
    double from_next_writer = 0;
    double from_any_user = 0;
  };
  std::vector<Chains> chains(graph.blocks.size());
  std::vector<Priority> priorities(phase.end - phase.begin);
  for (std::uint32_t position = phase.end; position-- > phase.begin;) {
    const TaskId task{position};
    double length = 0;
    for (const Operand& operand : graph.operands(task)) {
      const Chains& behind = chains[index(operand.block)];
      length = std::max(
          length, changes_contents(operand.mode) ? behind.from_any_user : behind.from_next_writer);
    }
    length += std::max(1.0F, graph[task].work);
    for (const Operand& operand : graph.operands(task)) {
      if (operand.mode == Mode::scratch) continue;
      Chains& behind = chains[index(operand.block)];
      behind.from_any_user = std::max(behind.from_any_user, length);
      if (changes_contents(operand.mode)) behind.from_next_writer = length;
    }
    // Positive floats order as their bits do.
    priorities[position - phase.begin].major =
        ~std::bit_cast<std::uint32_t>(static_cast<float>(length));
  }
  return priorities;
}

BoxPriorities::BoxPriorities(const TaskGraph& graph, const Phase& phase)
    : blocks_(graph.blocks), footprints_(graph.blocks.arrays().size()) {
  std::vector<std::uint32_t> writes(blocks_.size());
  anchors_.reserve(phase.end - phase.begin);
  for (std::uint32_t position = phase.begin; position < phase.end; ++position) {
    const TaskId task{position};
    const BlockId anchor =
        graph[task].io ? BlockId{no_anchor} : anchor_of(graph, task).value_or(BlockId{no_anchor});
    const BlockInfo* home = anchor != BlockId{no_anchor} ? &blocks_[anchor] : nullptr;
    anchors_.push_back(
        {static_cast<std::uint32_t>(anchor), home != nullptr ? writes[index(anchor)] : 0});
    if (home != nullptr) footprints_[home->array].anchors_tasks = true;
    for (const Operand& operand : graph.operands(task)) {
      if (!changes_contents(operand.mode)) continue;
      ++writes[index(operand.block)];
      const BlockInfo& block = blocks_[operand.block];
      if (home == nullptr || block.array != home->array) continue;
      footprints_[block.array].spans_rows |= block.row != home->row;
      footprints_[block.array].spans_cols |= block.col != home->col;
    }
  }
}

std::vector<Priority> BoxPriorities::priorities(const Boxing& boxing) const {
  // `major` holds, for now, how far `minor` moves on with each write in a turn.
  std::vector<Priority> of_block(blocks_.size());
  Index first_group = 1;  // Group 0 holds the tasks with no anchor.
  std::size_t block = 0;
  for (std::size_t array = 0; array < footprints_.size(); ++array) {
    const ArrayShape& shape = blocks_.arrays()[array];
    if (!footprints_[array].anchors_tasks) {
      block += shape.blocks();
      continue;
    }
    const Extent grid = shape.tiling.grid();
    const Extent outer = boxing.outer[array];
    const Extent inner = boxing.inner[array];
    const Extent boxes = count_in(grid, outer);
    const Extent turns = count_in(outer, inner);
    const Index area = inner.rows * inner.cols;
    for (Index i = 0; i < grid.rows; ++i) {
      for (Index j = 0; j < grid.cols; ++j) {
        const Extent at{i % outer.rows, j % outer.cols};
        const Index turn = sweep(turns, at.rows / inner.rows, at.cols / inner.cols);
        const Index in_turn = sweep(inner, at.rows % inner.rows, at.cols % inner.cols);
        const Index group = first_group + i / outer.rows * boxes.cols + j / outer.cols;
        of_block[block++] = {static_cast<std::uint32_t>(group), static_cast<std::uint32_t>(area),
                             static_cast<std::uint32_t>(turn * boxing.depth * area + in_turn)};
      }
    }
    first_group += boxes.rows * boxes.cols;
  }

  const auto depth = static_cast<std::uint32_t>(boxing.depth);
  std::vector<Priority> priorities(anchors_.size());
  for (std::size_t task = 0; task < priorities.size(); ++task) {
    const Anchor anchor = anchors_[task];
    if (anchor.block == no_anchor) continue;
    const Priority& of = of_block[anchor.block];
    priorities[task] = {of.group, anchor.depth / depth, of.minor + anchor.depth % depth * of.major};
  }
  return priorities;
}

}  // namespace outcore
