#pragma once

#include "cli/arguments.h"

namespace outcore::cli {

/// Whether a job is worth starting CUDA and measuring the machine, which take longer than a small
/// one does on the CPU. It opens the inputs, and so may throw as the command would.
bool is_large(const Arguments& arguments);

}  // namespace outcore::cli
