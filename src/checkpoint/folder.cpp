#include "checkpoint/folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/disk/output_file.h"
#include "outcore/runtime.h"

namespace outcore {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_name = "outcore.manifest";
constexpr const char* draft_name = "outcore.manifest.new";
constexpr const char* lock_name = "outcore.lock";

bool holds_data(const fs::path& name) {
  return name == draft_name ||
         fnmatch("outcore.@(blocks|log.+([0-9])).+([0-9])", name.c_str(), FNM_EXTMATCH) == 0;
}

}  // namespace

CheckpointFolder::~CheckpointFolder() {
  if (!lock_) return;
  try {
    if (!fs::exists(path_ / manifest_name)) {
      for (const std::string& name : names_in(path_)) {
        if (holds_data(name)) remove(name);
      }
      remove(lock_name);
    }
  } catch (const std::exception&) {
    // What stays is removed by the next run that finishes here.
  }
  // Closing would not do, if the host program has forked meanwhile.
  flock(lock_->fd(), LOCK_UN);
}

void CheckpointFolder::lock() {
  if (const std::error_code error = create_private_folder(resolve_output(path_))) {
    throw Error(ErrorKind::bad_input, fmt::format("{}: cannot make it a folder for checkpoints: {}",
                                                  name(), error.message()));
  }
  while (!lock_) {
    File file = open_or_create(lock_name);
    if (flock(file.fd(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) throw_errno(ErrorKind::bad_input, file.name(), "cannot lock");
      throw Error(ErrorKind::bad_input, name() + ": another run is using this checkpoint folder");
    }
    // The run that held it may have removed it meanwhile.
    struct stat status {};
    if (stat(file.name().c_str(), &status) == 0 && status.st_ino == file.identity().second)
      lock_ = std::move(file);
  }
}

bool CheckpointFolder::is_locked() const { return fs::exists(path_ / lock_name); }

std::optional<Manifest> CheckpointFolder::read_manifest(std::uint64_t budget) const {
  if (!fs::exists(path_ / manifest_name)) return std::nullopt;
  const File file = File::open(path_ / manifest_name, meter_);
  constexpr std::uint64_t most_bytes = 4 * gib;
  if (file.size() > most_bytes) throw_damaged(file.name(), "it is too long");
  if (file.size() > budget) {
    throw Error(ErrorKind::bad_input,
                file.name() + ": it has " + format_size(file.size()) + ", more than the budget");
  }
  std::string bytes(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(bytes)));
  return parse_manifest(bytes, file.name());
}

void CheckpointFolder::commit(const Manifest& manifest) const {
  const std::string bytes = format_manifest(manifest);
  const File draft = open_or_create(draft_name);
  draft.resize(0);
  draft.write(0, std::as_bytes(std::span(bytes)));
  draft.sync();
  // The names of the files that it lists must not reach the disk after its own.
  sync_folder(path_);
  if (rename(draft.name().c_str(), (path_ / manifest_name).c_str()) != 0) {
    throw_errno(ErrorKind::failed, path_ / manifest_name, "cannot create");
  }
  sync_folder(path_);
}

void CheckpointFolder::remove_manifest() const {
  remove(manifest_name);
  sync_folder(path_);
}

std::string CheckpointFolder::blocks_name(std::uint64_t rank) {
  return fmt::format("outcore.blocks.{}", rank);
}

std::string CheckpointFolder::log_name(std::uint64_t id, std::uint64_t rank) {
  return fmt::format("outcore.log.{}.{}", id, rank);
}

File CheckpointFolder::open(const std::string& name) const {
  if (!fs::exists(path_ / name)) throw_damaged(path_ / name, "this file is missing");
  return File::open(path_ / name, meter_);
}

File CheckpointFolder::open_or_create(const std::string& name) const {
  constexpr mode_t private_mode = 0600;
  Descriptor descriptor(
      ::open((path_ / name).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, private_mode));
  if (descriptor.get() < 0) throw_errno(ErrorKind::bad_input, path_ / name, "cannot create");
  // It may be left from a version that made it public.
  fchmod(descriptor.get(), private_mode);
  return {std::move(descriptor), path_ / name, meter_};
}

void CheckpointFolder::remove(const std::string& name) const { unlink((path_ / name).c_str()); }

}  // namespace outcore
