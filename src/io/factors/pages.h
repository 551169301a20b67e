/// A factor file consists of pages that each end in their own checksum. So any range can be checked
/// by itself, and ranks write their parts without a word to each other. See docs/factors.md.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "backends/disk/file.h"
#include "support/units.h"

namespace outcore {

/// What a page holds beside its checksum.
constexpr std::uint64_t page_contents = page_bytes - sizeof(std::uint64_t);

constexpr std::uint64_t pages_for(std::uint64_t bytes) {
  return (bytes + page_contents - 1) / page_contents;
}

/// Where a run of pages starts. The seed is the file's own, so a page from another file, or from
/// another place in this one, fails its check.
struct PageRun {
  std::uint64_t seed;
  std::uint64_t first;
};

/// Sets the checksum of the page of that number.
void seal_page(std::span<std::byte> page, std::uint64_t seed, std::uint64_t number);

/// Writes contents to a run of pages, from start to end.
class PageWriter {
 public:
  using Write = std::function<void(std::uint64_t offset, std::span<const std::byte> pages)>;

  /// `staging` holds at least one page.
  PageWriter(PageRun run, std::span<std::byte> staging, Write write);

  void append(std::span<const std::byte> bytes);
  /// Fills the last page with zeros. Returns how many bytes have been appended.
  std::uint64_t finish();

 private:
  void flush();

  PageRun run_;
  std::span<std::byte> staging_;
  Write write_;
  std::uint64_t staged_ = 0;  ///< Bytes of contents.
  std::uint64_t written_ = 0;
};

/// Fills `to` with the contents of a run from `offset` on, and throws if a page is damaged.
/// `staging` is aligned to a page, and holds at least one.
void read_pages(const File& file, PageRun run, std::uint64_t offset, std::span<std::byte> to,
                std::span<std::byte> staging);

}  // namespace outcore
