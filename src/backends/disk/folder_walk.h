/// Goes through a folder without allocating, so that it can also clean up after any failure.
#pragma once

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <cstring>

#include "backends/disk/file.h"

namespace outcore {

inline Descriptor open_folder(int parent, const char* name, int flags = 0) {
  return Descriptor(openat(parent, name, O_DIRECTORY | O_CLOEXEC | flags));
}

/// Calls `visit(name)` for each entry of a folder that has just been opened. Returns false, with
/// `errno` set, if it cannot be listed.
template <class Visit>
bool for_each_entry(const Descriptor& folder, const Visit& visit) {
  if (folder.get() < 0) return false;
  alignas(dirent64) std::array<char, 4096> entries;
  for (;;) {
    const ssize_t bytes = getdents64(folder.get(), entries.data(), entries.size());
    if (bytes <= 0) return bytes == 0;
    for (ssize_t at = 0; at < bytes;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      const char* name = &entries[at + offsetof(dirent64, d_name)];
      if (std::strcmp(name, ".") != 0 && std::strcmp(name, "..") != 0) visit(name);
      at += entry->d_reclen;
    }
  }
}

}  // namespace outcore
