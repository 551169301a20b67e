#pragma once

#include <memory>
#include <vector>

#include "backends/disk/input_folder.h"
#include "outcore/options.h"
#include "runtime/agreement.h"

namespace outcore::detail {

/// The inputs that a runtime has open, and the files of its recording. No output may replace one of
/// them.
class OpenFiles {
 public:
  OpenFiles(const Options& options, Team& team, std::shared_ptr<DiskMeter> meter)
      : options_(options), team_(team), meter_(std::move(meter)) {}

  /// Reading it throws once its contents have changed. It does not count as an input.
  File open(const std::filesystem::path& path) const;
  /// The file is an input for as long as the result lives. Every rank calls it, and all must find
  /// the same contents. `poll` is called while they compare those.
  std::shared_ptr<File> open_input(const std::filesystem::path& path,
                                   const std::function<void()>& poll);
  /// No output may lie in `guarded`, which is that folder or one above it, while the result lives.
  std::shared_ptr<const InputFolder> open_folder(const std::filesystem::path& path,
                                                 const std::filesystem::path& guarded,
                                                 const std::function<void()>& poll);
  /// Makes an open input stay one until `close_kept`.
  const File& keep(std::shared_ptr<const File> input) {
    return *kept_.emplace_back(std::move(input));
  }
  void close_kept() { kept_.clear(); }
  /// The open inputs that have been read since the last call.
  std::vector<std::shared_ptr<const File>> take_inputs_read() const;
  /// Throws if a folder that has been read since the last call has changed.
  void require_folders_unchanged() const;

  /// Either may be empty.
  void set_recording(std::filesystem::path trace, std::filesystem::path report);
  /// Throws unless a file can be written at `path` without replacing an input or a recording.
  void check_output(const std::filesystem::path& path) const;
  /// The part of that which holds for a folder too.
  void protect_inputs(const std::filesystem::path& path) const;

 private:
  struct Folder {
    std::weak_ptr<const InputFolder> open;
    std::filesystem::path guarded;
  };

  bool is_of_recording(const std::filesystem::path& path) const;

  const Options& options_;
  Team& team_;
  std::shared_ptr<DiskMeter> meter_;
  InputComparer comparer_;
  std::vector<std::weak_ptr<const File>> inputs_;
  std::vector<std::shared_ptr<const File>> kept_;
  std::vector<Folder> folders_;
  std::filesystem::path trace_;
  std::filesystem::path report_;
};

}  // namespace outcore::detail
