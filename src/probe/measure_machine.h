#pragma once

#include "outcore/options.h"

namespace outcore {

/// Whether this computer is not in the cache yet, and both the budget and the cache's folder allow
/// measuring it.
bool is_worth_measuring(const Options& options = {});

}  // namespace outcore
