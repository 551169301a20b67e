/// Random jobs of several graphs, stopped again and again and resumed in other budgets.
/// tests/cli/test_ranks.py also runs these on several ranks.

#include <gtest/gtest.h>

#include <array>

#include "outcore/graph.h"
#include "outcore/ranks.h"
#include "runtime/engine.h"
#include "runtime/needs.h"
#include "support/errors.h"
#include "support/folder.h"
#include "support/random_blocks.h"
#include "support/seeds.h"

namespace outcore::testing {
namespace {

struct Refusal : std::exception {
  explicit Refusal(Index its_code) : code(its_code) {}
  Index code;
};

/// The first rank's.
std::filesystem::path shared(const Folder& folder) {
  return Runtime()
      .pin([&] {
        std::array<char, 512> name{};
        folder.path().native().copy(name.data(), name.size() - 1);
        return name;
      })
      .data();
}

/// Raises `stop` after so many kernels on this rank.
struct Fuse {
  std::atomic<Index> left;
  std::atomic<bool> stop = false;

  void burn() {
    if (--left == 0) stop = true;
  }
};

class RandomJob {
 public:
  RandomJob(std::uint64_t seed, Runtime& runtime, Fuse& fuse)
      : dice_(seed), runtime_(runtime), fuse_(fuse) {}

  void run() {
    for (int graphs = 0; graphs < 4; ++graphs) {
      run_graph();
      if (dice_.one_in(3)) recover();
    }
    Graph graph(runtime_);
    std::vector<Word> found(blocks_.all.size());
    for (std::size_t n = 0; n < blocks_.all.size(); ++n) look(graph, n, found[n]);
    graph.plan().run();
    EXPECT_EQ(found, expected_);
  }

 private:
  void look(Graph& graph, std::size_t block, Word& seen) const {
    graph.task("look", read(blocks_.all[block])).for_host().cpu([&seen](auto of) {
      seen = value_of_block(of);
    });
  }

  void run_graph() {
    Graph graph(runtime_);
    std::vector<std::vector<Operand>> program(dice_.between(1, 70));
    const std::size_t watched = dice_.between(0, blocks_.all.size() - 1);
    const std::size_t when = dice_.between(0, program.size() - 1);
    Word seen = 1;
    for (std::size_t task = 0; task < program.size(); ++task) {
      if (task == when) look(graph, watched, seen);
      add_task(graph, task, program[task] = random_operands(dice_, blocks_.all.size()));
    }
    const Matrix<Word>* dropped = dice_.one_in(3) ? &blocks_.matrices[1] : nullptr;
    if (dropped != nullptr) graph.discard(*dropped);
    std::uint64_t passes = dice_.between(1, 4);
    graph.plan().repeat([&] {
      for (std::size_t task = 0; task < program.size(); ++task) {
        EXPECT_TRUE(task != when || seen == expected_[watched]);
        apply_serially(task, program[task], expected_);
      }
      for (std::size_t n = 0; dropped != nullptr && n < blocks_.all.size(); ++n) {
        if (blocks_.all[n].array == (*dropped)(0, 0).array) expected_[n] = 0;
      }
      return --passes > 0;
    });
  }

  void add_task(Graph& graph, Word number, const std::vector<Operand>& operands) {
    const auto with = [&](Mode mode) { return blocks_.named(operands, mode); };
    const auto kernel = [this, number, operands](auto read, auto updated, auto written) {
      fuse_.burn();
      apply_to_blocks(number, operands, read, updated, written);
    };
    auto task = graph.task("random", read(with(Mode::read)), update(with(Mode::update)),
                           write(with(Mode::write)));
    if (dice_.one_in(3)) task.near(static_cast<double>(dice_.between(0, 99)) / 100);
    if (dice_.one_in(25)) task.for_host();
    dice_.one_in(5) ? task.io(kernel) : task.cpu(kernel).cuda([](Stream, auto...) {});
  }

  /// From a graph that fails while blocks are on their way.
  void recover() {
    const Matrix<Word> own = runtime_.matrix<Word>({12, 20000}, {1, 20000});
    const auto failing = static_cast<Index>(dice_.between(0, 29));
    Graph graph(runtime_);
    graph.may_throw<Refusal>(&Refusal::code);
    for (Index task = 0; task < 30; ++task) {
      graph
          .task("doomed", read(blocks_.all[dice_.between(0, blocks_.all.size() - 1)]),
                update(own(task * 7 % 12, 0)))
          .cpu([=](auto...) {
            if (task == failing) throw Refusal(task);
          });
    }
    try {
      graph.plan().run();
      ADD_FAILURE() << "it did not fail";
    } catch (const Refusal& refusal) {
      EXPECT_EQ(refusal.code, failing);
    }
  }

  Dice dice_;
  Runtime& runtime_;
  Fuse& fuse_;
  RandomBlocks blocks_{runtime_, dice_, 5, 7};
  std::vector<Word> expected_ = std::vector<Word>(blocks_.all.size());
};

Options tight_options(Dice& dice, Options options) {
  options.threads = static_cast<int>(dice.between(1, 3));
  const Needs needs = needs_of_largest_task(options);
  options.memory = needs.least_memory + mib * (1 + count_ranks() / 2 + dice.between(0, 1));
  return options;
}

TEST(RandomJobs, EqualSerialExecution) {
  int spilled = 0;
  for (int seed = 0; seed < seeds(48) / count_ranks(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Fuse fuse{0};
    Runtime runtime(tight_options(dice, {.device = seed % 3 == 0 ? "emulated:2" : "cpu"}));
    detail::Engine::of(runtime)->stress.poison = true;
    RandomJob(seed, runtime, fuse).run();
    const Traffic traffic = runtime.statistics().traffic;
    EXPECT_EQ(traffic.between_ranks > 0, count_ranks() > 1);
    spilled += traffic.disk_write > 0 ? 1 : 0;
  }
  if (count_ranks() < 3) {
    EXPECT_GT(spilled, seeds(3));
  }
}

TEST(RandomJobs, GoOnFromWhereverTheyAreStopped) {
  const Folder folder;
  const std::filesystem::path path = shared(folder);
  int resumed = 0;
  for (int seed = 0; seed < seeds(24) / count_ranks(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    for (Index attempt = 0;; ++attempt) {
      Fuse fuse{static_cast<Index>(dice.between(1, 80 / count_ranks())) + 4 * attempt +
                this_rank()};
      const Checkpoints checkpoints{path, dice.one_in(4) ? 1e-3 : 1e3};
      Options options = tight_options(
          dice, {.device = seed % 3 == 0 ? "emulated:2" : "cpu", .checkpoints = checkpoints});
      options.stop = &fuse.stop;
      Runtime runtime(options);
      resumed += runtime.statistics().resumed ? 1 : 0;
      try {
        RandomJob(seed, runtime, fuse).run();
        runtime.finish();
        break;
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::suspended) << error.what();
      }
    }
    EXPECT_TRUE(this_rank() > 0 || std::filesystem::is_empty(path));
  }
  EXPECT_GT(resumed, seeds(30) / count_ranks());
}

TEST(Checkpoints, HoldOnlyChangedLiveBlocksAndLoseNoFinishedTask) {
  const Folder folder;
  constexpr Index tasks = 30;
  Index launched = 0;
  Statistics last;
  for (const Index burning : {12, 9, 100}) {
    std::atomic<bool> stop = false;
    Runtime runtime({.memory = 64 * mib,
                     .device = "cpu",
                     .threads = 1,
                     .stop = &stop,
                     .checkpoints = {{folder.path()}}});
    const auto line = runtime.matrix<char>({tasks, mib}, {1, mib});
    const auto passing = runtime.matrix<char>({tasks, mib}, {1, mib});
    Graph graph(runtime);
    graph.keep_order();
    graph.discard(passing);
    for (Index n = 0, end = launched + burning; n < tasks; ++n) {
      graph.task("next", write(line(n, 0)), write(passing(n, 0))).cpu([&, end](auto...) {
        if (++launched != end) return;
        stop = true;
        std::this_thread::sleep_for(std::chrono::milliseconds(400));
      });
    }
    if (burning > tasks) {
      graph.plan().run();
    } else {
      EXPECT_THAT([&] { graph.plan().run(); }, fails_with(ErrorKind::suspended, "again"));
      EXPECT_EQ(runtime.statistics().checkpoint_bytes, burning * mib);
    }
    last = runtime.statistics();
  }
  EXPECT_EQ(launched, tasks);
  EXPECT_TRUE(last.resumed);
}

TEST(Checkpoints, TellApartWhatTheHostPutsInOneBlockTimeAndAgain) {
  const Folder folder;
  for (const bool stops : {true, false}) {
    std::atomic<bool> stop = false;
    Runtime runtime({.device = "cpu", .stop = &stop, .checkpoints = {{folder.path()}}});
    const auto buffer = runtime.matrix<int>({1, 1}, {1, 1});
    std::array<int, 3> squares{};
    Graph first(runtime);
    for (int n = 0; n < 3; ++n) {
      first.task("take", write(buffer(0, 0))).for_host().cpu([n](View<int> x) { x(0, 0) = n + 2; });
      first.task("square", update(buffer(0, 0))).cpu([](View<int> x) { x(0, 0) *= x(0, 0); });
      first.fetch(buffer(0, 0), &squares[n]);
    }
    first.plan().run();
    EXPECT_EQ(squares, (std::array{4, 9, 16}));
    EXPECT_EQ(runtime.statistics().resumed, !stops);
    if (!stops) break;
    stop = true;
    Graph second(runtime);
    second.task("more", update(buffer(0, 0))).cpu([](View<int>) {});
    EXPECT_THAT([&] { second.plan().run(); }, fails_with(ErrorKind::suspended, "again"));
  }
}

TEST(Seats, RanksGetEqualSharesOfTheGpus) {
  const auto share = [](const std::vector<int>& gpus, int turn, int sharers) {
    return share_of(gpus, {.gpu_turn = turn, .gpu_sharers = sharers});
  };
  EXPECT_EQ(share({0, 1, 2, 3}, 0, 1), (std::vector{0, 1, 2, 3}));
  EXPECT_EQ(share({4, 5, 6, 7, 8}, 1, 2), (std::vector{6, 7}));
  EXPECT_EQ(share({0, 1}, 3, 4), std::vector{1});
}

}  // namespace
}  // namespace outcore::testing
