#include "plan/verifier.h"

#include <gmock/gmock.h>

#include "support/sketch.h"

namespace outcore::testing {
namespace {

using ::testing::HasSubstr;

constexpr MemoryId disk = MemoryId::disk;
constexpr MemoryId host = MemoryId::host;
constexpr std::uint64_t page = page_bytes;

/// A correct plan written by hand, for each test to break in one way.
class HandMadePlan : public ::testing::Test {
 protected:
  struct Line {
    Step step;
    std::vector<std::uint64_t> addresses;
    std::vector<std::uint32_t> waits;
  };

  static Step move(BlockId block, MemoryId from, MemoryId to) {
    return {.kind = StepKind::move, .from = from, .to = to, .block = block};
  }

  /// The verifier's complaint; empty if it has none.
  std::string verdict() {
    Window window;
    for (Line line : lines_) {
      line.step.first_address = static_cast<std::uint32_t>(window.addresses.size());
      line.step.first_wait = static_cast<std::uint32_t>(window.waits.size());
      window.steps.push_back(line.step);
      window.addresses.insert(window.addresses.end(), line.addresses.begin(), line.addresses.end());
      window.waits.insert(window.waits.end(), line.waits.begin(), line.waits.end());
    }
    try {
      Verifier verifier(sketch_.graph, sketch_.graph.blocks, sketch_.machine, sketch_.start);
      verifier.check(window);
      verifier.finish(end_);
    } catch (const InvalidPlan& invalid) {
      return invalid.what();
    }
    return "";
  }

  Sketch sketch_{2, {2}};
  BlockId a_ = sketch_.stored();
  BlockId b_ = sketch_.stored();
  BlockId c_ = sketch_.block();
  TaskId change_a_ = sketch_.task({updates(a_)});
  TaskId read_b_ = sketch_.task({reads(b_)});
  TaskId make_c_ = sketch_.task({reads(a_), writes(c_)});
  std::vector<Line> lines_{
      {move(a_, disk, host), {0, 0}, {}},     {{.task = change_a_}, {0}, {0}},
      {move(a_, host, disk), {0, 0}, {0, 1}}, {move(b_, disk, host), {page, 0}, {2}},
      {{.task = read_b_}, {0}, {3}},          {move(a_, disk, host), {0, page}, {2}},
      {{.task = make_c_}, {page, 0}, {4, 5}},
  };
  std::vector<Location> end_{{a_, disk, 0}, {b_, disk, page}, {c_, host, 0}};
};

TEST_F(HandMadePlan, IsAccepted) { EXPECT_EQ(verdict(), ""); }

TEST_F(HandMadePlan, AWaitThatOthersImplyMayBeLeftOut) {
  lines_[2].waits = {1};
  EXPECT_EQ(verdict(), "");
}

TEST_F(HandMadePlan, ATaskThatDoesNotWaitForItsLoadIsRejected) {
  lines_[4].waits = {2};
  EXPECT_THAT(verdict(), HasSubstr("step 4: it races with step 3"));
}

TEST_F(HandMadePlan, ReusingAnAddressThatIsStillBeingReadIsRejected) {
  lines_[3].waits = {1};
  EXPECT_THAT(verdict(), HasSubstr("step 3: it races with step 2"));
}

TEST_F(HandMadePlan, ACycleIsRejected) {
  lines_[0].waits = {1};
  EXPECT_THAT(verdict(), HasSubstr("cycle"));
}

TEST_F(HandMadePlan, LoadingAnOldVersionIsRejected) {
  lines_[2].addresses[1] = 2 * page;
  EXPECT_THAT(verdict(), HasSubstr("it sees version 0 of block 0, not version 1"));
}

TEST_F(HandMadePlan, TheWrongBlockIsRejected) {
  lines_[3].addresses[0] = 0;
  EXPECT_THAT(verdict(), HasSubstr("block 1 is not at address 0"));
}

TEST_F(HandMadePlan, OperandsThatOverlapAreRejected) {
  lines_[6].addresses[1] = page;
  EXPECT_THAT(verdict(), HasSubstr("step 6: block 0 is not at address"));
}

TEST_F(HandMadePlan, AnAddressOverTheBudgetIsRejected) {
  lines_[6].addresses[1] = 2 * page;
  EXPECT_THAT(verdict(), HasSubstr("over the budget"));
}

TEST_F(HandMadePlan, AnAddressThatWrapsAroundIsRejected) {
  lines_[6].addresses[1] = -page;
  EXPECT_THAT(verdict(), HasSubstr("over the budget"));
}

TEST_F(HandMadePlan, AStepThatCannotBeCarriedOutIsRejected) {
  lines_.push_back({{.kind = StepKind::zero, .to = disk, .block = c_}, {0}, {}});
  EXPECT_THAT(verdict(), HasSubstr("the disk cannot compute"));
  sketch_.graph[change_a_].runs_on_host = false;
  EXPECT_THAT(verdict(), HasSubstr("cannot run there"));
  lines_[0].addresses.pop_back();
  EXPECT_THAT(verdict(), HasSubstr("wrong number of addresses"));
}

TEST_F(HandMadePlan, AnUnalignedAddressIsRejected) {
  lines_[0].addresses[1] = 8;
  EXPECT_THAT(verdict(), HasSubstr("not aligned"));
}

TEST_F(HandMadePlan, AMoveWithNoLinkIsRejected) {
  lines_[0].step.to = Machine::device(0);
  EXPECT_THAT(verdict(), HasSubstr("no link"));
}

TEST_F(HandMadePlan, ATaskOnADeviceWithoutAKernelIsRejected) {
  lines_[1].step.to = Machine::device(0);
  EXPECT_THAT(verdict(), HasSubstr("cannot run there"));
}

TEST_F(HandMadePlan, ZeroingABlockInPlaceOfLoadingItIsRejected) {
  lines_[0] = {{.kind = StepKind::zero, .block = a_}, {0}, {}};
  EXPECT_THAT(verdict(), HasSubstr("zeroes a block that has contents"));
}

TEST_F(HandMadePlan, ATaskThatRunsTwiceOrNeverIsRejected) {
  lines_.push_back(lines_.back());
  EXPECT_THAT(verdict(), HasSubstr("runs twice"));
  lines_.resize(6);
  EXPECT_THAT(verdict(), HasSubstr("task 2 never runs"));
}

TEST_F(HandMadePlan, LosingABlockOrItsLastVersionIsRejected) {
  end_.pop_back();
  EXPECT_THAT(verdict(), HasSubstr("block 2 is lost"));
  lines_[2].addresses[1] = lines_[5].addresses[0] = 2 * page;
  EXPECT_THAT(verdict(), HasSubstr("block 0 is left in an old version"));
}

}  // namespace
}  // namespace outcore::testing
