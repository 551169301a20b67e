#include "workloads/stencil/language/records.h"

#include <fmt/core.h>

#include <set>

#include "workloads/stencil/language/places.h"

namespace outcore::stencil {

void drop_unused_records(Program& program, const StencilOptions& options) {
  std::erase_if(program.operations, [&](const Operation& operation) {
    const auto is_this = [&](const auto& output) { return output.first == operation.name; };
    return operation.has_column() && std::ranges::none_of(options.outputs, is_this);
  });
  std::set<Index> used;
  for (const Operation& operation : program.operations) {
    for (const Node& node : operation.code.nodes()) {
      if (node.op == Op::total) used.insert(static_cast<Index>(node.which));
    }
  }
  std::erase_if(program.operations, [&](const Operation& operation) {
    return operation.is_total() && !used.contains(operation.column);
  });
  program.totals = used.empty() ? 0 : *used.rbegin() + 1;
}

bool suits_frames(const Program& program, const Operation& record) {
  constexpr Index fewest_cells = Index{1} << 14;
  const Positions& positions = record.positions;
  const auto is_for_each_point = [&](const Node& node) {
    return node.op == Op::series && program.series[node.which].width > 1;
  };
  // Frames go straight to their file, whose length is not known if the run may stop.
  return record.kind == Operation::Kind::record && !positions.file &&
         positions.count() >= fewest_cells && record.region.size() == positions.counts &&
         std::ranges::none_of(record.code.nodes(), is_for_each_point) &&
         !program.has(Operation::Kind::stop);
}

void require_few_points(const Program& program) {
  Index points = 0;
  for (const Operation& operation : program.operations) {
    if (!operation.is_at_points() || suits_frames(program, operation)) continue;
    points += operation.positions.count();
    if (points <= most_points) continue;
    program.source.refuse(
        operation.place,
        fmt::format("this makes more than {} sources and receivers; only a record of whole cells, "
                    "in a file without stop, may be larger",
                    most_points));
  }
}

void place_records(Program& program) {
  program.recorded_points = 0;
  for (Operation& operation : program.operations) {
    if (!operation.has_column()) continue;
    operation.column = program.recorded_points;
    program.recorded_points += operation.positions.count();
  }
}

}  // namespace outcore::stencil
