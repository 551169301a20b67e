/// The MPI plug-in, which is all the code that calls MPI.
///
/// A message that cannot be posted is an `Error`, which the ranks then settle like any other. After
/// any other failure MPI's state is unknown, so that ends the whole job at once.

#include <mpi.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <map>
#include <memory>
#include <thread>

#include "outcore/error.h"
#include "run/network.h"

namespace outcore {
namespace {

/// Messages go in parts, since MPI counts in `int`, and `abandon` needs room for one.
constexpr std::size_t part_bytes = std::size_t{2} << 20;
constexpr std::size_t largest_page_bytes = std::size_t{64} << 10;
constexpr int notice_tag = 0;

std::string text_of(int status) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  return text.data();
}

void or_abort(int status) {
  if (status == MPI_SUCCESS) return;
  std::fprintf(stderr, "outcore: the network has failed: %s\n", text_of(status).c_str());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

bool have_ended(std::vector<MPI_Request>& requests) {
  int all = 0;
  or_abort(
      MPI_Testall(static_cast<int>(requests.size()), requests.data(), &all, MPI_STATUSES_IGNORE));
  return all != 0;
}

/// Ensures that the next `count` elements are added without an allocation.
template <class T>
void make_room(std::vector<T>& list, std::size_t count) {
  if (list.size() + count > list.capacity()) list.reserve(2 * (list.size() + count));
}

class MpiNetwork final : public Network {
 public:
  MpiNetwork() {
    int started = 0;
    int level = 0;
    MPI_Initialized(&started);
    owns_mpi_ = started == 0;
    owns_mpi_ ? MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level)
              : MPI_Query_thread(&level);
    if (level < MPI_THREAD_FUNNELED) {
      throw Error(ErrorKind::failed, "this MPI allows no threads, and outcore needs them");
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &group_);
    MPI_Comm_set_errhandler(group_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(group_, &rank_);
    MPI_Comm_size(group_, &size_);
    int* bound = nullptr;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&bound), &found);
    if (found != 0) tags_ = static_cast<std::uint32_t>(*bound);
    failure_requests_.resize(size_, MPI_REQUEST_NULL);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::uint32_t tags() const override { return tags_; }

  void send(int peer, std::uint32_t tag, std::span<const std::byte> from, Token token) override {
    in_parts(peer, from.size(), {token}, [&](std::size_t first, int count, MPI_Request* request) {
      return MPI_Issend(from.data() + first, count, MPI_BYTE, peer, 1 + static_cast<int>(tag),
                        group_, request);
    });
  }

  void receive(int peer, std::uint32_t tag, std::span<std::byte> to, Token token) override {
    in_parts(peer, to.size(), {token, true},
             [&](std::size_t first, int count, MPI_Request* request) {
               return MPI_Irecv(to.data() + first, count, MPI_BYTE, peer, 1 + static_cast<int>(tag),
                                group_, request);
             });
  }

  void poll(std::vector<Token>& ended) override {
    if (requests_.empty()) return;
    int count = 0;
    done_.resize(requests_.size());
    make_room(ended, requests_.size());
    or_abort(MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                          done_.data(), MPI_STATUSES_IGNORE));
    std::sort(done_.begin(), done_.begin() + count, std::greater<>());
    for (const int n : std::span(done_).first(count)) {
      const Token token = parts_[n].token;
      if (!parts_[n].notice && --parts_left_[token] == 0) {
        parts_left_.erase(token);
        ended.push_back(token);
      }
      requests_[n] = requests_.back();
      requests_.pop_back();
      std::swap(parts_[n], parts_.back());
      parts_.pop_back();
    }
  }

  void announce(std::uint64_t notice) override {
    const auto held = std::make_shared<const std::uint64_t>(notice);
    make_room(parts_, size_);
    make_room(requests_, size_);
    for (int peer = 0; peer < size_; ++peer) {
      if (peer == rank_) continue;
      parts_.push_back({0, false, held});
      or_abort(MPI_Issend(held.get(), sizeof notice, MPI_BYTE, peer, notice_tag, group_,
                          &requests_.emplace_back()));
    }
  }

  void announce_failure(std::uint64_t notice) noexcept override {
    failure_notice_ = notice;
    for (int peer = 0; peer < size_; ++peer) {
      if (peer == rank_) continue;
      or_abort(MPI_Issend(&failure_notice_, sizeof notice, MPI_BYTE, peer, notice_tag, group_,
                          &failure_requests_[peer]));
    }
  }

  std::optional<std::uint64_t> next_notice() override {
    std::uint64_t notice = 0;
    if (!take(notice_tag, &notice, sizeof notice)) return std::nullopt;
    return notice;
  }

  /// A send cannot be cancelled, so all are received and dropped. A rank enters a barrier once its
  /// own have ended (Hoefler, Siebert and Lumsdaine, PPoPP 2010).
  void abandon() noexcept override {
    for (std::size_t n = 0; n < parts_.size(); ++n) {
      if (parts_[n].is_receive) or_abort(MPI_Cancel(&requests_[n]));
    }
    std::optional<MPI_Request> barrier;
    for (int passed = 0; passed == 0;) {
      if (take(MPI_ANY_TAG, bin_.data(), part_bytes)) continue;
      if (!barrier && have_ended(requests_) && have_ended(failure_requests_))
        or_abort(MPI_Ibarrier(group_, &barrier.emplace()));
      if (barrier) or_abort(MPI_Test(&*barrier, &passed, MPI_STATUS_IGNORE));
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    // A rank that is quicker may send again while this one still drops what comes.
    MPI_Comm old = group_;
    // The blocking call would spin, and so hold up the ranks that share its core.
    MPI_Request copying = MPI_REQUEST_NULL;
    or_abort(MPI_Comm_idup(old, &group_, &copying));
    for (int copied = 0; copied == 0; std::this_thread::sleep_for(std::chrono::microseconds(20)))
      or_abort(MPI_Test(&copying, &copied, MPI_STATUS_IGNORE));
    or_abort(MPI_Comm_free(&old));
    requests_.clear();
    parts_.clear();
    parts_left_.clear();
    madvise(bin_.data(), bin_.size(), MADV_DONTNEED);
  }

  bool is_open() const override {
    int ended = 0;
    MPI_Finalized(&ended);
    return ended == 0;
  }

  void close() override {
    if (owns_mpi_) MPI_Finalize();
  }

 private:
  struct Part {
    Token token = 0;
    bool is_receive = false;
    std::shared_ptr<const std::uint64_t> notice = {};
  };

  template <class Post>
  void in_parts(int peer, std::size_t bytes, const Part& part, const Post& post) {
    for (std::size_t first = 0; first == 0 || first < bytes; first += part_bytes) {
      // Nothing may fail between posting a request and noting it.
      make_room(parts_, 1);
      make_room(requests_, 1);
      int& left = parts_left_[part.token];
      MPI_Request request = MPI_REQUEST_NULL;
      const int status =
          post(first, static_cast<int>(std::min(part_bytes, bytes - first)), &request);
      if (status != MPI_SUCCESS) {
        throw Error(ErrorKind::failed,
                    (part.is_receive ? "cannot receive from rank " : "cannot send to rank ") +
                        std::to_string(peer) + ": " + text_of(status));
      }
      ++left;
      parts_.push_back(part);
      requests_.push_back(request);
    }
  }

  /// Receives a message that has arrived, if there is one.
  bool take(int tag, void* to, int bytes) const {
    int found = 0;
    MPI_Status status;
    or_abort(MPI_Iprobe(MPI_ANY_SOURCE, tag, group_, &found, &status));
    if (found == 0) return false;
    or_abort(MPI_Recv(to, bytes, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, group_,
                      MPI_STATUS_IGNORE));
    return true;
  }

  bool owns_mpi_ = false;
  MPI_Comm group_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  std::uint32_t tags_ = 32767;  ///< All that the standard promises.
  std::vector<MPI_Request> requests_;
  std::vector<Part> parts_;  ///< For each request.
  std::map<Token, int> parts_left_;
  std::vector<int> done_;
  std::uint64_t failure_notice_ = 0;
  std::vector<MPI_Request> failure_requests_;  ///< For each rank.
  /// Where `abandon` drops messages. It is never filled, so it is resident only while in use.
  alignas(largest_page_bytes) std::array<std::byte, part_bytes> bin_;
};

}  // namespace
}  // namespace outcore

extern "C" __attribute__((visibility("default"))) outcore::Network* outcore_open_network(
    const char* version) {
  if (std::string_view(version) != OUTCORE_VERSION) return nullptr;
  return std::make_unique<outcore::MpiNetwork>().release();
}
