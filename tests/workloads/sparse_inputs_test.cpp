/// The sparse and graph workloads on sources, tables and arrays, with no file in between.

#include <gtest/gtest.h>

#include <atomic>
#include <numeric>
#include <random>

#include "io/copy.h"
#include "outcore/outcore.h"
#include "support/errors.h"
#include "support/parts.h"

namespace outcore {
namespace {

/// Holds its elements. With chunks, it hands out only whole ones, from its workspace.
template <class T>
class HeldSource final : public ArraySource {
 public:
  HeldSource(std::vector<T> elements, const std::vector<Index>& shape, std::vector<Index> chunk,
             bool fortran_order)
      : ArraySource({"held", shape, scalar_of<T>(), chunk, fortran_order,
                     chunk.empty() ? 0 : product_of(chunk) * sizeof(T)}),
        elements_(std::move(elements)) {}

  void read(const ArrayPart& part, std::span<std::byte> workspace,
            const Take& take) const override {
    require_inside(part, info().shape);
    const Piece whole{whole_of(info().shape), reinterpret_cast<const std::byte*>(elements_.data()),
                      strides_of(info().shape, sizeof(T), info().fortran_order)};
    if (info().chunk.empty()) return take(whole);
    ASSERT_GE(workspace.size(), info().least_workspace);
    const Cuts chunks(info().shape, info().chunk);
    for (const Index n : chunks.numbers_in(part)) {
      ++decoded;
      copy_overlap(info(), whole, {chunks.part(n), workspace.data(), info().scalar});
      take(piece_at(chunks.part(n), workspace.data(), info().scalar));
    }
  }

  mutable std::atomic<Index> decoded = 0;

 private:
  std::vector<T> elements_;
};

template <class T>
auto held(std::vector<T> elements, std::vector<Index> shape = {},
          const std::vector<Index>& chunk = {}, bool fortran_order = false) {
  if (shape.empty()) shape = {std::ssize(elements)};
  return std::make_shared<HeldSource<T>>(std::move(elements), shape, chunk, fortran_order);
}

template <class T>
Output into(std::vector<T>& result) {
  return Output::MakeSink([&result](const ArrayInfo& info) {
    EXPECT_EQ(info.scalar, scalar_of<T>());
    result.resize(product_of(info.shape));
    return memory_sink(info, result.data());
  });
}

TableOfEdges::Column column_of(std::string name, const Input::Source& source) {
  return {std::move(name), [source] { return source; }};
}

Input::Source text_of(const std::string& rows, Index width) {
  return held<std::uint8_t>({rows.begin(), rows.end()}, {std::ssize(rows) / width, width});
}

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class SparseInputs : public ::testing::Test {
 protected:
  Integers levels_of(const Inputs& graph) {
    Integers levels;
    bfs(runtime_, graph, {.output = into(levels), .source = "0"});
    return levels;
  }

  Runtime runtime_{{.memory = 256 << 20, .device = "cpu", .threads = 2}};
};

TEST_F(SparseInputs, EveryFormatOfSciPyGivesTheSameProductAndSolution) {
  using enum SparseArrays::Format;
  // The rows are (4 1 0 0), (0 5 2 0), (0 0 6 3) and (0 0 0 7).
  const auto values = held<double>({4, 1, 5, 2, 6, 3, 7});
  const auto cols = held<std::int32_t>({0, 1, 1, 2, 2, 3, 3}, {}, {3});
  const auto rows = held<std::int64_t>({0, 0, 1, 1, 2, 2, 3});
  const auto blocks = held<double>({4, 1, 0, 5, 0, 0, 2, 0, 6, 3, 0, 7}, {3, 2, 2});
  const auto bands = held<double>({4, 9, 5, 1, 6, 2, 7, 3}, {2, 4}, {}, true);
  const std::vector<SparseArrays> forms{
      {"a", csr, {4, 4}, values, cols, held<int>({0, 2, 4, 6, 7})},
      {"a", csc, {4, 4}, values, rows, held<int>({0, 1, 3, 5, 7})},
      {"a", coo, {4, 4}, values, cols, rows},
      {"a", bsr, {4, 4}, blocks, held<int>({0, 1, 1}), held<int>({0, 2, 3})},
      {"a", dia, {4, 4}, bands, held<int>({0, 1})}};
  const SparseArrays x{"x", coo, {4}, held<double>({1, 2, 4}), held<int>({0, 1, 3})};
  for (const SparseArrays& a : forms) {
    Reals b;
    matmul(runtime_, a, x, into(b));
    EXPECT_EQ(b, (Reals{6, 10, 12, 28}));
    for (const Method method : {Method::gmres, Method::lu}) {
      Reals found;
      solve(runtime_, a, {.b = held(b), .output = into(found), .method = method});
      EXPECT_THAT(found, ::testing::Pointwise(::testing::DoubleNear(1e-6), Reals{1, 2, 0, 4}));
    }
    EXPECT_EQ(levels_of(a), (Integers{0, 1, 2, 3}));
    EXPECT_EQ(apsp(runtime_, a).longest_distance, 6);
  }
  const SparseArrays bad{"a", coo, {3, 3}, values, cols, rows};
  EXPECT_THAT([&] { bfs(runtime_, bad); },
              ThrowsMessage<Error>(HasSubstr("element [6] is 3, which is out of range")));
}

TEST_F(SparseInputs, EdgesAreReadInAnyOrderAndEachChunkOnce) {
  constexpr Index edges = 100'000;
  std::mt19937 random(1);
  Integers by_rows(2 * edges);
  Integers by_columns(2 * edges);
  Integers levels{0};
  for (Index n = 0; n < edges; ++n) {
    const auto parent = static_cast<Index>(random() % (n + 1));
    by_rows[2 * n] = by_columns[n] = parent;
    by_rows[2 * n + 1] = by_columns[edges + n] = n + 1;
    levels.push_back(levels[parent] + 1);
  }
  EXPECT_EQ(levels_of(held(by_rows, {edges, 2})), levels);
  EXPECT_EQ(levels_of(held(by_columns, {edges, 2}, {}, true)), levels);
  const auto chunked = held(by_columns, {2, edges}, {1, 30'000});
  EXPECT_EQ(levels_of(chunked), levels);
  EXPECT_EQ(chunked->decoded, 8);

  const Array array = runtime_.array(Scalar::int64, {{edges, 2}, {7001, 1}});
  Graph graph(runtime_);
  graph.load(runtime_.open_array(held(by_rows, {edges, 2})), array);
  graph.plan().run();
  EXPECT_EQ(levels_of(array), levels);
}

TEST_F(SparseInputs, ADenseMatrixIsReadChunkByChunk) {
  constexpr Index side = 500;
  Reals path(side * side);
  for (Index n = 0; n + 1 < side; ++n) path[n * side + n + 1] = 1;
  Integers levels(side);
  std::iota(levels.begin(), levels.end(), 0);
  const auto chunked = held(path, {side, side}, {300, 150});
  EXPECT_EQ(levels_of(chunked), levels);
  EXPECT_EQ(chunked->decoded, 8);

  Array distances;
  apsp(runtime_, chunked, {.output = distances});
  EXPECT_EQ(apsp(runtime_, distances).edges, side * (side - 1) / 2);
  EXPECT_EQ(bfs(runtime_, distances).level_sizes, (std::vector<std::uint32_t>{1, side - 1}));

  path[400 * side + 170] = NAN;
  EXPECT_THAT(
      [&] {
        levels_of(held(path, {side, side}, {300, 150}));
      },
      ThrowsMessage<Error>(HasSubstr("element [400, 170] is NaN")));
  EXPECT_THROW(levels_of(held(path, {side, side}, {1 << 13, 1 << 13})), BudgetError);
}

TEST_F(SparseInputs, ATableIsReadByTheNamesOfItsColumns) {
  using namespace std::string_literals;
  TableOfEdges table{"t",
                     {{"time", {}},
                      column_of("target", text_of("bb\0c\0\0a\0\0a\0\0eee"s, 3)),
                      column_of("source", text_of("a\0a\0bbc\0d\0"s, 2)),
                      column_of("weight", held<float>({3, 1, 1, 1, 1}))}};
  Reals ranks;
  std::vector<std::uint8_t> names;
  const GraphResult result =
      pagerank(runtime_, table, {.output = into(ranks), .damping = 0.5, .vertices = into(names)});
  EXPECT_EQ(std::string(names.begin(), names.end()), "a\0\0bb\0c\0\0d\0\0eee"s);
  EXPECT_EQ(result.run.graph->weights, "column weight");
  // Each vertex gets this much from the jumps and from eee, which has no way out.
  const double base = 0.1 + 0.1 * ranks.at(4);
  EXPECT_NEAR(ranks[1], base + 0.5 * 0.75 * ranks[0], 1e-8);
  EXPECT_NEAR(ranks[2], base + 0.5 * 0.25 * ranks[0], 1e-8);

  Integers roots;
  components(runtime_, table, {.output = into(roots), .vertices = into(names)});
  EXPECT_EQ(roots, (Integers{0, 0, 0, 3, 3}));
  EXPECT_EQ(apsp(runtime_, table).longest_distance, 4);

  table.columns[0] =
      column_of("Type", text_of("UndirectedUndirectedUndirectedUndirectedUndirected", 10));
  EXPECT_TRUE(color(runtime_, table).colors == 2 && bfs(runtime_, table).run.graph->undirected);
  table.columns[2] = column_of("source", text_of("a\0a\0\0\0c\0d\0"s, 2));
  EXPECT_THAT([&] { bfs(runtime_, table); },
              ThrowsMessage<Error>(HasSubstr("t: column source: edge 2 (counting from 0) has no")));
  table.columns[2] = column_of("source", held<int>({1, 2}));
  EXPECT_THAT([&] { bfs(runtime_, table); }, ThrowsMessage<Error>(HasSubstr("differ in length")));
}

TEST_F(SparseInputs, IdsKeepTheirRangeAndAreNeverLost) {
  constexpr std::uint64_t huge = UINT64_MAX;
  const auto targets = held<std::uint64_t>({huge, 9});
  const TableOfEdges table{"t", {column_of("", held<double>({7, 5})), column_of("", targets)}};
  std::vector<std::uint64_t> ids;
  std::vector<std::uint64_t> roots;
  components(runtime_, table, {.output = into(roots), .vertices = into(ids)});
  EXPECT_EQ(ids, (std::vector<std::uint64_t>{5, 7, 9, huge}));
  EXPECT_EQ(roots, (std::vector<std::uint64_t>{5, 7, 5, 7}));

  Array colors;
  EXPECT_THAT([&] { color(runtime_, table, {.output = colors}); },
              ThrowsMessage<Error>(HasSubstr("the vertices of t are not 0 to 3")));
  Array vertices;
  color(runtime_, held<int>({}, {0, 2}), {.output = colors, .vertices = vertices});
  EXPECT_EQ(colors.shape(), Integers{0});
  EXPECT_EQ(vertices.shape(), Integers{0});

  const TableOfEdges mixed{"t", {column_of("", held<int>({-1, 5})), column_of("", targets)}};
  EXPECT_THAT([&] { bfs(runtime_, mixed); }, ThrowsMessage<Error>(HasSubstr("65 bits")));
}

}  // namespace
}  // namespace outcore
