/// Plans whose time can be worked out by hand.

#include <gtest/gtest.h>

#include "support/sketch.h"

namespace outcore::testing {
namespace {

constexpr double close = 1e-3;

/// A flop takes a second, and so does a page on any link. Nothing else takes time.
Sketch slow_sketch(std::uint64_t host, const std::vector<std::uint64_t>& devices = {}) {
  Sketch sketch(host, devices);
  Hardware& hardware = sketch.machine.hardware;
  Processor processor{.memory_rate = 1e18, .latency = 1e-9};
  processor.rate(Arithmetic::product, Precision::float64) = 1;
  hardware.cpu.core = processor;
  hardware.cpu.first_touch_rate = 1e18;
  hardware.disk = {page_bytes, page_bytes, 0, 1e18, 1e18};
  for (Gpu& gpu : hardware.gpus) gpu = {"", 0, processor, page_bytes, page_bytes, 1e18, 0};
  return sketch;
}

double seconds(Sketch& sketch) { return summarise(sketch.in_program_order()).seconds; }

TEST(Simulator, IndependentTasksShareTheWorkersAndAChainDoesNot) {
  Sketch sketch = slow_sketch(10);
  for (int n = 0; n < 6; ++n) sketch.task({writes(sketch.block())});
  EXPECT_NEAR(seconds(sketch), 3, close);
  const BlockId chain = sketch.block();
  for (int n = 0; n < 4; ++n) sketch.task({updates(chain)});
  const Summary summary = summarise(sketch.in_program_order());
  EXPECT_NEAR(summary.seconds, 7, close);
  EXPECT_NEAR(summary.stall_seconds, 2, close);
}

TEST(Simulator, MoreWorkersThanCoresGainNothingAndALoneCoreIsFaster) {
  Sketch sketch = slow_sketch(10);
  for (int n = 0; n < 8; ++n) sketch.task({writes(sketch.block())});
  sketch.machine.hardware.cpu.lone_speedup = 1.25;
  sketch.machine.memories[index(MemoryId::host)].workers = 8;
  EXPECT_NEAR(seconds(sketch), 4, close);
  sketch.machine.memories[index(MemoryId::host)].workers = 1;
  EXPECT_NEAR(seconds(sketch), 8 / 1.25, close);
}

TEST(Simulator, TasksThatTakeAllWorkersRunInTurnAndLeaveNoneIdle) {
  Sketch sketch = slow_sketch(10);
  for (int n = 0; n < 3; ++n) sketch.task({writes(sketch.block())}, {.work = 4, .width = 9});
  const Summary summary = summarise(sketch.in_program_order());
  EXPECT_NEAR(summary.seconds, 6, close);
  EXPECT_NEAR(summary.longest_step, 2, close);
  EXPECT_NEAR(summary.stall_seconds, 0, close);
}

TEST(Simulator, ReadsHideBehindTasksOnlyIfThereIsRoomForThem) {
  const auto with_pages = [](std::uint64_t pages) {
    Sketch sketch = slow_sketch(pages);
    const BlockId sum = sketch.block();
    for (int n = 0; n < 20; ++n) sketch.task({reads(sketch.stored()), updates(sum)}, {.work = 4});
    return seconds(sketch);
  };
  EXPECT_NEAR(with_pages(2), 20 * (1 + 4), close);
  // The first six reads share the disk.
  EXPECT_NEAR(with_pages(30), 6 + 20 * 4, close);
}

TEST(Simulator, FilesAndScratchShareTheDiskButNotItsLatency) {
  Sketch sketch = slow_sketch(10);
  sketch.machine.hardware.disk.latency = 0.5;
  const TaskId load = sketch.task({writes(sketch.block())}, {.io = true});
  sketch.graph.set_file_work({load, 3 * page_bytes, 0, 1});
  sketch.task({reads(sketch.stored(2))}, {});
  const Summary summary = summarise(sketch.in_program_order());
  EXPECT_NEAR(summary.seconds, 0.5 + 3 + 2, close);
  EXPECT_NEAR(summary.transfer_seconds, 5, close);
}

TEST(Simulator, AGpusQueuesShareItAndItsLinkWorksBeside) {
  Sketch sketch = slow_sketch(10, {10});
  sketch.machine.memories.back().workers = gpu_queues;
  for (int n = 0; n < 4; ++n) {
    const BlockId block = sketch.block();
    sketch.start.push_back({block, MemoryId::host, n * page_bytes});
    sketch.task({updates(block)}, {.work = 2, .runs_on_device = true});
  }
  EXPECT_NEAR(seconds(sketch), 1 + 4 * 2, close);
}

TEST(Simulator, AnEmulatedDeviceIsAsSlowAsItsCoreOrItsDescription) {
  Sketch sketch = slow_sketch(10, {10});
  sketch.machine.emulated = true;
  sketch.task({writes(sketch.block())}, {.work = 2, .runs_on_device = true});
  double& rate =
      sketch.machine.hardware.gpus[0].processor.rate(Arithmetic::product, Precision::float64);
  rate = 100;
  EXPECT_NEAR(seconds(sketch), 2, close);
  rate = 0.25;
  EXPECT_NEAR(seconds(sketch), 8, close);
}

TEST(Simulator, OnlyMemoryThatIsNotResidentYetCostsItsFirstTouch) {
  Sketch sketch = slow_sketch(10);
  sketch.machine.hardware.cpu.first_touch_rate = page_bytes;
  sketch.task({writes(sketch.block(5))}, {});
  Problem problem = sketch.in_program_order();
  EXPECT_NEAR(summarise(problem).seconds, 5, close);
  problem.touched_host_bytes = 4 * page_bytes;
  EXPECT_NEAR(summarise(problem).seconds, 1, close);
}

}  // namespace
}  // namespace outcore::testing
