/// What built-in workloads, the command line and Python ask of a `Runtime`, beyond its own calls.
#pragma once

#include <memory>
#include <string>

#include "outcore/runtime.h"

namespace outcore {

bool has_checkpoints(const Runtime& runtime);
/// For people: whose speeds the predictions rest on.
std::string origin_of_speeds(const Runtime& runtime);

/// Counts `bytes` against the budget, for what the caller allocates while graphs run. The figure
/// replaces that of an earlier call, which is `earlier_bytes`.
void reserve_for_caller(Runtime& runtime, std::uint64_t bytes, std::uint64_t earlier_bytes = 0);

/// Takes what a library holds outside the arena out of the budget. Of several calls with one name,
/// the largest counts.
void reserve_for_library(Runtime& runtime, const std::string& name, std::uint64_t bytes);

/// The same runtime, unless it can only plan. Then it is a new one on this computer's CPU, with the
/// memory that those plans may take. It is for the work that a dry run has to do.
Runtime runtime_that_runs(Runtime& runtime);

/// Moves every block to scratch, and gives the memory back.
void spill(Runtime& runtime);
/// For a kernel that hands its views to code which may keep them. While the result lives, their
/// addresses stay mapped; after the next `spill` they belong to no block.
std::shared_ptr<const void> keep_mapped(const Runtime& runtime);

}  // namespace outcore
