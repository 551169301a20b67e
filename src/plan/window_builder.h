/// Pass 5: what each step must wait for.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "plan/steps.h"

namespace outcore {

/// Takes steps in a serial order, and makes each wait only for those that use the same addresses.
/// That is all of prefetching: a move starts once its source is written and its space is free, and
/// a block that will be evicted is written back as soon as its last change is made.
class WindowBuilder {
 public:
  WindowBuilder(const TaskGraph& graph, const BlockTable& blocks, std::size_t memories);

  void launch(TaskId task, MemoryId memory, std::span<const std::uint64_t> addresses);
  void move(const Location& from, const Location& to);
  void repeat(TaskId task, BlockId block, std::span<const std::uint64_t> addresses);
  void zero(const Location& at);

  /// Of the last step.
  void set_held(std::uint64_t bytes) { window_.steps.back().held = static_cast<float>(bytes); }

  const Window& window() const { return window_; }
  void clear();

 private:
  /// A list of steps. Lists share their tails, so splitting a region copies nothing.
  struct Reader {
    std::uint32_t step;
    std::uint32_t next;
  };
  struct Region {
    std::uint64_t end;
    std::uint32_t writer;
    std::uint32_t readers;
  };

  void begin(Step step);
  void read(const Location& at);
  void write(const Location& at);
  void end();

  const TaskGraph& graph_;
  const BlockTable& blocks_;
  Window window_;
  std::vector<std::map<std::uint64_t, Region>> regions_;  ///< Per memory, by first address.
  std::vector<Reader> readers_;
};

}  // namespace outcore
