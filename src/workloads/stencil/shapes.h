/// The shapes that are worth simulating, by a rough model of their time and memory.
#pragma once

#include "runtime/needs.h"
#include "workloads/stencil/job.h"

namespace outcore::stencil {

/// The likeliest first. They should fit in `room`, but only a count of their graph can tell.
std::vector<Shape> likely_shapes(const Program& program, const Course& course,
                                 const StencilOptions& options, Runtime& runtime,
                                 const Needs& room);

/// The shape that needs the least memory. It does not depend on the budget.
Shape frugal_shape(const Program& program, const Course& course, const StencilOptions& options,
                   Runtime& runtime);

}  // namespace outcore::stencil
