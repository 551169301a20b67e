#include "backends/disk/scratch_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdlib>

namespace outcore {
namespace {

File create_unnamed(const std::filesystem::path& directory, std::shared_ptr<DiskMeter> meter) {
  const std::string name = "scratch file in " + directory.string();
  std::string path = directory / "outcore-XXXXXX";
  Descriptor descriptor(mkostemp(path.data(), O_CLOEXEC));
  if (descriptor.get() < 0) throw_errno(ErrorKind::bad_input, name, "cannot create");
  unlink(path.c_str());
  return {std::move(descriptor), name, std::move(meter)};
}

}  // namespace

std::filesystem::path default_scratch_directory() {
  const char* preferred = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): never set here
  const bool usable = preferred != nullptr && *preferred != '\0' && !is_in_ram(preferred);
  return usable ? preferred : "/var/tmp";
}

bool is_in_ram(const std::filesystem::path& directory) {
  struct statfs status {};
  return statfs(directory.c_str(), &status) == 0 &&
         (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC);
}

ScratchFile::ScratchFile(const std::filesystem::path& directory, std::shared_ptr<DiskMeter> meter)
    : file_(create_unnamed(directory, std::move(meter))) {
  file_.go_direct();
}

void ScratchFile::read(std::uint64_t offset, std::span<std::byte> to) {
  if (file_.read(offset, to) != to.size()) {
    throw Error(ErrorKind::failed, file_.name() + ": it is shorter than what was written to it");
  }
}

void ScratchFile::write(std::uint64_t offset, std::span<const std::byte> from) {
  file_.write(offset, from);
  file_.settle(offset, from.size());
}

}  // namespace outcore
