/// Random graphs through the public API, with real threads, disk and emulated devices.

#include <gtest/gtest.h>

#include "outcore/graph.h"
#include "runtime/engine.h"
#include "runtime/needs.h"
#include "support/random_blocks.h"
#include "support/seeds.h"

namespace outcore::testing {
namespace {

class RandomSession {
 public:
  explicit RandomSession(std::uint64_t seed) : dice_(seed), runtime_(random_options(dice_)) {
    detail::Engine::of(runtime_)->stress = {dice_.one_in(3) ? std::nullopt : std::optional(seed),
                                            true};
  }

  /// Returns the bytes written to the disk.
  std::uint64_t run_random_graph() {
    Graph graph(runtime_);
    std::vector<std::vector<Operand>> program(dice_.between(1, 80));
    for (std::size_t task = 0; task < program.size(); ++task) {
      if (dice_.one_in(30)) graph.phase("next");
      program[task] = random_operands(dice_, blocks_.all.size());
      add_task(graph, task, program[task]);
    }
    Plan plan = graph.plan();
    for (std::uint64_t runs = dice_.between(1, 4); runs > 0; --runs) {
      const Traffic before = runtime_.statistics().traffic;
      plan.run();
      const Traffic after = runtime_.statistics().traffic;
      EXPECT_EQ(plan.statistics().traffic,
                (Traffic{after.disk_read - before.disk_read, after.disk_write - before.disk_write,
                         after.to_device - before.to_device, after.from_device - before.from_device,
                         after.between_devices - before.between_devices}));
      for (std::size_t task = 0; task < program.size(); ++task) {
        apply_serially(task, program[task], expected_);
      }
    }
    return plan.statistics().traffic.disk_write;
  }

  /// Fails at a random task of a graph that changes only a matrix of its own.
  void run_failing_graph() {
    const Matrix<Word> own = runtime_.matrix<Word>({30, 20000}, {1, 20000});
    const std::uint64_t failing = dice_.between(0, 39);
    Graph graph(runtime_);
    for (std::uint64_t task = 0; task < 40; ++task) {
      graph
          .task("doomed", read(blocks_.all[dice_.between(0, blocks_.all.size() - 1)]),
                update(own(static_cast<Index>(dice_.between(0, 29)), 0)))
          .cpu([fails = task == failing](auto, View<Word> out) {
            std::fill_n(out.data, out.cols, 1);
            if (fails) throw std::range_error("as planned");
          })
          .cuda([](Stream, auto...) {});
    }
    EXPECT_THROW(graph.plan().run(), std::range_error);
  }

  bool equals_serial() {
    std::vector<Word> found(blocks_.all.size());
    Graph graph(runtime_);
    for (std::size_t n = 0; n < blocks_.all.size(); ++n) {
      graph.task("look", read(blocks_.all[n])).cpu([&found, n](auto block) {
        found[n] = value_of_block(block);
      });
    }
    graph.plan().run();
    return found == expected_;
  }

 private:
  static Options random_options(Dice& dice) {
    const std::uint64_t devices = dice.one_in(2) ? 0 : dice.between(1, 3);
    Options options{.device = devices > 0 ? "emulated:" + std::to_string(devices) : "cpu",
                    .threads = static_cast<int>(dice.between(1, 4))};
    if (devices > 0 && dice.one_in(3)) options.device.insert(0, "cpu+");
    if (dice.one_in(2)) options.device_memory = dice.between(1000, 2000) * kib;
    const Needs needs = needs_of_largest_task(options);
    options.memory = needs.least_memory + mib;
    return options;
  }

  void add_task(Graph& graph, Word number, const std::vector<Operand>& operands) {
    const auto with = [&](Mode mode) { return blocks_.named(operands, mode); };
    auto task = graph.task("random", read(with(Mode::read)), update(with(Mode::update)),
                           write(with(Mode::write)),
                           scratch<Word>(static_cast<Index>(dice_.between(0, 3) * 1000)));
    const auto kernel = [number, operands](auto read, auto updated, auto written, auto workspace) {
      std::fill(workspace.begin(), workspace.end(), number);
      apply_to_blocks(number, operands, read, updated, written);
    };
    if (dice_.one_in(5)) {
      task.io(kernel);
    } else if (dice_.one_in(4)) {
      task.cpu(kernel);
    } else {
      task.cpu(kernel).cuda([](Stream, auto...) { FAIL() << "there is no GPU"; });
    }
  }

  Dice dice_;
  Runtime runtime_;
  RandomBlocks blocks_{runtime_, dice_, 6, 8};
  std::vector<Word> expected_ = std::vector<Word>(blocks_.all.size());
};

TEST(RandomGraphs, EqualSerialExecutionAndMoveWhatWasPlanned) {
  int spilled = 0;
  for (int seed = 0; seed < seeds(60); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomSession session(seed);
    for (int graphs = 0; graphs < 3; ++graphs) spilled += session.run_random_graph() > 0 ? 1 : 0;
    if (seed % 2 == 0) session.run_failing_graph();
    ASSERT_TRUE(session.equals_serial());
  }
  EXPECT_GT(spilled, seeds(60));
}

}  // namespace
}  // namespace outcore::testing
