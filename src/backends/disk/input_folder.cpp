#include "backends/disk/input_folder.h"

#include <algorithm>

#include "backends/disk/checksum.h"
#include "backends/disk/folder_walk.h"
#include "support/serialize.h"

namespace outcore {
namespace {

std::uint64_t in_nanoseconds(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

std::uint64_t digest_of_name(const std::string& name) {
  return outcore::checksum(std::as_bytes(std::span(name)));
}

}  // namespace

InputFolder::InputFolder(std::filesystem::path path, std::shared_ptr<DiskMeter> meter, Poll poll)
    : path_(std::move(path)),
      meter_(std::move(meter)),
      poll_(std::move(poll)),
      descriptor_(open_folder(AT_FDCWD, path_.c_str())) {
  if (descriptor_.get() < 0) throw_errno(ErrorKind::bad_input, path_, "cannot open");
  survey_ = take_survey();
  FileStamp{.changed_ns = survey_.newest_ns}.wait_for_next_tick();
}

void InputFolder::walk(const std::string& inner, const Visit& visit) const {
  if (std::ranges::count(inner, '/') > 64)
    throw Error(ErrorKind::bad_input, path_.string() + ": its folders are nested too deeply");
  const Descriptor folder = open_folder(descriptor_.get(), inner.empty() ? "." : inner.c_str());
  const auto examine = [&](const char* entry) {
    poll_();
    struct stat status {};
    // A link to nothing must not pass for a file that was never written.
    if (fstatat(folder.get(), entry, &status, 0) != 0)
      throw_errno(ErrorKind::bad_input, path_ / inner / entry, "cannot examine");
    visit(inner + entry, status);
    return S_ISDIR(status.st_mode);
  };
  const bool is_listed = for_each_entry(folder, [&](const char* entry) {
    if (examine(entry)) walk(inner + entry + '/', visit);
  });
  if (!is_listed) throw_errno(ErrorKind::bad_input, path_ / inner, "cannot list");
  if (inner.empty()) examine(".");
}

InputFolder::Survey InputFolder::take_survey() const {
  Survey survey;
  walk("", [&](const std::string& name, const struct stat& status) {
    const bool is_folder = S_ISDIR(status.st_mode);
    const std::uint64_t time = in_nanoseconds(is_folder ? status.st_mtim : status.st_ctim);
    survey.newest_ns = std::max(survey.newest_ns, time);
    if (is_folder) return;
    ++survey.files;
    survey.bytes += status.st_size;
    survey.digest += mix(mix(mix(digest_of_name(name), status.st_ino), status.st_size), time);
  });
  return survey;
}

std::optional<File> InputFolder::open(const std::string& name) const {
  was_read_ = true;
  Descriptor descriptor(openat(descriptor_.get(), name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (descriptor.get() >= 0) {
    File file(std::move(descriptor), path_ / name, meter_);
    file.watch();
    if (file.stamp().changed_ns > survey_.newest_ns) throw_changed(path_);
    if (S_ISREG(file.stamp().mode)) return file;
    throw Error(ErrorKind::bad_input, file.name() + ": not a regular file");
  }
  if (errno != ENOENT) throw_errno(ErrorKind::failed, path_ / name, "cannot open");
  // Removing a file sets the time of the nearest folder that is left.
  struct stat status {};
  std::filesystem::path above = std::filesystem::path(name).parent_path();
  while (fstatat(descriptor_.get(), above.c_str(), &status, AT_EMPTY_PATH) != 0) {
    if (above.empty()) throw_errno(ErrorKind::failed, path_, "cannot examine");
    above = above.parent_path();
  }
  if (in_nanoseconds(status.st_mtim) > survey_.newest_ns) throw_changed(path_);
  return std::nullopt;
}

void InputFolder::require_unchanged() const {
  if (take_survey().digest != survey_.digest) throw_changed(path_);
}

std::uint64_t InputFolder::checksum(int share, int shares) const {
  std::vector<std::byte> buffer(checksum_unit / 2);
  std::uint64_t total = 0;
  walk("", [&](const std::string& name, const struct stat& status) {
    std::uint64_t sum = digest_of_name(name);
    if (!S_ISREG(status.st_mode) || static_cast<int>(sum % shares) != share) return;
    const std::optional<File> file = open(name);
    if (!file) throw_changed(path_);
    for (std::uint64_t at = 0; at < file->stamp().bytes; at += buffer.size()) {
      poll_();
      sum = mix(sum, outcore::checksum(std::span(buffer).first(file->read(at, buffer))));
    }
    total += sum;
  });
  return total;
}

}  // namespace outcore
