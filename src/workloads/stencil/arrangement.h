/// Rewrites a program into one that has the same results, and suits the kernels better.
#pragma once

#include "workloads/stencil/language/program.h"

namespace outcore::stencil {

/// Rows are the unit of work, so a long axis takes the place of a short last one. On the CPU, axes
/// are closed where they are too short for margins to pay, and the populations of a lattice model
/// stream in place. Large records become frames.
Program arranged(Program program, std::optional<Index> tile, bool on_gpus);

}  // namespace outcore::stencil
