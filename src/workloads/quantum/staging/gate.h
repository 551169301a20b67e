/// A gate in the form that shows what it leaves alone.
#pragma once

#include <complex>
#include <vector>

#include "workloads/quantum/bits.h"

namespace outcore::quantum {

using Complex = std::complex<double>;
class Recipe;

/// The roles of a gate's qubits. Only targets are mixed, so only they must be gathered.
struct Roles {
  Mask targets = 0;
  Mask selectors = 0;  ///< Their values choose among the gate's matrices.
  Mask controls = 0;   ///< The gate acts only where they have the values in `ones`.
  Mask ones = 0;

  Mask support() const { return targets | selectors | controls; }
  bool commutes_with(const Roles& other) const {
    return ((targets & other.support()) | (other.targets & support())) == 0;
  }
  /// Those of a product, at the worst.
  Roles joined(const Roles& other) const;

  /// How many values a gate stores.
  Mask places() const { return bit(size_of(selectors) + 2 * size_of(targets)); }
  /// Calls `visit(row, column)` for each, in their order. Those give the values of all qubits.
  template <class Visit>
  void for_each_place(const Visit& visit) const {
    for_each_subset(selectors, [&](Mask selected) {
      const Mask rest = selected | ones;
      for_each_subset(targets, [&](Mask row) {
        for_each_subset(targets, [&](Mask column) { visit(rest | row, rest | column); });
      });
    });
  }
  bool stores(Mask row, Mask column) const {
    return contains(targets, row ^ column) && (row & controls) == ones;
  }
  /// The caller has checked that it is stored.
  Mask place_of(Mask row, Mask column) const;
};

struct Gate : Roles {
  /// By selectors, row and column. In each of those the lowest qubit is the lowest bit.
  std::vector<Complex> values = {};
  /// Unless it is null, the values vary, and this step of it makes them.
  Recipe* recipe = nullptr;
  std::uint32_t step = 0;

  /// `element(row, column)` takes the values of all of the qubits, as masks.
  template <class Element>
  static Gate tabulate(const Roles& roles, const Element& element) {
    Gate gate{roles};
    gate.values.reserve(roles.places());
    roles.for_each_place(
        [&](Mask row, Mask column) { gate.values.push_back(element(row, column)); });
    return gate;
  }

  Complex element(Mask row, Mask column) const;
  bool is_identity() const { return values.size() == 1 && values[0] == 1.0; }
  /// With qubit `n` called `names[n]`.
  Gate renamed(const std::vector<int>& names) const;
};

/// Whether they differ by no more than the rounding of a few products.
bool is_near(Complex a, Complex b);

/// Turns targets into selectors, and selectors into controls or nothing, wherever it can.
Gate simplified(Gate gate);

/// Calls `visit` with the values that the qubits can have between two gates, on the way from
/// `column` to `row`. Only a qubit that both gates mix can have either value.
template <class Visit>
void for_each_middle(const Roles& earlier, const Roles& later, Mask row, Mask column,
                     const Visit& visit) {
  const Mask open = earlier.targets & later.targets;
  const Mask settled = (row & ~later.targets) | (column & later.targets & ~open);
  for_each_subset(open, [&](Mask part) { visit(settled | part); });
}

Complex product_element(const Gate& earlier, const Gate& later, Mask row, Mask column);

/// The simplified product.
Gate followed_by(const Gate& earlier, const Gate& later);

}  // namespace outcore::quantum
