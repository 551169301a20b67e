/// Threads that last, plans that are kept, and plans that need no threads.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "outcore/graph.h"
#include "runtime/engine.h"
#include "runtime/runtime_state.h"
#include "runtime/tasks.h"
#include "support/errors.h"

namespace outcore::testing {
namespace {

class RunningAgain : public ::testing::Test {
 protected:
  /// Adds `amount` to each block in turn.
  Plan adding(int amount, Index tasks = 8) {
    Graph graph(runtime_);
    for (Index n = 0; n < tasks; ++n)
      graph.task("add", update(counts_(n % 8, 0))).cpu([amount](auto x) { x(0, 0) += amount; });
    return graph.plan();
  }
  int count(Index row) {
    int value = 0;
    Graph graph(runtime_);
    graph.fetch(counts_(row, 0), &value);
    graph.plan().run();
    return value;
  }
  std::uint64_t verified() { return detail::Engine::of(runtime_)->memories.plans().verified(); }
  pid_t thread_of_a_task() {
    pid_t thread = 0;
    Graph graph(runtime_);
    graph.task("look").cpu([&] { thread = gettid(); });
    graph.plan().run();
    return thread;
  }

  Runtime runtime_{{.memory = 64 * mib, .device = "cpu", .threads = 3}};
  Matrix<int> counts_ = runtime_.matrix<int>({8, 1}, {1, 1});
};

TEST_F(RunningAgain, ThreadsLastUntilTheRuntimeGivesItsMemoryBack) {
  const pid_t first = thread_of_a_task();
  EXPECT_NE(first, gettid());
  EXPECT_EQ(thread_of_a_task(), first);
  spill(runtime_);
  EXPECT_NE(thread_of_a_task(), first);
}

TEST_F(RunningAgain, APlanIsVerifiedOnlyUntilItsBlocksHaveSettled) {
  // The second has many windows.
  for (const Index tasks : {8, 24'000}) {
    const int before = count(7);
    Plan plan = adding(1, tasks);
    for (int n = 0; n < 2; ++n) plan.run();
    const std::uint64_t settled = verified();
    for (int n = 0; n < 3; ++n) plan.run();
    EXPECT_EQ(verified(), settled);
    EXPECT_EQ(count(7), before + 5 * tasks / 8);
  }
  EXPECT_EQ(runtime_.statistics().traffic, Traffic{});
}

TEST_F(RunningAgain, AnEqualGraphTakesTheStepsOfAnEarlierOneButItsOwnKernels) {
  for (const int amount : {1, 10}) adding(amount).run();
  const std::uint64_t settled = verified();
  for (const int amount : {100, 1000}) adding(amount).run();
  EXPECT_EQ(verified(), settled);
  EXPECT_EQ(count(3), 1111);
}

TEST_F(RunningAgain, AGraphThatDiffersInOneOperandIsPlannedAnew) {
  adding(1).run();
  const auto copy = [&](Index from, Index to) {
    const std::uint64_t before = verified();
    Graph graph(runtime_);
    graph.task("add", read(counts_(from, 0)), update(counts_(to, 0))).cpu([](auto x, auto y) {
      y(0, 0) += x(0, 0);
    });
    graph.plan().run();
    return verified() - before;
  };
  EXPECT_EQ(copy(0, 1), 1);
  EXPECT_EQ(copy(0, 1), 0);
  EXPECT_EQ(copy(1, 2), 1);
  EXPECT_EQ(count(1), 3);
  EXPECT_EQ(count(2), 4);
}

TEST_F(RunningAgain, KeptPlansGiveWayToBlocksAndBuffers) {
  detail::Memories& memories = detail::Engine::of(runtime_)->memories;
  adding(1, 48'000).run();
  ASSERT_GT(memories.plans().bytes(), 3 * mib / 2);
  const Matrix<int> large = runtime_.matrix<int>({64, 1 << 18}, {1, 1 << 18});
  Graph graph(runtime_);
  graph.reserve(24 * mib);
  for (const Block<int>& block : large.column(0)) graph.task("fill", write(block)).cpu([](auto) {});
  graph.plan().run();
  EXPECT_LT(memories.plans().bytes(), mib / 2);
  EXPECT_EQ(count(0), 6000);
}

TEST_F(RunningAgain, AnArrayStaysResidentWhenTheMemoryOfOneThatIsGoneIsNeeded) {
  adding(4).run();
  {
    const Matrix<int> large = runtime_.matrix<int>({52, 1 << 18}, {1, 1 << 18});
    Graph graph(runtime_);
    for (const Block<int>& block : large.column(0))
      graph.task("fill", write(block)).cpu([](auto) {});
    graph.plan().run();
  }
  Graph graph(runtime_);
  graph.reserve(20 * mib);
  graph.task("add", update(counts_(2, 0))).cpu([](auto x) { ++x(0, 0); });
  graph.plan().run();
  EXPECT_EQ(count(2), 5);
  EXPECT_EQ(runtime_.statistics().traffic, Traffic{});
}

TEST_F(RunningAgain, AFailureInALateWindowOfAKeptPlanLosesOnlyWhatItChanges) {
  adding(7).run();
  const Matrix<int> sum = runtime_.matrix<int>({1, 1}, {1, 1});
  int left = 3 * 24'000 - 5;
  Graph graph(runtime_);
  for (Index n = 0; n < 24'000; ++n) {
    graph.task("sum", update(sum(0, 0)), read(counts_(n % 8, 0))).cpu([&left](auto...) {
      if (--left == 0) throw std::range_error("as planned");
    });
  }
  Plan plan = graph.plan();
  EXPECT_THROW(plan.repeat([] { return true; }), std::range_error);
  EXPECT_THAT([&] { plan.run(); }, fails_with(ErrorKind::bad_input, "lost"));
  EXPECT_EQ(count(5), 7);
}

TEST_F(RunningAgain, ABriefPlanRunsOnTheCallingThreadUntilItProvesLong) {
  std::vector<pid_t> threads;
  Graph graph(runtime_);
  trust_costs(graph);
  for (int n = 0; n < 2; ++n) {
    graph.task("slow", update(counts_(0, 0))).cpu([&](auto) {
      threads.push_back(gettid());
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    });
  }
  graph.plan().run();
  ASSERT_EQ(threads.size(), 2);
  EXPECT_NE(threads[1], gettid());

  // The first step of a plan is taken before any time is measured.
  Graph brief(runtime_);
  trust_costs(brief);
  brief.task("look").cpu([&] { threads[0] = gettid(); });
  brief.plan().run();
  EXPECT_EQ(threads[0], gettid());
}

TEST_F(RunningAgain, LoopsSideBySideVisitEachIndexOnce) {
  std::vector<int> visits(8 * 5000);
  Graph graph(runtime_);
  for (Index task = 0; task < 8; ++task) {
    graph.task("loop").parallel([&visits, task](Workers& workers) {
      workers.parallel_for(5000, [&](Index i) { ++visits[task * 5000 + i]; });
    });
  }
  Plan plan = graph.plan();
  for (int n = 0; n < 4; ++n) plan.run();
  EXPECT_EQ(visits, std::vector<int>(visits.size(), 4));
}

// The thread sanitizer lets no child of a process with threads start its own.
#if !defined(__SANITIZE_THREAD__) && defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define __SANITIZE_THREAD__ 1
#endif
#endif
#ifndef __SANITIZE_THREAD__
TEST_F(RunningAgain, AForkedChildStartsThreadsOfItsOwnButIsRefusedItsParentsArrays) {
  const auto holds_in_a_child = [](const std::function<bool()>& check) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(check() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
  };
  thread_of_a_task();
  EXPECT_TRUE(holds_in_a_child([&] {
    adding(2).run();
    return count(0) == 2;
  }));
  adding(3).run();
  EXPECT_TRUE(holds_in_a_child([&] {
    const bool is_refused = ::testing::Matches(fails_with(ErrorKind::bad_input, "fork"))(
        std::function<void()>([&] { count(0); }));
    // This ends the runtime, which must not wait for the parent's threads.
    runtime_ = Runtime();
    counts_ = runtime_.matrix<int>({1, 1}, {1, 1});
    return is_refused;
  }));
  EXPECT_EQ(count(0), 3);
}
#endif

TEST(IoThreads, FollowTheDiskAndTheCoresInsideTheBudget) {
  const auto threads_for = [](double read_rate, int cores, std::uint64_t memory) {
    Budget budget{memory, 5 * mib, 256 * kib, cores, {}, {}, Machine{{}, nominal_hardware()}};
    budget.machine.hardware.disk.read_rate = read_rate;
    return threads_of(budget.layout({.tasks = 1}).machine, LaneId::scratch);
  };
  EXPECT_EQ(threads_for(1e9, 8, 64 * gib), scratch_threads);
  EXPECT_EQ(threads_for(14e9, 2, 64 * gib), scratch_threads);
  EXPECT_EQ(threads_for(1e9, 64, 64 * gib), 16);
  EXPECT_GT(threads_for(14e9, 64, 64 * gib), 20);
  EXPECT_EQ(threads_for(14e9, 64, 64 * mib), scratch_threads);
}

}  // namespace
}  // namespace outcore::testing
