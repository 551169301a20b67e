#include "workloads/quantum/staging/selection.h"

#include <algorithm>

namespace outcore::quantum {
namespace {

/// How many gates ahead a choice is judged by.
constexpr std::size_t horizon = 2048;

/// The qubits of the gates that have been put off, which later gates must commute with.
class Backlog {
 public:
  bool blocks(const Roles& gate) const { return !gate.commutes_with(all_); }
  void add(const Roles& gate) {
    all_.targets |= gate.targets;
    all_.selectors |= gate.support();
  }
  /// Puts the gate off unless it can run.
  bool admits(const Roles& gate, Mask held) {
    if (contains(held, gate.targets) && !blocks(gate)) return true;
    add(gate);
    return false;
  }
  bool blocks_all_of(Mask qubits) const { return contains(all_.selectors, qubits); }

 private:
  Roles all_;
};

struct Yield {
  int mixings = 0;
  Mask used = 0;
};

Yield yield_of(std::span<const Gate> gates, Mask held, Mask favoured = 0) {
  Backlog backlog;
  Yield yield;
  for (const Gate& gate : gates) {
    if (backlog.admits(gate, held)) {
      yield.mixings += size_of(gate.targets) + size_of(gate.targets & favoured);
      yield.used |= gate.targets;
    } else if (backlog.blocks_all_of(held)) {
      break;
    }
  }
  return yield;
}

/// Adds to `held` what the earliest gates ask for, except `barred`.
Mask first_come(const Selection& selection, std::span<const Gate> gates, Mask held, Mask barred) {
  Backlog backlog;
  for (const Gate& gate : gates) {
    if (size_of(held) == selection.size || backlog.blocks_all_of(selection.among)) break;
    if (!backlog.blocks(gate) && (gate.targets & barred) == 0 &&
        selection.allows(held | gate.targets)) {
      held |= gate.targets;
    } else {
      backlog.add(gate);
    }
  }
  return held;
}

}  // namespace

Mask Selection::choose(std::span<const Gate> gates, bool thorough) const {
  if (size_of(among) == size) return among;
  gates = gates.first(std::min(gates.size(), horizon));
  Mask held = first_come(*this, gates, fixed, 0);
  Yield best = yield_of(gates, held, favoured);
  for (Mask before = 0; thorough && before != held;) {
    before = held;
    const auto consider = [&](Mask rival) {
      if (!allows(rival)) return;
      const Yield yield = yield_of(gates, rival, favoured);
      if (yield.mixings <= best.mixings) return;
      best = yield;
      held = rival;
    };
    for_each_member(before & ~fixed, [&](int out) {
      const Mask rest = before & ~bit(out);
      for_each_member(among & ~before, [&](int in) { consider(rest | bit(in)); });
      // Without it, its partners may be of no use either.
      consider(first_come(*this, gates, fixed | yield_of(gates, rest).used, bit(out)));
    });
  }
  return fixed | best.used;
}

Mask Selection::extended(Mask qubits, Mask wanted) const {
  for_each_member(wanted, [&](int qubit) {
    if (allows(qubits | bit(qubit))) qubits |= bit(qubit);
  });
  return qubits;
}

std::vector<Gate> take_runnable(std::vector<Gate>& gates, Mask held) {
  Backlog backlog;
  std::vector<Gate> taken;
  std::vector<Gate> left;
  for (Gate& gate : gates) (backlog.admits(gate, held) ? taken : left).push_back(std::move(gate));
  gates = std::move(left);
  return taken;
}

}  // namespace outcore::quantum
