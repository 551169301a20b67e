#pragma once

#include <optional>

#include "backends/disk/file.h"
#include "checkpoint/manifest.h"

namespace outcore {

/// A checkpoint's files. The folder may hold others, which are never touched.
class CheckpointFolder {
 public:
  CheckpointFolder(std::filesystem::path path, std::shared_ptr<DiskMeter> meter)
      : path_(std::move(path)), meter_(std::move(meter)) {}
  /// If it holds the lock, it leaves no files unless there is a manifest.
  ~CheckpointFolder();
  CheckpointFolder(const CheckpointFolder&) = delete;
  CheckpointFolder& operator=(const CheckpointFolder&) = delete;

  /// Creates the folder if need be, and keeps other runs out for as long as this lives.
  void lock();
  bool is_locked() const;

  std::optional<Manifest> read_manifest(std::uint64_t budget = UINT64_MAX) const;
  /// At once, and for good: all that it names must be on the disk already.
  void commit(const Manifest& manifest) const;
  void remove_manifest() const;

  static std::string blocks_name(std::uint64_t rank);
  static std::string log_name(std::uint64_t id, std::uint64_t rank);
  /// One that a manifest names.
  File open(const std::string& name) const;
  /// For writing. It keeps its contents, and only its owner can read it.
  File open_or_create(const std::string& name) const;
  void remove(const std::string& name) const;

  std::string name() const { return path_; }

 private:
  std::filesystem::path path_;
  std::shared_ptr<DiskMeter> meter_;
  std::optional<File> lock_;
};

}  // namespace outcore
