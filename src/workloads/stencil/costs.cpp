#include "workloads/stencil/costs.h"

#include <set>

#include "workloads/stencil/kernels/emit.h"
#include "workloads/stencil/kernels/gpu_source.h"

namespace outcore::stencil {
namespace {

bool is_for_each_cell(const Node& node) {
  return (node.varies & 4U) != 0 && node.op != Op::constant;
}
bool is_slow(Op op) { return op == Op::divide || op == Op::sqrt; }

double cost_on_cpu(const Operation& operation) {
  // Most of the time goes to the cache, which gives each row that is read, and takes each written.
  constexpr double for_a_row = 2.2;
  std::set<std::pair<std::size_t, Index>> rows;
  double cost = 0;
  for (const Node& node : operation.code.nodes()) {
    if (node.op == Op::load) rows.emplace(node.which, node.offset[0]);
    if (!is_for_each_cell(node)) continue;
    const double each = is_slow(node.op) ? 16 : 0.7;
    if (is_costly(node.op)) {
      cost += node.varies == 4 ? 10 : node.narrow ? 40 : 80;
    } else {
      cost += node.narrow ? each : 2 * each;
    }
  }
  if (operation.is_tap()) cost += operation.kind == Operation::Kind::max ? 6 : 30;
  return cost + for_a_row * static_cast<double>(rows.size() + 2 * operation.written.size());
}

/// Only arithmetic counts. Loads and indices do not pass through the units for doubles, of which a
/// consumer GPU has very few, so they are part of `Costs::step_bytes`.
double cost_on_gpu(const Operation& operation) {
  double cost = 0;
  for (const Node& node : operation.code.nodes()) {
    if (!is_for_each_cell(node) || node.used().empty()) continue;
    const double each = is_costly(node.op) ? 30 : is_slow(node.op) ? 16 : 1;
    cost += node.narrow ? each : 2 * each;
  }
  return cost;
}

/// For each cell of the grid: all that varies over it is read, and all that changes is written.
double bytes_of_a_sweep(const Program& program) {
  std::size_t values = 0;
  for (const Variable& variable : program.variables) {
    if (variable.size == program.size) values += variable.members;
    if (variable.changes) values += variable.members;
  }
  return static_cast<double>(values) * static_cast<double>(program.element_bytes());
}

}  // namespace

Costs::Costs(const Program& program, bool on_gpus, Index depth)
    : step_bytes(on_gpus ? sweeps_per_step(program, depth) * bytes_of_a_sweep(program) : 0),
      row_overhead(on_gpus ? 0 : 32) {
  for (const Operation& operation : program.operations) {
    if (!operation.is_over_cells()) continue;
    const double cost = on_gpus ? cost_on_gpu(operation) : cost_on_cpu(operation);
    const double share =
        static_cast<double>(operation.region.cells()) / static_cast<double>(program.grid().cells());
    (operation.kind == Operation::Kind::initial ? initial : step) += cost * share;
  }
}

Work Costs::of(const Setting& setting, const Stretch& stretch) const {
  const Program& program = setting.program;
  const Footprint& footprint = setting.footprints.at(stretch.kind);
  // The margin shrinks from step to step, and the sweeps trail behind: take the middle one.
  Reach half = footprint.margin;
  for (Cell* side : {&half.down, &half.up}) {
    for (Index& cells : *side) cells /= 2;
  }
  Box middle = clipped(program, stretch.tile.grown(half));
  middle =
      middle & middle.with(0, stretch.begin - footprint.lag / 2, stretch.end - footprint.lag / 2);
  const double cells = middle.empty()
                           ? 0
                           : static_cast<double>(middle.cells()) *
                                 (1 + row_overhead / static_cast<double>(middle.length(2)));
  double copied = 0;
  for (const auto& gathered : footprint.gathered)
    copied += static_cast<double>(program.variables[gathered.first].members);
  for (const std::size_t variable : footprint.scattered)
    copied += static_cast<double>(program.variables[variable].members);
  const auto steps = static_cast<double>(stretch.kind.steps);
  return {cells * (steps * step + (stretch.kind.initial ? initial : 0)),
          cells * 2 * copied * static_cast<double>(program.element_bytes()) +
              cells * steps * step_bytes};
}

}  // namespace outcore::stencil
