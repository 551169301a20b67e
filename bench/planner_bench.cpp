/// The planner's targets that need no run: traffic of textbook loop nests, and simulated GPUs. Each
/// plan passes the verifier. Prints a row for each, and fails if one is missed.

#include <fmt/core.h>

#include <cmath>

#include "outcore/graph.h"
#include "plan/arrange.h"
#include "workloads/dense/factors.h"

namespace outcore {
namespace {

bool all_met = true;

/// As `row` in harness.py.
void print_row(const std::string& what, const std::string& ours, const std::string& beside,
               double figure, const char* meaning, double target, bool at_most = true) {
  const bool met = at_most ? figure <= target : figure >= target;
  all_met &= met;
  fmt::print("| {} | {} | {} | **{:.2f}** {} ({} {}{}) |\n", what, ours, beside, figure, meaning,
             at_most ? "≤" : "≥", target, met ? "" : ", **missed**");
}

/// A loop nest over 32 × 32 tiles of 1024² doubles, on two cores with memory for 5% of one matrix.
/// Inputs start on the disk, and results end there.
class LoopNest {
 public:
  static constexpr Index tiles = 32;
  static constexpr Index side = 1024;
  static constexpr std::uint64_t tile_bytes = side * side * sizeof(double);

  enum class Start : std::uint8_t { on_disk, as_zeros };

  auto matrix(Start start) {
    const auto first = static_cast<Index>(
        graph_.blocks.add({{{tiles * side, tiles * side}, {side, side}}, sizeof(double)}));
    for (Index n = first; start == Start::on_disk && n < first + tiles * tiles; ++n) {
      start_.push_back(
          {static_cast<BlockId>(n), MemoryId::disk, static_cast<std::uint64_t>(n) * tile_bytes});
    }
    return [first](Index i, Index j) { return static_cast<BlockId>(first + i * tiles + j); };
  }

  void task(std::initializer_list<BlockId> read, BlockId updated) {
    std::vector<Operand> operands;
    for (const BlockId block : read) operands.push_back({block, Mode::read});
    operands.push_back({updated, Mode::update});
    graph_.add({.work = 2.0F * side * side * side}, operands);
  }

  void print(const char* name, double target) const {
    Machine machine{{disk_memory, {tiles * tiles * tile_bytes / 20, 2}}, nominal_hardware()};
    machine.hardware.cpu.cores = 2;
    const Problem problem{graph_, graph_.blocks, machine, {}, {}, start_, 1U << 20U, true};
    Arrangement arrangement = arrange(problem, Effort::full);
    const auto moved = [&] {
      const Traffic traffic = verify_and_summarise(arrangement.applied_to(problem)).traffic;
      return static_cast<double>(traffic.disk_read + traffic.disk_write) /
             (tiles * tiles * tile_bytes);
    };
    const double planned = moved();
    std::sort(arrangement.order.begin(), arrangement.order.end());
    print_row(name, "planned", fmt::format("as written: {:.1f} N²", moved()), planned, "N² moved",
              target);
  }

 private:
  TaskGraph graph_;
  std::vector<Location> start_;
};

void cholesky_traffic() {
  LoopNest nest;
  const auto a = nest.matrix(LoopNest::Start::on_disk);
  for (Index k = 0; k < LoopNest::tiles; ++k) {
    nest.task({}, a(k, k));
    for (Index i = k + 1; i < LoopNest::tiles; ++i) nest.task({a(k, k)}, a(i, k));
    for (Index i = k + 1; i < LoopNest::tiles; ++i) {
      for (Index j = k + 1; j <= i; ++j) nest.task({a(i, k), a(j, k)}, a(i, j));
    }
  }
  nest.print("right-looking Cholesky", 2.6);
}

void product_traffic() {
  LoopNest nest;
  const auto a = nest.matrix(LoopNest::Start::on_disk);
  const auto b = nest.matrix(LoopNest::Start::on_disk);
  const auto c = nest.matrix(LoopNest::Start::as_zeros);
  for (Index i = 0; i < LoopNest::tiles; ++i) {
    for (Index j = 0; j < LoopNest::tiles; ++j) {
      for (Index k = 0; k < LoopNest::tiles; ++k) nest.task({a(i, k), b(k, j)}, c(i, j));
    }
  }
  nest.print("i-j-k product", 13.5);
}

void floyd_warshall_traffic() {
  LoopNest nest;
  const auto d = nest.matrix(LoopNest::Start::on_disk);
  for (Index k = 0; k < LoopNest::tiles; ++k) {
    nest.task({}, d(k, k));
    for (Index n = 0; n < LoopNest::tiles; ++n) {
      if (n == k) continue;
      nest.task({d(k, k)}, d(k, n));
      nest.task({d(k, k)}, d(n, k));
    }
    for (Index i = 0; i < LoopNest::tiles; ++i) {
      for (Index j = 0; j < LoopNest::tiles; ++j) {
        if (i != k && j != k) nest.task({d(i, k), d(k, j)}, d(i, j));
      }
    }
  }
  nest.print("Floyd-Warshall", 17);
}

/// The simulated seconds of one of the library's factorisations, from and to host memory.
double simulate(const std::filesystem::path& machine, bool lu, int gpus,
                std::uint64_t device_memory, Index side) {
  constexpr Index order = 100'000;
  Runtime runtime({.device_memory = device_memory, .gpus = gpus, .machine = machine});
  const Matrix<double> a = runtime.matrix<double>({order, order}, {side, side});
  Graph graph(runtime);
  const auto on_host = [&](const char* name, const auto& access) {
    for (Index j = 0; j < a.grid().cols; ++j) {
      for (const Block<double>& tile : a.column(j, lu ? 0 : j)) {
        graph.task(name, access(tile)).touches(0).cpu([](auto) {});
      }
    }
  };
  on_host("start", [](Block<double> tile) { return write(tile); });
  graph.phase("factoring");
  if (lu) {
    dense::Lu<double>{a, runtime.matrix<int>({1, order}, {side, side}), true}.factor(graph);
  } else {
    dense::Cholesky<double>{a, true}.factor(graph);
  }
  graph.phase("returning");
  on_host("end", [](Block<double> tile) { return read(tile); });
  const Statistics planned = graph.plan().statistics();
  if (planned.scratch_bytes > 0) throw std::logic_error("the host's memory should hold it all");
  return planned.predicted_seconds;
}

void simulated_gpus(const std::filesystem::path& machine) {
  const auto best = [&](bool lu, int gpus, std::uint64_t device_memory) {
    double fastest = HUGE_VAL;
    for (const Index side : {1024, 1536, 2048, 3072, 4096}) {
      fastest = std::min(fastest, simulate(machine, lu, gpus, device_memory, side));
    }
    return fastest;
  };
  constexpr std::uint64_t small = 16'000'000'000;
  constexpr std::uint64_t boundless = 200'000'000'000;
  const auto in_seconds = [](const char* label, double seconds) {
    return fmt::format("{}: {:.2f} s", label, seconds);
  };
  for (const bool lu : {false, true}) {
    const double seconds = best(lu, 1, small);
    const double whole = best(lu, 1, boundless);
    print_row(lu ? "**simulated:** LU" : "**simulated:** Cholesky", in_seconds("16 GB", seconds),
              in_seconds("all in device memory", whole), seconds / whole, "of its time",
              lu ? 1.15 : 1.05);
    if (lu) continue;
    const double four = best(false, 4, small);
    print_row("**simulated:** on four GPUs", in_seconds("16 GB each", four), "the row above",
              seconds / four, "times as fast", 3.5, false);
  }
}

}  // namespace
}  // namespace outcore

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: planner_bench bench/ideal-gpus.json");
  outcore::cholesky_traffic();
  outcore::product_traffic();
  outcore::floyd_warshall_traffic();
  outcore::simulated_gpus(argv[1]);
  return outcore::all_met ? 0 : 3;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 2;
}
