/// A checkpoint knows a source again by its contents.
#include "io/npy/fingerprint.h"

#include <gmock/gmock.h>

#include <numeric>

#include "backends/disk/checksum.h"
#include "outcore/outcore.h"
#include "support/errors.h"
#include "support/folder.h"

namespace outcore {
namespace {

TEST(Fingerprint, OfASourceIsThatOfTheFileThatNumpyWrites) {
  std::vector<double> values(700 * 450);
  std::iota(values.begin(), values.end(), 0.5);
  for (const bool fortran : {false, true}) {
    std::string file = std::string("\x93NUMPY\1\0v\0", 10) +
                       "{'descr': '<f8', 'fortran_order': " + (fortran ? "True" : "False") +
                       ", 'shape': (700, 450), }";
    file.resize(127, ' ');
    (file += '\n').append(reinterpret_cast<const char*>(values.data()), 8 * values.size());
    const auto source =
        memory_source({"a", {700, 450}, Scalar::float64, {}, fortran}, values.data());
    EXPECT_EQ(npy_file_bytes(source->info()), file.size());
    EXPECT_EQ(checksum_as_npy(*source, {}, [] {}), checksum(std::as_bytes(std::span(file))));
  }
}

/// Copies 36 values through a few tasks. With `stops`, it is told to stop in the first of them.
std::vector<double> copy_with_checkpoints(const testing::Folder& folder,
                                          const std::vector<double>& values,
                                          const std::vector<Index>& chunk, bool stops) {
  std::atomic<bool> stop = false;
  Runtime runtime({.memory = 64 * mib,
                   .device = "cpu",
                   .scratch = folder.path(),
                   .stop = &stop,
                   .checkpoints = Checkpoints{folder / "kept"}});
  const ArrayFile input =
      runtime.open_array(memory_source({"values", {6, 6}, Scalar::float64, chunk}, values.data()));
  const Array array = runtime.array(Scalar::float64, {{6, 6}, {6, 6}});
  std::vector<double> result(values.size());
  for (int pass = 0; pass < 3; ++pass) {
    Graph graph(runtime);
    if (pass == 0) graph.load(input, array);
    graph.task("touch", update(array.block(0))).cpu([&](auto) { stop = stops; });
    if (pass == 2)
      graph.save(array, Output([&](const auto& info) { return memory_sink(info, result.data()); }));
    graph.plan().run();
  }
  EXPECT_TRUE(runtime.statistics().resumed);
  runtime.finish();
  return result;
}

TEST(Fingerprint, LetsOnlyTheSameContentsResume) {
  using Chunks = std::pair<std::vector<Index>, std::vector<Index>>;
  for (const Chunks& chunks : {Chunks{}, Chunks{{4, 4}, {2, 5}}, Chunks{{}, {4, 4}}}) {
    const testing::Folder folder;
    std::vector<double> values(36);
    std::iota(values.begin(), values.end(), 1);
    EXPECT_THAT([&] { copy_with_checkpoints(folder, values, chunks.first, true); },
                testing::fails_with(ErrorKind::suspended, "stopped"));
    std::vector<double> others = values;
    std::swap(others[7], others[35]);
    EXPECT_THAT([&] { copy_with_checkpoints(folder, others, chunks.second, false); },
                testing::fails_with(ErrorKind::bad_input, "values differs"));
    EXPECT_EQ(copy_with_checkpoints(folder, values, chunks.second, false), values);
  }
}

}  // namespace
}  // namespace outcore
