#include "workloads/stencil/kernels/gpu_source.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "workloads/stencil/kernels/emit.h"
#include "workloads/stencil/kernels/gpu_prelude.h"

namespace outcore::stencil {
namespace {

/// What every GPU gives a block without being asked.
constexpr Index shared_bytes = 48 << 10;

std::string braced(const Cell& cell) { return fmt::format("{{{}}}", fmt::join(cell, ", ")); }
std::string braced(const Cell& a, const Cell& b) {
  return fmt::format("Box{{{}, {}}}", braced(a), braced(b));
}

/// Cells read for each that is written.
double overlap_of(const Bricking& bricking) {
  return static_cast<double>(bricking.ring[1] * bricking.ring[2]) /
         static_cast<double>(bricking.brick[1] * bricking.brick[2]);
}

/// The time of each of a launch's steps, in sweeps of the grid through the device's memory.
double sweeps_of(const Bricking& bricking, Index steps) {
  const double in_the_ring = bricking.is_shared ? 0.25 : 1;
  return overlap_of(bricking) * (in_the_ring + 1 / static_cast<double>(steps));
}

/// `values_N(brick, launch, cell, step, point, buffers, out)` computes an operation at one cell.
std::string values_function(const Program& program, std::size_t number, Index depth) {
  const Operation& operation = program.operations[number];
  std::string text = fmt::format(
      "template <class B> INLINE void values_{}(const B& b, const Launch& a, const Cell& c, int s, "
      "long point, const int* buffers, real* out) {{\n"
      "const long step = a.step + s, row = a.row + "
      "s;\n"
      "const double* coefficients = a.coefficients;\n"
      "const real* series = a.series;\nconst bool near = c.near_edge();\n",
      number);
  const auto leaf = [&](const Node& node) {
    if (node.op == Op::index) return fmt::format("c.index[{}]", node.which);
    const std::string arguments = fmt::format(
        "buffers[{}], c, {}", position_of(operation, node.which), fmt::join(node.offset, ", "));
    if (!program.owner(node.which).rules || node.offset == Cell{})
      return fmt::format("b({})", arguments);
    return fmt::format("near ? b.past_edge({0}, rules_{1}(coefficients)) : b({0})", arguments,
                       program.variable_of_slot[node.which]);
  };
  for (NodeId id = 0; id < operation.code.nodes().size(); ++id) {
    text += statement_of(program, operation.code, id, depth, false, leaf);
  }
  for (std::size_t n = 0; n < operation.values.size(); ++n) {
    text += fmt::format("out[{}] = v{};\n", n, operation.values[n]);
  }
  return text + "}\n";
}

std::string transfer_body(const Program& program, const Sweep& sweep) {
  if (sweep.kind == Sweep::Kind::frame) {
    return fmt::format("b({}, c) = in_workspace(a, c, 2, {});\n", sweep.buffers[0].number,
                       Strips(program).of_variable(sweep.subject, sweep.step));
  }
  const Variable& variable = program.variables[sweep.subject];
  const bool gather = sweep.kind == Sweep::Kind::gather;
  std::string text;
  for (std::size_t n = 0; n < variable.members; ++n) {
    text += fmt::format(fmt::runtime(gather ? "{0} = {1};\n" : "{1} = {0};\n"),
                        fmt::format("b({}, c)", sweep.buffers[n].number),
                        fmt::format("in_workspace(a, c, {}, {})",
                                    !variable.changes ? "0"
                                    : gather          ? "a.half"
                                                      : "1 - a.half",
                                    variable.first_slot + n));
  }
  return text;
}

std::string operation_body(const Program& program, const Sweep& sweep, Index depth) {
  const Operation& operation = program.operations[sweep.subject];
  const auto values = [&](std::string_view cell, std::string_view point) {
    return fmt::format("values_{}(b, a, {}, {}, {}, buffers, out);\n", sweep.subject, cell,
                       sweep.step, point);
  };
  std::string kept;
  std::string stored;
  for (std::size_t n = 0; n < operation.written.size(); ++n) {
    const int to = sweep.buffers[operation.reads.size() + n].number;
    if (operation.read_of(operation.written[n]) != nullptr) {
      kept += fmt::format("b({}, c) = b({}, c);\n", to,
                          sweep.buffers[position_of(operation, operation.written[n])].number);
    }
    stored += fmt::format("b({}, c) {} out[{}];\n", to,
                          operation.is_at_points() ? "+= p->shares[0] *" : "=", n);
  }
  std::string numbers;
  for (const Buffer& buffer : sweep.buffers) numbers += fmt::format("{}, ", buffer.number);
  const std::string head = fmt::format("const int buffers[] = {{{}0}};\nreal out[{}];\n", numbers,
                                       operation.values.size());
  if (operation.is_tap()) {
    stored = fmt::format("in_workspace(a, c, 2, {}) = out[0];\n",
                         Strips(program).of_tap(sweep.subject, sweep.step));
  }
  if (!operation.is_at_points()) {
    return fmt::format("{}if (holds({}, c.index)) {{\n{}{}}} else {{\n{}}}\n", head,
                       braced(operation.region.begin, operation.region.end), values("c", "0"),
                       stored, kept);
  }
  const std::string each_point =
      "const Points here = within(points, c.key(), c.key() + 1);\n"
      "for (const Point* p = here.begin; p < here.end; ++p) {\n";
  if (operation.kind == Operation::Kind::inject) {
    return head + kept + each_point + "if (p->shares[0] == 0) continue;\n" +
           values("c", "p->number") + stored + "}\n";
  }
  return fmt::format(
      "{}if (!holds(a.tile, c.unrolled)) return;\n{}double sum = 0;\n"
      "for (int n = 0; n < 8; ++n) {{\ndouble weight = 1;\n"
      "for (int x = 0; x < 3; ++x) weight *= n >> x & 1 ? p->shares[x] : 1 - p->shares[x];\n"
      "if (weight == 0) continue;\n{}sum += weight * out[0];\n}}\n"
      "a.records[{} + a.row * {} + p->number] = sum;\n}}\n",
      head, each_point, values("b.moved(c, n & 1, n >> 1 & 1, n >> 2)", "p->number"),
      record_index(operation, depth, sweep.step, 0), operation.positions.count());
}

std::string kernel_of(const Program& program, PassKind kind, const Bricking& bricking,
                      Index depth) {
  const Schedule& schedule = bricking.schedule;
  std::string sweeps;
  for (const Sweep& sweep : schedule.sweeps) {
    const bool operates = sweep.kind == Sweep::Kind::operation;
    const PointRange points = operates ? points_of(program, sweep.subject) : PointRange{};
    const Cell span = bricking.brick + sweep.margin.down + sweep.margin.up;
    sweeps += fmt::format(
        "{{\nconst Points points = in_plane(a.points + {0}, {1}, front - {2});\n"
        "b.sweep<{3}, {4}>(front - {2}, {5}, [&](const Cell& c) {{\n{6}}});\n}}\n",
        points.first, points.count, sweep.lag[0], span[1], span[2],
        braced(sweep.margin.down, sweep.margin.up),
        operates ? operation_body(program, sweep, depth) : transfer_body(program, sweep));
  }
  const Index elements = std::max<Index>(1, bricking.ring_elements());
  return fmt::format(
      "extern \"C\" __global__ void __launch_bounds__(256) {}(Launch a) {{\n{};\nBrick<{}> "
      "b{{ring}};\n"
      "const long brick[] = {}, margin[] = {};\n"
      "for (long n = blockIdx.x; find_core(a.cells, brick, n, b.core); n += gridDim.x) {{\n"
      "for (int x = 0; x < 3; ++x) b.origin[x] = b.core.begin[x] - margin[x];\n"
      "for (long front = b.origin[0]; front < b.core.end[0] + {}; ++front) {{\n{}}}\n}}\n}}\n",
      kernel_name(kind),
      fmt::format(fmt::runtime(bricking.is_shared ? "__shared__ real ring[{}]"
                                                  : "real* ring = a.spill + blockIdx.x * {}L"),
                  elements),
      fmt::join(bricking.ring, ", "), braced(bricking.brick), braced(schedule.margin.down),
      schedule.lag, sweeps);
}

}  // namespace

Strips::Strips(const Program& program) {
  for (std::size_t n = 0; n < program.variables.size(); ++n) {
    if (program.variables[n].frames) variables.push_back(n);
  }
  for (std::size_t n = 0; n < program.operations.size(); ++n) {
    if (program.operations[n].is_tap()) taps.push_back(n);
  }
}

Index Strips::of_variable(std::size_t variable, Index step) const {
  return step * count() + (std::ranges::find(variables, variable) - variables.begin());
}

Index Strips::of_tap(std::size_t operation, Index step) const {
  return step * count() + std::ssize(variables) +
         (std::ranges::find(taps, operation) - taps.begin());
}

Bricking bricking_of(const Program& program, PassKind kind) {
  Bricking best{schedule_of(program, kind.initial, kind.steps), {}, {}, false};
  const Cell margins = best.schedule.margin.down + best.schedule.margin.up;
  const Index planes = best.schedule.lag + widest_read(program)[0] + 1;
  const Index length = std::max<Index>(64, 8 * margins[0]);
  const bool flat = program.size[1] == 1;
  best.brick = {length, flat ? 1 : 16, flat ? 1024 : 64};
  best.ring = {planes, best.brick[1] + margins[1], best.brick[2] + margins[2]};
  Bricking trial = best;
  const Index cells = shared_bytes / program.element_bytes() / planes /
                      std::max<Index>(1, static_cast<Index>(best.schedule.buffers));
  for (Index columns = 32; columns <= 2048; columns += 32) {
    trial.ring = {planes, std::min(cells / columns, program.size[1] + margins[1]), columns};
    trial.brick = {length, trial.ring[1] - margins[1], columns - margins[2]};
    trial.is_shared = true;
    if (Box{{}, trial.brick}.empty()) continue;
    // Past this overlap, a wider ring in the device's cache does better.
    constexpr double most_overlap = 3;
    if (overlap_of(trial) < (best.is_shared ? overlap_of(best) : most_overlap)) best = trial;
  }
  return best;
}

Index steps_per_launch(const Program& program, Index depth) {
  constexpr Index most_steps = 8;
  std::pair<double, Index> best{HUGE_VAL, 1};
  for (Index steps = 1; steps <= std::min(depth, most_steps); ++steps) {
    const Bricking bricking = bricking_of(program, {false, steps});
    if (!bricking.is_shared) break;
    best = std::min(best, {sweeps_of(bricking, steps), steps});
  }
  return best.second;
}

double sweeps_per_step(const Program& program, Index depth) {
  const Index steps = steps_per_launch(program, depth);
  return sweeps_of(bricking_of(program, {false, steps}), steps);
}

std::string kernel_name(PassKind kind) {
  return kind.initial ? "initial" : fmt::format("steps_{}", kind.steps);
}

std::string gpu_source(const Program& program, const std::map<PassKind, Bricking>& brickings,
                       Index depth) {
  const auto by_axis = [](std::string_view name, const auto& values) {
    return fmt::format(
        "__device__ constexpr long {}(int a) {{ return a == 0 ? {} : a == 1 ? {} : {}; }}\n", name,
        values[0], values[1], values[2]);
  };
  std::string source =
      fmt::format("typedef {} real;\nconstexpr long slots = {}, most_coefficients = {};\n",
                  program.precision == Precision::float32 ? "float" : "double", program.slots(),
                  most_coefficients);
  source += by_axis("size", program.size) + by_axis("wraps", program.periodic) +
            by_axis("gap", widest_read(program)) + by_axis("in_order", program.order);
  source += gpu_prelude;
  if (program.totals > 0) source += gpu_tally;
  for (std::size_t n = 0; n < program.variables.size(); ++n) {
    if (!program.variables[n].rules) continue;
    source += fmt::format("INLINE Rules rules_{}(const double* coefficients) {{ return {{{{", n);
    for (const auto& sides : *program.variables[n].rules) {
      for (const Rule& rule : sides)
        source += fmt::format("{{{}, (real){}}}, ", static_cast<int>(rule.kind),
                              text_of(program, rule.value));
    }
    source += "}}; }\n";
  }
  for (std::size_t n = 0; n < program.operations.size(); ++n) {
    if (!program.operations[n].is_from_totals()) source += values_function(program, n, depth);
  }
  for (const auto& [kind, bricking] : brickings)
    source += kernel_of(program, kind, bricking, depth);
  return source;
}

}  // namespace outcore::stencil
