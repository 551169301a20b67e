#include "workloads/quantum/staging/fusion.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "workloads/quantum/kernels/sweep.h"
#include "workloads/quantum/staging/recipe.h"

namespace outcore::quantum {
namespace {

constexpr int most_selectors = 4;
constexpr std::size_t farthest_partner = 64;

class Runs {
 public:
  void add(Gate gate) {
    const Mask support = gate.support();
    if (size_of(support) == 1) {
      std::optional<Gate>& single = singles_[first_of(support)];
      single = single ? followed_by(*single, gate) : std::move(gate);
    } else if (Gate* open = open_pair(support)) {
      for_each_member(support, [&](int qubit) {
        if (auto single = std::exchange(singles_[qubit], {})) *open = followed_by(*open, *single);
      });
      *open = followed_by(*open, gate);
    } else {
      for_each_member(support, [&](int qubit) { close_single(qubit); });
      append(std::move(gate));
    }
  }

  std::vector<Gate> finish() {
    for (int qubit = 0; qubit < most_qubits; ++qubit) close_single(qubit);
    std::erase_if(merged_, [](const Gate& gate) { return gate.is_identity(); });
    return std::move(merged_);
  }

 private:
  Gate* last_on(int qubit) { return ends_[qubit] == 0 ? nullptr : &merged_[ends_[qubit] - 1]; }

  /// The last gate on both of these two qubits, if it is on no other.
  Gate* open_pair(Mask qubits) {
    if (size_of(qubits) != 2) return nullptr;
    Gate* last = last_on(first_of(qubits));
    const bool shared = last != nullptr && last == last_on(first_of(qubits & (qubits - 1)));
    return shared && contains(qubits, last->support()) ? last : nullptr;
  }

  void close_single(int qubit) {
    std::optional<Gate> single = std::exchange(singles_[qubit], {});
    if (!single) return;
    Gate* last = last_on(qubit);
    if (last != nullptr && last->controls == 0 && contains(last->targets, bit(qubit))) {
      *last = followed_by(*last, *single);
    } else {
      append(std::move(*single));
    }
  }

  void append(Gate gate) {
    for_each_member(gate.support(), [&](int qubit) { ends_[qubit] = merged_.size() + 1; });
    merged_.push_back(std::move(gate));
  }

  std::vector<Gate> merged_;
  std::array<std::size_t, most_qubits> ends_{};  ///< One past each qubit's last gate there.
  std::array<std::optional<Gate>, most_qubits> singles_;  ///< What has followed on it alone.
};

double gain_of_joining(const Gate& a, const Gate& b, bool may_widen) {
  const Roles both = a.joined(b);
  const bool widens = both.targets != a.targets && both.targets != b.targets;
  // Diagonal gates are applied together anyway, as phases.
  if (both.targets == 0 || (widens && !may_widen) || size_of(both.targets) > most_targets ||
      size_of(both.selectors) > most_selectors) {
    return 0;
  }
  if ((a.recipe != nullptr || b.recipe != nullptr) && both.places() > Recipe::most_values) return 0;
  return cost_of(a) + cost_of(b) - cost_of(both);
}

/// Moves each gate back to the best partner that it can reach. Returns them in reverse, so that the
/// next round moves them the other way.
std::vector<Gate> fuse_round(std::vector<Gate> gates, bool reversed, bool may_widen) {
  std::vector<Gate> fused;
  for (Gate& gate : gates) {
    Gate* partner = nullptr;
    double best = 0;
    for (std::size_t back = 1; back <= std::min(fused.size(), farthest_partner); ++back) {
      Gate& other = fused[fused.size() - back];
      const double gain = gain_of_joining(gate, other, may_widen);
      if (gain > best) {
        best = gain;
        partner = &other;
      }
      if (!gate.commutes_with(other)) break;
    }
    if (partner == nullptr) {
      fused.push_back(std::move(gate));
    } else {
      *partner = reversed ? followed_by(gate, *partner) : followed_by(*partner, gate);
    }
  }
  std::erase_if(fused, [](const Gate& gate) { return gate.is_identity(); });
  std::reverse(fused.begin(), fused.end());
  return fused;
}

}  // namespace

std::vector<Gate> merge_runs(std::vector<Gate> gates) {
  Runs runs;
  for (Gate& gate : gates) runs.add(std::move(gate));
  return runs.finish();
}

std::vector<Gate> fuse(std::vector<Gate> gates) {
  // What is free comes first: a gate widened early may keep both its parts from better partners.
  for (const bool may_widen : {false, true}) {
    gates = fuse_round(fuse_round(std::move(gates), false, may_widen), true, may_widen);
  }
  return gates;
}

double cost_of(const Roles& roles) {
  // The cache bounds one target, and the multiply-adds more. A diagonal gate shares its step.
  constexpr std::array<double, most_targets + 1> by_targets{1.5, 3, 4.5, 9.5};
  const auto skipping = static_cast<double>(bit(size_of(roles.controls & ~below(vector_qubits))));
  return 0.1 * static_cast<double>(bit(size_of(roles.selectors))) +
         by_targets[size_of(roles.targets)] / skipping;
}

}  // namespace outcore::quantum
