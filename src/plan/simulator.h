#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "plan/costs.h"
#include "plan/dispatcher.h"

namespace outcore {

/// Runs a plan's windows against a clock of its own. The executor's dispatcher hands the steps to
/// the same lanes; steps under way share each resource equally.
class Simulator {
 public:
  explicit Simulator(const Problem& problem);

  /// Each message goes through as if its other end were waiting.
  void run(const Window& window);

  /// The same, event by event, for several ranks together.
  void start(const Window& window);
  bool done() const { return dispatcher_.done(); }
  /// A send or receive that has become ready. It ends when `deliver` says so.
  std::optional<std::uint32_t> take_message();
  void deliver(std::uint32_t step, double time);
  /// Infinity while it only waits for other ranks.
  double next_event();
  /// Call `next_event` first.
  void step();

  /// Of the last window's steps.
  const std::vector<Timing>& timings() const { return timings_; }
  double now() const { return now_; }
  /// How long the average computing thread has had no task.
  double stall_seconds() const;
  /// How long the busiest link has been in use.
  double transfer_seconds() const;

 private:
  /// A thread of a lane, and the step that it runs.
  struct Thread {
    LaneId lane;
    std::uint16_t number;
    std::uint32_t step = 0;
    int stage = 0;
    Cost cost = {};
  };
  /// `service` is what each user has been given so far. A user ends at a known value of it,
  /// however many come and go meanwhile.
  struct Resource {
    double capacity = 1;
    double top_speed = 1;
    double service = 0;
    double speed = 0;
    double busy_seconds = 0;
    std::vector<std::pair<double, std::uint32_t>> users = {};  ///< A heap: end, thread.
  };

  void note_first_touches();
  void start_ready_steps();
  void advance(double seconds);
  /// Returns false if the thread's step has no stage left.
  bool enter_next_stage(std::uint32_t thread);
  void finish(std::uint32_t thread);

  const Problem& problem_;
  const Window* window_ = nullptr;
  Dispatcher dispatcher_;
  std::vector<Thread> threads_;
  std::vector<std::vector<std::uint32_t>> idle_;  ///< Per lane.
  std::vector<double> lane_seconds_;
  std::vector<Resource> resources_;
  std::vector<std::uint64_t> touched_;  ///< Per memory.
  std::vector<float> fresh_bytes_;      ///< Per step.
  std::vector<Timing> timings_;
  std::vector<std::pair<double, std::uint32_t>> deliveries_;  ///< A heap: time, step.
  Resource* next_ = nullptr;  ///< Where the next event is, unless it is a delivery.
  double until_next_ = 0;
  double now_ = 0;
};

}  // namespace outcore
