#include <gtest/gtest.h>

#include <sstream>

#include "fuzz/targets.h"

namespace outcore::fuzz {
namespace {

TEST(FuzzTargets, TakeAllTheirSeeds) {
  Rig rig;
  for (const Target& target : targets) {
    int seeds = 0;
    for (const auto& seed : std::filesystem::directory_iterator(
             std::filesystem::path(OUTCORE_FUZZ_SEEDS) / target.name)) {
      std::ostringstream bytes;
      bytes << std::ifstream(seed.path(), std::ios::binary).rdbuf();
      EXPECT_NO_THROW(target.feed(rig, bytes.str())) << seed.path();
      ++seeds;
    }
    EXPECT_GT(seeds, 0) << target.name;
    EXPECT_THROW(target.feed(rig, "PK\3\4\nthis is no input"), Error) << target.name;
  }
}

}  // namespace
}  // namespace outcore::fuzz
