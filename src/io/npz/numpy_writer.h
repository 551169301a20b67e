#pragma once

#include <string>
#include <vector>

#include "backends/disk/appender.h"
#include "io/npz/zip_records.h"
#include "outcore/view.h"

namespace outcore {

struct NumpyMember {
  std::string name;
  char kind = 'f';  ///< As in NumPy: `i`, `u`, `f`, `c`, or `S` for text.
  int bytes = 8;    ///< Of an element.
  std::vector<Index> shape;
};

/// Writes one array as a `.npy` file, or several as a `.npz` file: a ZIP archive that stores them
/// uncompressed.
class NumpyWriter {
 public:
  /// Only lays the file out.
  NumpyWriter(const std::vector<NumpyMember>& arrays, bool archive);

  std::uint64_t file_bytes() const;

  /// Takes the file's space. Each array gathers pieces that are shorter than `buffer_bytes`.
  void start(const File& file, std::size_t buffer_bytes = 0);
  void append(std::size_t array, std::span<const std::byte> bytes);
  /// Throws unless each array has got all of its bytes.
  void finish();

 private:
  bool archive_;
  std::vector<ZipEntry> members_;
  std::vector<std::string> headers_;  ///< Each member's, as a `.npy` file.
  std::uint64_t end_ = 0;             ///< Of the last member.
  const File* file_ = nullptr;
  std::vector<Appender> appenders_;
};

}  // namespace outcore
