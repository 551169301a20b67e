#include "workloads/quantum/qasm/formula.h"

#include <cmath>
#include <utility>

#include "workloads/quantum/condition.h"

namespace outcore::quantum::qasm {
namespace {

double slope_of_log(double x) { return 1 / x; }
double slope_of_asin(double x) { return 1 / std::sqrt(1 - x * x); }
double slope_of_acos(double x) { return -slope_of_asin(x); }
double slope_of_atan(double x) { return 1 / (1 + x * x); }
double slope_of_step(double /*x*/) { return 0; }

constexpr Function known_functions[] = {
    {"sin", ::sin, ::cos},
    {"cos", ::cos, [](double x) { return -std::sin(x); }},
    {"tan", ::tan, [](double x) { return 1 + std::tan(x) * std::tan(x); }},
    {"exp", ::exp, ::exp},
    {"ln", ::log, slope_of_log},
    {"log", ::log, slope_of_log},
    {"sqrt", ::sqrt, [](double x) { return 0.5 / std::sqrt(x); }},
    {"abs", ::fabs, [](double x) { return x == 0 ? 0 : std::copysign(1.0, x); }},
    {"asin", ::asin, slope_of_asin},
    {"acos", ::acos, slope_of_acos},
    {"atan", ::atan, slope_of_atan},
    {"arcsin", ::asin, slope_of_asin},
    {"arccos", ::acos, slope_of_acos},
    {"arctan", ::atan, slope_of_atan},
    {"floor", ::floor, slope_of_step},
    {"ceiling", ::ceil, slope_of_step}};

double applied(const Term& term, double left, double right) {
  if (term.kind == Term::Kind::function) return known_functions[term.index].value(left);
  if (term.kind == Term::Kind::negate) return -left;
  if (term.kind == Term::Kind::parameter) return left;
  return real_result(static_cast<Condition::Operation>(term.index), left, right);
}

/// By its left operand and by its right one.
std::pair<double, double> slopes_of(const Term& term, double left, double right) {
  if (term.kind == Term::Kind::function) return {known_functions[term.index].slope(left), 0};
  if (term.kind != Term::Kind::binary) return {term.kind == Term::Kind::negate ? -1 : 1, 0};
  switch (static_cast<Condition::Operation>(term.index)) {
    case Condition::Operation::add:
      return {1, 1};
    case Condition::Operation::subtract:
      return {1, -1};
    case Condition::Operation::multiply:
      return {right, left};
    case Condition::Operation::divide:
      return {1 / right, -left / right / right};
    case Condition::Operation::power:
      return {right == 0 ? 0 : right * std::pow(left, right - 1),
              left == 0 ? 0 : std::pow(left, right) * std::log(left)};
    default:
      return {1, -std::trunc(left / right)};
  }
}

}  // namespace

std::span<const Function> functions() { return known_functions; }

std::vector<Traced> evaluate(const Formula& formula, std::span<const Traced> parameters,
                             const Record& record) {
  const auto node_of = [&](Traced operand) {
    return operand.varies() ? operand.node : record({{.number = operand.value}});
  };
  std::vector<Traced> stack;
  stack.reserve(formula.size());
  for (const Term& term : formula) {
    if (term.kind == Term::Kind::number) {
      stack.push_back({term.number});
    } else if (term.kind == Term::Kind::parameter) {
      stack.push_back(parameters[term.index]);
    } else if (term.kind == Term::Kind::input) {
      stack.push_back({0, record({term})});
    } else {
      const Traced right = stack.back();
      if (term.kind == Term::Kind::binary) stack.pop_back();
      Traced& left = stack.back();
      left = left.varies() || right.varies()
                 ? Traced{0, record({term, node_of(left), node_of(right)})}
                 : Traced{applied(term, left.value, right.value)};
    }
  }
  return stack;
}

std::vector<double> values_on(std::span<const Node> tape, std::span<const double> inputs) {
  std::vector<double> values;
  values.reserve(tape.size());
  for (const auto& [term, left, right] : tape) {
    values.push_back(term.kind == Term::Kind::number  ? term.number
                     : term.kind == Term::Kind::input ? inputs[term.index]
                                                      : applied(term, values[left], values[right]));
  }
  return values;
}

void pull_back(std::span<const Node> tape, std::span<const double> values,
               std::vector<double> slopes, std::span<double> by_inputs) {
  for (std::size_t n = tape.size(); n-- > 0;) {
    const auto& [term, left, right] = tape[n];
    if (slopes[n] == 0 || term.kind == Term::Kind::number) continue;
    if (term.kind == Term::Kind::input) {
      by_inputs[term.index] += slopes[n];
      continue;
    }
    const auto [by_left, by_right] = slopes_of(term, values[left], values[right]);
    slopes[left] += slopes[n] * by_left;
    if (term.kind == Term::Kind::binary) slopes[right] += slopes[n] * by_right;
  }
}

}  // namespace outcore::quantum::qasm
