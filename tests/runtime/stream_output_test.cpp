#include "runtime/stream_output.h"

#include <gtest/gtest.h>

#include <complex>
#include <set>

#include "support/errors.h"
#include "support/folder.h"

namespace outcore {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string text_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

template <class T>
std::vector<T> elements_of(const fs::path& path, const std::string& type) {
  constexpr std::size_t header_bytes = 128;
  const std::string text = text_of(path);
  std::vector<T> values((text.size() - header_bytes) / sizeof(T));
  std::copy(text.begin() + header_bytes, text.end(), reinterpret_cast<char*>(values.data()));
  EXPECT_THAT(text, HasSubstr(type + "', 'fortran_order': False, 'shape': (" +
                              std::to_string(values.size()) + ",)"));
  return values;
}

std::set<std::string> names_in(const fs::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

void append(const CsrOutput& output, const std::vector<std::uint64_t>& rows,
            const std::vector<std::uint64_t>& cols, const std::vector<double>& values = {}) {
  output.append({static_cast<Index>(rows.size()), rows.data(), cols.data(), values.data(),
                 static_cast<int>(values.size() / rows.size())});
}

class StreamOutput : public ::testing::Test {
 protected:
  /// The matrix [value], complete but not published.
  CsrOutput single(const std::string& name, double value) {
    CsrOutput output(runtime, folder / name);
    output.open({{1, 1}, 1});
    append(output, {0}, {0}, {value});
    return output;
  }

  testing::Folder folder;
  Runtime runtime{{.device = "cpu"}};
};

TEST_F(StreamOutput, TextAppearsOnlyWhenPublishedAndIsCounted) {
  const TextOutput output(runtime, folder.write("a.csv", "older"));
  std::string expected;
  for (const std::size_t size : {1, 70'000, 3, 9'000'000, 5}) {
    const std::string piece(size, static_cast<char>('a' + size % 26));
    output.append(piece);
    expected += piece;
  }
  EXPECT_EQ(text_of(folder / "a.csv"), "older");
  output.publish();
  EXPECT_TRUE(text_of(folder / "a.csv") == expected);
  EXPECT_EQ(runtime.statistics().traffic.disk_write, expected.size());
}

TEST_F(StreamOutput, NoTextMakesAnEmptyFile) {
  TextOutput(runtime, folder / "a.csv").publish();
  EXPECT_EQ(fs::file_size(folder / "a.csv"), 0);
}

TEST_F(StreamOutput, AnOutputThatIsDroppedLeavesNothing) {
  TextOutput(runtime, folder / "a.csv.gz").append("text");
  single("m", 1);
  EXPECT_THAT(names_in(folder.path()), IsEmpty());
}

TEST_F(StreamOutput, RowsMayBeEmptyOrSpanSeveralCalls) {
  const CsrOutput output(runtime, folder / "m/");
  output.open({{6, 4}, 4, Scalar::complex64, true, false});
  append(output, {1, 1}, {0, 2}, {1, 2, 3, 4});
  append(output, {1}, {3}, {5});
  append(output, {3}, {1});
  output.append_ids(std::vector<std::uint64_t>{2, 3, 5, 7, 11, ~0ULL});
  output.publish();
  using Value = std::complex<float>;
  EXPECT_THAT(elements_of<std::int32_t>(folder / "m/indptr.npy", "i4"),
              ElementsAre(0, 0, 3, 3, 4, 4, 4));
  EXPECT_THAT(elements_of<std::int32_t>(folder / "m/indices.npy", "i4"), ElementsAre(0, 2, 3, 1));
  EXPECT_THAT(elements_of<Value>(folder / "m/data.npy", "c8"),
              ElementsAre(Value(1, 2), Value(3, 4), Value(5), Value(1)));
  EXPECT_THAT(elements_of<std::uint64_t>(folder / "m/ids.npy", "u8"),
              ElementsAre(2, 3, 5, 7, 11, ~0ULL));
  EXPECT_THAT(
      text_of(folder / "m/format.json"),
      ::testing::StartsWith(R"({"outcore_csr": 2, "written_by": "outcore", "shape": [6, 4],)"));
}

TEST_F(StreamOutput, IndicesWidenWhenTheyMust) {
  constexpr Index last = Index{1} << 32;
  const CsrOutput output(runtime, folder / "m");
  output.open({{2, last + 1}, 1});
  append(output, {0}, {last});
  output.publish();
  EXPECT_THAT(elements_of<Index>(folder / "m/indptr.npy", "i8"), ElementsAre(0, 1, 1));
  EXPECT_THAT(elements_of<Index>(folder / "m/indices.npy", "i8"), ElementsAre(last));
}

TEST_F(StreamOutput, AnOlderFolderOfItsKindIsReplacedWhole) {
  single("m", 1).publish();
  folder.write("m/ids.npy", "stale");
  single("m", 2).publish();
  EXPECT_THAT(elements_of<double>(folder / "m/data.npy", "f8"), ElementsAre(2));
  EXPECT_THAT(names_in(folder / "m"),
              ElementsAre("data.npy", "format.json", "indices.npy", "indptr.npy"));
  EXPECT_THAT(names_in(folder.path()), ElementsAre("m"));
}

TEST_F(StreamOutput, AFolderWithOtherFilesIsRefusedEvenIfTheyComeLate) {
  const CsrOutput late = single("m", 1);
  const fs::path notes = folder.write("m/notes.txt", "mine");
  EXPECT_THAT([&] { late.publish(); }, fails_with(ErrorKind::bad_input, "holds notes.txt"));
  EXPECT_THAT([&] { CsrOutput(runtime, folder / "m"); },
              fails_with(ErrorKind::bad_input, "holds notes.txt"));
  EXPECT_THAT([&] { CsrOutput(runtime, notes); }, fails_with(ErrorKind::bad_input, "not a folder"));
  EXPECT_THAT(names_in(folder / "m"), ElementsAre("notes.txt"));
  EXPECT_THAT(names_in(folder.path()), ElementsAre("m"));
}

TEST_F(StreamOutput, AnInputIsNeverReplaced) {
  single("m", 1).publish();
  const MatrixFile input = runtime.open(folder / "m/data.npy");
  const auto refusal = fails_with(ErrorKind::bad_input, "one of the inputs");
  EXPECT_THAT([&] { CsrOutput(runtime, folder / "m"); }, refusal);
  EXPECT_THAT([&] { TextOutput(runtime, input.path()); }, refusal);
}

TEST_F(StreamOutput, WhatContradictsTheAnnouncedContentsIsRefused) {
  const CsrOutput output(runtime, folder / "m");
  const auto saying = [](const char* words) { return fails_with(ErrorKind::bad_input, words); };
  EXPECT_THAT([&] { output.publish(); }, saying("not open"));
  output.open({{2, 2}, 2});
  append(output, {1}, {0});
  EXPECT_THAT([&] { append(output, {0}, {1}); }, saying("out of order"));
  EXPECT_THAT([&] { append(output, {1}, {2}); }, saying("outside the matrix"));
  EXPECT_THAT([&] { append(output, {1, 1}, {1, 1}); }, saying("more entries"));
  EXPECT_THAT([&] { output.publish(); }, saying("only 1 of 2 entries"));

  const NumpyOutput arrays(runtime, folder / "a.npz", {{"x", 'i', 4, {3}}});
  arrays.open();
  EXPECT_THAT([&] { arrays.publish(); }, saying("the shape of x.npy"));
  EXPECT_THAT(names_in(folder.path()), IsEmpty());
}

}  // namespace
}  // namespace outcore
