/// Random graphs on random machines, run step by step in random order on a model of the memories.

#include <gtest/gtest.h>

#include <map>

#include "plan/cluster/division.h"
#include "plan/dispatcher.h"
#include "plan/verifier.h"
#include "support/random_program.h"
#include "support/seeds.h"
#include "support/sketch.h"

namespace outcore::testing {
namespace {

Sketch random_sketch(Dice& dice) {
  Sketch sketch(0, std::vector<std::uint64_t>(dice.one_in(2) ? 0 : dice.between(1, 3)));
  for (std::uint64_t arrays = dice.between(1, 6); arrays > 0; --arrays) {
    const auto length = [&](std::uint64_t most) {
      return static_cast<Index>(dice.between(1, most));
    };
    sketch.graph.blocks.add(
        {{{length(9), length(9)}, {length(3), length(3)}}, dice.between(1, 5000)});
  }
  sketch.machine.host_helps = dice.one_in(2);
  for (std::size_t a = 0; a < sketch.machine.devices(); ++a) {
    for (std::size_t b = 0; b < a; ++b)
      sketch.link(a, b, 20e9 * static_cast<double>(dice.between(0, 2)));
  }
  const BlockTable& blocks = sketch.graph.blocks;
  std::uint64_t needed = 0;
  for (std::uint32_t block = 0; block < blocks.size(); ++block) {
    if (dice.one_in(2)) sketch.store(BlockId{block});
    if (dice.one_in(4)) sketch.graph.blocks.discard(BlockId{block});
    needed = std::max(needed, blocks[BlockId{block}].bytes);
  }
  const std::uint64_t usable = blocks.size();
  const BlockId workspace = sketch.block(dice.between(1, 8));
  sketch.graph.blocks.discard(workspace);

  for (std::uint64_t tasks = dice.between(1, 150); tasks > 0; --tasks) {
    if (dice.one_in(40)) sketch.graph.begin_phase("");
    std::vector<Operand> operands = random_operands(dice, usable);
    if (dice.one_in(5)) operands.push_back({workspace, Mode::scratch});
    const bool io = dice.one_in(4);
    const bool repeatable = dice.one_in(4);
    for (Operand& operand : operands) {
      if (repeatable && operand.mode != Mode::scratch) operand.mode = Mode::write;
    }
    if (repeatable) {
      std::ranges::sort(operands, {}, &Operand::block);
      operands.erase(std::unique(operands.begin(), operands.end(),
                                 [](auto a, auto b) { return a.block == b.block; }),
                     operands.end());
    }
    const TaskId task = sketch.task(operands, {.work = static_cast<float>(dice.between(0, 9)),
                                               .io = io,
                                               .runs_on_device = !io && !dice.one_in(4)});
    for (const Operand& operand : operands) {
      if (repeatable && operand.mode == Mode::write)
        sketch.graph.add_repeat({{task, 0, 0, dice.one_in(2) ? 0.F : 99.F}, operand.block});
    }
    std::uint64_t bytes = 0;
    for (const Operand& operand : operands) bytes += blocks[operand.block].bytes;
    needed = std::max(needed, bytes);
  }
  for (std::size_t memory = 1; memory < sketch.machine.memories.size(); ++memory) {
    sketch.machine.memories[memory].capacity =
        needed + (dice.one_in(3) ? 0 : dice.between(0, 60)) * page_bytes;
  }
  return sketch;
}

/// A value for each page of each memory. All pages of a block hold the block's value.
class Memories {
 public:
  explicit Memories(const Problem& problem) : problem_(problem) {}

  void set(const Location& at, std::uint64_t value) {
    for (std::uint64_t n = 0; n < problem_.blocks[at.block].bytes; n += page_bytes) {
      pages_[{at.memory, at.address + n}] = value;
    }
  }

  std::uint64_t get(const Location& at) {
    const std::uint64_t value = pages_[{at.memory, at.address}];
    for (std::uint64_t n = 0; n < problem_.blocks[at.block].bytes; n += page_bytes) {
      if (pages_[{at.memory, at.address + n}] != value) return ~value;
    }
    return value;
  }

  void run(const Step& step, std::span<const std::uint64_t> addresses) {
    if (step.kind == StepKind::zero) return set({step.block, step.to, addresses[0]}, 0);
    if (step.kind == StepKind::move) {
      return set({step.block, step.to, addresses[1]}, get({step.block, step.from, addresses[0]}));
    }
    const auto operands = problem_.graph.operands(step.task);
    std::vector<std::uint64_t> values;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      values.push_back(
          needs_contents(operands[i].mode) ? get({operands[i].block, step.to, addresses[i]}) : 7);
    }
    apply_task(index(step.task), operands,
               [&](std::size_t i) -> std::uint64_t& { return values[i]; });
    for_each_overwritten(problem_.graph, step, addresses, [&](BlockId block, std::uint64_t at) {
      set({block, step.to, at},
          values[std::ranges::find(operands, block, &Operand::block) - operands.begin()]);
    });
    repeats += step.kind == StepKind::repeat ? 1 : 0;
  }

  static inline int repeats = 0;

 private:
  const Problem& problem_;
  std::map<std::pair<MemoryId, std::uint64_t>, std::uint64_t> pages_;
};

/// Returns whether running the steps in a random topological order equals serial execution.
bool equals_serial(const Problem& problem, Dice& dice,
                   const std::function<void(Window&)>& tamper = {}) {
  std::vector<std::uint64_t> expected(problem.blocks.size());
  Memories memories(problem);
  for (const Location& at : problem.start) {
    memories.set(at, expected[index(at.block)] = mix(0, index(at.block)));
  }
  for (std::uint32_t task = 0; task < problem.graph.size(); ++task) {
    apply_serially(task, problem.graph.operands(TaskId{task}), expected);
  }

  const std::size_t lanes = lane_count(problem.machine);
  Dispatcher dispatcher(problem, dice.between(0, 1U << 30U));
  StepPlanner planner(problem);
  while (const Window* planned = planner.next_window()) {
    Window window = *planned;
    if (tamper) tamper(window);
    dispatcher.start(window);
    while (!dispatcher.done()) {
      const auto lane = static_cast<LaneId>(dice.between(0, lanes - 1));
      if (!dispatcher.has_ready(lane)) continue;
      const std::uint32_t step = dispatcher.take(lane);
      memories.run(window.steps[step], window.addresses_of(step));
      dispatcher.finish(step);
    }
  }
  for (const Location& at : planner.locations()) {
    if (memories.get(at) != expected[index(at.block)]) return false;
  }
  return true;
}

TEST(RandomPlans, PassTheVerifierAndEqualSerialExecutionInAnyOrder) {
  int spilled = 0;
  for (int seed = 0; seed < seeds(1500); ++seed) {
    Dice dice(seed);
    Sketch sketch = random_sketch(dice);
    Problem problem = sketch.arranged();
    problem.window_entries = dice.one_in(2) ? dice.between(1, 200) : 100000;
    problem.end_on_disk = dice.one_in(5);
    problem.repeats = dice.one_in(2) ? RepeatRule::cheap : RepeatRule::all;
    Summary summary;
    ASSERT_NO_THROW(summary = verify_and_summarise(problem)) << "seed " << seed;
    ASSERT_TRUE(equals_serial(problem, dice)) << "seed " << seed;
    spilled += summary.traffic.disk_write > 0 ? 1 : 0;
  }
  EXPECT_GT(spilled, seeds(750));
  EXPECT_GT(Memories::repeats, seeds(750));
}

TEST(RandomPlans, ThoseThatGoWrongWithAWaitRemovedAreRejected) {
  int wrong = 0;
  for (int seed = 0; seed < seeds(1000); ++seed) {
    Dice dice(seed);
    Sketch sketch = random_sketch(dice);
    const Problem problem = sketch.ordered();
    Verifier verifier(problem.graph, problem.blocks, problem.machine, problem.start);
    bool rejected = false;
    const bool right = equals_serial(problem, dice, [&](Window& window) {
      if (window.waits.empty()) return;
      const std::uint64_t removed = dice.between(0, window.waits.size() - 1);
      window.waits.erase(window.waits.begin() + static_cast<std::ptrdiff_t>(removed));
      for (Step& step : window.steps) step.first_wait -= step.first_wait > removed ? 1 : 0;
      try {
        verifier.check(window);
      } catch (const InvalidPlan&) {
        rejected = true;
      }
    });
    ASSERT_TRUE(right || rejected) << "seed " << seed;
    wrong += right ? 0 : 1;
  }
  EXPECT_GT(wrong, seeds(50));
}

/// Its blocks start as zeros, or with random ranks.
Division random_division(Dice& dice, Sketch& sketch, std::vector<RankId>& holders) {
  const std::uint64_t ranks = dice.between(2, 9);
  sketch.machine.hardware.cluster.nodes = static_cast<int>(ranks);
  sketch.machine.host_helps = false;
  for (std::uint32_t task = 0; task < sketch.graph.size(); ++task) {
    TaskInfo& info = sketch.graph[TaskId{task}];
    if (dice.one_in(4)) info.position = static_cast<std::uint16_t>(dice.between(0, UINT16_MAX));
    if (dice.one_in(10) && !info.runs_on_device) info.role = Role::for_host;
  }
  while (holders.size() < sketch.graph.blocks.size()) {
    holders.push_back(dice.one_in(3)   ? nobody
                      : dice.one_in(9) ? everyone
                                       : dice.between(0, ranks - 1));
  }
  return divide({sketch.graph, sketch.graph.blocks, sketch.machine, {}, {}, {}}, holders,
                Effort::glance);
}

TEST(RandomDivisions, PassTheVerifiersAndDoNotDeadlockInAnyWindows) {
  int sending = 0;
  for (int seed = 0; seed < seeds(500); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Sketch sketch = random_sketch(dice);
    std::vector<RankId> holders;
    const Division division = random_division(dice, sketch, holders);
    ASSERT_NO_THROW(verify(sketch.graph, holders, division));
    for (const Share& share : division.shares) {
      ASSERT_NO_THROW(verify_and_summarise(share.arrangement.applied_to(
          {share.graph, share.graph.blocks, sketch.machine, {}, {}, {}})));
    }
    Summary summary;
    ASSERT_NO_THROW(summary = summarise(division, sketch.machine, dice.between(1, 300), false));
    sending += summary.traffic.between_ranks > 0 ? 1 : 0;
  }
  EXPECT_GT(sending, seeds(450));
}

TEST(RandomDivisions, ThoseWithAMessageTurnedRoundOrForOtherHoldersAreRejected) {
  int rejected = 0;
  for (int seed = 0; seed < seeds(100); ++seed) {
    Dice dice(seed);
    Sketch sketch = random_sketch(dice);
    std::vector<RankId> holders;
    Division division = random_division(dice, sketch, holders);
    try {
      verify(sketch.graph, std::vector<RankId>(holders.size(), 0), division);
    } catch (const InvalidPlan&) {
      ++rejected;
    }
    TaskGraph& first = division.shares[0].graph;
    for (std::uint32_t task = 0; task < first.size(); ++task) {
      if (first[TaskId{task}].role != Role::send) continue;
      first[TaskId{task}].role = Role::receive;
      EXPECT_THROW(verify(sketch.graph, holders, division), InvalidPlan) << seed;
      break;
    }
  }
  EXPECT_GE(rejected, seeds(90));
}

}  // namespace
}  // namespace outcore::testing
