#include "io/factors/pages.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/disk/checksum.h"

namespace outcore {

static_assert(std::endian::native == std::endian::little, "factor files are little-endian");

void seal_page(std::span<std::byte> page, std::uint64_t seed, std::uint64_t number) {
  const std::uint64_t sum = seeded_checksum(page.first(page_contents), seed + number);
  std::memcpy(&page[page_contents], &sum, sizeof sum);
}

PageWriter::PageWriter(PageRun run, std::span<std::byte> staging, Write write)
    : run_(run),
      staging_(staging.first(round_down(staging.size(), page_bytes))),
      write_(std::move(write)) {}

void PageWriter::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::uint64_t within = staged_ % page_contents;
    const std::uint64_t count = std::min(bytes.size(), page_contents - within);
    std::memcpy(&staging_[staged_ / page_contents * page_bytes + within], bytes.data(), count);
    bytes = bytes.subspan(count);
    staged_ += count;
    if (staged_ / page_contents * page_bytes == staging_.size()) flush();
  }
}

std::uint64_t PageWriter::finish() {
  if (const std::uint64_t within = staged_ % page_contents; within > 0) {
    std::memset(&staging_[staged_ / page_contents * page_bytes + within], 0,
                page_contents - within);
  }
  if (staged_ > 0) flush();
  return written_;
}

void PageWriter::flush() {
  const std::uint64_t first = run_.first + written_ / page_contents;
  const std::uint64_t pages = pages_for(staged_);
  for (std::uint64_t n = 0; n < pages; ++n)
    seal_page(staging_.subspan(n * page_bytes, page_bytes), run_.seed, first + n);
  write_(first * page_bytes, staging_.first(pages * page_bytes));
  written_ += std::exchange(staged_, 0);
}

void read_pages(const File& file, PageRun run, std::uint64_t offset, std::span<std::byte> to,
                std::span<std::byte> staging) {
  while (!to.empty()) {
    const std::uint64_t first = run.first + offset / page_contents;
    const std::uint64_t pages =
        std::min(pages_for(offset % page_contents + to.size()), staging.size() / page_bytes);
    if (file.read(first * page_bytes, staging.first(pages * page_bytes)) != pages * page_bytes)
      throw Error(ErrorKind::bad_input, file.name() + ": the factor file is cut short");
    for (std::uint64_t n = 0; n < pages; ++n) {
      const std::span<const std::byte> page = staging.subspan(n * page_bytes, page_bytes);
      const std::uint64_t sum = seeded_checksum(page.first(page_contents), run.seed + first + n);
      if (std::memcmp(&page[page_contents], &sum, sizeof sum) != 0) {
        throw Error(ErrorKind::bad_input,
                    fmt::format("{}: the factor file is damaged: the page at byte {} does not "
                                "match its checksum",
                                file.name(), (first + n) * page_bytes));
      }
      const std::uint64_t within = offset % page_contents;
      const std::uint64_t count = std::min(to.size(), page_contents - within);
      std::memcpy(to.data(), &page[within], count);
      to = to.subspan(count);
      offset += count;
    }
  }
}

}  // namespace outcore
