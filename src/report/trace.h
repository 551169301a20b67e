#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "backends/disk/output_file.h"
#include "plan/lanes.h"
#include "plan/residency.h"

namespace outcore {

/// Streams steps to a file in Chrome's trace event format, which Perfetto opens: a slice for each
/// step, a track for each thread, and a counter for each memory.
class Trace {
 public:
  enum class Source : std::uint8_t { measured = 1, simulated = 2 };
  static constexpr std::uint64_t buffer_bytes = 256 * kib;

  /// That of a later rank has only events, and is never published.
  Trace(const std::filesystem::path& path, int rank);

  /// `start` is when the plan began, in seconds.
  void add(const Problem& problem, const Window& window, std::span<const Timing> timings,
           double start, Source source);
  void publish();

  /// Writes out the buffer, and returns the file's length.
  std::uint64_t drain();
  OutputFile& output() { return output_; }
  void copy_to(const File& other, std::uint64_t offset);
  /// Past what others have copied to it.
  void skip_to(std::uint64_t offset) { written_ = offset; }

 private:
  /// Writes an event that names a track, unless it has been written.
  void name_track(const Machine& machine, Source source, LaneId lane, int thread);
  void begin_event();
  std::size_t process_of(Source source) const { return 2 * rank_ + index(source); }

  OutputFile output_;
  std::string buffer_;
  std::uint64_t written_ = 0;
  std::size_t rank_;
  std::vector<bool> named_;
};

}  // namespace outcore
