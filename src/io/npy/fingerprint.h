/// Tells arrays apart by their contents, whatever their source.
#pragma once

#include <functional>

#include "outcore/source.h"

namespace outcore {

/// The length of the `.npy` file that NumPy would write of such an array.
std::uint64_t npy_file_bytes(const ArrayInfo& info);

/// The `checksum` of that file. So an array in memory is the same input as its file. Beside
/// `workspace`, it takes little over a MiB. `poll` is called meanwhile.
std::uint64_t checksum_as_npy(const ArraySource& source, std::span<std::byte> workspace,
                              const std::function<void()>& poll);

/// Another checksum, which reads a source that has chunks one chunk at a time, and each only once.
std::uint64_t checksum_by_chunks(const ArraySource& source, std::span<std::byte> workspace,
                                 const std::function<void()>& poll);

}  // namespace outcore
