/// The built-in functions.

#include <fmt/core.h>

#include <numbers>

#include "workloads/stencil/language/lowering.h"

namespace outcore::stencil {
namespace {

constexpr Index most_terms = 4096;
constexpr Index highest_order = 32;
constexpr std::pair<std::string_view, Op> plain_functions[] = {
    {"sin", Op::sin},   {"cos", Op::cos},     {"exp", Op::exp},
    {"log", Op::log},   {"abs", Op::abs},     {"sqrt", Op::sqrt},
    {"tanh", Op::tanh}, {"floor", Op::floor}, {"atan2", Op::atan2}};

/// Functions that the language lacks. The nearest name would often run, and mean something else.
constexpr std::pair<std::string_view, std::string_view> substitutes[] = {
    {"mean", "sum(x) divided by the count of cells"},
    {"tan", "sin(x) / cos(x)"},
    {"atan", "atan2(x, 1)"},
    {"asin", "atan2(x, sqrt(1 - x^2))"},
    {"acos", "atan2(sqrt(1 - x^2), x)"},
    {"sinh", "(exp(x) - exp(-x)) / 2"},
    {"cosh", "(exp(x) + exp(-x)) / 2"},
    {"atanh", "log((1 + x) / (1 - x)) / 2"},
    {"log2", "log(x) / log(2)"},
    {"log10", "log(x) / log(10)"},
    {"log1p", "log(1 + x)"},
    {"exp2", "2^x"},
    {"expm1", "exp(x) - 1"},
    {"sqr", "x^2, or sqrt(x) for the root"},
    {"cbrt", "x^(1/3)"},
    {"pow", "x^y"},
    {"sign", "(x > 0) - (x < 0)"},
    {"sinc", "x == 0 ? 1 : sin(x) / x"},
    {"ceil", "-floor(-x)"}};

/// The weight of the neighbours at `distance` in a second difference that reaches to `radius`
/// (Fornberg, Math. Comp. 51, 1988).
double weight_of(Index distance, Index radius) {
  double weight = -2 / static_cast<double>(distance * distance);
  for (Index n = 0; n < distance; ++n) {
    weight *= -static_cast<double>(radius - n) / static_cast<double>(radius + n + 1);
  }
  return weight;
}

}  // namespace

NodeId Lowering::call(const Expr& expr) {
  const std::string name = lower_case(expr.name);
  for (const auto& [known, op] : plain_functions) {
    if (name != known) continue;
    require_arguments(expr, operands_of(op));
    const NodeId first = lower(expr.parts[0]);
    return code_->make(op, first, operands_of(op) == 2 ? lower(expr.parts[1]) : 0);
  }
  if (name == "min" || name == "max") return extreme(expr, name == "min" ? Op::min : Op::max);
  if (name == "sum") return sum(expr);
  if (name == "prev") return load(reference(expr), expr.place);
  if (name == "inside") return inside(expr);
  if (name == "laplace") return laplace(expr);
  if (name == "ricker") return ricker(expr);
  for (const auto& [lacking, substitute] : substitutes) {
    if (name != lacking || scope_.find(expr.name) != nullptr) continue;
    refuse(expr.place, fmt::format("there is no function \"{}\": write {}", expr.name, substitute));
  }
  if (scope_.find(expr.name) == nullptr) scope_.refuse_unknown(expr);
  refuse(expr.place, fmt::format("\"{}\" is no function: write * to multiply, or [ ] for an offset",
                                 expr.name));
}

NodeId Lowering::extreme(const Expr& expr, Op op) {
  if (expr.parts.size() == 1 && use_ == Use::requirement) {
    const Expr& name = expr.parts[0];
    const Symbol* symbol = name.kind == Expr::Kind::name ? &scope_.get(name) : nullptr;
    if (symbol == nullptr || symbol->kind != Symbol::Kind::variable ||
        !program_.variables[symbol->which].is_input || program_.variables[symbol->which].frames) {
      refuse(name.place, "the name of an input is needed here");
    }
    return load({symbol->which, 0, {op == Op::max ? 1 : 0}}, expr.place);
  }
  if (expr.parts.size() == 1) return total(expr, op);
  if (expr.parts.size() < 2) require_arguments(expr, 2);
  NodeId result = lower(expr.parts[0]);
  for (const Expr& part : std::span(expr.parts).subspan(1)) {
    result = code_->make(op, result, lower(part));
  }
  return result;
}

NodeId Lowering::sum(const Expr& expr) {
  if (expr.parts.size() == 1) return total(expr, Op::add);
  require_arguments(expr, 2);
  if (expr.parts[0].kind != Expr::Kind::range) {
    refuse(expr.parts[0].place, "a sum starts with NAME in COUNT");
  }
  NodeId total = code_->constant(0);
  for_each_in(expr.parts[0], most_terms,
              [&](std::size_t) { total = code_->make(Op::add, total, lower(expr.parts[1])); });
  return total;
}

NodeId Lowering::total(const Expr& expr, Op op) {
  if (use_ != Use::formula) {
    refuse(expr.place, fmt::format("with one argument, {} is over the grid, which only stop and a "
                                   "record without at can ask for, and not nested",
                                   expr.name));
  }
  const auto oriented = [&](NodeId id) { return op == Op::min ? code_->make(Op::negate, id) : id; };
  Operation operation{.kind = op == Op::add ? Operation::Kind::sum : Operation::Kind::max,
                      .place = expr.place,
                      .column = program_.totals++};
  Code& formula = *code_;
  begin(operation.code, Use::step);
  operation.values.push_back(code_->narrowed(oriented(lower(expr.parts[0]))));
  begin(formula, Use::formula);
  const auto number = static_cast<std::size_t>(operation.column);
  totals_.push_back(std::move(operation));
  return oriented(code_->leaf({.op = Op::total, .which = number}));
}

NodeId Lowering::inside(const Expr& expr) {
  require_use(Use::initial, expr);
  const Cell offset = offsets(expr.parts, expr.place);
  std::optional<NodeId> all;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    if (offset[axis] == 0) continue;
    const NodeId index = code_->leaf({.op = Op::index, .which = axis});
    const Index bound = (offset[axis] < 0 ? 0 : program_.size[axis]) - offset[axis];
    const NodeId edge = code_->constant(static_cast<double>(bound));
    const NodeId within = offset[axis] < 0 ? code_->make(Op::less_equal, edge, index)
                                           : code_->make(Op::less, index, edge);
    all = all ? code_->make(Op::both, *all, within) : within;
  }
  return all ? *all : code_->constant(1);
}

NodeId Lowering::laplace(const Expr& expr) {
  require_arguments(expr, 2);
  const Reference centre = reference(expr.parts[0]);
  const Index order = whole(expr.parts[1], "the order", 2, highest_order);
  if (order % 2 != 0) refuse(expr.parts[1].place, "the order must be even");
  NodeId total = code_->constant(0);
  double own_weight = 0;
  for (Index distance = order / 2; distance > 0; --distance) {
    NodeId ring = code_->constant(0);
    for (std::size_t n = 0; n < program_.dimensions; ++n) {
      std::array<NodeId, 2> pair{};
      for (std::size_t side = 0; side < 2; ++side) {
        Reference neighbour = centre;
        neighbour.offset[program_.axis(n)] += side == 0 ? -distance : distance;
        pair[side] = load(neighbour, expr.place);
      }
      ring = code_->make(Op::add, ring, code_->make(Op::add, pair[0], pair[1]));
    }
    const double weight = weight_of(distance, order / 2);
    total = code_->make(Op::add, total, code_->make(Op::multiply, code_->constant(weight), ring));
    own_weight -= 2 * weight * static_cast<double>(program_.dimensions);
  }
  const NodeId own = load(centre, expr.place);
  return code_->make(Op::add, total, code_->make(Op::multiply, code_->constant(own_weight), own));
}

NodeId Lowering::ricker(const Expr& expr) {
  require_arguments(expr, 2);
  const auto times = [this](NodeId a, NodeId b) { return code_->make(Op::multiply, a, b); };
  const NodeId time = lower(expr.parts[0]);
  const NodeId frequency = lower(expr.parts[1]);
  const NodeId phase = times(times(code_->constant(std::numbers::pi), frequency), time);
  const NodeId square = times(phase, phase);
  const NodeId bell = code_->make(Op::exp, code_->make(Op::negate, square));
  const NodeId twice = code_->make(Op::add, square, square);
  return times(code_->make(Op::subtract, code_->constant(1), twice), bell);
}

}  // namespace outcore::stencil
