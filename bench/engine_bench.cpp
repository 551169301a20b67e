/// What the engine itself costs: for each task, for each iteration of a loop, and for a tiny job.
/// The kernels are empty, so the time on one thread bounds the part that is serial.
///
///     engine_bench [PART OF A CASE'S NAME]
///
/// It uses only the public API, so it also builds against an earlier release.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "outcore/outcore.h"

namespace {

using namespace outcore;  // NOLINT(google-build-using-namespace)
using Clock = std::chrono::steady_clock;

constexpr double most_for_a_task = 2;  ///< In µs.

std::string_view wanted_cases;

double seconds_since(Clock::time_point began) {
  return std::chrono::duration<double>(Clock::now() - began).count();
}

double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

/// Prints the medians of `rounds` calls, each divided by `units`. A few calls go before, in which
/// the blocks settle into their places.
template <class Work>
void measure(const std::string& name, const char* unit, double units, int rounds,
             const Work& work) {
  if (name.find(wanted_cases) == std::string::npos) return;
  for (int round = 0; round < 3; ++round) work();
  std::vector<double> wall;
  std::vector<double> cpu;
  for (int round = 0; round < rounds; ++round) {
    const double cpu_before = cpu_seconds();
    const auto began = Clock::now();
    work();
    wall.push_back(seconds_since(began));
    cpu.push_back(cpu_seconds() - cpu_before);
  }
  std::ranges::sort(wall);
  std::ranges::sort(cpu);
  const double each = 1e6 * wall[rounds / 2] / units;
  std::printf("| %s | %.4g µs of CPU time | | **%.4g** µs for each %s%s |\n", name.c_str(),
              1e6 * cpu[rounds / 2] / units, each, unit,
              unit != std::string_view("task") ? ""
              : each <= most_for_a_task        ? " (≤ 2)"
                                               : " (≤ 2, **missed**)");
  std::fflush(stdout);
}

/// Sweeps of a three-point stencil over a ring of blocks, from one column to the other and back.
class Ring {
 public:
  static constexpr Index blocks = 256;

  explicit Ring(const Options& options) : runtime_(options) {}

  /// Leaves no part of the arena unused.
  void fill_memory() {
    const auto mebibytes = static_cast<Index>(runtime_.budget() >> 20U);
    ballast_ = runtime_.matrix<char>({mebibytes, 1 << 20}, {1, 1 << 20});
    Graph graph(runtime_);
    for (const auto& block : ballast_->column(0))
      graph.task("fill", update(block)).cpu([](auto) {});
    graph.plan().run();
  }

  Plan plan(Index tasks, double seconds_each = 0) {
    Graph graph(runtime_);
    for (Index task = 0; task < tasks; ++task) {
      const Index row = task % blocks;
      const Index from = task / blocks % 2;
      graph
          .task("step", update(ring_(row, 1 - from)), read(ring_(row, from)),
                read(ring_((row + 1) % blocks, from)))
          .cpu([seconds_each](auto...) {
            if (seconds_each == 0) return;
            for (const auto began = Clock::now(); seconds_since(began) < seconds_each;) {
            }
          });
    }
    return graph.plan();
  }

 private:
  Runtime runtime_;
  std::optional<Matrix<char>> ballast_;
  Matrix<double> ring_ = runtime_.matrix<double>({blocks, 2}, {1, 1});
};

void measure_tasks(int threads) {
  const std::string on = ", " + std::to_string(threads) + (threads > 1 ? " threads" : " thread");
  const Options ample{.memory = parse_size("1G"), .device = "cpu", .threads = threads};
  for (const Index tasks : {256, 20'000}) {
    const std::string of = " of " + std::to_string(tasks) + " tasks" + on;
    const int rounds = tasks < 1000 ? 101 : 9;
    const auto count = static_cast<double>(tasks);
    Ring ring(ample);
    measure("record, plan and run an equal graph" + of, "task", count, rounds,
            [&] { ring.plan(tasks).run(); });
    Plan plan = ring.plan(tasks);
    measure("run again a plan" + of, "task", count, rounds, [&] { plan.run(); });
  }
  // There is no room to keep the steps of this one, so each window is planned during the run.
  constexpr Index many = 100'000;
  Ring tight({.memory = parse_size("64M"), .device = "cpu", .threads = threads});
  Plan long_plan = tight.plan(many);
  tight.fill_memory();
  measure("run a plan whose steps are not kept" + on, "task", many, 3, [&] { long_plan.run(); });

  Ring ring(ample);
  const Index tasks = 4 * Ring::blocks;
  Plan busy = ring.plan(tasks, 200e-6);
  measure("run tasks of 200 µs" + on, "task on each thread", static_cast<double>(tasks) / threads,
          3, [&] { busy.run(); });
}

void measure_loop(int threads) {
  constexpr Index iterations = 200'000;
  Runtime runtime({.memory = parse_size("1G"), .device = "cpu", .threads = threads});
  Graph graph(runtime);
  graph.task("loop").parallel(
      [](Workers& workers) { workers.parallel_for(iterations, [](Index) {}); });
  Plan plan = graph.plan();
  measure("parallel_for, " + std::to_string(threads) + " threads", "iteration", iterations, 9,
          [&] { plan.run(); });
}

void measure_tiny_jobs() {
  measure("make a runtime with the default budget", "call", 1, 201, [] { Runtime().gpus(); });
  measure("make a runtime and run one task", "call", 1, 201, [] {
    Runtime runtime;
    Graph graph(runtime);
    graph.task("one", write(runtime.matrix<int>({1, 1}, {1, 1})(0, 0))).cpu([](auto) {});
    graph.plan().run();
  });
#if __has_include("outcore/source.h")
  constexpr Index n = 50;
  std::vector<double> a(n * n);
  for (Index i = 0; i < n * n; ++i) a[i] = static_cast<double>(i * i % 97) / 97;
  for (Index i = 0; i < n; ++i) a[i * n + i] += n;
  const std::vector<double> b(n, 1.0);
  std::vector<double> x(n);
  measure("make a runtime and solve 50 x 50 in memory", "call", 1, 201, [&] {
    Runtime runtime;
    SolveOptions options;
    options.b = memory_source({"b", {n}}, b.data());
    options.output = Output([&](const ArrayInfo& info) { return memory_sink(info, x.data()); });
    solve(runtime, memory_source({"a", {n, n}}, a.data()), options);
  });
#endif
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) wanted_cases = argv[1];
  measure_tiny_jobs();
  const int cores = Runtime().threads();
  measure_tasks(1);
  if (cores > 1) measure_tasks(cores);
  measure_loop(std::max(cores, 2));
}
