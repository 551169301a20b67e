#include "shelf.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "worker_gil.h"

namespace outcore::python {
namespace {

/// Follows the reads from a shared mapping, and unmaps their pages. They stay in the file's cache.
class Trail {
 public:
  explicit Trail(const std::optional<pybind11::buffer_info>& mapping)
      : start_(mapping ? static_cast<std::byte*>(mapping->ptr) : nullptr),
        bytes_(mapping ? mapping->size : 0) {}
  ~Trail() { release(); }
  Trail(const Trail&) = delete;
  Trail& operator=(const Trail&) = delete;

  static constexpr Index stretch = Index{256} << 10;

  void note(const std::byte* at, Index bytes) {
    if (start_ == nullptr) return;
    low_ = std::min(low_, at - start_);
    high_ = std::max(high_, at - start_ + bytes);
    if (high_ - low_ >= stretch) release();
  }

 private:
  void release() {
    // A fault also maps the cached pages around it, up to this boundary.
    constexpr Index folio = Index{2} << 20;
    if (low_ > high_) return;
    const Index begin = std::max<Index>(0, low_ / folio * folio - folio);
    madvise(start_ + begin, std::min(bytes_, high_ + folio) - begin, MADV_DONTNEED);
    low_ = INT64_MAX;
    high_ = 0;
  }

  std::byte* start_;
  Index bytes_;
  Index low_ = INT64_MAX;
  Index high_ = 0;
};

/// An array as bytes, which lie together in runs.
class Stretch {
 public:
  Stretch(const LentArray& array, Index offset)
      : array_(array.first.request()), offset_(offset), run_(array_.itemsize), axes_(array_.ndim) {
    if (array.second) mapping_ = array.second->request();
    while (axes_ > 0 && array_.strides[axes_ - 1] == run_) run_ *= array_.shape[--axes_];
  }

  Index end() const { return offset_ + array_.size * array_.itemsize; }

  /// Fills what it has of `to`, which starts at `offset` of the file.
  void copy(Index offset, std::span<std::byte> to, std::mutex& reading) const {
    // The pages of one read at a time are what the budget allows for.
    std::unique_lock lock(reading, std::defer_lock);
    if (mapping_) lock.lock();
    Trail trail(mapping_);
    const Index stop = std::min(end(), offset + std::ssize(to));
    for (Index at = std::max(offset, offset_), count = 0; at < stop; at += count) {
      const Index within = (at - offset_) % run_;
      const std::byte* from = start_of((at - offset_) / run_) + within;
      count = std::min({stop - at, run_ - within, Trail::stretch});
      std::memcpy(&to[at - offset], from, count);
      trail.note(from, count);
    }
  }

 private:
  const std::byte* start_of(Index run) const {
    const auto* start = static_cast<const std::byte*>(array_.ptr);
    for (Index axis = axes_; axis-- > 0; run /= array_.shape[axis])
      start += run % array_.shape[axis] * array_.strides[axis];
    return start;
  }

  pybind11::buffer_info array_;
  std::optional<pybind11::buffer_info> mapping_;
  Index offset_;
  Index run_;
  Index axes_;  ///< Those that count the runs.
};

}  // namespace

void Shelf::lend(const std::string& name, const std::vector<LentArray>& arrays) {
  using Stretches = std::vector<Stretch>;
  const std::shared_ptr<Stretches> stretches(new Stretches, [](const Stretches* last) {
    const WorkerGil gil;
    delete last;
  });
  Index bytes = 0;
  for (const LentArray& array : arrays) bytes = stretches->emplace_back(array, bytes).end();
  files_[name] = {static_cast<std::uint64_t>(bytes),
                  [stretches, reading = reading_](std::uint64_t offset, std::span<std::byte> to) {
                    for (const Stretch& stretch : *stretches)
                      stretch.copy(static_cast<Index>(offset), to, *reading);
                  }};
}

std::optional<LentFile> Shelf::find(const std::filesystem::path& name) const {
  const auto found = files_.find(name);
  return found != files_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace outcore::python
