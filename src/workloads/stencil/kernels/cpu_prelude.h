#pragma once

#include <string>

#include "workloads/stencil/language/program.h"

namespace outcore::stencil {

/// What a program's generated C++ starts with: the vector types, and the functions that it needs.
/// It exports `lanes`, and `split_sum` and `greatest` if there are such totals.
std::string cpu_prelude(const Program& program);

}  // namespace outcore::stencil
