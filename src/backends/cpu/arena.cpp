#include "backends/cpu/arena.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>
#include <system_error>

#include "machine/machine.h"
#include "outcore/error.h"
#include "outcore/runtime.h"

namespace outcore {

Arena::Arena(std::uint64_t bytes) {
  const std::uint64_t mapped = bytes + huge_page_bytes;
  void* mapping = mmap(nullptr, mapped, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) {
    throw Error(ErrorKind::failed,
                fmt::format("cannot reserve {} of memory: {}; give a smaller budget",
                            format_size(bytes), std::generic_category().message(errno)));
  }
  pages_ = {mapping, Release{mapped, {mapping, [mapped](void* all) { munmap(all, mapped); }}}};
  const auto start = reinterpret_cast<std::uintptr_t>(mapping);
  data_ = static_cast<std::byte*>(mapping) + (round_up(start, huge_page_bytes) - start);

  // A fork while direct I/O is in flight would corrupt the data.
  madvise(mapping, mapped, MADV_DONTFORK);
  limit(bytes);
}

void Arena::limit(std::uint64_t bytes) {
  // Huge pages speed up kernels and direct I/O, but one across the end would pass the budget.
  madvise(pages_.get(), pages_.get_deleter().bytes, MADV_NOHUGEPAGE);
  madvise(data_, round_down(bytes, huge_page_bytes), MADV_HUGEPAGE);
}

void Arena::Release::operator()(void* pages) {
  madvise(pages, bytes, MADV_DONTNEED);
  mapping.reset();
}

}  // namespace outcore
