#include "checkpoint/staging.h"

#include <future>
#include <vector>

namespace outcore {

void Staging::for_each(std::size_t count,
                       const std::function<void(std::size_t, std::span<std::byte>)>& work) const {
  std::atomic<std::size_t> next = 0;
  const auto serve = [&](std::size_t thread) {
    try {
      for (std::size_t n = next++; n < count; n = next++)
        work(n, {buffers_.data() + thread * checksum_unit, checksum_unit});
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t thread = 1; thread < std::min(threads, count); ++thread)
    others.push_back(std::async(std::launch::async, serve, thread));
  serve(0);
  for (std::future<void>& other : others) other.get();
}

std::optional<std::uint64_t> checksum_of(const File& file, std::uint64_t offset,
                                         std::uint64_t bytes, std::span<std::byte> buffer) {
  std::uint64_t sum = 0;
  for (std::uint64_t at = 0; at < bytes; at += checksum_unit) {
    const auto part = buffer.first(std::min(checksum_unit, bytes - at));
    if (file.read(offset + at, part) < part.size()) return std::nullopt;
    sum += checksum(part, at);
  }
  return sum;
}

}  // namespace outcore
