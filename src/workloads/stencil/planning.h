/// Chooses a shape for the budget, and predicts a run.
#pragma once

#include "runtime/needs.h"
#include "workloads/stencil/outputs.h"

namespace outcore::stencil {

class Planning {
 public:
  Planning(Runtime& runtime, const Program& program, const Course& course,
           const StencilOptions& options, const Outputs& outputs)
      : runtime_(runtime),
        program_(program),
        course_(course),
        options_(options),
        outputs_(outputs) {}

  /// Refuses a budget that is too small, and sets the least budgets in `report`.
  Shape choose(RunReport& report) const;

  /// Whether one graph holds the whole run, so that its plan's figures are the run's.
  bool is_one_leg(const Shape& shape) const;
  /// For a run of several graphs, from the plans of a few short ones. A dry run rehearses one.
  Statistics extrapolate(const Shape& shape) const;

 private:
  /// Calls `use(record)` with the recording of a whole run that has only so many passes.
  template <class Use>
  auto shortened(const Shape& shape, Index passes, bool snapshot, const Use& use) const;
  /// None if only the most frugal fits.
  std::optional<Shape> fastest() const;
  Needs measure(const Shape& shape) const;
  Index passes_of(const Shape& shape) const;
  double score(const Shape& shape) const;

  Runtime& runtime_;
  const Program& program_;
  const Course& course_;
  const StencilOptions& options_;
  const Outputs& outputs_;
};

}  // namespace outcore::stencil
