/// The factorisations against LAPACK's own, over tile shapes that a budget would rarely pick.

#include <gtest/gtest.h>

#include "outcore/matmul.h"
#include "outcore/solve.h"
#include "runtime/engine.h"
#include "support/folder.h"
#include "support/random_program.h"
#include "workloads/dense/factors.h"
#include "workloads/dense/generate.h"
#include "workloads/dense/lapack.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {
namespace {

using T = std::complex<double>;

T element(Index row, Index col) {
  return {random_at(static_cast<std::uint64_t>(row), static_cast<std::uint64_t>(2 * col)),
          random_at(static_cast<std::uint64_t>(row), static_cast<std::uint64_t>(2 * col + 1))};
}

/// Adds a task for each tile that calls `visit(element, row, col)`.
template <class Visit>
void for_each_element(Graph& graph, const Matrix<T>& matrix, Visit visit) {
  const Extent tile = matrix.tiling().tile;
  for_each_index(matrix.grid(), [&](Index i, Index j) {
    graph.task("visit", update(matrix(i, j))).cpu([=](View<T> x) {
      for_each_index({x.rows, x.cols}, [&](Index row, Index col) {
        visit(x(row, col), i * tile.rows + row, j * tile.cols + col);
      });
    });
  });
}

TEST(Lu, GivesLapacksUAndSolvesBothWaysForAnyTileShape) {
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    testing::Dice dice(seed);
    const int n = static_cast<int>(dice.between(1, seed == 0 ? 1 : 260));
    const auto width = static_cast<Index>(dice.between(7, 130));
    const Extent tile{width * static_cast<Index>(dice.between(1, 3)), width};
    Runtime runtime({.device = dice.one_in(2) ? "cpu" : "emulated:2", .threads = 3});
    detail::Engine::of(runtime)->stress = {seed, true};
    const BlasSession session(3, tile);

    const Lu<T> lu{runtime.matrix<T>({n, n}, tile), runtime.matrix<int>({1, n}, tile), false};
    const Matrix<T> x = runtime.matrix<T>({n, 2}, {tile.rows, 1});
    Graph graph(runtime);
    for_each_element(graph, lu.a, [](T& value, Index i, Index j) { value = element(i, j); });
    // A·1 and Aᴴ·1
    for_each_element(graph, x, [n](T& value, Index i, Index side) {
      for (Index j = 0; j < n; ++j) value += side == 0 ? element(i, j) : std::conj(element(j, i));
    });
    lu.factor(graph);
    lu.forward(graph, {x.column(0)});
    lu.backward(graph, {x.column(0)});
    lu.solve_adjoint(graph, x.column(1));

    std::vector<T> lapack(static_cast<std::size_t>(n) * n);
    for_each_index({n, n}, [&](Index i, Index j) { lapack[j * n + i] = element(i, j); });
    std::vector<int> pivots(n);
    int info = 0;
    Lapack<T>::getrf(&n, &n, lapack.data(), &n, pivots.data(), &info);
    std::atomic<int> agree = 0;
    for_each_element(graph, lu.a, [&](T value, Index i, Index j) {
      if (i <= j && std::abs(value - lapack[j * n + i]) < 1e-9) ++agree;
    });
    for_each_element(graph, x,
                     [&](T value, Index, Index) { agree += std::abs(value - 1.0) < 1e-9 ? 1 : 0; });
    graph.plan().run();
    EXPECT_EQ(agree, n * (n + 1) / 2 + 2 * n);
  }
}

TEST(Solve, RunsOutOfCoreFromEitherFormatInALibrary) {
  const testing::Folder folder;
  for (const char* name : {"a.npy", "a.mtx.gz"}) {
    for (const RandomMatrix kind : {RandomMatrix::spd, RandomMatrix::general}) {
      Runtime roomy({.device = "cpu"});
      generate(roomy, kind, 701, 1, folder / name);
      const SolveResult in_memory = solve(roomy, folder / name, {.run = {.tile = 100}});

      Runtime tight({.memory = in_memory.run.least_memory, .device = "cpu"});
      const SolveResult result =
          solve(tight, folder / name, {.output = folder / "x.npy", .run = {.tile = 100}});
      EXPECT_EQ(result.method, kind == RandomMatrix::spd ? Method::cholesky : Method::lu);
      EXPECT_LT(result.backward_error, 1e-14);
      EXPECT_EQ(result.log_abs_det, in_memory.log_abs_det);
      EXPECT_GT(tight.statistics().scratch_bytes, 0);
    }
  }
}

}  // namespace
}  // namespace outcore::dense
