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

/// Whether nothing but this stage changes the slot, looks at its neighbours or needs its old
/// values.
bool has_to_itself(const Program& program, const Operation& stage, std::size_t slot) {
  const auto writes = [slot](const Operation& one) {
    return one.kind != Operation::Kind::initial && std::ranges::count(one.written, slot) > 0;
  };
  const auto interferes = [&](const Operation& other) {
    const Operation::Read* read = other.read_of(slot);
    return &other != &stage && (writes(other) || (read != nullptr && read->reach != Reach{}));
  };
  return writes(stage) && std::ranges::none_of(program.operations, interferes) &&
         !program.has_previous(slot);
}

/// See `Operation::Read::streams`. This is the "periodic shift" of Kummerländer et al., Concurrency
/// Computat. Pract. Exper. 35, 2023. It halves the cache that a lattice model needs.
Cell streaming_offset(const Program& program, const Operation& stage, const Operation::Read& read) {
  if (stage.kind != Operation::Kind::stage || stage.region != program.grid() ||
      !has_to_itself(program, stage, read.slot))
    return {};
  // At a mirror the reach goes both ways, so this is then no load's offset.
  const Cell offset = read.reach.up - read.reach.down;
  const auto looks_elsewhere = [&](const Node& node) {
    return node.op == Op::load && node.which == read.slot && node.offset != offset;
  };
  if (std::ranges::any_of(stage.code.nodes(), looks_elsewhere)) return {};
  // A short axis would be mostly room to drift into.
  const auto is_short = [&](std::size_t a) { return offset[a] != 0 && program.closed[a]; };
  return is_short(0) || is_short(1) ? Cell{} : offset;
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
    for (Operation::Read& read : operation.reads)
      read.streams = on_gpus ? Cell{} : streaming_offset(program, operation, read);
  }
  place_records(program);
  return program;
}

}  // namespace outcore::stencil
