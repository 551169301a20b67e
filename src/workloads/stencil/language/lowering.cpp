/// Names, references and operators. The functions are in functions.cpp.

#include "workloads/stencil/language/lowering.h"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

namespace outcore::stencil {
namespace {

using ExprKind = Expr::Kind;

constexpr std::size_t most_effort = 400'000;
constexpr std::size_t most_working_nodes = 50'000;
constexpr std::size_t most_slots = 256;
constexpr Index most_members = 128;
constexpr Index most_offset = 64;

}  // namespace

void Lowering::begin(Code& code, Use use, Index points) {
  code_ = &code;
  use_ = use;
  points_ = points;
}

void Lowering::end() {
  code_ = nullptr;
  use_ = Use::constant;
}

NodeId Lowering::lower(const Expr& expr) {
  if (++effort_ > most_effort || code_->nodes().size() > most_working_nodes) {
    refuse(expr.place, fmt::format("unrolling goes past its limit here: {} terms in a statement, "
                                   "or {} in the file",
                                   most_working_nodes, most_effort));
  }
  switch (expr.kind) {
    case ExprKind::number:
      return code_->constant(expr.number);
    case ExprKind::name:
    case ExprKind::member:
      return named(expr);
    case ExprKind::call:
      return call(expr);
    case ExprKind::operation:
      return operation(expr);
    case ExprKind::offset:
      return load(reference(expr), expr.place);
    default:
      refuse(expr.place, "a single value is needed here, not a range");
  }
}

Constant Lowering::constant(const Expr& expr) {
  Code own;
  Code* outer = code_;
  if (outer == nullptr) code_ = &own;
  const NodeId id = lower(expr);
  const std::optional<double> value = code_->constant_of(id);
  const Origin origin = (*code_)[id].origin;
  code_ = outer;
  if (!value) refuse(expr.place, "this must be a constant");
  if (!std::isfinite(*value)) refuse(expr.place, fmt::format("this is {}, not a number", *value));
  return {*value, origin};
}

Index Lowering::whole(const Expr& expr, std::string_view what, Index least, Index most) {
  const double value = constant(expr).value;
  if (value == std::floor(value) && value >= static_cast<double>(least) &&
      value <= static_cast<double>(most)) {
    return static_cast<Index>(value);
  }
  refuse(expr.place, fmt::format("{} is {}, but must be a whole number from {} to {}", what, value,
                                 least, most));
}

NodeId Lowering::named(const Expr& expr) {
  const Symbol* symbol = scope_.find(expr.name);
  if (symbol == nullptr) return built_in(expr);
  switch (symbol->kind) {
    case Symbol::Kind::param:
    case Symbol::Kind::table: {
      const std::size_t entry = member(expr, symbol->is_family, symbol->values.size());
      symbol->values_read = std::max(symbol->values_read, entry + 1);
      return code_->constant(symbol->values[entry].value, symbol->values[entry].origin);
    }
    case Symbol::Kind::let:
      return symbol->nodes[member(expr, symbol->is_family, symbol->nodes.size())];
    case Symbol::Kind::variable:
      return load(reference(expr), expr.place);
    case Symbol::Kind::series:
      return series(expr, symbol->which);
    default:
      break;
  }
  if (symbol->formula.nodes().empty() && symbol->kind == Symbol::Kind::record) {
    refuse(expr.place,
           fmt::format("\"{}\" is a record at positions, which nothing can read; for one "
                       "cell, use a total such as max(u) over [1:2, 1:2]",
                       expr.name));
  }
  if (symbol->formula.nodes().empty())
    refuse(expr.place, fmt::format("\"{}\" has no value that can be read", expr.name));
  if (use_ != Use::formula) {
    refuse(expr.place,
           fmt::format("\"{}\" is known only when the whole grid has taken the step, so "
                       "only stop, and a record without at, can read it",
                       expr.name));
  }
  member(expr, false, 1);
  code_->append_moved(symbol->formula, {});
  return static_cast<NodeId>(code_->nodes().size() - 1);
}

NodeId Lowering::built_in(const Expr& expr) {
  const std::string name = lower_case(expr.name);
  const bool extent = name.size() == 2 && name[0] == 'n';
  const auto n = static_cast<std::size_t>(name.back() - 'i');
  // A capital I or K is more likely a constant that was never declared.
  const bool of_an_axis = n < axes && (extent || expr.name == name.substr(0, 1));
  if (name != "pi" && name != "step" && !of_an_axis) scope_.refuse_unknown(expr);
  member(expr, false, 1);
  if (name == "pi") return code_->constant(std::numbers::pi);
  if (name == "step") {
    require_use(Use::formula, expr);
    return code_->leaf({.op = Op::step});
  }
  require_grid(expr.place);
  if (n >= program_.dimensions) {
    refuse(expr.place, fmt::format("there is no {} in a grid of {} ax{}s", name,
                                   program_.dimensions, program_.dimensions == 1 ? 'i' : 'e'));
  }
  if (extent) return code_->constant(static_cast<double>(program_.size[program_.axis(n)]));
  require_use(Use::initial, expr);
  return code_->leaf({.op = Op::index, .which = program_.axis(n)});
}

NodeId Lowering::series(const Expr& expr, std::size_t which) {
  require_use(Use::step, expr);
  member(expr, false, 1);
  const Index width = program_.series[which].width;
  if (width != 1 && width != points_) {
    refuse(expr.place, fmt::format("\"{}\" has {} values a step, so it goes with that many points, "
                                   "but here there are {}",
                                   expr.name, width, points_));
  }
  return code_->leaf({.op = Op::series, .which = which});
}

NodeId Lowering::operation(const Expr& expr) {
  const Op op = expr.op;
  NodeId a = lower(expr.parts[0]);
  if (op == Op::negate) return code_->make(op, a);
  if (op != Op::select && op != Op::both && op != Op::either) {
    const NodeId b = lower(expr.parts[1]);
    return op == Op::power ? power(a, b) : code_->make(op, a, b);
  }
  // What a constant rules out is not looked at, so its subscripts may be out of range.
  a = code_->truth(a);
  const std::optional<double> known = code_->constant_of(a);
  if (op == Op::select) {
    if (known) return lower(expr.parts[*known != 0 ? 1 : 2]);
    const NodeId chosen = lower(expr.parts[1]);
    return code_->make(op, a, chosen, lower(expr.parts[2]));
  }
  if (known == (op == Op::both ? 0 : 1)) return a;
  const NodeId b = code_->truth(lower(expr.parts[1]));
  return known ? b : code_->make(op, a, b);
}

NodeId Lowering::power(NodeId base, NodeId exponent) {
  const std::optional<double> known = code_->constant_of(exponent);
  if (!known || *known != std::floor(*known) || std::abs(*known) > 0x1p30) {
    return code_->make(Op::power, base, exponent);
  }
  NodeId product = code_->constant(
      1, code_->constant_of(base) ? code_->origin_of({Op::power, {base, exponent}}) : 0);
  for (auto left = static_cast<Index>(std::abs(*known)); left > 0; left /= 2) {
    if (left % 2 == 1) product = code_->make(Op::multiply, product, base);
    if (left > 1) base = code_->make(Op::multiply, base, base);
  }
  return *known < 0 ? code_->make(Op::divide, code_->constant(1), product) : product;
}

Lowering::Reference Lowering::reference(const Expr& expr) {
  if (expr.kind == ExprKind::offset) {
    Reference inner = reference(expr.parts[0]);
    inner.offset = inner.offset + offsets(std::span(expr.parts).subspan(1), expr.place);
    return inner;
  }
  if (expr.kind == ExprKind::call && lower_case(expr.name) == "prev") {
    require_arguments(expr, 1);
    const Symbol* of_record = scope_.find(expr.parts[0].name);
    if (of_record != nullptr && of_record->kind == Symbol::Kind::record) {
      refuse(expr.place,
             "a record has no prev; to see how much a total changes, save each cell's "
             "change in a field, and take the total of that");
    }
    require_use(Use::step, expr);
    Reference of = reference(expr.parts[0]);
    Variable earlier = program_.variables[of.variable];
    if (earlier.is_input || earlier.previous_of) refuse(expr.place, "only a field has a prev");
    earlier.name += ".prev";
    earlier.previous_of = of.variable;
    earlier.file.reset();
    earlier.changes = true;
    const auto& all = program_.variables;
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](const Variable& v) { return v.name == earlier.name; });
    of.variable = found != all.end() ? static_cast<std::size_t>(found - all.begin())
                                     : add_variable(std::move(earlier), expr.place);
    return of;
  }
  const bool is_name = expr.kind == ExprKind::name || expr.kind == ExprKind::member;
  if (!is_name || scope_.get(expr).kind != Symbol::Kind::variable) {
    const bool let = is_name && scope_.get(expr).kind == Symbol::Kind::let;
    refuse(expr.place, let ? "a let has no neighbours; make it a field, set in an earlier stage"
                           : "a field or an input is needed here");
  }
  const std::size_t which = scope_.get(expr).which;
  require_use(program_.variables[which].frames ? Use::step : Use::initial, expr);
  return {which,
          member(expr, program_.variables[which].is_family, program_.variables[which].members)};
}

NodeId Lowering::load(const Reference& reference, Place place) {
  return code_->leaf({.op = Op::load,
                      .which = program_.variables[reference.variable].first_slot + reference.member,
                      .offset = reference.offset,
                      .place = place});
}

Cell Lowering::offsets(std::span<const Expr> parts, Place place) {
  if (parts.size() != program_.dimensions) {
    refuse(place, fmt::format("this has {} offsets, but needs one for each axis: {}", parts.size(),
                              program_.dimensions));
  }
  Cell offset{};
  for (std::size_t n = 0; n < parts.size(); ++n) {
    offset[program_.axis(n)] = whole(parts[n], "the offset", -most_offset, most_offset);
  }
  return offset;
}

std::size_t Lowering::member(const Expr& expr, bool is_family, std::size_t members) {
  if (expr.kind == ExprKind::member) {
    if (!is_family) refuse(expr.place, fmt::format("\"{}\" has no members", expr.name));
    return static_cast<std::size_t>(
        whole(expr.parts[0], "the subscript", 0, static_cast<Index>(members) - 1));
  }
  if (!is_family) return 0;
  if (bare_ && bare_->second == members) return bare_->first;
  refuse(expr.place,
         fmt::format("\"{0}\" has {1} members; name one, as in {0}{{0}}", expr.name, members));
}

void Lowering::for_each_member(const Expr& target, std::size_t members,
                               const std::function<void(std::size_t)>& visit) {
  if (target.kind == ExprKind::member && target.parts[0].kind == ExprKind::range) {
    return for_each_in(target.parts[0], members > 0 ? static_cast<Index>(members) : most_members,
                       visit);
  }
  if (target.kind == ExprKind::member) {
    if (members == 0) refuse(target.parts[0].place, "a family is declared with {NAME in COUNT}");
    return visit(member(target, true, members));
  }
  for (std::size_t n = 0; n < std::max<std::size_t>(members, 1); ++n) {
    if (members > 0) bare_ = {n, members};
    visit(n);
  }
  bare_.reset();
}

void Lowering::for_each_in(const Expr& range, Index most,
                           const std::function<void(std::size_t)>& visit) {
  const Index count = whole(range.parts[0], "the count", 1, most);
  Symbol& counter = scope_.declare(range, {Symbol::Kind::param});
  for (Index n = 0; n < count; ++n) {
    counter.values = {{static_cast<double>(n)}};
    visit(static_cast<std::size_t>(n));
  }
  scope_.forget(range.name);
}

std::size_t Lowering::add_variable(Variable variable, Place place) {
  variable.first_slot = program_.slots();
  if (variable.first_slot + variable.members > most_slots) {
    refuse(place, fmt::format("this makes more than {} values for each cell", most_slots));
  }
  program_.variable_of_slot.resize(variable.first_slot + variable.members,
                                   program_.variables.size());
  program_.variables.push_back(std::move(variable));
  return program_.variables.size() - 1;
}

void Lowering::require_grid(Place place) const {
  if (program_.dimensions == 0) refuse(place, "the grid must be declared before this");
}

void Lowering::require_arguments(const Expr& call, std::size_t count) const {
  if (call.parts.size() == count) return;
  refuse(call.place,
         fmt::format("{} takes {} argument{}, not {}{}", call.name, count, count == 1 ? "" : "s",
                     call.parts.size(), comma_hint(call.parts, count)));
}

std::string Lowering::comma_hint(const std::vector<Expr>& list, std::size_t wanted) const {
  return list.size() > wanted ? workload::decimal_comma_hint(text_of(program_.source, list)) : "";
}

void Lowering::require_use(Use least, const Expr& expr) const {
  if (use_ >= least) return;
  refuse(expr.place,
         fmt::format("\"{}\" cannot be used {}", expr.name,
                     use_ == Use::initial ? "in an initial value"
                     : use_ == Use::formula
                         ? "outside sum( ), min( ) or max( ) in stop, or in a record without at"
                     : use_ == Use::constant ? "where a constant is needed"
                                             : "in require, which knows constants, and min(x) and "
                                               "max(x) of an input"));
}

}  // namespace outcore::stencil
