/// Deals shots out to amplitudes by binomial splits, so that the work grows with the outcomes and
/// not with the shots.
#pragma once

#include <algorithm>
#include <random>
#include <utility>

#include "workloads/quantum/readout/questions.h"

namespace outcore::quantum {

/// It lives in a block, and so passes from task to task.
class Dealer {
 public:
  Dealer(std::uint64_t seed, Index shots) : random_(seed), left_(shots) {}

  /// Takes the shots that fall to `weight`, when all that are left fall to it and to `rest`.
  Index take(double weight, double rest) {
    const Index taken = split(left_, weight, rest);
    left_ -= taken;
    return taken;
  }

  /// The shots that fall to `weight`, of some that fall to it and to `rest`.
  Index split(Index shots, double weight, double rest) {
    if (shots == 0 || weight == 0) return 0;
    if (rest == 0) return shots;
    const double share = weight / (weight + rest);
    if (shots > 32) return std::binomial_distribution<Index>(shots, share)(random_);
    Index taken = 0;
    for (; shots > 0; --shots)
      taken += static_cast<double>(random_() >> 11U) < share * 0x1p53 ? 1 : 0;
    return taken;
  }

  /// Calls `visit(n, its shots)` for each of `count` weights that gets any. `count` is a power of
  /// two, and `tree` has room for twice as many.
  template <class WeightOf, class Visit>
  void deal(Index shots, Mask count, double* tree, const WeightOf& weight_of, const Visit& visit) {
    for (Mask n = 0; n < count; ++n) tree[count + n] = weight_of(n);
    for (Mask n = count; n-- > 1;) tree[n] = tree[2 * n] + tree[2 * n + 1];
    descend(shots, 1, count, tree, visit);
  }

  /// `outcomes` is as long as `Questions::outcomes` says.
  void note(Outcome outcome, std::span<Outcome> outcomes) {
    if (noted_ == outcomes.size()) merged(outcomes);
    outcomes[noted_++] = outcome;
  }

  /// Those noted, in order and each once.
  std::span<const Outcome> merged(std::span<Outcome> outcomes) {
    const std::span<Outcome> all = outcomes.first(std::exchange(noted_, 0));
    std::sort(all.begin(), all.end(), [](Outcome a, Outcome b) { return a.value < b.value; });
    for (const Outcome outcome : all) {
      if (noted_ > 0 && all[noted_ - 1].value == outcome.value) {
        all[noted_ - 1].count += outcome.count;
      } else {
        all[noted_++] = outcome;
      }
    }
    return all.first(noted_);
  }

 private:
  template <class Visit>
  void descend(Index shots, Mask node, Mask leaves, const double* tree, const Visit& visit) {
    if (shots == 0) return;
    if (node >= leaves) return visit(node - leaves, shots);
    const Index low = split(shots, tree[2 * node], tree[2 * node + 1]);
    descend(low, 2 * node, leaves, tree, visit);
    descend(shots - low, 2 * node + 1, leaves, tree, visit);
  }

  std::mt19937_64 random_;
  Index left_;
  std::size_t noted_ = 0;
};

}  // namespace outcore::quantum
