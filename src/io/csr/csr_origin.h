#pragma once

#include <filesystem>

namespace outcore {

/// Whether `CsrWriter` made this CSR folder, in this or an earlier version. Users may make one too.
bool is_written_by_outcore(const std::filesystem::path& folder);

}  // namespace outcore
