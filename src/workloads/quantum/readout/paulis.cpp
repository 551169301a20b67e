#include "workloads/quantum/readout/paulis.h"

namespace outcore::quantum {

std::vector<Round> rounds_for(const Shape& shape, std::span<const Pauli> paulis, Gathering first) {
  std::vector<Round> rounds{{std::move(first)}};
  const auto is_full = [&] {
    return std::ssize(rounds.back().gathering.steps) == shape.local - shape.block;
  };
  for (std::size_t n = 0; n < paulis.size(); ++n) {
    const Mask difference = paulis[n].flips >> shape.block;
    auto round = std::find_if(rounds.begin(), rounds.end(), [&](const Round& each) {
      return each.gathering.remainder(difference) == 0;
    });
    if (round == rounds.end()) {
      if (is_full()) rounds.emplace_back();
      round = rounds.end() - 1;
      round->gathering.widen(difference);
    }
    round->terms.push_back(n);
  }
  for (int n = 0; !is_full(); ++n) rounds.back().gathering.widen(bit(n));
  // Strings that read the same partners then follow one another.
  for (Round& round : rounds)
    std::ranges::stable_sort(round.terms, {}, [&](std::size_t n) { return paulis[n].flips; });
  return rounds;
}

}  // namespace outcore::quantum
