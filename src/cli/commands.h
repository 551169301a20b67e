#pragma once

#include <functional>

#include "cli/outcome.h"

namespace outcore::cli {

/// Runs any command but `machine`. `outcome.budget` is set even if it throws. Before a large job on
/// a machine that is not in the cache yet, it calls `measure`.
void run_command(const Arguments& arguments, const std::function<void(const Options&)>& measure,
                 Outcome& outcome);

}  // namespace outcore::cli
