#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string_view>

#include "backends/disk/output_file.h"

namespace outcore {

/// Throws unless what exists at `target` is a folder whose place another can take. `name` is what
/// messages call it.
void check_folder_replaceable(const std::filesystem::path& target, const std::string& name);

/// Gives the folder `hidden` the place and the permissions of the folder `target`. Returns where
/// the older one is now.
std::filesystem::path replace_folder(const std::filesystem::path& hidden,
                                     const std::filesystem::path& target, const std::string& name);

/// A folder that takes its name, whole, in `publish`. Until then its files are `OutputFile`s beside
/// it, and an older folder of that name is untouched. That is replaced only if it is empty or
/// outcore wrote it, and the new folder and its files take over its permissions.
class OutputFolder {
 public:
  /// Whether outcore wrote a folder. It is asked only of one that holds some of `names`, and no
  /// other files.
  using IsOwn = bool (*)(const std::filesystem::path& folder);

  /// Creates nothing. `names` are all that such a folder may hold, and must outlive this.
  OutputFolder(const std::filesystem::path& path, std::span<const std::string_view> names,
               IsOwn is_own);

  /// As it was given, without a trailing slash.
  const std::filesystem::path& path() const { return path_; }

  /// Throws if something is in the way that may not, or cannot, be replaced. Returns whether there
  /// is an older folder.
  bool check_older() const;

  const File& add(std::string_view name, const std::shared_ptr<DiskMeter>& meter);
  /// Waits until all files are on the disk.
  void flush() const;
  void publish();

 private:
  /// Removes no file but those of `names_`, and the folder only if that empties it.
  void remove(const std::filesystem::path& folder) const;

  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path hidden_;
  std::span<const std::string_view> names_;
  IsOwn is_own_;
  std::map<std::string, OutputFile> files_;
};

}  // namespace outcore
