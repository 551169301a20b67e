#pragma once

#include <string>
#include <vector>

#include "backends/disk/appender.h"
#include "toolkit/stream_output.h"

namespace outcore {

/// Writes one array as a `.npy` file, or several as a `.npz` file: a ZIP archive that stores them
/// uncompressed. Its records are ZIP64 at any size, so small files take the path of large ones.
class NumpyWriter {
 public:
  /// Only lays the file out.
  NumpyWriter(const std::vector<NumpyOutput::Array>& arrays, bool archive);

  std::uint64_t file_bytes() const;

  /// Takes the file's space.
  void start(const File& file);
  void append(std::size_t array, std::span<const std::byte> bytes);
  /// Throws unless each array has got all of its bytes.
  void finish();

 private:
  struct Member {
    std::string name;
    std::string header;
    std::uint64_t record = 0;  ///< Where the archive's header for it starts.
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint32_t crc = 0;
  };

  /// The header that stands before a member, or its entry in the directory.
  static std::string record_of(const Member& member, bool in_directory);
  std::string directory() const;

  bool archive_;
  std::vector<Member> members_;
  std::uint64_t end_ = 0;  ///< Of the last member.
  const File* file_ = nullptr;
  std::vector<Appender> appenders_;
};

}  // namespace outcore
