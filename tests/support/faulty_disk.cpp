/// Preloaded by the tests, to make the disk misbehave as the environment says:
///   FAULT_FREE_BYTES=n    the disk reports n bytes free
///   FAULT_WRITES=n        pwrite fails with ENOSPC after n bytes
///   FAULT_READS=n         pread fails with EIO after n bytes
///   FAULT_FSYNC=1         fsync fails with ENOSPC, as on NFS
///   FAULT_PLAIN=1         no O_TMPFILE, O_DIRECT, fallocate or renameat2; transfers come up short
///   FAULT_KILL=n          the n-th call of pwrite, fsync or rename raises SIGKILL,
///   FAULT_SIGNAL=s        or that signal
///   FAULT_ON_READ=path    the first pread of that file, of more than a signature, raises that
///   signal FAULT_AFTER=path      writes and calls count only once that file exists FAULT_NFS=1 as
///   on NFS, a write that is neither direct nor synchronous covers whole
///                         pages, with zeros where this process has written nothing
///   FAULT_NETWORK=n       the n-th call of MPI_Testsome fails
///   FAULT_RANK=r          only that rank of Open MPI has these faults

#include <dlfcn.h>
#include <linux/fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

namespace {

long variable(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): never set here
  return text != nullptr ? std::strtol(text, nullptr, 10) : -1;
}

long setting(const char* name) {
  const long rank = variable("FAULT_RANK");
  return rank < 0 || rank == variable("OMPI_COMM_WORLD_RANK") ? variable(name) : -1;
}

bool is_counting() {
  const char* path = std::getenv("FAULT_AFTER");  // NOLINT(concurrency-mt-unsafe)
  struct stat status {};
  return path == nullptr || stat(path, &status) == 0;
}

bool is_past(const char* name, std::atomic<long>& total, std::size_t bytes) {
  const long limit = setting(name);
  return limit >= 0 && is_counting() && (total += static_cast<long>(bytes)) > limit;
}

bool plain() { return setting("FAULT_PLAIN") > 0; }

std::size_t shortened(std::size_t count) {
  return plain() ? std::min<std::size_t>(count, 10000) : count;
}

int fail(int error) {
  errno = error;
  return -1;
}

template <class Result, class... Arguments>
Result forward(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

void count_change() {
  constexpr long sigkill = 9;
  static std::atomic<long> calls;
  if (!is_counting() || ++calls != setting("FAULT_KILL")) return;
  forward<int>("raise",
               static_cast<int>(setting("FAULT_SIGNAL") > 0 ? setting("FAULT_SIGNAL") : sigkill));
}

void note_read(int fd) {
  static std::atomic<bool> raised;
  const char* path = std::getenv("FAULT_ON_READ");  // NOLINT(concurrency-mt-unsafe)
  struct stat named {};
  struct stat own {};
  if (path != nullptr && stat(path, &named) == 0 && fstat(fd, &own) == 0 &&
      named.st_ino == own.st_ino && !raised.exchange(true)) {
    forward<int>("raise", static_cast<int>(setting("FAULT_SIGNAL")));
  }
}

/// Writes as far as the end of the page.
ssize_t write_as_nfs(int fd, const char* data, std::size_t count, off_t offset) {
  constexpr std::size_t page_bytes = 4096;
  static std::mutex mutex;
  static std::map<std::pair<ino_t, off_t>, std::string> cache;
  const std::lock_guard lock(mutex);
  struct stat status {};
  fstat(fd, &status);
  const std::size_t within = offset % page_bytes;
  const off_t start = offset - static_cast<off_t>(within);
  const auto present = std::clamp<off_t>(status.st_size - start, 0, page_bytes);
  std::string& page = cache.try_emplace({status.st_ino, start}, present, '\0').first->second;
  count = std::min(count, page_bytes - within);
  page.resize(std::max(page.size(), within + count));
  page.replace(within, count, data, count);
  const bool failed = forward<ssize_t>("pwrite", fd, page.data(), page.size(), start) < 0;
  return failed ? -1 : static_cast<ssize_t>(count);
}

}  // namespace

extern "C" {

ssize_t pwrite(int fd, const void* data, std::size_t count, off_t offset) {
  static std::atomic<long> total;
  count_change();
  if (is_past("FAULT_WRITES", total, shortened(count))) return fail(ENOSPC);
  if (setting("FAULT_NFS") > 0 && (forward<int>("fcntl", fd, F_GETFL) & (O_DSYNC | O_DIRECT)) == 0)
    return write_as_nfs(fd, static_cast<const char*>(data), count, offset);
  return forward<ssize_t>("pwrite", fd, data, shortened(count), offset);
}

ssize_t pread(int fd, void* data, std::size_t count, off_t offset) {
  static std::atomic<long> total;
  if (count > 8) note_read(fd);
  if (is_past("FAULT_READS", total, shortened(count))) return fail(EIO);
  return forward<ssize_t>("pread", fd, data, shortened(count), offset);
}

int fsync(int /*fd*/) {
  count_change();
  // What a killed process wrote survives without it, and a short job could end while it waits.
  return setting("FAULT_FSYNC") > 0 ? fail(ENOSPC) : 0;
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to,
              unsigned flags) noexcept {
  return plain() ? fail(EINVAL)
                 : forward<int>("renameat2", from_folder, from, to_folder, to, flags);
}

int rename(const char* from, const char* to) noexcept {
  count_change();
  return forward<int>("rename", from, to);
}

int fallocate(int fd, int mode, off_t offset, off_t length) {
  return plain() ? fail(EOPNOTSUPP) : forward<int>("fallocate", fd, mode, offset, length);
}

int open(const char* path, int flags, unsigned mode) {
  if (plain() && (flags & O_TMPFILE) == O_TMPFILE) return fail(EOPNOTSUPP);
  return forward<int>("open", path, flags, mode);
}

int fcntl(int fd, int command, long argument) {
  if (plain() && command == F_SETFL && (argument & O_DIRECT) != 0) return fail(EINVAL);
  return forward<int>("fcntl", fd, command, argument);
}

// NOLINTNEXTLINE(readability-identifier-naming): MPI's name
int MPI_Testsome(int count, void* requests, int* ended, int* indices, void* statuses) {
  constexpr int internal_error = 17;
  static std::atomic<long> calls;
  if (++calls == setting("FAULT_NETWORK")) return internal_error;
  return forward<int>("MPI_Testsome", count, requests, ended, indices, statuses);
}

int fstatvfs(int fd, struct statvfs* status) noexcept {
  const int result = forward<int>("fstatvfs", fd, status);
  const long free = setting("FAULT_FREE_BYTES");
  if (free >= 0) status->f_bavail = static_cast<unsigned long>(free) / status->f_frsize;
  return result;
}
}
