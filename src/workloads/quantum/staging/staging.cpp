#include "workloads/quantum/staging/staging.h"

#include <random>

#include "workloads/quantum/staging/fusion.h"
#include "workloads/quantum/staging/selection.h"
#include "workloads/quantum/staging/steps.h"

namespace outcore::quantum {
namespace {

constexpr Mask anything = ~Mask{0};
/// With fewer qubits, the search would take longer than it saves.
constexpr int least_to_fuse = 12;
constexpr int least_to_search = 21;

bool is_worth_fusing(const Shape& shape) {
  return shape.qubits >= least_to_fuse || shape.local < shape.qubits;
}

/// The qubits that each pass holds. `favour` says whose gates each should take first.
template <class Favour>
std::vector<Mask> cut_into_passes(const Shape& shape, const Layout& layout,
                                  const std::vector<Gate>& all_gates, Mask wanted, Favour favour) {
  std::vector<Gate> gates;
  gates.reserve(all_gates.size());
  for (const Roles& roles : all_gates) gates.push_back({roles});
  const Mask all = below(shape.qubits);
  // While all qubits are 0, any layout is the same state.
  Selection selection{all, shape.local, layout.qubits_below(vector_qubits),
                      layout.unmixed == all ? all : layout.qubits_below(shape.block), shape.block};
  std::vector<Mask> passes;
  do {
    selection.favoured = favour();
    Mask held = selection.choose(gates, true);
    for (const Mask more : {wanted, selection.present, all}) held = selection.extended(held, more);
    take_runnable(gates, held);
    selection.present = passes.emplace_back(held);
  } while (!gates.empty() || !contains(selection.present, wanted));
  return passes;
}

/// The most gates now are not always the fewest passes in the end. So other ways are tried, always
/// the same ones, for about a hundredth of the time that the passes will take.
std::vector<Mask> fewest_passes(const Shape& shape, const Layout& layout,
                                const std::vector<Gate>& gates, Mask wanted) {
  std::vector<Mask> best = cut_into_passes(shape, layout, gates, wanted, [] { return Mask{0}; });
  std::mt19937_64 random;
  const Mask tries = bit(std::clamp(shape.qubits - 23, 0, 10)) - 1;
  for (Mask n = 0; n < tries && best.size() > 2; ++n) {
    std::vector<Mask> rival =
        cut_into_passes(shape, layout, gates, wanted, [&] { return random(); });
    if (rival.size() < best.size()) best = std::move(rival);
  }
  return best;
}

/// The sweeps of one pass, which ends with only qubits of the next in a block's positions.
class Sweeps {
 public:
  Sweeps(const Shape& shape, Layout& layout, Mask held, Mask next_held)
      : shape_(shape),
        layout_(layout),
        held_(held),
        next_held_(next_held),
        pass_{moved(held, layout.positions()), moved(layout.unmixed & ~held, layout.positions())} {}

  Pass cut(std::vector<Gate> gates) {
    const bool thorough = shape_.qubits >= least_to_search;
    Selection selection = from(layout_.qubits_below(shape_.run));
    Mask asked = selection.choose(gates, thorough);
    while (!gates.empty() || leaving() != 0) {
      const Mask chunk = filled(selection, asked);
      std::vector<Gate> taken = take_runnable(gates, chunk);
      asked = from(chunk).choose(gates, thorough);
      add(chunk, std::move(taken), asked);
      selection = from(layout_.qubits_below(shape_.run));
    }
    return std::move(pass_);
  }

 private:
  Selection from(Mask present) const {
    return {held_, shape_.chunk, layout_.qubits_below(vector_qubits), present, shape_.run};
  }

  Mask leaving() const { return layout_.qubits_below(shape_.block) & ~next_held_; }

  /// Spare room goes to qubits that must change places for the next pass, and then to those that
  /// spare the most zeros and make the longest runs.
  Mask filled(const Selection& selection, Mask chunk) const {
    chunk |= selection.present;
    const Mask arriving = held_ & next_held_ & ~layout_.qubits_below(shape_.block);
    for (Mask before = 0; before != chunk && leaving() != 0;) {
      before = chunk;
      const bool lacks_places = size_of(chunk & arriving) < size_of(chunk & leaving());
      chunk = selection.extended(chunk, lowest_of((lacks_places ? arriving : leaving()) & ~chunk));
    }
    for (const Mask among : {~layout_.unmixed, anything}) {
      for (const int qubit : layout_.qubit_at)
        chunk = selection.extended(chunk, bit(qubit) & among);
    }
    return chunk;
  }

  void add(Mask chunk, std::vector<Gate> gates, Mask asked_next) {
    std::vector<int> names = layout_.positions();
    const Mask inner = moved(chunk, names);
    const Mask outer = moved(held_ & ~chunk & ~layout_.unmixed, names);
    Sweep sweep{{extract(inner, pass_.local), extract(outer, pass_.local)}};
    for (int& name : names) {
      name = contains(inner, bit(name)) ? size_of(inner & below(name)) : most_chunk_qubits + name;
    }
    for (Gate& gate : gates) {
      layout_.unmixed &= ~gate.targets;
      gate = gate.renamed(names);
    }
    if (is_worth_fusing(shape_)) gates = fuse(std::move(gates));
    if (std::ranges::any_of(gates, [](const Gate& gate) { return gate.recipe != nullptr; })) {
      pass_.varying.push_back({pass_.sweeps.size(), std::move(gates)});
    } else {
      add_steps(sweep, gates);
    }

    const std::vector<int> order = order_after(inner, asked_next);
    std::size_t n = 0;
    for_each_member(inner, [&](int position) {
      sweep.chunks.source[n] = static_cast<std::uint8_t>(names[order[n]]);
      layout_.qubit_at[position] = order[n++];
    });
    pass_.sweeps.push_back(std::move(sweep));
  }

  /// The qubits for these positions: those of the next sweep lowest, then those of the next pass.
  std::vector<int> order_after(Mask positions, Mask asked_next) const {
    std::vector<int> order;
    for_each_member(positions, [&](int position) { order.push_back(layout_.qubit_at[position]); });
    const auto movable = order.begin() + vector_qubits;
    std::stable_partition(movable, order.end(),
                          [&](int qubit) { return contains(next_held_, bit(qubit)); });
    auto low = movable;
    for (auto it = movable; it != order.end() && low != order.begin() + shape_.run; ++it) {
      if (contains(asked_next, bit(*it))) std::rotate(low++, it, it + 1);
    }
    return order;
  }

  const Shape& shape_;
  Layout& layout_;
  Mask held_;
  Mask next_held_;
  Pass pass_;
};

}  // namespace

std::vector<int> Layout::positions() const {
  std::vector<int> positions(qubit_at.size());
  for (int position = 0; position < std::ssize(qubit_at); ++position) {
    positions[qubit_at[position]] = position;
  }
  return positions;
}

Layout Layout::wires(const std::vector<int>& qubit_of) const {
  const std::vector<int> wire_of = Layout{qubit_of}.positions();
  Layout named{qubit_at, moved(unmixed, wire_of)};
  for (int& qubit : named.qubit_at) qubit = wire_of[qubit];
  return named;
}

std::vector<Pass> stage(const Shape& shape, Layout& layout, std::vector<Gate> gates, Mask wanted) {
  if (is_worth_fusing(shape)) gates = merge_runs(std::move(gates));
  const std::vector<Mask> stages = fewest_passes(shape, layout, gates, wanted);
  const auto held_in = [&](std::size_t n) { return n < stages.size() ? stages[n] : anything; };
  if (layout.unmixed == below(shape.qubits)) {
    for (const Mask first : {held_in(1), held_in(0)}) {
      std::stable_partition(layout.qubit_at.begin() + vector_qubits, layout.qubit_at.end(),
                            [&](int qubit) { return contains(first, bit(qubit)); });
    }
  }
  std::vector<Pass> passes;
  for (std::size_t n = 0; n < stages.size(); ++n) {
    passes.push_back(
        Sweeps(shape, layout, held_in(n), held_in(n + 1)).cut(take_runnable(gates, stages[n])));
  }
  return passes;
}

}  // namespace outcore::quantum
