/// What the CUDA plug-in's kernels are given, beside their blocks.
#pragma once

#include "support/launch.h"
#include "workloads/quantum/kernels/sweep.h"

namespace outcore::quantum {

struct SweepGroup {
  static constexpr const char* name = "sweep_group";
  const Sweep* sweeps;
  std::size_t count;
  GroupPlace place;
};

struct CopyBlock {
  static constexpr const char* name = "copy_block";
};

}  // namespace outcore::quantum
