/// Random graphs through the public API, with real threads, disk and emulated devices.

#include <gtest/gtest.h>

#include "outcore/graph.h"
#include "runtime/engine.h"
#include "runtime/needs.h"
#include "support/random_program.h"
#include "support/seeds.h"

namespace outcore::testing {
namespace {

using Word = std::uint64_t;

/// Every element of a block holds its value; anything else gives a value that no task makes.
Word value_of(View<const Word> block) {
  const Word first = block.data[0];
  const auto differs = [first](Word word) { return word != first; };
  return std::any_of(block.data, block.data + block.rows * block.cols, differs) ? ~first : first;
}

void run_task(Word task, const std::vector<Operand>& operands, Views<const Word> read,
              Views<Word> updated, Views<Word> written, std::span<Word> workspace) {
  std::fill(workspace.begin(), workspace.end(), task);
  std::vector<Word> values(operands.size());
  for (Index n = 0; n < read.size(); ++n) values[n] = value_of(read[n]);
  for (Index n = 0; n < updated.size(); ++n) values[read.size() + n] = value_of(updated[n]);
  apply_task(task, operands, [&](std::size_t i) -> Word& { return values[i]; });
  auto value = values.begin() + read.size();
  for (const Views<Word> changed : {updated, written}) {
    for (Index n = 0; n < changed.size(); ++n) {
      std::fill_n(changed[n].data, changed[n].rows * changed[n].cols, *value++);
    }
  }
}

class RandomSession {
 public:
  explicit RandomSession(std::uint64_t seed) : dice_(seed), runtime_(random_options(dice_)) {
    detail::Engine::of(runtime_)->stress = {dice_.one_in(3) ? std::nullopt : std::optional(seed),
                                            true};
    for (std::uint64_t count = dice_.between(3, 6); count > 0; --count) {
      const auto length = [&](Word most) { return static_cast<Index>(dice_.between(1, most)); };
      const Extent tile = dice_.one_in(4) ? Extent{1, 1} : Extent{100 + length(50), length(150)};
      const Matrix<Word>& matrix = matrices_.emplace_back(
          runtime_.matrix<Word>({length(8 * tile.rows), length(8 * tile.cols)}, tile));
      for (Index j = 0; j < matrix.grid().cols; ++j) {
        for (const Block<Word>& block : matrix.column(j)) blocks_.push_back(block);
      }
    }
    expected_.resize(blocks_.size());
  }

  /// Returns the bytes written to the disk.
  std::uint64_t run_random_graph() {
    Graph graph(runtime_);
    std::vector<std::vector<Operand>> program(dice_.between(1, 80));
    for (std::size_t task = 0; task < program.size(); ++task) {
      if (dice_.one_in(30)) graph.phase("next");
      program[task] = random_operands(dice_, blocks_.size());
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
          .task("doomed", read(blocks_[dice_.between(0, blocks_.size() - 1)]),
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
    std::vector<Word> found(blocks_.size());
    Graph graph(runtime_);
    for (std::size_t n = 0; n < blocks_.size(); ++n) {
      graph.task("look", read(blocks_[n])).cpu([&found, n](auto block) {
        found[n] = value_of(block);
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
    // Just enough for the largest task that can occur, whatever this machine's overheads are.
    Runtime probe(options);
    const Needs needs = needs_of(probe, [](Graph& graph) {
      graph.task("largest", scratch<char>(1000 * kib)).cpu([](auto) {}).cuda([](Stream, auto) {});
    });
    options.memory = needs.least_memory + mib;
    return options;
  }

  void add_task(Graph& graph, Word number, const std::vector<Operand>& operands) {
    const auto with = [&](Mode mode) {
      std::vector<Block<Word>> blocks;
      for (const Operand& operand : operands) {
        if (operand.mode == mode) blocks.push_back(blocks_[index(operand.block)]);
      }
      return blocks;
    };
    auto task = graph.task("random", read(with(Mode::read)), update(with(Mode::update)),
                           write(with(Mode::write)),
                           scratch<Word>(static_cast<Index>(dice_.between(0, 3) * 1000)));
    const auto kernel = [number, operands](auto... views) { run_task(number, operands, views...); };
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
  std::vector<Matrix<Word>> matrices_;
  std::vector<Block<Word>> blocks_;
  std::vector<Word> expected_;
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
