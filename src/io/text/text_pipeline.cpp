/// Parcels are parsed in any order, but settled in the file's: only then is it known on which line
/// one starts. A parcel with a fault is read again at that point, to say where and why.

#include "io/text/text_pipeline.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "io/entries/byte_stream.h"
#include "io/text/scan.h"

namespace outcore::sources {
namespace {

/// Before a parcel's new text lies the unfinished line of the last; after it, a page to look into.
constexpr std::uint64_t lead_bytes = LineReader::longest_line;
constexpr std::uint64_t largest_request = 2 * mib;
constexpr std::uint64_t inflater_input_bytes = 256 * kib;

struct Parcel {
  const LineFormat* format = nullptr;
  std::string_view text = {};
  bool first = false;  ///< Of its file.
  bool last = false;
  bool too_long = false;                              ///< Its last line.
  ByteStream::Fault fault = ByteStream::Fault::none;  ///< What follows the text.
  std::uint64_t position = 0;                         ///< In all the files, for the progress.
  bool parsed = false;
  Tally tally = {};
  std::exception_ptr error = {};
};

/// Returns the end of the last whole line, or null if the rest is too long to be a line.
char* cut(char* begin, char* end) {
  // A CR at the very end may be half of a line break.
  char* at = end > begin && end[-1] == '\r' ? end - 1 : end;
  while (at > begin && !scan::is_line_break(at[-1])) --at;
  return end - at > static_cast<Index>(lead_bytes) ? nullptr : at;
}

class Pipeline {
 public:
  Pipeline(std::span<const LineFormat* const> files, const Reading& reading, int width,
           unsigned marks, SparseFindings& findings)
      : files_(files),
        reading_(reading),
        width_(width),
        findings_(findings),
        memory_(reading.memory),
        batches_(carve(memory_, reading.threads * Batch::bytes)),
        input_(carve(memory_, inflater_input_bytes)),
        ring_(2 * static_cast<std::size_t>(reading.threads) + 2),
        slot_bytes_(std::min(round_down(memory_.size() / ring_.size(), page_bytes),
                             lead_bytes + largest_request + page_bytes)),
        settled_tally_{.marks = marks} {
    for (const LineFormat* format : files) total_bytes_ += format->file->size();
  }

  unsigned run() {
    {
      const std::jthread reader([this] { guarded([this] { read_files(); }); });
      const auto body = [this](int thread) { guarded([&] { parse_parcels(thread); }); };
      guarded([&] { run_threads(reading_, body); });
    }
    if (failure_) std::rethrow_exception(failure_);
    return settled_tally_.marks;
  }

 private:
  template <class Work>
  void guarded(const Work& work) {
    try {
      work();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      fail();
    }
  }

  void fail() {
    if (!failure_) failure_ = std::current_exception();
    room_.notify_all();
    ready_.notify_all();
  }

  void read_files() {
    std::uint64_t before = 0;
    for (const LineFormat* format : files_) {
      if (!read_file(*format, before)) break;
      before += format->file->size();
    }
    const std::lock_guard lock(mutex_);
    read_all_ = true;
    ready_.notify_all();
  }

  /// Returns whether to go on.
  bool read_file(const LineFormat& format, std::uint64_t before) {
    const std::uint64_t from = format.compressed ? 0 : round_down(format.start.offset, page_bytes);
    ByteStream stream(*format.file, from, format.file->size(),
                      format.compressed ? Packing::gzip : Packing::none, input_);
    std::uint64_t header_left = format.start.offset - from;
    std::string_view rest;
    for (bool first = true;; first = false) {
      const std::span<std::byte> fresh = wait_for_room();
      if (fresh.empty()) return false;
      char* begin = reinterpret_cast<char*>(fresh.data());
      const std::size_t count = stream.read(fresh);
      char* const end = begin + count;
      const std::uint64_t skipped = std::min(header_left, count);
      header_left -= skipped;
      begin = std::copy_backward(rest.begin(), rest.end(), begin + skipped);

      const bool last = count < fresh.size();
      const bool sound = stream.fault() == ByteStream::Fault::none;
      char* stop = last && sound ? nullptr : cut(begin, end);
      const bool too_long = stop == nullptr && !last;
      // This ends a line that lacks its break, and is no LF to follow a CR.
      *end = '\r';
      if (stop == nullptr) stop = end > begin && !scan::is_line_break(end[-1]) ? end + 1 : end;
      end[1] = '\0';
      rest = {std::min(stop, end), end};
      publish({&format,
               {begin, stop},
               first,
               last,
               too_long,
               stream.fault(),
               before + stream.position()});
      if (last || too_long) return sound && !too_long;
    }
  }

  /// Where the new text of the next parcel goes; empty after a failure.
  std::span<std::byte> wait_for_room() {
    std::unique_lock lock(mutex_);
    room_.wait(lock, [this] { return failure_ || filled_ - settled_ < ring_.size(); });
    if (failure_) return {};
    return memory_.subspan(filled_ % ring_.size() * slot_bytes_ + lead_bytes,
                           slot_bytes_ - lead_bytes - page_bytes);
  }

  void publish(Parcel parcel) {
    const std::lock_guard lock(mutex_);
    ring_[filled_++ % ring_.size()] = std::move(parcel);
    ready_.notify_one();
  }

  Parcel* take() {
    std::unique_lock lock(mutex_);
    ready_.wait(lock, [this] { return failure_ || read_all_ || taken_ < filled_; });
    return failure_ || taken_ == filled_ ? nullptr : &ring_[taken_++ % ring_.size()];
  }

  void parse_parcels(int thread) {
    std::span<std::byte> memory = batches_.subspan(thread * Batch::bytes);
    Batch batch = batch_for(reading_, thread, memory, width_);
    while (Parcel* parcel = take()) {
      Tally tally;
      try {
        parcel->format->parse(parcel->text, tally, batch);
        batch.flush();
      } catch (...) {
        parcel->error = std::current_exception();
        batch.count = 0;
      }
      parcel->tally = tally;
      report(reading_, hand_in(*parcel), total_bytes_);
    }
  }

  /// Returns how much of the files is settled.
  std::uint64_t hand_in(Parcel& parcel) {
    const std::lock_guard lock(mutex_);
    parcel.parsed = true;
    try {
      for (; !failure_ && settled_ < taken_ && ring_[settled_ % ring_.size()].parsed; ++settled_) {
        settle(ring_[settled_ % ring_.size()]);
      }
    } catch (...) {
      fail();
    }
    room_.notify_one();
    return settled_bytes_;
  }

  void settle(const Parcel& parcel) {
    const LineFormat& format = *parcel.format;
    if (parcel.first) settled_tally_ = {.lines = format.start.lines, .marks = settled_tally_.marks};
    const Tally tally = settled_tally_.followed_by(parcel.tally);
    if (parcel.error || parcel.too_long || !format.admits(tally)) {
      format.explain(parcel.text, settled_tally_);
    }
    if (parcel.error) std::rethrow_exception(parcel.error);
    if (parcel.fault != ByteStream::Fault::none) {
      const std::string_view cause = !format.compressed ? "it was changed during the run"
                                     : parcel.fault == ByteStream::Fault::damaged ? gzip_damaged
                                                                                  : gzip_truncated;
      format.place({.lines = tally.lines + 1}).refuse(std::string(cause));
    }
    if (parcel.last) format.finish(tally, findings_);
    settled_tally_ = tally;
    settled_bytes_ = parcel.position;
  }

  std::span<const LineFormat* const> files_;
  const Reading& reading_;
  int width_;
  SparseFindings& findings_;
  std::span<std::byte> memory_;
  std::span<std::byte> batches_;
  std::span<std::byte> input_;
  std::vector<Parcel> ring_;
  std::uint64_t slot_bytes_;
  std::uint64_t total_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable room_;
  std::condition_variable ready_;
  std::uint64_t filled_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t settled_ = 0;
  Tally settled_tally_;
  std::uint64_t settled_bytes_ = 0;
  bool read_all_ = false;
  std::exception_ptr failure_;
};

}  // namespace

void read_text(std::span<const LineFormat* const> files, const Reading& reading, int width,
               unsigned& marks, SparseFindings& findings) {
  marks = Pipeline(files, reading, width, marks, findings).run();
}

}  // namespace outcore::sources
