#include <cstring>
#include <map>
#include <mutex>

#include "backends/cpu/arena.h"
#include "probe/probes.h"
#include "probe/timing.h"
#include "probe/trials.h"
#include "workloads/dense/host_blas.h"

namespace outcore::probe {
namespace {

constexpr Index side = 512;
constexpr Index narrow_side = 128;
constexpr std::uint64_t blas_and_stack_bytes = 6 * mib;
/// Taking turns spreads any drift of the machine over all the figures.
constexpr int rounds = 8;

/// An arena for each core, and samples gathered from all of them at once.
class Cores {
 public:
  Cores(int count, std::uint64_t bytes) : count_(count), bytes_(bytes) {
    for (int n = 0; n < count; ++n) arenas_.emplace_back(bytes);
    on_threads(count, [&](std::size_t n) { std::memset(arenas_[n].data(), 1, bytes); });
  }

  /// Calls `work(arena, samples)` on so many cores, and adds their samples to `all`.
  template <class Work>
  void gather(int count, std::vector<double>& all, const Work& work) {
    std::mutex mutex;
    on_threads(count, [&](int n) {
      std::vector<double> own;
      work(arenas_[static_cast<std::size_t>(n)].data(), own);
      const std::lock_guard lock(mutex);
      all.insert(all.end(), own.begin(), own.end());
    });
  }

  /// Bytes a second for each core, as `pass(arena)` goes over its whole arena once.
  template <class Pass>
  double rate_of(int repeats, const Pass& pass) {
    std::vector<double> seconds;
    gather(count_, seconds, [&](std::byte* arena, std::vector<double>& own) {
      for (int n = 0; n < repeats; ++n) own.push_back(seconds_of([&] { pass(arena); }));
    });
    return static_cast<double>(bytes_) / median(seconds);
  }

  /// Each run has fresh operands, too many for the core's own cache.
  void time(const Trial& trial, int count, std::vector<double>& seconds, Index its_side = side) {
    constexpr double seconds_a_round = 0.012;
    const std::uint64_t slot = Trial::slot_bytes(its_side);
    const std::uint64_t all = Trial::slots * Trial::slot_bytes(side);
    gather(count, seconds, [&](std::byte* arena, std::vector<double>& own) {
      std::byte* sample = arena + Trial::bytes(side);
      trial.fill(sample);
      for (double spent = 0; spent < seconds_a_round;) {
        for (std::uint64_t at = 0; at < all; at += slot) std::memcpy(arena + at, sample, slot);
        for (std::uint64_t at = 0; at < all; at += Trial::slots * slot)
          spent += own.emplace_back(seconds_of([&] { trial.run_on_host(arena + at); }));
      }
    });
  }

 private:
  int count_;
  std::uint64_t bytes_;
  std::vector<Arena> arenas_;
};

/// What the executor spends on a task that does nothing.
double time_empty_tasks() {
  constexpr Index tasks = 4000;
  Runtime runtime({.memory = 16 * mib, .device = "cpu", .threads = 1, .alone = true});
  const Matrix<char> block = runtime.matrix<char>({1, 1}, {1, 1});
  Graph graph(runtime);
  for (Index n = 0; n < tasks; ++n) graph.task("nothing", update(block(0, 0))).cpu([](auto) {});
  Plan plan = graph.plan();
  return seconds_of([&] { plan.run(); }) / tasks;
}

/// Pages that were freed a moment ago can be far cheaper than the rest, as in a virtual machine
/// that returns free memory to its host. So this touches many, and counts the later ones.
double time_first_touch(int cores, std::uint64_t bytes_per_core) {
  constexpr std::uint64_t piece = 4 * mib;
  const std::uint64_t bytes =
      std::min(bytes_per_core, std::max(4 * gib / static_cast<std::uint64_t>(cores), 64 * mib));
  std::vector<double> rates(static_cast<std::size_t>(cores));
  std::vector<Arena> arenas;
  arenas.reserve(rates.size());
  for (int n = 0; n < cores; ++n) arenas.emplace_back(bytes);
  on_threads(cores, [&](std::size_t n) {
    std::vector<double> ends{0};
    for (std::uint64_t at = 0; at + piece <= bytes && ends.back() < 0.4; at += piece) {
      ends.push_back(ends.back() + seconds_of([&] {
                       for (std::uint64_t page = at; page < at + piece; page += page_bytes)
                         arenas[n].data()[page] = std::byte{1};
                     }));
    }
    const auto halfway = std::prev(std::upper_bound(ends.begin(), ends.end(), ends.back() / 2));
    rates[n] = static_cast<double>(piece) * static_cast<double>(ends.end() - halfway - 1) /
               (ends.back() - *halfway);
  });
  return median(rates);
}

/// Narrow tiles have more memory traffic for their arithmetic, so two sizes tell the two apart.
double fit_packing_share(double memory_rate, double wide_seconds, double narrow_seconds) {
  const TaskInfo wide = Trial(Arithmetic::product, Precision::float64, side).task();
  const TaskInfo narrow = Trial(Arithmetic::product, Precision::float64, narrow_side).task();
  const double count = wide.work / narrow.work;
  const double if_all_shows = (count * narrow.touched - wide.touched) / memory_rate;
  return std::clamp((count * narrow_seconds - wide_seconds) / if_all_shows, 0.01, 1.0);
}

}  // namespace

void probe_cpu(Cpu& cpu, std::uint64_t bytes_per_core, const Poll& poll) {
  cpu.core.latency = time_empty_tasks();
  cpu.first_touch_rate = time_first_touch(cpu.cores, bytes_per_core - blas_and_stack_bytes);
  const std::uint64_t bytes =
      round_down(std::min(bytes_per_core - blas_and_stack_bytes, 64 * mib), mib);
  const dense::BlasSession session(cpu.cores, {side, side});
  Cores cores(cpu.cores, bytes);
  cpu.core.memory_rate =
      cores.rate_of(9, [&](std::byte* arena) { std::memcpy(arena, arena + bytes / 2, bytes / 2); });

  std::map<std::pair<Arithmetic, Precision>, std::vector<double>> seconds;
  std::vector<double> alone;
  std::vector<double> narrow;
  const std::pair main{Arithmetic::product, Precision::float64};
  for (int round = 0; round < rounds; ++round) {
    for (const Precision precision : all_precisions) {
      for (const Arithmetic kind : all_arithmetic) {
        poll();
        cores.time(Trial(kind, precision, side, round % 2 == 0), cpu.cores,
                   seconds[{kind, precision}]);
      }
      // Nearly all of a long run's time goes to this one.
      cores.time(Trial(main.first, main.second, side, round % 2 != 0), cpu.cores, seconds[main]);
    }
    cores.time(Trial(main.first, main.second, narrow_side), cpu.cores, narrow, narrow_side);
    cores.time(Trial(main.first, main.second, side, round % 2 != 0), 1, alone);
  }
  cpu.core.packing_share =
      fit_packing_share(cpu.core.memory_rate, trimmed_mean(seconds[main]), trimmed_mean(narrow));
  for (const auto& [key, samples] : seconds) {
    const TaskInfo task = Trial(key.first, key.second, side).task();
    const double whole = trimmed_mean(samples);
    const double share = key.first == Arithmetic::product ? cpu.core.packing_share : 1;
    cpu.core.rate(key.first, key.second) =
        task.work / std::max(whole - share * task.touched / cpu.core.memory_rate, whole / 2);
  }
  cpu.lone_speedup = std::max(1.0, trimmed_mean(seconds[main]) / trimmed_mean(alone));
}

}  // namespace outcore::probe
