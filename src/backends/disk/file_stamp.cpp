#include "backends/disk/file_stamp.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <chrono>
#include <ctime>
#include <thread>
#include <tuple>

#include "backends/disk/file.h"

namespace outcore {
namespace {

constexpr std::uint64_t second_ns = 1'000'000'000;

template <class Time>
std::uint64_t nanoseconds_of(const Time& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * second_ns + time.tv_nsec;
}

}  // namespace

FileStamp FileStamp::of(int fd, const std::string& name) {
  struct statx status {};
  if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) == 0) {
    return {makedev(status.stx_dev_major, status.stx_dev_minor),
            status.stx_ino,
            status.stx_size,
            nanoseconds_of(status.stx_mtime),
            nanoseconds_of(status.stx_ctime),
            status.stx_nlink,
            status.stx_mode,
            status.stx_uid,
            status.stx_gid};
  }
  // Old kernels, and the filters of some containers, lack `statx`.
  struct stat plain {};
  if (fstat(fd, &plain) != 0) throw_errno(ErrorKind::failed, name, "cannot examine");
  return {plain.st_dev,
          plain.st_ino,
          static_cast<std::uint64_t>(plain.st_size),
          nanoseconds_of(plain.st_mtim),
          nanoseconds_of(plain.st_ctim),
          static_cast<std::uint32_t>(plain.st_nlink),
          plain.st_mode,
          plain.st_uid,
          plain.st_gid};
}

void FileStamp::wait_for_next_tick() const {
  // Some file systems, such as Lustre, keep only whole seconds.
  const std::uint64_t next = changed_ns + (changed_ns % second_ns == 0 ? second_ns : 1);
  const std::uint64_t longest_wait = changed_ns % second_ns == 0 ? 2 * second_ns : second_ns / 50;
  for (timespec now{}; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0;) {
    // A time that is further ahead comes from another host's clock.
    if (nanoseconds_of(now) >= next || next - nanoseconds_of(now) > longest_wait) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool FileStamp::has_contents_of(const FileStamp& earlier, const std::string& path) const {
  if (bytes != earlier.bytes || modified_ns != earlier.modified_ns) return false;
  if (changed_ns == earlier.changed_ns) return true;
  // It was written and its time set back, unless it was linked, removed, given away or moved.
  struct stat named {};
  return std::tie(links, mode, owner, group) !=
             std::tie(earlier.links, earlier.mode, earlier.owner, earlier.group) ||
         stat(path.c_str(), &named) != 0 || named.st_ino != inode;
}

}  // namespace outcore
