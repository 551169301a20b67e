#include "workloads/quantum/staging/steps.h"

#include <algorithm>

namespace outcore::quantum {
namespace {

Pair<double> pair_of(Complex value) { return {value.real(), value.imag()}; }

/// Where it can, as phases that each ask only for ones: those of one qubit then share a control.
void add_phases(std::vector<Phase>& phases, const Gate& gate) {
  std::vector<Complex> factors = gate.values;
  const bool by_ones = std::find(factors.begin(), factors.end(), 0.0) == factors.end();
  for (Mask one = 1; by_ones && one < factors.size(); one *= 2) {
    for (Mask n = 0; n < factors.size(); ++n) {
      if ((n & one) != 0) factors[n] /= factors[n ^ one];
    }
  }
  for (Mask n = 0; n < factors.size(); ++n) {
    if (is_near(factors[n], 1)) continue;
    const Mask ones = deposit(n, gate.selectors);
    phases.push_back(
        {gate.controls | (by_ones ? ones : gate.selectors), gate.ones | ones, pair_of(factors[n])});
  }
}

class WaitingPhases {
 public:
  explicit WaitingPhases(Sweep& sweep)
      : sweep_(sweep), low_(below(low_half_of(size_of(sweep.chunks.inner)))) {}

  void add(const Gate& gate) { add_phases(phases_, gate); }

  /// Makes steps of those that are `due`, and of any others that those steps can take.
  template <class Due>
  void release(const Due& due) {
    for (auto first = std::find_if(phases_.begin(), phases_.end(), due); first != phases_.end();
         first = std::find_if(phases_.begin(), phases_.end(), due)) {
      Step best{};
      double most = 0;
      const auto consider = [&](Mask controls) {
        const Step step{0, 0, controls, first->ones & controls, 0, 0};
        if (!fits(*first, step)) return;
        const auto taken = std::count_if(first, phases_.end(), [&](const Phase& phase) {
          return due(phase) && fits(phase, step);
        });
        const double worth = static_cast<double>(taken) * (controls == 0 ? 1 : 1.9);
        if (worth <= most) return;
        most = worth;
        best = step;
      };
      consider(first->mask & in_chunk);
      for_each_member(first->mask & in_chunk, [&](int qubit) { consider(bit(qubit)); });
      consider(0);
      emit(best);
    }
  }

 private:
  bool fits(const Phase& phase, const Step& step) const {
    const Mask rest = phase.mask & in_chunk & ~step.controls;
    return contains(phase.mask, step.controls) && (phase.ones & step.controls) == step.ones &&
           (contains(low_, rest) || contains(~low_, rest));
  }

  void emit(Step step) {
    step.first = static_cast<std::uint32_t>(sweep_.phases.size());
    for (const Phase& phase : phases_) {
      if (!fits(phase, step)) continue;
      sweep_.phases.push_back(
          {phase.mask & ~step.controls, phase.ones & ~step.controls, phase.factor});
      ++step.count;
    }
    std::erase_if(phases_, [&](const Phase& phase) { return fits(phase, step); });
    sweep_.steps.push_back(step);
  }

  Sweep& sweep_;
  Mask low_;
  std::vector<Phase> phases_;
};

}  // namespace

void add_steps(Sweep& sweep, const std::vector<Gate>& gates, std::uint32_t* probed) {
  std::size_t values = 0;
  for (const Gate& gate : gates) values += gate.targets == 0 ? 0 : gate.values.size();
  sweep.matrices.reserve(values);
  WaitingPhases waiting(sweep);
  for (const Gate& gate : gates) {
    if (gate.targets != 0)
      waiting.release([&](const Phase& phase) { return (phase.mask & gate.targets) != 0; });
    if (probed != nullptr && gate.recipe != nullptr) {
      const auto count = static_cast<std::uint32_t>(gate.values.size());
      const Step sums{gate.targets, gate.selectors, gate.controls, gate.ones, *probed, count};
      sweep.probes.push_back({sums, sweep.steps.size()});
      *probed += count;
    }
    if (gate.targets == 0) {
      waiting.add(gate);
      continue;
    }
    sweep.steps.push_back({gate.targets, gate.selectors, gate.controls, gate.ones,
                           static_cast<std::uint32_t>(sweep.matrices.size()), 0});
    for (const Complex value : gate.values) sweep.matrices.push_back(pair_of(value));
  }
  waiting.release([](const Phase&) { return true; });
}

}  // namespace outcore::quantum
