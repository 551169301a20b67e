/// A gate in the form that shows what it leaves alone.
#pragma once

#include <complex>
#include <vector>

#include "workloads/quantum/bits.h"

namespace outcore::quantum {

using Complex = std::complex<double>;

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
};

struct Gate : Roles {
  /// By selectors, row and column. In each of those the lowest qubit is the lowest bit.
  std::vector<Complex> values = {};

  /// `element(row, column)` takes the values of all of the qubits, as masks.
  template <class Element>
  static Gate tabulate(const Roles& roles, const Element& element) {
    Gate gate{roles};
    gate.values.reserve(bit(size_of(roles.selectors) + 2 * size_of(roles.targets)));
    for_each_subset(roles.selectors, [&](Mask selected) {
      const Mask rest = selected | roles.ones;
      for_each_subset(roles.targets, [&](Mask row) {
        for_each_subset(roles.targets, [&](Mask column) {
          gate.values.push_back(element(rest | row, rest | column));
        });
      });
    });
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

/// The simplified product.
Gate followed_by(const Gate& earlier, const Gate& later);

}  // namespace outcore::quantum
