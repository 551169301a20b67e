/// Formats that outcore does not read, but knows well enough to say what to do with them.
#pragma once

#include "backends/disk/file.h"

namespace outcore {

/// Throws if a file, gzipped or not, starts as one of them does, or is no text at all. The caller
/// has ruled out `.npy` and `.npz`.
void refuse_foreign_format(const File& file);

}  // namespace outcore
