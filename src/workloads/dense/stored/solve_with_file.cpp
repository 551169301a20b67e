/// A solve with a dense factor file. Its tiles follow from the present budget, whatever the file's.

#include "runtime/factor_files.h"
#include "runtime/files.h"
#include "workloads/common/tile_choice.h"
#include "workloads/dense/dense.h"
#include "workloads/dense/explain.h"
#include "workloads/dense/refined_factors.h"
#include "workloads/dense/solve_graph.h"
#include "workloads/dense/stored/layout.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {
namespace {

using workload::StoredSystem;

/// Each tile is read once for each pass, so wider ones would only delay the first task.
constexpr Index widest_stored_tile = 1024;

/// The swaps hold a whole tile column of B, so its tiles are narrow where A has many.
Extent tile_of_sides(const DenseLayout& layout, Index side) {
  if (layout.method == Method::cholesky) return {side, side};
  const Index elements = std::max<Index>(8 * side * side, Index{1} << 18);
  return {side, std::clamp<Index>(elements / std::max<Index>(layout.tiling.size.rows, 1), 1, side)};
}

/// What the tasks that load one section share.
struct SectionReader {
  std::shared_ptr<const FactorFile> file;
  TiledSection section;
  Tiling tiling;  ///< The tasks' own.
  Scalar scalar;

  ArrayPart part_of(Index i, Index j) const {
    const Extent extent = tiling.extent_of(i, j);
    return {{i * tiling.tile.rows, j * tiling.tile.cols}, {extent.rows, extent.cols}};
  }
};

void load_stored_tile(Graph& graph, const std::shared_ptr<const SectionReader>& reader,
                      Block<std::byte> tile) {
  const Index workspace =
      2 * factor_staging_bytes(static_cast<std::uint64_t>(
              bytes_of(reader->tiling.extent_of(0, 0), reader->section.scalar) / 2));
  const FileCost cost = reader->section.cost(reader->part_of(tile.row, tile.col), workspace);
  graph.task("load factors", write(tile), scratch<std::byte>(workspace))
      .io(
          [reader, i = tile.row, j = tile.col](View<std::byte> to, std::span<std::byte> buffer) {
            reader->section.read(*reader->file, {reader->part_of(i, j), to.data, reader->scalar},
                                 buffer);
          },
          cost.bytes, 0, cost.requests)
      .repeatable();
}

/// T is the type of the factors, or its complex form if only B is complex.
template <class T>
class StoredSolver {
  using W = Wide<T>;
  using Refining = DenseLayout::Refining;

 public:
  StoredSolver(const Steps& steps, const StoredSystem& system, const DenseLayout& layout)
      : steps_(steps),
        runtime_(steps.runtime()),
        system_(system),
        layout_(layout),
        tiling_{layout.tiling.size, steps.tile()},
        sides_{system.b ? system.b->size() : Extent{tiling_.size.rows, 1},
               tile_of_sides(layout, steps.tile().rows)} {}

  void run(SolveResult& result) {
    if (layout_.refining != Refining::none) return refine(result);
    steps_.run("solving", [&](Graph& graph) {
      graph.may_throw<Overflow>();
      const Matrix<T> x = temporary<T>(runtime_, graph, sides_.size, sides_.tile);
      load_b(graph, x);
      std::vector<Rhs<T>> sides;
      for (Index j = 0; j < x.grid().cols; ++j) sides.push_back(x.column(j));
      solve_in_place<T>(graph, open_factors(graph), sides, "solving");
      require_finite(graph, x);
      if (system_.output) graph.save(x, *system_.output, dimensions());
    });
  }

 private:
  int dimensions() const { return system_.b ? system_.b->dimensions() : 1; }

  /// Loads the tiles that are `wanted`. An element of `matrix` may be a row of a narrow section.
  template <class U>
  void load(Graph& graph, const TiledSection& section, const Matrix<U>& matrix, Scalar scalar,
            const std::function<bool(Index, Index)>& wanted = {}) const {
    const bool is_narrow = matrix.size().cols != section.tiling.size.cols;
    const Tiling tiling{section.tiling.size,
                        is_narrow ? Extent{tiling_.tile.rows, 2} : matrix.tiling().tile};
    const auto reader =
        std::make_shared<const SectionReader>(SectionReader{system_.file, section, tiling, scalar});
    for_each_index(matrix.grid(), [&](Index i, Index j) {
      if (!wanted || wanted(i, j)) load_stored_tile(graph, reader, untyped(matrix(i, j)));
    });
  }

  template <class U>
  void load_b(Graph& graph, const Matrix<U>& b) const {
    system_.b ? graph.load(*system_.b, b) : load(graph, layout_.row_sums(), b, scalar_of<U>());
  }

  Triangles<T> open_factors(Graph& graph) const {
    Triangles<T> factors{layout_.method, tiling_};
    factors.load = [this](Graph& of_pass, Triangle triangle) {
      Matrix<T> a = temporary<T>(runtime_, of_pass, tiling_.size, tiling_.tile);
      load(of_pass, layout_.factors(), a, scalar_of<T>(),
           [=](Index i, Index j) { return triangle == Triangle::lower ? j <= i : j >= i; });
      return a;
    };
    if (layout_.method != Method::cholesky) factors.swaps = load_swaps(graph);
    if (layout_.method != Method::ldlt) return factors;
    factors.inverse_of_d = runtime_.matrix<T>({tiling_.size.rows, 2}, {tiling_.tile.rows, 2});
    load(graph, layout_.inverse_of_d(), *factors.inverse_of_d, scalar_of<T>());
    factors.mirror = layout_.is_hermitian ? Op::adjoint : Op::transpose;
    factors.is_rotated = layout_.is_rotated;
    return factors;
  }

  Matrix<int> load_swaps(Graph& graph) const {
    const Index order = tiling_.size.rows;
    Matrix<int> swaps = steps_.declare<int>({order, 1});
    load(graph, layout_.swaps(), swaps, Scalar::int32);
    // As it counts as a change, no task that swaps can start before it.
    for (const Block<int>& tile : swaps.column(0)) {
      graph.task("check swaps", update(tile)).cpu([order, file = system_.file](View<int> rows) {
        const auto is_outside = [order](int row) { return row < 0 || row >= order; };
        if (std::any_of(rows.data, rows.data + rows.rows, is_outside))
          file->refuse("it swaps a row that the matrix does not have");
      });
    }
    return swaps;
  }

  void refine(SolveResult& result) {
    const auto pass = [this](Graph& graph, const auto& visit) {
      const Matrix<W> a = temporary<W>(runtime_, graph, tiling_.size, tiling_.tile);
      load(graph, layout_.matrix(), a, scalar_of<W>());
      for_each_index(a.grid(), [&](Index i, Index j) { visit(a, i, j); });
    };
    const Goal goal{precision_of(result.run.scalar), layout_.refining == Refining::quick};
    RefinedFactors<T> kept{steps_, goal, pass, steps_.declare<Norms>({1, 1})};
    kept.is_rescaled = layout_.refining == Refining::rescaled;
    const Matrix<W> b = runtime_.matrix<W>(sides_.size, sides_.tile);
    steps_.run("reading", [&](Graph& graph) {
      load_b(graph, b);
      kept.factors = {open_factors(graph), steps_.declare<Scale>({tiling_.size.rows, 1})};
      kept.gauge = steps_.declare<Scale>({tiling_.size.rows, 1});
      load(graph, layout_.scales(), kept.factors->scales, Scalar::float64);
      load(graph, layout_.gauge(), *kept.gauge, Scalar::float64);
      graph.task("norm", write(kept.norms(0, 0))).cpu([norm = layout_.norm](View<Norms> to) {
        *to.data = {0, norm, 0};
      });
    });
    const Refinement<T> solution = kept.refine(b);
    result.backward_error = solution.accuracy().backward.plain;
    result.refinements = solution.steps() - 1;
    if (system_.output) kept.save(solution.x(), *system_.output, dimensions());
  }

  const Steps& steps_;
  Runtime& runtime_;
  const StoredSystem& system_;
  const DenseLayout& layout_;
  Tiling tiling_;
  Tiling sides_;
};

}  // namespace

SolveResult describe_file(const FactorFile& file) {
  SolveResult result = workload::result_in(file);
  const DenseLayout layout = DenseLayout::of(file);
  result.run.tile = layout.tiling.tile;
  result.mixed_precision = layout.scalar != result.run.scalar;
  return result;
}

SolveResult solve_with_file(Runtime& runtime, const StoredSystem& system) {
  const FactorFile& file = *system.file;
  const DenseLayout layout = DenseLayout::of(file);
  SolveResult result = describe_file(file);
  const Extent size = system.b ? system.b->size() : result.run.size;
  const bool has_complex =
      is_complex(layout.scalar) || (system.b && is_complex(common_scalar({*system.b})));
  const Scalar scalar = scalar_of(precision_of(result.run.scalar), has_complex);
  const auto solve = [&](Steps steps, SolveResult& found) {
    steps.reserve(file.memory_bytes());
    with_scalar(scalar_of(precision_of(layout.scalar), has_complex),
                [&]<class T>(T) { StoredSolver<T>(steps, system, layout).run(found); });
  };
  const workload::TileProblem problem{
      .subject = file.name(),
      .longest_side = std::min(std::max(size.rows, size.cols), widest_stored_tile),
      .tasks =
          [&](Extent tile) {
            const Index sides = Tiling{size, tile_of_sides(layout, tile.rows)}.grid().cols;
            const Index passes = layout.refining == DenseLayout::Refining::none ? 1 : 8;
            return volume(Tiling{layout.tiling.size, tile}.grid(), passes * (sides + 1));
          },
      .record =
          [&](Graph& graph, const workload::TileChoice& choice) {
            SolveResult unused = result;
            solve(Steps(runtime, choice.tile, graph), unused);
          }};
  const workload::TileChoice choice = workload::choose_tile(runtime, problem, system.run.tile);
  result.run =
      workload::carry_out(runtime, problem, choice, system.run, scalar, size, [](Plan&, Extent) {});
  result.run.planned.estimated |= layout.refining != DenseLayout::Refining::none;
  if (system.run.dry_run) return result;
  explain_failures(file.name(), scalar, [&] {
    solve(Steps(runtime, choice.tile, system.run.tile.has_value()), result);
  });
  mention_lost_digits(runtime, file.name(), scalar, layout.doubt);
  return result;
}

}  // namespace outcore::dense
