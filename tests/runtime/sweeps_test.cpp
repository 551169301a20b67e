/// Loops over the same blocks: `swept`, `repeat` and `near`.

#include <gtest/gtest.h>

#include <numeric>

#include "machine/machine.h"
#include "outcore/graph.h"
#include "runtime/tasks.h"
#include "support/errors.h"

namespace outcore::testing {
namespace {

/// Blocks of unequal lengths that are full of ones, and a pass that adds them all to a total.
struct Sweep {
  explicit Sweep(const Options& options) : runtime(options) {
    for (Index n = 0; n < 96; ++n) lengths.push_back(100'000 + n * 7919 % 50'000);
    blocks = runtime.swept<Index>(lengths);
    Graph filling(runtime);
    for (const Block<Index>& block : blocks->column(0)) {
      filling.task("fill", write(block)).cpu([](auto x) { std::fill_n(x.data, x.cols, 1); });
      graph.task("add", update(total(0, 0)), read(block)).cpu([](auto sum, auto x) {
        sum(0, 0) = std::accumulate(x.data, x.data + x.cols, sum(0, 0));
      });
    }
    graph.fetch(total(0, 0), &seen);
    filling.plan().run();
  }
  Index elements() const { return std::accumulate(lengths.begin(), lengths.end(), Index{0}); }

  Runtime runtime;
  std::vector<Index> lengths;
  std::optional<Matrix<Index>> blocks;
  Matrix<Index> total = runtime.matrix<Index>({1, 1}, {1, 1});
  Graph graph{runtime};
  Index seen = 0;
};

TEST(Sweeps, EachPassSeesTheOneBeforeAndTheLastLeavesItsBlocks) {
  for (const std::uint64_t memory : {24 * mib, 256 * mib}) {
    Sweep sweep({.memory = memory, .device = "cpu", .threads = 3});
    Plan plan = sweep.graph.plan();
    Index passes = 0;
    plan.repeat([&] { return sweep.seen == ++passes * sweep.elements() && passes < 6; });
    plan.run();
    EXPECT_EQ(sweep.seen, 7 * sweep.elements());
  }
}

TEST(Sweeps, LaterPassesReadOnlyWhatDoesNotFitAsPredicted) {
  Sweep sweep({.memory = 64 * mib, .device = "cpu", .threads = 2});
  Plan plan = sweep.graph.plan();
  const Traffic predicted = statistics_of_repeat(plan).traffic;
  std::vector<Traffic> totals;
  plan.repeat([&] {
    totals.push_back(sweep.runtime.statistics().traffic);
    return totals.size() < 12;
  });
  const auto read = static_cast<double>(totals[11].disk_read - totals[1].disk_read) / 10;
  // Unequal blocks take a few passes to settle into their places.
  EXPECT_EQ(totals[11].disk_write, totals[5].disk_write);
  EXPECT_LT(read, 8.0 * sweep.elements() - 42 * mib);
  EXPECT_NEAR(predicted.disk_read, read, read / 10);
  EXPECT_EQ(predicted.disk_write, 0);
}

TEST(Sweeps, AFailureInALaterPassKeepsTheBlocksThatAreOnlyRead) {
  Sweep sweep({.memory = 48 * mib, .device = "cpu", .threads = 2});
  int passes = 0;
  Graph failing(sweep.runtime);
  for (const Block<Index>& block : sweep.blocks->column(0)) {
    failing.task("look", read(block)).cpu([&passes, row = block.row](auto) {
      if (passes == 4 && row == 50) throw Error(ErrorKind::failed, "no more");
    });
  }
  EXPECT_THAT([&] { failing.plan().repeat([&] { return ++passes < 9; }); },
              fails_with(ErrorKind::failed, "no more"));
  sweep.graph.plan().run();
  EXPECT_EQ(sweep.seen, sweep.elements());
}

TEST(Sweeps, NeighboursShareADevice) {
  Runtime runtime({.memory = 64 * mib, .device = "emulated:2"});
  const Matrix<int> from = runtime.matrix<int>({32, 1}, {1, 1});
  const Matrix<int> to = runtime.matrix<int>({32, 1}, {1, 1});
  Graph graph(runtime);
  for (Index n = 0; n < 32; ++n) {
    graph.task("set", write(from(n, 0)))
        .near(static_cast<double>(n) / 32)
        .cpu([](auto x) { x(0, 0) = 1; })
        .cuda([](Stream, auto) {});
  }
  for (Index n = 1; n < 32; ++n) {
    graph.task("add", write(to(n, 0)), read(from(n - 1, 0)), read(from(n, 0)))
        .near(static_cast<double>(n) / 32)
        .cpu([](auto sum, auto a, auto b) { sum(0, 0) = a(0, 0) + b(0, 0); })
        .cuda([](Stream, auto, auto, auto) {});
  }
  EXPECT_EQ(graph.plan().statistics().traffic.between_devices, page_bytes);
}

}  // namespace
}  // namespace outcore::testing
