#include "faults/injector.h"

#include <execinfo.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <system_error>
#include <thread>

#ifdef OUTCORE_HAS_MPI
#include <mpi.h>
#endif

namespace outcore::testing {
namespace {

struct {
  std::atomic<bool> armed;
  std::atomic<Fault> fault;
  std::atomic<std::int64_t> first;
  std::atomic<bool> lasting;
  std::atomic<std::int64_t> calls;
  std::atomic<std::int64_t> allocations;
  std::atomic<std::int64_t> mapped_bytes;
  std::array<void*, 16> stack;
  int frames;
} state;

int fail_with(int error) {
  errno = error;
  return -1;
}

/// No other file that is read has lost its name.
bool is_scratch(int fd) {
  struct stat status {};
  return fstat(fd, &status) == 0 && status.st_nlink == 0 && (status.st_mode & 0077) == 0;
}

}  // namespace

void arm(Fault fault, std::int64_t n, bool lasting) {
  state.fault = fault;
  state.first = n;
  state.lasting = lasting;
  state.calls = 0;
  state.armed = true;
}

std::int64_t disarm() {
  state.armed = false;
  return state.calls;
}

bool strikes(Fault fault) {
  if (!state.armed || state.fault != fault) return false;
  const std::int64_t call = ++state.calls;
  if (call == state.first) state.frames = backtrace(state.stack.data(), state.stack.size());
  return state.lasting ? call >= state.first : call == state.first;
}

void print_strike() { backtrace_symbols_fd(state.stack.data(), state.frames, STDERR_FILENO); }

Holdings holdings() {
  const auto descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  return {state.allocations, state.mapped_bytes, descriptors};
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)
#define FAILS_AS_WRITE(Result, name, parameters, arguments)                     \
  Result __real_##name parameters;                                              \
  Result __wrap_##name parameters {                                             \
    return strikes(Fault::write) ? fail_with(ENOSPC) : __real_##name arguments; \
  }

extern "C" {

FAILS_AS_WRITE(ssize_t, pwrite, (int fd, const void* from, size_t n, off_t at), (fd, from, n, at))
FAILS_AS_WRITE(int, ftruncate, (int fd, off_t n), (fd, n))
FAILS_AS_WRITE(int, mkdir, (const char* path, mode_t mode), (path, mode))
FAILS_AS_WRITE(int, mkostemp, (char* path, int flags), (path, flags))
FAILS_AS_WRITE(int, rename, (const char* from, const char* to), (from, to))
FAILS_AS_WRITE(int, renameat2, (int a, const char* from, int b, const char* to, unsigned flags),
               (a, from, b, to, flags))
FAILS_AS_WRITE(int, linkat, (int a, const char* from, int b, const char* to, int flags),
               (a, from, b, to, flags))

/// These three leave out what would take most of the tests' time.
int __wrap_fallocate(int fd, int /*mode*/, off_t at, off_t n) {
  return __wrap_ftruncate(fd, at + n);
}
int __wrap_fsync(int /*fd*/) { return strikes(Fault::write) ? fail_with(ENOSPC) : 0; }
int __wrap_sync_file_range(int /*fd*/, off_t /*at*/, off_t /*n*/, unsigned flags) {
  return (flags & SYNC_FILE_RANGE_WAIT_AFTER) != 0 ? __wrap_fsync(0) : 0;
}

ssize_t __real_pread(int fd, void* to, size_t n, off_t at);
ssize_t __wrap_pread(int fd, void* to, size_t n, off_t at) {
  if (strikes(Fault::read)) return fail_with(EIO);
  const ssize_t count = __real_pread(fd, to, n, at);
  if (count > 0 && state.fault == Fault::flip && is_scratch(fd) && strikes(Fault::flip)) {
    const std::int64_t bit = state.first * 1'000'003 % (8 * count);
    static_cast<std::byte*>(to)[bit / 8] ^= std::byte{1} << bit % 8;
  }
  return count;
}

void* __real_mmap(void* at, size_t n, int access, int flags, int fd, off_t offset);
void* __wrap_mmap(void* at, size_t n, int access, int flags, int fd, off_t offset) {
  if (strikes(Fault::allocation)) return fail_with(ENOMEM), MAP_FAILED;
  state.mapped_bytes += static_cast<std::int64_t>(n);
  return __real_mmap(at, n, access, flags, fd, offset);
}

int __real_munmap(void* at, size_t n);
int __wrap_munmap(void* at, size_t n) {
  state.mapped_bytes -= static_cast<std::int64_t>(n);
  return __real_munmap(at, n);
}

#ifdef OUTCORE_HAS_MPI
/// The plug-in finds these before MPI's own. Tag 0 is for alarms, whose failure ends the job.
int MPI_Issend(const void* from, int n, MPI_Datatype type, int peer, int tag, MPI_Comm group,
               MPI_Request* request) {
  if (tag != 0 && strikes(Fault::message)) return MPI_ERR_INTERN;
  return PMPI_Issend(from, n, type, peer, tag, group, request);
}

int MPI_Irecv(void* to, int n, MPI_Datatype type, int peer, int tag, MPI_Comm group,
              MPI_Request* request) {
  if (strikes(Fault::message)) return MPI_ERR_INTERN;
  return PMPI_Irecv(to, n, type, peer, tag, group, request);
}
#endif
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)

/// What `std::thread` calls in libstdc++.
using ThreadState = std::unique_ptr<std::thread::_State>;
void really_start(std::thread*, ThreadState, void (*)()) asm("__real_" OUTCORE_START_THREAD);
void start(std::thread*, ThreadState, void (*)()) asm("__wrap_" OUTCORE_START_THREAD);
void start(std::thread* thread, ThreadState work, void (*depend)()) {
  if (strikes(Fault::thread)) throw std::system_error(EAGAIN, std::generic_category());
  really_start(thread, std::move(work), depend);
}

}  // namespace outcore::testing

void* operator new(std::size_t bytes) {
  using outcore::testing::Fault;
  void* memory = strikes(Fault::allocation) ? nullptr : std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  ++outcore::testing::state.allocations;
  return memory;
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept try {
  return operator new(bytes);
} catch (const std::bad_alloc&) {
  return nullptr;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory != nullptr) --outcore::testing::state.allocations;
  std::free(memory);
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  using outcore::testing::Fault;
  const auto unit = static_cast<std::size_t>(alignment);
  void* memory =
      strikes(Fault::allocation) ? nullptr : std::aligned_alloc(unit, (bytes / unit + 1) * unit);
  if (memory == nullptr) throw std::bad_alloc();
  ++outcore::testing::state.allocations;
  return memory;
}

void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}
void* operator new[](std::size_t bytes) { return operator new(bytes); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
