#include "report/trace.h"

#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>

#include "outcore/error.h"
#include "plan/place.h"
#include "report/names.h"

namespace outcore {
namespace {

constexpr int most_threads = 4096;

/// In quotes, as JSON. A name need not be UTF-8.
std::string quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Viewers sort tracks by this, and take 0 for the idle task.
std::size_t track_of(LaneId lane, int thread) {
  return 1 + index(lane) * most_threads + static_cast<std::size_t>(thread);
}

/// The format counts microseconds. Rounding both ends alike keeps neighbours from overlapping.
double microseconds(double seconds) { return std::round(seconds * 1e9) / 1e3; }

}  // namespace

Trace::Trace(const std::filesystem::path& path, int rank)
    : output_(path, std::make_shared<DiskMeter>()), rank_(rank) {
  buffer_.reserve(buffer_bytes);
  if (rank > 0) return;
  buffer_ = R"({"displayTimeUnit":"ms","traceEvents":[
{"ph":"M","pid":1,"tid":0,"name":"process_sort_index","args":{"sort_index":0}})";
}

void Trace::add(const Problem& problem, const Window& window, std::span<const Timing> timings,
                double start, Source source) {
  const auto out = std::back_inserter(buffer_);
  std::vector<float> shown(problem.machine.memories.size());
  for (std::size_t position = 0; position < timings.size(); ++position) {
    const Step& step = window.steps[position];
    const Timing& timing = timings[position];
    if (timing.end == 0) continue;
    const LaneId lane = lane_of(problem.graph, step);
    name_track(problem.machine, source, lane, timing.thread);
    const double begin = microseconds(start + timing.begin);
    begin_event();
    // Messages overlap, and the slices of one track may not. So each is shown where it ends.
    const double end = microseconds(start + timing.end);
    const double shown_from = lane == LaneId::network ? end : begin;
    fmt::format_to(out, R"({{"ph":"X","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"name":{})",
                   process_of(source), track_of(lane, timing.thread), shown_from, end - shown_from,
                   quoted(name_of(problem.graph, step)));
    const bool launch = step.kind == StepKind::launch;
    if (const auto block = launch ? anchor_of(problem.graph, step.task) : step.block) {
      const BlockInfo& info = problem.blocks[*block];
      fmt::format_to(out, R"(,"args":{{"row":{},"column":{},"{}":{}}})", info.row, info.col,
                     launch ? "task" : "bytes", launch ? index(step.task) : info.bytes);
    }
    buffer_ += '}';

    float& last = shown[index(step.to)];
    if (std::abs(step.held - last) <= last / 50) continue;
    last = step.held;
    begin_event();
    fmt::format_to(out,
                   R"({{"ph":"C","pid":{},"ts":{:.3f},"name":"{}","args":{{"bytes":{:.0f}}}}})",
                   process_of(source), begin, name_of(problem.machine, step.to), step.held);
  }
}

void Trace::publish() {
  buffer_ += "\n]}\n";
  drain();
  output_.flush();
  output_.publish();
}

void Trace::name_track(const Machine& machine, Source source, LaneId lane, int thread) {
  const auto is_new = [&](std::size_t track) {
    const std::size_t at = 2 * track + index(source) - 1;
    if (at >= named_.size()) named_.resize(at + 1);
    const bool fresh = !named_[at];
    named_[at] = true;
    return fresh;
  };
  const auto name = [&](std::string_view what, std::size_t track, const std::string& text) {
    begin_event();
    buffer_ += fmt::format(R"({{"ph":"M","pid":{},"tid":{},"name":"{}","args":{{"name":"{}"}}}})",
                           process_of(source), track, what, text);
  };
  if (is_new(0)) {
    name("process_name", 0,
         (machine.ranks() > 1 ? fmt::format("rank {}", rank_) : "outcore") +
             (source == Source::measured ? "" : " (simulated)"));
  }
  if (is_new(track_of(lane, thread))) {
    name("thread_name", track_of(lane, thread),
         name_of(machine, lane) +
             (threads_of(machine, lane) > 1 ? fmt::format(" #{}", thread) : ""));
  }
}

void Trace::begin_event() {
  if (buffer_.size() > buffer_bytes - 4 * kib) drain();
  buffer_ += ",\n";
}

void Trace::copy_to(const File& other, std::uint64_t offset) {
  for (std::uint64_t done = 0; done < written_; done += buffer_bytes) {
    buffer_.resize(std::min(buffer_bytes, written_ - done));
    if (output_.file().read(done, std::as_writable_bytes(std::span(buffer_))) != buffer_.size())
      throw Error(ErrorKind::failed, output_.file().name() + ": it is shorter than was written");
    other.write(offset + done, std::as_bytes(std::span(buffer_)));
    other.settle(offset + done, buffer_.size());
  }
  other.sync();
}

std::uint64_t Trace::drain() {
  output_.file().write(written_, std::as_bytes(std::span(buffer_)));
  output_.file().settle(written_, buffer_.size());
  written_ += buffer_.size();
  buffer_.clear();
  return written_;
}

}  // namespace outcore
