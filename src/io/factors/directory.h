/// What a factor file says of itself on its first pages. See docs/factors.md.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/factors/pages.h"

namespace outcore {

constexpr std::string_view factor_magic = "outcore factors\n";
constexpr std::uint64_t factor_version = 1;

struct FactorDirectory {
  /// Neither a name nor a value holds a line break, and a name holds no blank.
  std::map<std::string, std::string, std::less<>> facts;
  /// The bytes in each block of each section. A block may be empty.
  std::map<std::string, std::vector<std::uint64_t>, std::less<>> sections;
};

/// A directory, with the place of each block.
class FactorLayout {
 public:
  explicit FactorLayout(FactorDirectory directory);
  /// Throws unless the file starts with a sound directory, and has just the length that this gives.
  static FactorLayout read(const File& file);

  const FactorDirectory& directory() const { return directory_; }
  std::uint64_t file_bytes() const { return pages_ * page_bytes; }
  /// About what this object holds.
  std::uint64_t memory_bytes() const;
  /// The section has that block.
  PageRun place(std::string_view section, std::size_t block) const;
  void write_directory(const PageWriter::Write& write) const;

 private:
  FactorDirectory directory_;
  std::string text_;
  std::uint64_t seed_ = 0;
  std::uint64_t blocks_ = 0;
  std::uint64_t pages_ = 0;
  std::map<std::string, std::vector<std::uint64_t>, std::less<>> first_pages_;
};

bool starts_as_factor_file(const File& file);

/// Throws "`name`: the factor file is damaged: `cause`".
[[noreturn]] void refuse_damaged_factors(const std::string& name, std::string_view cause);

}  // namespace outcore
