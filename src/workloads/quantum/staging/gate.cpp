#include "workloads/quantum/staging/gate.h"

#include <array>

namespace outcore::quantum {
namespace {

/// Whether `holds(row, column, value)` for each stored value.
template <class Holds>
bool everywhere(const Gate& gate, const Holds& holds) {
  const Complex* value = gate.values.data();
  bool all = true;
  for_each_subset(gate.selectors, [&](Mask selected) {
    const Mask rest = selected | gate.ones;
    for_each_subset(gate.targets, [&](Mask row) {
      for_each_subset(gate.targets, [&](Mask column) {
        all = all && holds(rest | row, rest | column, *value++);
      });
    });
  });
  return all;
}

Gate with_roles(const Gate& gate, const Roles& roles) {
  return Gate::tabulate(roles, [&](Mask row, Mask column) { return gate.element(row, column); });
}

void simplify_selector(Gate& gate, Mask qubit) {
  const auto is_idle_at = [&](Mask value) {
    return everywhere(gate, [&](Mask row, Mask column, Complex x) {
      return (row & qubit) != value || x == (row == column ? 1.0 : 0.0);
    });
  };
  const auto is_as_its_twin = [&](Mask row, Mask column, Complex x) {
    return is_near(x, gate.element(row ^ qubit, column ^ qubit));
  };
  Roles roles = gate;
  roles.selectors &= ~qubit;
  if (!everywhere(gate, is_as_its_twin)) {
    const bool acts_at_one = is_idle_at(0);
    if (!acts_at_one && !is_idle_at(qubit)) return;
    roles.controls |= qubit;
    roles.ones |= acts_at_one ? qubit : 0;
  }
  gate = with_roles(gate, roles);
}

}  // namespace

Roles Roles::joined(const Roles& other) const {
  const Mask mixed = targets | other.targets;
  const Mask shared = controls & other.controls & ~(ones ^ other.ones);
  return {mixed, (support() | other.support()) & ~mixed & ~shared, shared, ones & shared};
}

Complex Gate::element(Mask row, Mask column) const {
  if (!contains(targets, row ^ column)) return 0;
  if ((row & controls) != ones) return row == column ? 1 : 0;
  Mask side = 1;
  Mask packed_row = 0;
  Mask packed_column = 0;
  for (Mask rest = targets; rest != 0; rest &= rest - 1, side *= 2) {
    if ((row & lowest_of(rest)) != 0) packed_row |= side;
    if ((column & lowest_of(rest)) != 0) packed_column |= side;
  }
  return values[(extract(row, selectors) * side + packed_row) * side + packed_column];
}

Gate Gate::renamed(const std::vector<int>& names) const {
  std::array<int, 64> former{};
  for_each_member(support(), [&](int qubit) { former[names[qubit]] = qubit; });
  return tabulate(
      {moved(targets, names), moved(selectors, names), moved(controls, names), moved(ones, names)},
      [&](Mask row, Mask column) { return element(moved(row, former), moved(column, former)); });
}

bool is_near(Complex a, Complex b) {
  constexpr double tolerance = 1e-15;
  return std::abs(a.real() - b.real()) < tolerance && std::abs(a.imag() - b.imag()) < tolerance;
}

Gate simplified(Gate gate) {
  for (Complex& x : gate.values) x = is_near(x, 0) ? 0 : is_near(x, 1) ? 1 : x;
  Mask mixed = 0;
  everywhere(gate, [&](Mask row, Mask column, Complex x) {
    if (x != 0.0) mixed |= row ^ column;
    return true;
  });
  if (mixed != gate.targets) {
    gate = with_roles(gate,
                      {mixed, gate.selectors | (gate.targets & ~mixed), gate.controls, gate.ones});
  }
  for_each_member(gate.selectors, [&](int qubit) { simplify_selector(gate, bit(qubit)); });
  return gate;
}

Gate followed_by(const Gate& earlier, const Gate& later) {
  // Between the two, only a qubit that both mix can have either value.
  const Mask open = earlier.targets & later.targets;
  return simplified(Gate::tabulate(earlier.joined(later), [&](Mask row, Mask column) {
    const Mask settled = (row & ~later.targets) | (column & later.targets & ~open);
    Complex sum = 0;
    for_each_subset(open, [&](Mask part) {
      sum += later.element(row, settled | part) * earlier.element(settled | part, column);
    });
    return sum;
  }));
}

}  // namespace outcore::quantum
