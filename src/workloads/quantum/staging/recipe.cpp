#include "workloads/quantum/staging/recipe.h"

namespace outcore::quantum {

void Recipe::add(Gate& gate, Making making) {
  gate.recipe = this;
  gate.step = static_cast<std::uint32_t>(steps_.size());
  steps_.push_back(std::move(making));
}

std::uint32_t Recipe::step_of(const Gate& gate) {
  if (gate.recipe != nullptr) return gate.step;
  steps_.push_back({Way::constant, gate});
  return static_cast<std::uint32_t>(steps_.size() - 1);
}

void Recipe::note_source(Gate& gate, Entries entries, bool conjugates) {
  add(gate, {conjugates ? Way::conjugate : Way::source, gate, std::move(entries)});
}

void Recipe::note_copy(Gate& gate, const Gate& origin, Entries entries) {
  add(gate, {Way::copy, gate, std::move(entries), origin.step});
}

void Recipe::note_product(Gate& gate, const Gate& earlier, const Gate& later) {
  add(gate, {Way::product, gate, {}, step_of(earlier), step_of(later)});
}

void Recipe::refresh() {
  for (Making& step : steps_) {
    step.slopes.clear();
    Complex* value = step.gate.values.data();
    const Gate& earlier = steps_[step.earlier].gate;
    for (const std::uint32_t entry : step.entries) {
      const Complex x = step.way == Way::copy ? earlier.values[entry] : matrices_[entry];
      *value++ = step.way == Way::conjugate ? std::conj(x) : x;
    }
    if (step.way != Way::product) continue;
    step.gate.for_each_place([&](Mask row, Mask column) {
      *value++ = product_element(earlier, steps_[step.later].gate, row, column);
    });
  }
}

std::vector<Complex>& Recipe::slopes_at(std::uint32_t step) {
  steps_[step].slopes.resize(steps_[step].gate.values.size());
  return steps_[step].slopes;
}

std::vector<Complex>& Recipe::slopes_of(const Gate& gate) { return slopes_at(gate.step); }

void Recipe::pull_back_product(const Making& product) {
  const Gate& earlier = steps_[product.earlier].gate;
  const Gate& later = steps_[product.later].gate;
  std::vector<Complex>& of_earlier = slopes_at(product.earlier);
  std::vector<Complex>& of_later = slopes_at(product.later);
  const Complex* next = product.slopes.data();
  product.gate.for_each_place([&](Mask row, Mask column) {
    const Complex slope = *next++;
    for_each_middle(earlier, later, row, column, [&](Mask middle) {
      if (later.stores(row, middle))
        of_later[later.place_of(row, middle)] += slope * earlier.element(middle, column);
      if (earlier.stores(middle, column))
        of_earlier[earlier.place_of(middle, column)] += slope * later.element(row, middle);
    });
  });
}

void Recipe::pull_back(std::span<Complex> of_matrices) {
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    if (step->slopes.empty()) continue;
    if (step->way == Way::product) pull_back_product(*step);
    const std::span<Complex> to = step->way == Way::copy ? slopes_at(step->earlier) : of_matrices;
    const Complex* slope = step->slopes.data();
    for (const std::uint32_t entry : step->entries)
      to[entry] += step->way == Way::conjugate ? std::conj(*slope++) : *slope++;
  }
}

}  // namespace outcore::quantum
