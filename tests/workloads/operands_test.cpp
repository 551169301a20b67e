/// Stencils and circuits over every kind of input and output.
#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <complex>
#include <random>

#include "io/copy.h"
#include "outcore/outcore.h"
#include "support/errors.h"
#include "support/folder.h"
#include "support/parts.h"
#include "support/units.h"

namespace outcore::testing {
namespace {

using Sizes = std::vector<Index>;
using Values = std::vector<double>;

constexpr std::uint64_t chunk_workspace = 3 << 19;

/// Hands over whole chunks, and needs more workspace than a plain file.
class ChunkedSource final : public ArraySource {
 public:
  ChunkedSource(const Sizes& shape, const Sizes& chunk, const Values& values)
      : ArraySource(
            {"chunks", shape, Scalar::float64, chunk, false, chunk_workspace, chunk_workspace}),
        whole_(piece_at(whole_of(shape), values.data(), Scalar::float64)) {}

  void read(const ArrayPart& part, std::span<std::byte> workspace,
            const Take& take) const override {
    ASSERT_GE(workspace.size(), chunk_workspace);
    const Cuts chunks(info().shape, info().chunk);
    for (const Index number : chunks.numbers_in(part)) {
      ++decoded;
      copy_overlap(info(), whole_, {chunks.part(number), workspace.data(), Scalar::float64});
      take(piece_at(chunks.part(number), workspace.data(), Scalar::float64));
    }
  }

  mutable std::atomic<Index> decoded = 0;

 private:
  Piece whole_;
};

/// Takes only single, whole chunks, and shows nothing before it is published.
class ChunkedSink final : public ArraySink {
 public:
  ChunkedSink(const ArrayInfo& about, Index side, Values& result)
      : ArraySink({"chunks", about.shape, about.scalar, Sizes(about.shape.size(), side), false,
                   chunk_workspace, chunk_workspace}),
        result_(result) {}

  void open() override {
    values_.assign(product_of(info().shape) * bytes_of(info().scalar) / 8, NAN);
  }
  void write(const ArrayPart& part, std::span<const Piece> pieces,
             std::span<std::byte> workspace) const override {
    const Cuts chunks(info().shape, info().chunk);
    EXPECT_TRUE(part == chunks.part(chunks.numbers_in(part).at(0)));
    EXPECT_GE(workspace.size(), chunk_workspace);
    for (const Piece& piece : pieces)
      copy_overlap(info(), piece, {whole_of(info().shape), values_.data(), info().scalar});
  }
  void publish() override { result_ = values_; }

 private:
  mutable Values values_;
  Values& result_;
};

enum class Holder { memory, chunks, array };

class Operands : public ::testing::TestWithParam<Holder> {
 protected:
  /// Where a result arrives, whatever holds it.
  struct Result {
    Values values;
    Array array;
  };

  Values random_values(Index count) {
    Values values(count);
    for (double& value : values) value = static_cast<double>(random_() % 64);
    return values;
  }

  Input input_of(const Sizes& shape, const Values& values) {
    Input source = memory_source({"values", shape}, values.data());
    if (GetParam() == Holder::memory) return source;
    if (GetParam() == Holder::chunks)
      return std::make_shared<ChunkedSource>(shape, Sizes(shape.size(), 7), values);
    const Array array = runtime_.array(Scalar::float64, {shape, Sizes(shape.size(), 11)});
    Graph graph(runtime_);
    graph.load(runtime_.open_array(source), array);
    graph.plan().run();
    return array;
  }

  static Output in_memory(Values& values) {
    return Output([&values](const ArrayInfo& info) {
      values.resize(product_of(info.shape) * bytes_of(info.scalar) / 8);
      return memory_sink(info, values.data());
    });
  }

  static Output output_to(Result& result, Index chunk) {
    if (GetParam() == Holder::array) return result.array;
    if (GetParam() == Holder::memory) return in_memory(result.values);
    return Output([&result, chunk](const ArrayInfo& info) {
      return std::make_shared<ChunkedSink>(info, chunk, result.values);
    });
  }

  const Values& values_of(Result& result) {
    if (!result.array) return result.values;
    Graph graph(runtime_);
    graph.save(result.array, in_memory(result.values));
    graph.plan().run();
    return result.values;
  }

  std::mt19937 random_{1};
  Folder folder_;
  Runtime runtime_{{.device = "cpu", .scratch = folder_.path()}};
};

constexpr Index rows = 37;
constexpr Index columns = 45;

/// All values are whole numbers, so the results are exact.
TextInput drift() {
  return TextInput::of("drift", R"(grid 37, 45 f64
input c
series w
points at_cells
require max(c) < 64, "too large"
field u = 0
field f{q in 2} = 0
boundary u periodic
stage { u' = u[-1,0] + u[0,1] + c + w; f{q in 2}' = f{q} + q + 1 }
record r = u at at_cells
)");
}

Values drift_by_hand(const Values& u, const Values& c, double w) {
  Values next(u.size());
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) {
      next[i * columns + j] =
          u[(i + rows - 1) % rows * columns + j] + u[i * columns + (j + 1) % columns] + c[j] + w;
    }
  }
  return next;
}

TEST_P(Operands, ServeAStencilAsFieldsInputsSeriesPointsAndRecords) {
  constexpr Index steps = 13;
  const Values start = random_values(rows * columns);
  const Values family = random_values(2 * rows * columns);
  const Values c = random_values(columns);
  const Values w = random_values(steps);
  const Values points{3, 4, 36, 20};
  Result u;
  Result f;
  Result r;
  run_stencil(runtime_, drift(),
              {.steps = steps,
               .inputs = {{"u", input_of({rows, columns}, start)},
                          {"f", input_of({2, rows, columns}, family)},
                          {"c", input_of({1, columns}, c)},
                          {"w", input_of({steps}, w)},
                          {"at_cells", input_of({2, 2}, points)}},
               .outputs = {{"u", output_to(u, 10)},
                           {"f", output_to(f, 10)},
                           {"r", output_to(r, 4)},
                           {"u", folder_ / "u.npy"}},
               .every = 5,
               .depth = 2,
               .run = {.tile = 16}});

  Values expected = start;
  Values recorded;
  for (const double term : w) {
    expected = drift_by_hand(expected, c, term);
    recorded.insert(recorded.end(), {expected[3 * columns + 4], expected[36 * columns + 20]});
  }
  Values grown = family;
  for (Index n = 0; n < std::ssize(grown); ++n) grown[n] += n < rows * columns ? steps : 2 * steps;
  EXPECT_EQ(values_of(u), expected);
  EXPECT_EQ(values_of(f), grown);
  EXPECT_EQ(values_of(r), recorded);
  EXPECT_TRUE(std::filesystem::exists(folder_ / "u_000010.npy"));
}

TextInput doubling() {
  return TextInput::of("doubling", "grid 37, 45 f64\nfield u = 0\nstage { u' = 2 * u }");
}

TEST_P(Operands, AreRefusedByAStencilIfTheyHoldNaNAndNothingIsPublished) {
  Values start = random_values(rows * columns);
  start[20 * columns + 30] = NAN;
  Result u;
  const StencilOptions options{.steps = 1,
                               .inputs = {{"u", input_of({rows, columns}, start)}},
                               .outputs = {{"u", output_to(u, 10)}}};
  EXPECT_THAT([&] { run_stencil(runtime_, doubling(), options); },
              fails_with(ErrorKind::bad_input, "[20, 30]"));
  EXPECT_FALSE(u.array);
  EXPECT_TRUE(GetParam() == Holder::memory || u.values.empty());
}

TEST_P(Operands, TakeTheStateOfACircuitAtAnyTile) {
  for (const auto& [width, tile] : {std::pair(2, 4), {13, 13}, {13, 9}, {18, 18}}) {
    SCOPED_TRACE(std::to_string(width) + " qubits in tiles of " + std::to_string(tile));
    const std::string text = "const int N = " + std::to_string(width) +
                             "; qubit[N] q; for int n in [0:N-1] { ry(n + 1) q[n]; }"
                             "cx q[N-1], q[0]; s q[1];";
    Result state;
    run_circuit(runtime_, TextInput::of("turns", text),
                {.state = output_to(state, 3000), .run = {.tile = tile}});
    const Values& found = values_of(state);
    ASSERT_EQ(std::ssize(found), 2 << width);
    double worst = 0;
    for (int index = 0; index < 1 << width; ++index) {
      const int before = index ^ index >> (width - 1);
      std::complex<double> expected = (index & 2) != 0 ? std::complex<double>(0, 1) : 1;
      for (int n = 0; n < width; ++n)
        expected *= (before >> n & 1) != 0 ? std::sin((n + 1) / 2.0) : std::cos((n + 1) / 2.0);
      const double error =
          std::abs(expected - std::complex(found[2 * index], found[2 * index + 1]));
      if (!(error <= worst) && !std::isnan(worst)) worst = error;
    }
    EXPECT_LT(worst, 1e-13);
  }
}

INSTANTIATE_TEST_SUITE_P(Held, Operands,
                         ::testing::Values(Holder::memory, Holder::chunks, Holder::array));

TEST(StencilInput, IsDecodedOnceThoughItsChunksCutAcrossTheTiles) {
  const Values start(rows * columns, 1);
  const auto source = std::make_shared<ChunkedSource>(Sizes{rows, columns}, Sizes{rows, 20}, start);
  Runtime runtime({.device = "cpu"});
  const StencilResult result =
      run_stencil(runtime, doubling(), {.steps = 1, .inputs = {{"u", source}}, .run = {.tile = 8}});
  EXPECT_EQ(result.fields.at(0).sum, 2 * rows * columns);
  EXPECT_EQ(source->decoded, 3);
}

TEST(StencilOptions, TakeAListOfFiles) {
  const Folder folder;
  const StencilOptions::Files files{{"u", folder / "u.npy"}};
  Runtime runtime({.device = "cpu"});
  const auto program = folder.write("a.stencil", *doubling().contents());
  run_stencil(runtime, program, {.steps = 1, .outputs = files});
  EXPECT_THAT(outline_stencil(runtime, program, {.inputs = files}).fields,
              ::testing::ElementsAre("u"));
}

TextInput tilted() { return TextInput::of("tilted", "qubit[2] q; ry(1) q[0]; cx q[0], q[1];"); }

TEST(CircuitLists, AreTakenAsValuesAndAsText) {
  Runtime runtime({.device = "cpu"});
  const CircuitResult result = run_circuit(runtime, tilted(),
                                           {.observable = TextInput::of("sum", "2 XX\n"),
                                            .amplitudes = TextInput::of("list", "11\n"),
                                            .terms = {{"Z0", 3}, {"", -1}},
                                            .bit_strings = {"00", "11"}});
  EXPECT_NEAR(result.observable.value(), 2 * std::sin(1) + 3 * std::cos(1) - 1, 1e-14);
  ASSERT_EQ(result.amplitudes.size(), 2);
  EXPECT_NEAR(result.amplitudes[0].second.real(), std::sin(0.5), 1e-15);
  EXPECT_NEAR(result.amplitudes[1].second.real(), std::cos(0.5), 1e-15);
  EXPECT_THAT([&] { run_circuit(runtime, tilted(), {.bit_strings = {"012"}}); },
              fails_with(ErrorKind::bad_input, "amplitudes:1:3: expected 0 or 1"));
  EXPECT_THAT(
      [&] {
        run_circuit(runtime, tilted(), {.terms = {{"ZZ", NAN}}});
      },
      fails_with(ErrorKind::bad_input, "not finite"));
}

/// The stored checkpoint was made from the file, by an earlier release.
TEST(ProgramText, ResumesTheCheckpointOfAFileWithTheSameBytes) {
  const Folder folder;
  const std::filesystem::path stored = OUTCORE_FUZZ_SEEDS "/../../stored/checkpoint-1/circuit";
  std::filesystem::copy(stored, folder.path(), std::filesystem::copy_options::recursive);
  std::string text;
  std::getline(std::ifstream(folder / "c.qasm"), text, '\0');
  const std::string job = "circuit\nFILE c.qasm\n--seed 1\n--state x.npy\n--tile 7";
  const auto resume = [&](const std::string& contents) {
    Runtime runtime(
        {.device = "cpu", .checkpoints = Checkpoints{.folder = folder / "ck", .job = job}});
    const TextInput program = TextInput::of("<circuit>", contents);
    const CircuitOptions options{.seed = 1, .state = folder / "x.npy", .run = {.tile = 7}};
    outline_circuit(runtime, program, options);
    run_circuit(runtime, program, options);
    return runtime.statistics().resumed;
  };
  EXPECT_THAT([&] { resume(text + " "); }, fails_with(ErrorKind::bad_input, "<circuit> differs"));
  EXPECT_TRUE(resume(text));
}

TEST(ChooseTile, GivesATileThatFitsTheBudgetOrTheBudgetThatWould) {
  constexpr Index side = 1 << 13;
  const auto choose = [](std::uint64_t memory, Index tiles_in_a_task) {
    Runtime runtime({.memory = memory, .device = "cpu"});
    const auto record = [&](Graph& graph, Extent tile) {
      const auto a = runtime.matrix<double>({side, side}, tile);
      for (Index n = 0; n < a.grid().rows * a.grid().cols; ++n) {
        graph
            .task("fill", write(a(n / a.grid().cols, n % a.grid().cols)),
                  scratch<double>((tiles_in_a_task - 1) * tile.rows * tile.cols))
            .cpu([](auto, auto) {});
      }
    };
    const Extent tile = choose_tile(runtime, side, record);
    Graph graph(runtime);
    record(graph, tile);
    EXPECT_LE(graph.plan().statistics().peak_bytes, memory);
    return tile.rows;
  };
  EXPECT_LT(choose(64 * mib, 1), side / 2);
  try {
    choose(32 * mib, 10'000);
    FAIL() << "no tile of such tasks fits";
  } catch (const BudgetError& error) {
    EXPECT_LE(choose(error.least_memory(), 10'000), 48);
  }
}

}  // namespace
}  // namespace outcore::testing
