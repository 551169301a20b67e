#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace outcore {

/// Page-aligned host memory that becomes resident only as it is touched, and never beyond its size.
class Arena {
 public:
  Arena() = default;
  explicit Arena(std::uint64_t bytes);

  std::byte* data() const { return data_; }
  /// Says that only the first `bytes` will be used, so that no more than that become resident.
  void limit(std::uint64_t bytes);
  /// Gives back the pages from `offset` on, which then hold zeros.
  void release_from(std::uint64_t offset);
  /// Keeps the addresses mapped, but not their contents, beyond the arena's life.
  std::shared_ptr<const void> mapping() const { return pages_.get_deleter().mapping; }

 private:
  struct Release {
    std::uint64_t bytes;
    int process;
    std::shared_ptr<void> mapping;
    void operator()(void* pages);
  };

  std::unique_ptr<void, Release> pages_{nullptr, Release{0, 0, nullptr}};
  std::byte* data_ = nullptr;
};

/// An arena's resident size grows in steps of at most this.
constexpr std::uint64_t huge_page_bytes = std::uint64_t{2} << 20;

}  // namespace outcore
