#include "outcore/graph.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <latch>
#include <thread>

#include "machine/machine.h"
#include "support/errors.h"
#include "support/folder.h"

namespace outcore::testing {
namespace {

class Graphs : public ::testing::Test {
 protected:
  static int value_of(Runtime& runtime, Block<int> block) {
    std::vector<int> values(static_cast<std::size_t>(block.extent.rows * block.extent.cols));
    Graph graph(runtime);
    graph.fetch(block, values.data());
    graph.plan().run();
    return values.back();
  }
  static void increment(View<int> x) { ++x(x.rows - 1, x.cols - 1); }

  std::atomic<bool> stop_ = false;
  Runtime runtime_{{.memory = 64 * mib, .device = "cpu", .threads = 3, .stop = &stop_}};
  Matrix<int> a_ = runtime_.matrix<int>({2, 2}, {1, 1});
  Graph graph_{runtime_};
};

TEST_F(Graphs, BlocksStartAsZerosAndOutliveAPlanThatIsReplayed) {
  graph_.task("count", update(a_(1, 0))).cpu(increment);
  Plan plan = graph_.plan();
  for (int n = 0; n < 5; ++n) plan.run();
  EXPECT_EQ(value_of(runtime_, a_(1, 0)), 5);
  EXPECT_EQ(value_of(runtime_, a_(0, 0)), 0);
  EXPECT_EQ(runtime_.statistics().traffic, Traffic{});
}

TEST_F(Graphs, ATimeIsPredictedOnlyIfEveryTaskHasACost) {
  const auto predict = [&](bool has_all_costs) {
    int value = 0;
    Graph graph(runtime_);
    graph.task("count", update(a_(0, 0))).flops(1e12).cpu(increment);
    auto last = graph.task("count", update(a_(0, 0)));
    if (has_all_costs) last.flops(0);
    last.cpu(increment);
    graph.fetch(a_(0, 0), &value);
    return graph.plan().statistics().predicted_seconds;
  };
  EXPECT_GT(predict(true), 1);
  EXPECT_TRUE(std::isnan(predict(false)));
}

TEST_F(Graphs, ADiscardedMatrixHoldsZeros) {
  graph_.task("count", update(a_(0, 0))).cpu(increment);
  graph_.discard(a_);
  graph_.plan().run();
  EXPECT_EQ(value_of(runtime_, a_(0, 0)), 0);
}

TEST_F(Graphs, BlocksSurviveALaterGraphThatNeedsTheirMemoryForItsPlan) {
  const Matrix<int> large = runtime_.matrix<int>({48, 1 << 18}, {1, 1 << 18});
  for (const Block<int>& block : large.column(0))
    graph_.task("count", update(block)).cpu(increment);
  graph_.plan().run();
  ASSERT_EQ(runtime_.statistics().scratch_bytes, 0);

  Graph many(runtime_);
  for (int n = 0; n < 200000; ++n) many.task("count", update(a_(0, 0))).cpu(increment);
  EXPECT_EQ(runtime_.statistics().scratch_bytes, 48 * mib);
  many.plan().run();
  EXPECT_EQ(value_of(runtime_, a_(0, 0)), 200000);
  EXPECT_EQ(value_of(runtime_, large(47, 0)), 1);
}

TEST_F(Graphs, IndependentTasksRunAtTheSameTime) {
  std::latch both(2);
  std::atomic<int> met = 0;
  for (Index j = 0; j < 2; ++j) {
    graph_.task("meet", write(a_(0, j))).cpu([&](auto) {
      both.arrive_and_wait();
      ++met;
    });
  }
  graph_.plan().run();
  EXPECT_EQ(met, 2);
}

TEST_F(Graphs, AParallelTaskBorrowsTheOtherWorkers) {
  std::latch all(3);
  std::vector<int> visits(100);
  graph_.task("large").parallel([&](Workers& workers) {
    workers.parallel_for(3, [&](Index) { all.arrive_and_wait(); });
    workers.parallel_for(100, [&](Index i) { ++visits[static_cast<std::size_t>(i)]; });
  });
  graph_.plan().run();
  EXPECT_EQ(visits, std::vector<int>(100, 1));
}

TEST_F(Graphs, AKernelsOwnExceptionStopsTheGraphAndTheHostRecovers) {
  struct Stop {};
  graph_.task("stop", update(a_(0, 0))).parallel([](Workers& workers, auto) {
    workers.parallel_for(8, [](Index i) {
      if (i == 5) throw Stop{};
    });
  });
  graph_.task("after", read(a_(0, 0))).cpu([](auto) { FAIL(); });
  EXPECT_THROW(graph_.plan().run(), Stop);
  EXPECT_THAT([&] { value_of(runtime_, a_(0, 0)); }, fails_with(ErrorKind::bad_input, "lost"));

  Graph again(runtime_);
  again.task("set", write(a_(0, 0))).cpu([](auto x) { x(0, 0) = 9; });
  again.plan().run();
  EXPECT_EQ(value_of(runtime_, a_(0, 0)), 9);
}

TEST_F(Graphs, APlanThatSavesTextCanBeRunAgainAfterAFailure) {
  const Folder folder;
  const Matrix<double> x = runtime_.matrix<double>({1, 2}, {1, 1});
  bool fail = true;
  graph_.task("set", write(x(0, 1))).cpu([&](auto out) {
    if (std::exchange(fail, false)) throw std::range_error("once");
    out(0, 0) = 3;
  });
  graph_.save(x, folder / "x.mtx");
  Plan plan = graph_.plan();
  EXPECT_THROW(plan.run(), std::range_error);
  EXPECT_THAT([&] { graph_.save(x, folder / "late.npy"); },
              fails_with(ErrorKind::bad_input, "planned"));
  plan.run();
  EXPECT_EQ(runtime_.open(folder / "x.mtx").size(), x.size());
  EXPECT_FALSE(std::filesystem::exists(folder / "late.npy"));
}

TEST_F(Graphs, BlocksStayInMemoryWhenALargerGraphFitsBesideThem) {
  graph_.task("count", update(a_(0, 0))).cpu(increment);
  graph_.plan().run();
  Graph many(runtime_);
  many.reserve_per_worker(mib);
  for (int n = 0; n < 50000; ++n) many.task("count", update(a_(0, 0))).cpu(increment);
  many.plan().run();
  EXPECT_EQ(value_of(runtime_, a_(0, 0)), 50001);
  EXPECT_EQ(runtime_.statistics().traffic, Traffic{});
}

TEST_F(Graphs, AnOlderPlanMakesRoomForAGraphRecordedSince) {
  const Matrix<int> large = runtime_.matrix<int>({48, 1 << 18}, {1, 1 << 18});
  for (const Block<int>& block : large.column(0))
    graph_.task("count", update(block)).cpu(increment);
  Plan plan = graph_.plan();
  ASSERT_EQ(plan.statistics().scratch_bytes, 0);
  Graph many(runtime_);
  for (int n = 0; n < 200000; ++n) many.task("count", update(a_(0, 0))).cpu(increment);
  plan.run();
  EXPECT_GT(plan.statistics().scratch_bytes, 0);
}

TEST_F(Graphs, TheStopFlagEndsARunAndPublishesNothing) {
  const Folder folder;
  const Matrix<double> x = runtime_.matrix<double>({1, 1}, {1, 1});
  for (int n = 0; n < 10000; ++n) {
    graph_.task("slow", update(x(0, 0))).cpu([&](auto) {
      stop_ = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    });
  }
  graph_.save(x, folder / "x.npy");
  EXPECT_THAT([&] { graph_.plan().run(); }, fails_with(ErrorKind::interrupted, ""));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(Graphs, MistakesNameTheTask) {
  const auto refused = [](const std::string& words) {
    return fails_with(ErrorKind::bad_input, words);
  };
  EXPECT_THAT([&] { Graph(runtime_).task("t", read(a_(2, 0))); },
              refused("task \"t\": tile (2, 0) is outside a grid of 2 x 2"));
  EXPECT_THAT([&] { Graph(runtime_).task("t", read(a_(0, 0)), update(a_(0, 0))); },
              refused("more than once"));
  EXPECT_THAT(
      [&] {
        Graph(runtime_).task("t", read(Runtime().matrix<int>({1, 1}, {1, 1})(0, 0)));
      },
      refused("a runtime that did not make it"));
  graph_.task("t", read(a_(0, 0))).cuda([](Stream, auto) {});
  EXPECT_THAT([&] { graph_.plan(); }, refused("only a CUDA kernel"));
}

TEST(Budgets, TheLeastBudgetThatARefusalNamesWorks) {
  // One graph is limited by its largest task, the other by its number of tasks.
  for (const auto& [tasks, bytes] : {std::pair<int, Index>{1, 40 << 20}, {100000, 1}}) {
    const auto run = [tasks = tasks, bytes = bytes](std::uint64_t memory) {
      Runtime runtime({.memory = memory, .device = "cpu", .threads = 16});
      const Matrix<char> a = runtime.matrix<char>({1, bytes}, {1, bytes});
      Graph graph(runtime);
      for (int n = 0; n < tasks; ++n) graph.task("t", update(a(0, 0))).cpu([](auto) {});
      graph.plan().run();
    };
    std::uint64_t least = 0;
    try {
      run(6 * mib);
    } catch (const BudgetError& refusal) {
      least = refusal.least_memory();
    }
    EXPECT_NO_THROW(run(least));
    EXPECT_THROW(run(least - 1), BudgetError);
  }
}

TEST(Sizes, AreReadAsInSlurmAndDocker) {
  EXPECT_EQ(parse_size("512M"), 512 * mib);
  EXPECT_EQ(parse_size("1.5G"), 1536 * mib);
  EXPECT_EQ(parse_size("2GiB"), 2 * gib);
  EXPECT_EQ(parse_size("2 gb"), 2 * gib);
  EXPECT_EQ(parse_size("4096"), 4096);
  for (const char* text : {"", "G", "-1G", "1,5G", "2X", "2GBs", "nan", "inf", "1e30"}) {
    EXPECT_THAT([&] { parse_size(text); }, fails_with(ErrorKind::bad_input, "not a size")) << text;
  }
}

}  // namespace
}  // namespace outcore::testing
