/// What the fuzzers have found, each cut down to its cause.

#include <gtest/gtest.h>

#include "checkpoint/manifest.h"
#include "fuzz/targets.h"
#include "support/errors.h"
#include "support/serialize.h"

namespace outcore::fuzz {
namespace {

void expect_refused(void (*feed)(Rig&, std::string_view), const std::string& input,
                    const std::string& words) {
  Rig rig;
  EXPECT_THAT([&] { feed(rig, input); }, testing::fails_with(ErrorKind::bad_input, words));
}

TEST(FuzzFinds, ALogThatClaimsMoreThanAFileCanHold) {
  constexpr std::uint64_t zero = 0;
  Manifest manifest;
  manifest.logs = {{0, 0, ~zero}};
  std::string input = format_manifest(manifest);
  input.replace(input.size() - sizeof zero, sizeof zero, divider);
  expect_refused(
      feed_checkpoint, input + pack(zero, zero, ~zero / 2, zero),
      "outcore.log.0.0: the checkpoint is damaged: it is shorter than the manifest says");
}

}  // namespace
}  // namespace outcore::fuzz
