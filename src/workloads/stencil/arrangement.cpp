#include "workloads/stencil/arrangement.h"

#include "workloads/stencil/language/records.h"

namespace outcore::stencil {
namespace {

Order best_order(const Program& program) {
  const Cell& size = program.size;
  // A plane of several rows shares the cost of its start among them.
  const Index short_row = program.dimensions == 3 ? 32 : 128;
  const Index long_row = std::max(short_row, 4 * size[2]);
  if (size[2] >= short_row) return {0, 1, 2};
  if (size[1] >= long_row) return {0, 2, 1};
  if (size[0] >= long_row) return program.dimensions == 3 ? Order{2, 0, 1} : Order{2, 1, 0};
  return {0, 1, 2};
}

void move_axes(Program& program, const Order& order) {
  const auto shuffle = [&](auto&... arrays) {
    const auto one = [&](auto& array) {
      const auto old = array;
      for (std::size_t a = 0; a < axes; ++a) array[order[a]] = old[a];
    };
    (one(arrays), ...);
  };
  program.order = order;
  shuffle(program.size, program.periodic);
  for (Variable& variable : program.variables) {
    shuffle(variable.size);
    if (variable.rules) shuffle(*variable.rules);
  }
  for (Operation& operation : program.operations) {
    Positions& positions = operation.positions;
    operation.code.move_axes(order);
    shuffle(operation.region.begin, operation.region.end);
    shuffle(positions.first, positions.counts, positions.is_slice);
    for (Operation::Read& read : operation.reads) shuffle(read.reach.down, read.reach.up);
  }
}

bool is_worth_closing(const Program& program, std::size_t axis) {
  const Index size = program.size[axis];
  if (axis < 2) return size <= 16;
  const Index row_bytes = size * static_cast<Index>(program.slots()) * program.element_bytes();
  return program.periodic[axis] && size <= 2048 && row_bytes <= (128 << 10);
}

}  // namespace

Program arranged(Program program, std::optional<Index> tile, bool on_gpus) {
  move_axes(program, best_order(program));
  for (std::size_t a = 0; a < axes && !on_gpus; ++a) {
    program.closed[a] = is_worth_closing(program, a) && (!tile || *tile >= program.size[a]);
    if (program.closed[a]) program.periodic[a] = false;
  }
  for (Operation& operation : program.operations) {
    if (suits_frames(program, operation)) operation.kind = Operation::Kind::frame;
  }
  place_records(program);
  return program;
}

}  // namespace outcore::stencil
