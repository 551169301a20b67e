#include "backends/disk/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <random>

namespace outcore {

namespace fs = std::filesystem;

fs::path resolve_output(const fs::path& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  if (error) throw Error(ErrorKind::bad_input, path.string() + ": " + error.message());
  return target;
}

fs::path hidden_name_beside(const fs::path& target) {
  return target.parent_path() / fmt::format(".outcore-{:08x}", std::random_device{}());
}

void check_output_path(const fs::path& path) {
  const fs::path target = resolve_output(path);
  const auto refuse = [&](const char* cause) {
    throw Error(ErrorKind::bad_input, fmt::format("{}: {}", path.string(), cause));
  };
  if (target.filename().native().size() > NAME_MAX) refuse("the name is too long");
  if (fs::exists(target) && !fs::is_regular_file(target)) {
    refuse("the output exists and is not a regular file");
  }
  if (!fs::is_directory(target.parent_path())) refuse("the output's directory does not exist");
  if (access(target.parent_path().c_str(), W_OK | X_OK) != 0) {
    throw_errno(ErrorKind::bad_input, path, "cannot write in its directory");
  }
}

bool is_same_output(const fs::path& output, const fs::path& other) {
  return !output.empty() && !other.empty() && resolve_output(output) == resolve_output(other);
}

OutputFile::OutputFile(const fs::path& path, const std::shared_ptr<DiskMeter>& meter,
                       const std::string& name)
    : target_(resolve_output(path)), temporary_(hidden_name_beside(target_)) {
  Descriptor descriptor(open(target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  if (descriptor.get() < 0) {
    descriptor = Descriptor(open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
    if (descriptor.get() < 0) throw_errno(ErrorKind::bad_input, name, "cannot create");
    temporary_exists_ = true;
  }
  struct stat older {};
  if (stat(target_.c_str(), &older) == 0) fchmod(descriptor.get(), older.st_mode & ACCESSPERMS);
  file_.emplace(std::move(descriptor), name, meter);
}

OutputFile::~OutputFile() {
  if (temporary_exists_) unlink(temporary_.c_str());
}

bool OutputFile::link_as(const fs::path& name) const {
  const std::string self = fmt::format("/proc/self/fd/{}", file_->fd());
  if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  if (errno != EEXIST) throw_errno(ErrorKind::failed, file_->name(), "cannot create");
  return false;
}

const fs::path& OutputFile::hidden_name() {
  temporary_exists_ = temporary_exists_ || link_as(temporary_);
  if (!temporary_exists_) throw_errno(ErrorKind::failed, file_->name(), "cannot create");
  return temporary_;
}

void OutputFile::publish() {
  // A link cannot replace an older file, so then the file gets a temporary name first.
  const bool is_linked = !temporary_exists_ && link_as(target_);
  if (!is_linked && rename(hidden_name().c_str(), target_.c_str()) != 0) {
    throw_errno(ErrorKind::failed, file_->name(), "cannot create");
  }
  temporary_exists_ = false;
  sync_folder(target_.parent_path());
}

void OutputFile::publish_as(const fs::path& target) {
  target_ = target;
  publish();
}

}  // namespace outcore
