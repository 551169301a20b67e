/// The records of a ZIP archive whose members are not compressed (PKWARE's APPNOTE.TXT, sections
/// 4.3 and 4.5.3). They are ZIP64 at any size, so small files take the path of large ones.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace outcore {

struct ZipEntry {
  std::string name;
  std::uint64_t record = 0;  ///< Where its header starts.
  std::uint64_t begin = 0;   ///< Of its data.
  std::uint64_t end = 0;
  std::uint32_t crc = 0;
};

/// What stands before a member's data. Its length depends only on the name.
std::string format_zip_header(const ZipEntry& member);
/// What ends the archive, from `offset` on.
std::string format_zip_directory(const std::vector<ZipEntry>& members, std::uint64_t offset);

}  // namespace outcore
