/// Arrays of any shape and type on their way through Zarr and HDF5. tests/python/test_stores.py
/// checks the formats against their own libraries.
#include <gmock/gmock.h>

#include <random>

#include "io/copy.h"
#include "io/zarr/zarr_writer.h"
#include "outcore/outcore.h"
#include "support/folder.h"
#include "support/parts.h"
#include "support/seeds.h"
#include "support/units.h"

namespace outcore {
namespace {

class Stores : public ::testing::Test {
 protected:
  std::vector<Index> random_within(std::vector<Index> shape) {
    for (Index& length : shape)
      length = 1 + length / 3 + static_cast<Index>(random_() % length) / 2;
    return shape;
  }

  std::string random_elements(const ArrayInfo& info) {
    std::string bytes(product_of(info.shape) * bytes_of(info.scalar), '\0');
    for (char& byte : bytes) byte = static_cast<char>(random_());
    return bytes;
  }

  void copy(const Input& input, const Output& output) {
    const ArrayFile file = runtime_.open_array(input);
    const Array array =
        runtime_.array(file.info().scalar, {file.shape(), random_within(file.shape())});
    Graph graph(runtime_);
    graph.load(file, array);
    graph.save(array, output);
    graph.plan().run();
  }

  bool holds(const std::string& name, const std::string& values) {
    std::string read(values.size(), '\0');
    copy(folder_ / name,
         Output([&](const ArrayInfo& info) { return memory_sink(info, read.data()); }));
    return read == values;
  }

  std::mt19937_64 random_{1};
  testing::Folder folder_;
  Runtime runtime_{{.memory = 128 * mib, .device = "cpu", .scratch = folder_.path()}};
};

TEST_F(Stores, KeepEveryBitOfAnyShapeAndType) {
  for (int round = 0; round < testing::seeds(14); ++round) {
    SCOPED_TRACE(round);
    const ArrayInfo info{"values", random_within(std::vector<Index>(round % 5, 12)),
                         static_cast<Scalar>(round % 14)};
    const std::string values = random_elements(info);
    copy(memory_source(info, values.data()), folder_ / "a.zarr");
    copy(folder_ / "a.zarr", folder_ / "a.h5");
    ASSERT_TRUE(holds("a.h5", values));
  }
}

TEST_F(Stores, TakeAnyPartsOfAZarrArrayThatHasNoTiles) {
  const ArrayInfo info{folder_ / "a.zarr", {2, 700, 800}, Scalar::float64};
  const std::string values = random_elements(info);
  const ZarrWriter writer(info);
  OutputTree tree(info.name, {}, std::make_shared<DiskMeter>());
  writer.write_metadata(tree);
  for_each_part(whole_of(info.shape), {2, 400, 500}, [&](const ArrayPart& part) {
    std::vector<double> own(product_of(part.size));
    copy_overlap(info, piece_at(whole_of(info.shape), values.data(), info.scalar),
                 {part, own.data(), info.scalar});
    const Piece piece = piece_at(part, own.data(), info.scalar);
    std::vector<std::byte> workspace(part.begin[2] == 0 ? 0 : mib);
    writer.write(tree, part, {&piece, 1}, workspace);
  });
  tree.publish();
  EXPECT_TRUE(holds("a.zarr", values));
}

TEST(ZarrWriter, CutsALargeTileIntoChunksThatDivideIt) {
  const ZarrWriter writer({"a.zarr", {9000, 9000}, Scalar::float64, {1215, 2048}});
  EXPECT_THAT(writer.info().chunk, ::testing::ElementsAre(405, 1024));
}

}  // namespace
}  // namespace outcore
