#pragma once

#include <filesystem>
#include <optional>

#include "backends/disk/file.h"

namespace outcore {

/// What an output at `path` replaces. A symbolic link is kept, and what it points to is replaced.
std::filesystem::path resolve_output(const std::filesystem::path& path);

/// A random name in the directory of `target`, for what is to take its place.
std::filesystem::path hidden_name_beside(const std::filesystem::path& target);

/// Throws unless a file can be written at `path`. Nothing is created.
void check_output_path(const std::filesystem::path& path);

/// Whether writing `output` would replace what `other` names, now or once that is written. An empty
/// path names nothing.
bool is_same_output(const std::filesystem::path& output, const std::filesystem::path& other);

/// A file that takes its name, whole, in `publish`. Until then an older file of that name is
/// untouched. Where the file system allows, it has no name before that, so a kill leaves nothing.
class OutputFile {
 public:
  OutputFile(const std::filesystem::path& path, const std::shared_ptr<DiskMeter>& meter)
      : OutputFile(path, meter, path) {}
  /// `name` is what messages call it.
  OutputFile(const std::filesystem::path& path, const std::shared_ptr<DiskMeter>& meter,
             const std::string& name);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  const File& file() const { return *file_; }

  /// Gives it a name beside its target, which a kill would leave behind.
  const std::filesystem::path& hidden_name();
  void flush() const { file_->sync(); }
  void publish();
  /// At another place of the same file system.
  void publish_as(const std::filesystem::path& target);

 private:
  /// False if the name is taken.
  bool link_as(const std::filesystem::path& name) const;

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  bool temporary_exists_ = false;
  std::optional<File> file_;
};

}  // namespace outcore
