#pragma once

#include "workloads/stencil/files.h"

namespace outcore::stencil {

struct RecordOutput {
  std::size_t operation;
  ArrayOutput file;
};

/// The part of a run that one graph holds. Its graph must not outlive it.
struct Leg {
  Index begin = 0;
  Index end = 0;  ///< A leg that ends where it begins, after the first step, only saves.
  std::vector<FieldOutput> fields = {};  ///< Saved at its end.
  std::vector<RecordOutput> records = {};
  bool is_repeated = false;  ///< See `JobGraph::repeat_from`.
  /// It finds out whether the run stops, and keeps the fields that it starts from.
  bool is_trial = false;
};

}  // namespace outcore::stencil
