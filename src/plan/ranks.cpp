#include "plan/ranks.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "plan/place.h"

namespace outcore {
namespace {

constexpr std::uint32_t no_anchor = std::numeric_limits<std::uint32_t>::max();

Index divide_up(Index a, Index b) { return (a + b - 1) / b; }

/// The most that a box with one side `side` can extend the other way, in `room` tiles, leaving
/// space for two sets of operands along its shorter side: the one in use and the next.
Index other_side(Index side, Index room) {
  const Index if_longer = (room - 2 * side) / side;
  return std::max<Index>(1, if_longer >= side ? if_longer : room / (side + 2));
}

enum class Form { square, even_square, columns, rows };

Extent box_of(Form form, Extent grid, Index room) {
  if (form == Form::columns) return {grid.rows, std::min(grid.cols, other_side(grid.rows, room))};
  if (form == Form::rows) return {std::min(grid.rows, other_side(grid.cols, room)), grid.cols};
  const auto side = static_cast<Index>(std::sqrt(static_cast<double>(room + 1))) - 1;
  Index cols = std::clamp<Index>(side, 1, grid.cols);
  if (grid.rows < side) cols = std::min(grid.cols, other_side(grid.rows, room));
  // As many boxes across, but of equal width, which leaves room to make them taller.
  if (form == Form::even_square) cols = divide_up(grid.cols, divide_up(grid.cols, cols));
  return {std::min(grid.rows, other_side(cols, room)), cols};
}

}  // namespace

std::vector<Rank> critical_path_ranks(const TaskGraph& graph, const Phase& phase) {
  struct Chains {
    double from_next_writer = 0;
    double from_any_user = 0;
  };
  std::vector<Chains> chains(graph.blocks.size());
  std::vector<Rank> ranks(phase.end - phase.begin);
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
    ranks[position - phase.begin].major = ~std::bit_cast<std::uint32_t>(static_cast<float>(length));
  }
  return ranks;
}

BoxRanks::BoxRanks(const TaskGraph& graph, const Phase& phase)
    : blocks_(graph.blocks), anchored_arrays_(graph.blocks.arrays().size()) {
  std::vector<std::uint32_t> writes(blocks_.size());
  anchors_.reserve(phase.end - phase.begin);
  for (std::uint32_t position = phase.begin; position < phase.end; ++position) {
    const TaskId task{position};
    const auto anchor = graph[task].io ? std::nullopt : anchor_of(graph, task);
    if (anchor) {
      anchors_.push_back({static_cast<std::uint32_t>(*anchor), writes[index(*anchor)]});
      anchored_arrays_[blocks_[*anchor].array] = true;
    } else {
      anchors_.push_back({no_anchor, 0});
    }
    for (const Operand& operand : graph.operands(task)) {
      if (changes_contents(operand.mode)) ++writes[index(operand.block)];
    }
  }
}

std::vector<BoxShapes> BoxRanks::candidates(std::uint64_t capacity) const {
  // The smaller boxes win where tasks read more than the two operands that `other_side` expects.
  constexpr std::pair<Form, double> trials[] = {
      {Form::square, 1},    {Form::even_square, 1}, {Form::columns, 1}, {Form::rows, 1},
      {Form::square, 0.75}, {Form::columns, 0.75},  {Form::rows, 0.75}, {Form::square, 0.45}};
  std::vector<BoxShapes> candidates;
  for (const auto& [form, share] : trials) {
    BoxShapes shapes(anchored_arrays_.size());
    for (std::size_t array = 0; array < shapes.size(); ++array) {
      if (!anchored_arrays_[array]) continue;
      const ArrayShape& shape = blocks_.arrays()[array];
      const std::uint64_t tiles = capacity / shape.bytes_of(0, 0);
      shapes[array] =
          box_of(form, shape.tiling.grid(), static_cast<Index>(share * static_cast<double>(tiles)));
    }
    if (std::find(candidates.begin(), candidates.end(), shapes) == candidates.end()) {
      candidates.push_back(std::move(shapes));
    }
  }
  return candidates;
}

std::vector<Rank> BoxRanks::ranks(const BoxShapes& shapes) const {
  std::vector<Rank> of_block(blocks_.size());
  Index first_group = 1;  // Group 0 holds the tasks with no anchor.
  std::size_t block = 0;
  for (std::size_t array = 0; array < shapes.size(); ++array) {
    const ArrayShape& shape = blocks_.arrays()[array];
    if (!anchored_arrays_[array]) {
      block += shape.blocks();
      continue;
    }
    const Extent grid = shape.tiling.grid();
    const Extent box = shapes[array];
    const Index across = divide_up(grid.cols, box.cols);
    for (Index i = 0; i < grid.rows; ++i) {
      for (Index j = 0; j < grid.cols; ++j) {
        const Index group = first_group + i / box.rows * across + j / box.cols;
        const Index sweep = box.rows >= box.cols ? i * grid.cols + j : j * grid.rows + i;
        of_block[block++] = {static_cast<std::uint32_t>(group), 0,
                             static_cast<std::uint32_t>(sweep)};
      }
    }
    first_group += across * divide_up(grid.rows, box.rows);
  }

  std::vector<Rank> ranks(anchors_.size());
  for (std::size_t task = 0; task < ranks.size(); ++task) {
    if (anchors_[task].block == no_anchor) continue;
    ranks[task] = of_block[anchors_[task].block];
    ranks[task].major = anchors_[task].depth;
  }
  return ranks;
}

}  // namespace outcore
