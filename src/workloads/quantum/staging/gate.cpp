#include "workloads/quantum/staging/gate.h"

#include <array>

#include "workloads/quantum/staging/recipe.h"

namespace outcore::quantum {
namespace {

/// Whether `holds(row, column, value)` for each stored value.
template <class Holds>
bool everywhere(const Gate& gate, const Holds& holds) {
  const Complex* value = gate.values.data();
  bool all = true;
  gate.for_each_place([&](Mask row, Mask column) { all = all && holds(row, column, *value++); });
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

Mask Roles::place_of(Mask row, Mask column) const {
  Mask side = 1;
  Mask packed_row = 0;
  Mask packed_column = 0;
  for (Mask rest = targets; rest != 0; rest &= rest - 1, side *= 2) {
    if ((row & lowest_of(rest)) != 0) packed_row |= side;
    if ((column & lowest_of(rest)) != 0) packed_column |= side;
  }
  return (extract(row, selectors) * side + packed_row) * side + packed_column;
}

Complex Gate::element(Mask row, Mask column) const {
  if (stores(row, column)) return values[place_of(row, column)];
  return row == column ? 1 : 0;
}

Gate Gate::renamed(const std::vector<int>& names) const {
  std::array<int, 64> former{};
  for_each_member(support(), [&](int qubit) { former[names[qubit]] = qubit; });
  Recipe::Entries entries;
  Gate gate = tabulate(
      {moved(targets, names), moved(selectors, names), moved(controls, names), moved(ones, names)},
      [&](Mask row, Mask column) {
        const Mask place = place_of(moved(row, former), moved(column, former));
        if (recipe != nullptr) entries.push_back(place);
        return values[place];
      });
  if (recipe != nullptr) recipe->note_copy(gate, *this, std::move(entries));
  return gate;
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

Complex product_element(const Gate& earlier, const Gate& later, Mask row, Mask column) {
  Complex sum = 0;
  for_each_middle(earlier, later, row, column, [&](Mask middle) {
    sum += later.element(row, middle) * earlier.element(middle, column);
  });
  return sum;
}

Gate followed_by(const Gate& earlier, const Gate& later) {
  Gate product = simplified(Gate::tabulate(earlier.joined(later), [&](Mask row, Mask column) {
    return product_element(earlier, later, row, column);
  }));
  Recipe* recipe = earlier.recipe != nullptr ? earlier.recipe : later.recipe;
  if (recipe != nullptr) recipe->note_product(product, earlier, later);
  return product;
}

}  // namespace outcore::quantum
