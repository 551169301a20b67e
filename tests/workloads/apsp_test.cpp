#include <gtest/gtest.h>

#include "outcore/shortest_paths.h"
#include "support/errors.h"
#include "support/folder.h"

namespace outcore {
namespace {

TEST(Apsp, TheFilesOfAnEdgeListShareTheirVertices) {
  const testing::Folder folder;
  const std::vector parts{folder.write("a.txt", "70 5 2\n"), folder.write("empty.txt", ""),
                          folder.write("b.csv", "target,source,weight\n900,5,0.5\n")};
  Runtime runtime({.device = "cpu"});
  const ApspResult result = apsp(runtime, parts);
  EXPECT_EQ(result.run.size.rows, 3);
  EXPECT_EQ(result.edges, 2);
  EXPECT_EQ(result.longest_distance, 2.5);

  const std::vector mixed{parts[0], folder.write("c.col", "p edge 2 1\ne 1 2\n")};
  EXPECT_THAT([&] { apsp(runtime, mixed); },
              testing::fails_with(ErrorKind::bad_input, "c.col: it holds a whole graph"));
}

}  // namespace
}  // namespace outcore
