#pragma once

#include "backends/disk/output_file.h"
#include "runtime/engine.h"

namespace outcore::detail {

/// Opens the first rank's `output` on the others, which give null. Each rank calls it, and the
/// first gets none.
std::optional<File> open_on_other_ranks(Engine& engine, OutputFile* output,
                                        const std::string& name);

}  // namespace outcore::detail
