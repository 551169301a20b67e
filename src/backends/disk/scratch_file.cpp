#include "backends/disk/scratch_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "backends/disk/checksum.h"

namespace outcore {
namespace {

File create_unnamed(const std::filesystem::path& directory, std::shared_ptr<DiskMeter> meter) {
  const std::string name = "scratch file in " + directory.string();
  if (is_in_ram(directory) && directory == default_scratch_directory()) {
    throw Error(ErrorKind::bad_input,
                directory.string() +
                    " is in RAM, where scratch would break the budget; give --scratch a folder on "
                    "a disk, or give a larger --memory");
  }
  std::string path = directory / "outcore-XXXXXX";
  Descriptor descriptor(mkostemp(path.data(), O_CLOEXEC));
  if (descriptor.get() < 0) throw_errno(ErrorKind::bad_input, name, "cannot create");
  unlink(path.c_str());
  return {std::move(descriptor), name, std::move(meter)};
}

std::uint64_t seal_of(std::uint64_t offset, std::span<const std::byte> chunk) {
  return offset + checksum(chunk.first(chunk.size() - ScratchFile::seal_bytes));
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

void ScratchFile::read(std::uint64_t offset, std::span<std::byte> to) const {
  if (file_.read(offset, to) != to.size()) {
    throw Error(ErrorKind::failed, file_.name() + ": it is shorter than what was written to it");
  }
}

void ScratchFile::write(std::uint64_t offset, std::span<const std::byte> from) const {
  file_.write(offset, from);
  file_.settle(offset, from.size());
}

void ScratchFile::compare(std::uint64_t offset, std::uint64_t found, std::uint64_t written) const {
  if (found == written) return;
  throw Error(ErrorKind::failed,
              fmt::format("{}: the block at byte {} fails its checksum: the disk or the memory is "
                          "faulty",
                          file_.name(), offset));
}

void ScratchFile::write_sealed(std::uint64_t offset, std::span<std::byte> chunk) const {
  const std::uint64_t seal = seal_of(offset, chunk);
  std::memcpy(chunk.last(seal_bytes).data(), &seal, seal_bytes);
  write(offset, chunk);
}

void ScratchFile::read_sealed(std::uint64_t offset, std::span<std::byte> to,
                              std::size_t chunk_bytes) const {
  read(offset, to);
  for (std::size_t at = 0; at < to.size(); at += chunk_bytes) {
    const std::span<const std::byte> chunk = to.subspan(at, chunk_bytes);
    std::uint64_t seal = 0;
    std::memcpy(&seal, chunk.last(seal_bytes).data(), seal_bytes);
    compare(offset + at, seal_of(offset + at, chunk), seal);
  }
}

}  // namespace outcore
