#include <gmock/gmock.h>

#include "outcore/graph.h"
#include "support/errors.h"
#include "support/folder.h"

namespace outcore {
namespace {

class ChangedInput : public ::testing::Test {
 protected:
  std::filesystem::path write_value(int value) const {
    return folder.write(
        "a.mtx", "%%MatrixMarket matrix array real general\n1 1\n" + std::to_string(value) + "\n");
  }

  double value_in(const MatrixFile& file) {
    const Matrix<double> matrix = runtime.matrix<double>({1, 1}, {1, 1});
    double value = 0;
    Graph graph(runtime);
    graph.load(file, matrix);
    graph.fetch(matrix(0, 0), &value);
    graph.plan().run();
    return value;
  }

  testing::Folder folder;
  Runtime runtime{{.device = "cpu"}};
};

TEST_F(ChangedInput, IsAnErrorOnlyForWhatWasOpenedBefore) {
  // One change follows another at once, within a tick of the clock.
  for (int value = 1; value < 9; ++value) {
    const MatrixFile before = runtime.open(write_value(value));
    const MatrixFile after = runtime.open(write_value(value + 1));
    EXPECT_THAT([&] { value_in(before); },
                testing::fails_with(ErrorKind::failed, "a.mtx: it was changed during the run"));
    EXPECT_EQ(value_in(after), value + 1);
  }
}

}  // namespace
}  // namespace outcore
