#include "run/team.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>

namespace outcore {
namespace {

constexpr std::uint32_t gathering_tag = 0;
constexpr Network::Token gathering_token = UINT32_MAX;
/// A text's head is its length and as much of it as fits.
constexpr std::size_t length_bytes = sizeof(std::uint64_t);

bool is_alarm(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const Alarm&) {
  return true;
} catch (...) {
  return false;
}

}  // namespace

Team::Team(std::unique_ptr<Network> network) : network_(std::move(network)) {
  if (!network_) return;
  rank_ = network_->rank();
  size_ = network_->size();
}

std::vector<std::string> Team::gather(const std::string& own) {
  if (size_ == 1) return {own};
  if (broken_ || alarmed_) throw Alarm();
  // Up a binomial tree, and down again.
  const int lowest = leads() ? static_cast<int>(std::bit_ceil<unsigned>(size_)) : rank_ & -rank_;
  std::string all = pack(own);
  for (int bit = 1; bit < lowest && rank_ + bit < size_; bit *= 2) all += receive_text(rank_ + bit);
  if (!leads()) {
    send_text(rank_ - lowest, all);
    all = receive_text(rank_ - lowest);
  }
  for (int bit = lowest / 2; bit > 0; bit /= 2) {
    if (rank_ + bit < size_) send_text(rank_ + bit, all);
  }
  ++gatherings_;
  text_ = std::string();
  std::vector<std::string> each(size_);
  Unpacker unpack(all);
  for (std::string& text : each) unpack(text);
  return each;
}

void Team::send_text(int peer, const std::string& text) {
  text_ = pack(text);
  text_.resize(std::max(text_.size(), head_.size()));
  const auto bytes = std::as_bytes(std::span(text_));
  for (const auto part : {bytes.first(head_.size()), bytes.subspan(head_.size())}) {
    if (part.empty()) break;
    network_->send(peer, gathering_tag, part, gathering_token);
    wait();
  }
}

std::string Team::receive_text(int peer) {
  network_->receive(peer, gathering_tag, head_, gathering_token);
  wait();
  text_.assign(reinterpret_cast<const char*>(head_.data()), head_.size());
  std::uint64_t length = 0;
  Unpacker{text_}(length);
  text_.resize(length_bytes + length);
  if (text_.size() > head_.size()) {
    network_->receive(peer, gathering_tag,
                      std::as_writable_bytes(std::span(text_)).subspan(head_.size()),
                      gathering_token);
    wait();
  }
  return text_.substr(length_bytes);
}

void Team::wait() {
  using std::chrono::microseconds;
  const auto began = std::chrono::steady_clock::now();
  for (listen(); std::erase(ended_, gathering_token) == 0; listen()) {
    const auto waited = std::chrono::steady_clock::now() - began;
    // It never yields: on a busy host, that would give up the core for a whole time slice.
    if (waited > microseconds(20))
      std::this_thread::sleep_for(std::min<decltype(waited / 1)>(waited / 16, microseconds(1000)));
  }
}

void Team::listen() {
  network_->poll(ended_);
  while (const auto notice = network_->next_notice()) {
    auto& latest = notices_[*notice % 2];
    latest = std::max(latest.value_or(0), *notice / 2);
  }
  const auto& alarm = notices_[index(Notice::alarm)];
  if (alarm && *alarm <= gatherings_) alarmed_ = true;
  if (alarmed_) throw Alarm();
}

void Team::send(const Message& message, std::span<const std::byte> from, Network::Token token) {
  network_->send(message.peer, 1 + message.number % message_numbers(), from, token);
}

void Team::receive(const Message& message, std::span<std::byte> to, Network::Token token) {
  network_->receive(message.peer, 1 + message.number % message_numbers(), to, token);
}

std::vector<Network::Token> Team::collect() {
  listen();
  return std::exchange(ended_, {});
}

void Team::call_meeting() {
  if (size_ == 1 || is_called()) return;
  if (!broken_) network_->announce(2 * gatherings_ + index(Notice::meeting));
  notices_[index(Notice::meeting)] = gatherings_;
}

bool Team::is_called() const { return notices_[index(Notice::meeting)] == gatherings_; }

void Team::raise_alarm() noexcept {
  if (size_ == 1 || alarmed_) return;
  if (!broken_) network_->announce_failure(2 * gatherings_ + index(Notice::alarm));
  alarmed_ = true;
}

std::exception_ptr Team::settle(const std::exception_ptr& failure, Statuses statuses) {
  if (size_ == 1 || broken_ || failure == settled_) return failure;
  return settled_ =
             settle(is_alarm(failure) ? Standing::alarmed : Standing::failed, failure, statuses);
}

std::exception_ptr Team::settle(Standing standing, const std::exception_ptr& failure,
                                Statuses statuses) {
  // Nothing may throw before the messages are dropped, as unwinding frees their buffers.
  raise_alarm();
  network_->abandon();
  gatherings_ = 0;
  notices_ = {};
  ended_.clear();
  alarmed_ = false;
  const std::vector<std::string> all =
      gather(static_cast<char>(standing) + pack_failure(failure, statuses));
  const auto by_standing = [](const std::string& a, const std::string& b) { return a[0] < b[0]; };
  const auto first = std::min_element(all.begin(), all.end(), by_standing);
  broken_ = std::any_of(all.begin(), all.end(), [](const std::string& text) {
    return text[0] == static_cast<char>(Standing::left);
  });
  const std::string_view packed = std::string_view(*first).substr(1);
  std::exception_ptr plain = unpack_failure(packed, statuses);
  if (std::count(all.begin(), all.end(), *first) == size_ || is_stop(plain)) return plain;
  return unpack_failure(packed, statuses, fmt::format("rank {}: ", first - all.begin()));
}

void Team::leave() {
  if (!network_ || !network_->is_open()) return;
  if (size_ > 1 && !broken_) {
    const Error early(ErrorKind::failed, "it ended before the others");
    settle(Standing::left, std::make_exception_ptr(early), {});
  }
  network_->close();
}

}  // namespace outcore
