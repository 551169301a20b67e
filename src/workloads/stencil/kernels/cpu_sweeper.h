#pragma once

#include "workloads/stencil/kernels/cpu_source.h"
#include "workloads/stencil/stepper.h"
#include "workloads/stencil/tally.h"

namespace outcore::stencil {

/// Carries out any part of any sweep, for one task.
template <class T>
class CpuSweeper {
 public:
  CpuSweeper(const Setting& setting, const RingLayout& layout, const Kernels& kernels,
             const Stretch& stretch, const Operands& operands);

  void apply(const Sweep& sweep, const Box& box);

 private:
  void transfer(const Sweep& sweep, const Box& cells, const Cell& placement) const;
  void play(const Sweep& sweep, const Box& cells, const Cell& shift, const Cell& placement) const;
  void tap(const Sweep& sweep, const Box& cells, const Cell& placement) const;
  /// `values` are a tap's in `cells`, whose rows have the length `pitch` there.
  void take(const Sweep& sweep, const Box& cells, const T* values, Index pitch) const;
  Tally& tally(Index index) const;
  Call call_for(const Sweep& sweep, const Box& cells, const Cell& placement) const;
  void operate(const Sweep& sweep, const Box& cells, const Cell& placement);
  /// Copies the old values of `cells` outside `computed`, unless they are in place.
  void keep_others(const Sweep& sweep, const Box& cells, const Box& computed,
                   const Cell& placement) const;
  void at_points(const Sweep& sweep, const Box& cells, const Cell& placement);
  void at_point(const Sweep& sweep, const Point& point, const Cell& cell, const Cell& placement);

  const Setting& setting_;
  const Program& program_;
  const Kernels& kernels_;
  const Stretch& stretch_;
  const Operands& operands_;
  Ring<T> ring_;
  Cell origin_;
  Patches gathered_;
  Patches scattered_;
  Reels played_;
  Reels filmed_;
  const T* series_;
  std::vector<double> values_;
};

}  // namespace outcore::stencil
