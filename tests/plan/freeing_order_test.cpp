#include "plan/freeing_order.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

namespace outcore {
namespace {

/// What each task finds in its blocks, and then what all blocks hold, if they run in that order.
std::vector<std::uint64_t> contents_seen(const SerialProgram& program,
                                         const std::vector<std::uint32_t>& order) {
  std::vector<std::uint64_t> seen(program.tasks.size());
  std::vector<std::uint64_t> blocks(program.blocks.size());
  for (const std::uint32_t task : order) {
    seen[task] = task + 1;
    for (const Operand& operand : program.tasks[task].operands) {
      if (needs_contents(operand.mode)) seen[task] = 31 * seen[task] + blocks[index(operand.block)];
    }
    for (const Operand& operand : program.tasks[task].operands) {
      if (changes_contents(operand.mode)) blocks[index(operand.block)] = seen[task];
    }
  }
  seen.insert(seen.end(), blocks.begin(), blocks.end());
  return seen;
}

TEST(FreeingOrder, GivesTheResultsOfTheOrderAsWritten) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    SerialProgram program;
    for (int n = 0; n < 30; ++n)
      program.blocks.push_back({1 + random() % 4096, random() % 2 == 0, random() % 3 == 0});
    for (int n = 0; n < 80; ++n) {
      SerialProgram::Task task{{}, random() % 2 == 0, random() % 4 != 0};
      for (std::uint32_t block = random() % 20; block < 30; block += 1 + random() % 30) {
        constexpr std::array modes{Mode::read, Mode::read, Mode::write, Mode::update};
        task.operands.push_back({BlockId{block}, modes[random() % modes.size()]});
      }
      program.tasks.push_back(task);
    }
    std::vector<std::uint32_t> written(program.tasks.size());
    std::iota(written.begin(), written.end(), 0);
    const std::vector<std::uint32_t> order = freeing_order(program);
    ASSERT_EQ(order.size(), written.size()) << seed;
    ASSERT_EQ(contents_seen(program, order), contents_seen(program, written)) << seed;
  }
}

TEST(FreeingOrder, UpdatesEachWeightAsSoonAsItsGradientIsMade) {
  SerialProgram program;
  program.blocks = {{4096, false, true}, {4096, false, true}, {4096, true}, {4096, true}};
  for (std::uint32_t weight = 0; weight < 2; ++weight)
    program.tasks.push_back({{{BlockId{weight}, Mode::read}, {BlockId{2 + weight}, Mode::write}}});
  for (std::uint32_t weight = 0; weight < 2; ++weight) {
    program.tasks.push_back({{{BlockId{weight}, Mode::update}}, true, true});
    program.tasks.push_back(
        {{{BlockId{weight}, Mode::update}, {BlockId{2 + weight}, Mode::read}}, true, true});
  }
  EXPECT_THAT(freeing_order(program), ::testing::ElementsAre(0, 2, 3, 1, 4, 5));
}

}  // namespace
}  // namespace outcore
