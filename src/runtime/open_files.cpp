#include "runtime/open_files.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "backends/disk/output_file.h"

namespace outcore::detail {

File OpenFiles::open(const std::filesystem::path& path) const {
  std::optional<LentFile> lent = options_.lent ? options_.lent(path) : std::nullopt;
  File file = lent ? File(std::move(*lent), path, meter_) : File::open(path, meter_);
  file.watch();
  return file;
}

std::shared_ptr<File> OpenFiles::open_input(const std::filesystem::path& path,
                                            const std::function<void()>& poll) {
  auto file = std::make_shared<File>(open(path));
  if (is_of_recording(path)) {
    throw Error(
        ErrorKind::bad_input,
        path.string() + ": the trace or the report is one of the inputs, which are never changed");
  }
  comparer_.require_same(team_, *file, poll);
  std::erase_if(inputs_, [](const auto& other) { return other.expired(); });
  inputs_.push_back(file);
  return file;
}

std::shared_ptr<const InputFolder> OpenFiles::open_folder(const std::filesystem::path& path,
                                                          const std::filesystem::path& guarded,
                                                          const std::function<void()>& poll) {
  if (lies_in(trace_, guarded) || lies_in(report_, guarded)) {
    throw Error(
        ErrorKind::bad_input,
        guarded.string() +
            ": the trace or the report would lie in this input, and inputs are never changed");
  }
  auto folder = std::make_shared<const InputFolder>(path, meter_, poll);
  std::erase_if(folders_, [](const Folder& other) { return other.open.expired(); });
  folders_.push_back({folder, resolve_output(guarded)});
  folders_.push_back({folder, resolve_output(path)});
  return folder;
}

void OpenFiles::require_folders_unchanged() const {
  for (const Folder& each : folders_) {
    const auto folder = each.open.lock();
    if (folder && folder->take_was_read()) folder->require_unchanged();
  }
}

std::vector<std::shared_ptr<const File>> OpenFiles::take_inputs_read() const {
  std::vector<std::shared_ptr<const File>> files;
  for (const std::weak_ptr<const File>& input : inputs_) {
    if (auto file = input.lock(); file && file->take_was_read()) files.push_back(std::move(file));
  }
  return files;
}

void OpenFiles::set_recording(std::filesystem::path trace, std::filesystem::path report) {
  trace_ = std::move(trace);
  report_ = std::move(report);
}

bool OpenFiles::is_of_recording(const std::filesystem::path& path) const {
  return (!trace_.empty() && is_same_output(trace_, path)) ||
         (!report_.empty() && is_same_output(report_, path));
}

void OpenFiles::check_output(const std::filesystem::path& path) const {
  if (options_.machine.empty()) check_output_path(path);
  protect_inputs(path);
}

void OpenFiles::protect_inputs(const std::filesystem::path& path) const {
  const auto refuse = [&](const char* cause) {
    throw Error(ErrorKind::bad_input, fmt::format("{}: {}", path.string(), cause));
  };
  if (is_of_recording(path)) refuse("the output cannot also be the trace or the report");
  if (lies_in(trace_, path) || lies_in(report_, path))
    refuse("the trace or the report cannot lie in the output");
  for (const Folder& folder : folders_) {
    if (!folder.open.expired() && lies_in(path, folder.guarded))
      refuse("the output lies in one of the inputs, which are never changed");
  }
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return;
  const std::pair<std::uint64_t, std::uint64_t> identity{status.st_dev, status.st_ino};
  const auto is_target = [&](const std::weak_ptr<const File>& input) {
    const auto file = input.lock();
    return file && file->identity() == identity;
  };
  if (std::ranges::any_of(inputs_, is_target) || is_same_output(path, options_.machine) ||
      is_same_output(path, options_.emulate)) {
    refuse("the output is one of the inputs, which are never changed");
  }
}

}  // namespace outcore::detail
