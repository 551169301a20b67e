#include "workloads/stencil/kernels/emit.h"

#include <fmt/core.h>

#include <bit>

namespace outcore::stencil {
namespace {

/// 0 to 2 are the operands; 3 and 4 are one and zero.
std::string_view pattern_of(Op op) {
  // clang-format off
  switch (op) {
    case Op::narrow: return "splat((real){0})";
    case Op::negate: return "-{0}";
    case Op::abs: return "f_fabs({0})";
    case Op::sqrt: return "f_sqrt({0})";
    case Op::floor: return "f_floor({0})";
    case Op::sin: return "f_sin({0})";
    case Op::cos: return "f_cos({0})";
    case Op::exp: return "f_exp({0})";
    case Op::log: return "f_log({0})";
    case Op::tanh: return "f_tanh({0})";
    case Op::add: return "{0} + {1}";
    case Op::subtract: return "{0} - {1}";
    case Op::multiply: case Op::both: return "{0} * {1}";
    case Op::divide: return "{0} / {1}";
    case Op::min: return "{1} < {0} ? {1} : {0}";
    case Op::max: case Op::either: return "{0} < {1} ? {1} : {0}";
    case Op::remainder: return "f_fmod({0}, {1})";
    case Op::power: return "f_pow({0}, {1})";
    case Op::atan2: return "f_atan2({0}, {1})";
    case Op::less: return "{0} < {1} ? {3} : {4}";
    case Op::less_equal: return "{0} <= {1} ? {3} : {4}";
    case Op::equal: return "{0} == {1} ? {3} : {4}";
    case Op::unequal: return "{0} != {1} ? {3} : {4}";
    default: return "{0} != {4} ? {1} : {2}";
  }
  // clang-format on
}

/// The choice rests on the code alone, so every tiling rounds alike.
std::optional<std::string> fused_form(const Code& code, const Node& node) {
  if (!node.narrow || (node.op != Op::add && node.op != Op::subtract)) return std::nullopt;
  for (const std::size_t side : {1, 0}) {
    const Node& product = code[node.operands[side]];
    if (product.op != Op::multiply) continue;
    const bool minus = node.op == Op::subtract;
    return fmt::format("fused({}v{}, v{}, {}v{})", minus && side == 1 ? "-" : "",
                       product.operands[0], product.operands[1], minus && side == 0 ? "-" : "",
                       node.operands[1 - side]);
  }
  return std::nullopt;
}

std::string computation_of(const Code& code, const Node& node, bool as_doubles) {
  if (const std::optional<std::string> fused = fused_form(code, node)) return *fused;
  const auto operand = [&](std::size_t n) {
    const bool is_single = as_doubles && !varies_along_k(code[node.operands[n]]);
    return fmt::format(fmt::runtime(is_single ? "spread(v{})" : "v{}"), node.operands[n]);
  };
  const auto number = [&](int value) {
    return fmt::format("{}({})", node.narrow ? "splat" : as_doubles ? "spread" : "double", value);
  };
  return fmt::format(fmt::runtime(pattern_of(node.op)), operand(0), operand(1), operand(2),
                     number(1), number(0));
}

}  // namespace

std::string text_of(const Program& program, const Constant& constant) {
  const auto found = std::ranges::find(program.coefficients, constant);
  return found != program.coefficients.end()
             ? fmt::format("coefficients[{}]", found - program.coefficients.begin())
             : fmt::format("from_bits({:#x}ULL)", std::bit_cast<std::uint64_t>(constant.value));
}

std::string statement_of(const Program& program, const Code& code, NodeId id, Index depth,
                         bool in_vectors, const std::function<std::string(const Node&)>& leaf) {
  const Node& node = code[id];
  const bool as_doubles = in_vectors && !node.narrow && varies_along_k(node);
  std::string value;
  if (node.op == Op::series) {
    const Series& series = program.series[node.which];
    value = fmt::format("splat(series[{} + row * {}{}])", series_index(series, depth, 0, 0),
                        series.width, series.width > 1 ? " + point" : "");
  } else {
    value = node.op == Op::constant ? text_of(program, {node.value, node.origin})
            : node.op == Op::step   ? "step"
            : node.used().empty()   ? leaf(node)
                                    : computation_of(code, node, as_doubles);
  }
  return fmt::format("const {} v{} = {};\n",
                     node.narrow  ? "reals"
                     : as_doubles ? "doubles"
                                  : "double",
                     id, value);
}

std::size_t position_of(const Operation& operation, std::size_t slot) {
  return static_cast<std::size_t>(operation.read_of(slot) - operation.reads.data());
}

}  // namespace outcore::stencil
