#pragma once

#include <sys/stat.h>

#include <functional>

#include "backends/disk/file.h"

namespace outcore {

/// A folder of any number of files that are one input, and so must not change while it is open. It
/// keeps only a digest of their stamps. Any number of threads may use it.
class InputFolder {
 public:
  using Poll = std::function<void()>;

  /// What the file system records of all the files in it, at any depth.
  struct Survey {
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    std::uint64_t digest = 0;  ///< Hosts that see the same folder find the same.
    std::uint64_t newest_ns = 0;
  };

  /// Examines every file, and calls `poll` meanwhile.
  InputFolder(std::filesystem::path path, std::shared_ptr<DiskMeter> meter, Poll poll);

  const std::filesystem::path& path() const { return path_; }
  const Survey& survey() const { return survey_; }

  /// The file at a relative path, if there is one. It throws for one that has been written or
  /// removed since the survey.
  std::optional<File> open(const std::string& name) const;
  /// Whether a file has been asked for since the last call.
  bool take_was_read() const { return was_read_.exchange(false); }
  void require_unchanged() const;

  /// Of the names and contents of one of so many `shares` of the files. Those of all shares add up
  /// to the same, however many there are.
  std::uint64_t checksum(int share = 0, int shares = 1) const;

 private:
  using Visit = std::function<void(const std::string& name, const struct stat& status)>;

  /// Visits the folder `inner`, which is empty or ends in a slash, and all that it holds.
  void walk(const std::string& inner, const Visit& visit) const;
  Survey take_survey() const;

  std::filesystem::path path_;
  std::shared_ptr<DiskMeter> meter_;
  Poll poll_;
  Descriptor descriptor_;
  Survey survey_;
  mutable std::atomic<bool> was_read_ = false;
};

}  // namespace outcore
