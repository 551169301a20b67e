/// Who may use an output: it takes that over from the file or folder that it replaces.
#pragma once

#include <filesystem>
#include <string>

namespace outcore {

/// Throws if `older` is write-protected, even for root. `name` is what messages call it.
void refuse_write_protected(const std::filesystem::path& older, const std::string& name);

/// Gives the open file or folder the owner, group, mode and access lists of `older`. Returns false
/// if there is none, and throws if this process may not.
bool copy_permissions(const std::filesystem::path& older, int fd, const std::string& name);

}  // namespace outcore
