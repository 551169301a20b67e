/// The matrix product, as the i-j-k loop nest.

#include <array>

#include "runtime/files.h"
#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/common/exact_product.h"
#include "workloads/common/inputs.h"
#include "workloads/common/tile_choice.h"
#include "workloads/dense/dense.h"
#include "workloads/dense/submit.h"

namespace outcore {
namespace dense {
namespace {

struct Product {
  MatrixFile a;
  MatrixFile b;
  const Output& output;

  Extent size() const { return {a.size().rows, b.size().cols}; }
  int dimensions() const { return a.dimensions() + b.dimensions() - 2; }
};

template <class T>
void load_factors(Runtime& runtime, Graph& graph, const Product& product, const Matrix<T>& a,
                  const Matrix<T>& b) {
  if constexpr (is_real<T>) {
    if (workload::may_round(product.a, product.b, scalar_of<T>())) {
      workload::ExactnessCheck check(runtime, graph, {product.size(), a.tiling().tile},
                                     scalar_of<T>());
      graph.load(product.a, a, [&](Index i, Index j) { check.add_of_a(a(i, j)); });
      graph.load(product.b, b, [&](Index i, Index j) { check.add_of_b(b(i, j)); });
      return check.conclude();
    }
  }
  graph.load(product.a, a);
  graph.load(product.b, b);
}

template <class T>
void record_product(Runtime& runtime, Graph& graph, const Product& product, Extent tile) {
  const Matrix<T> a = temporary<T>(runtime, graph, product.a.size(), tile);
  const Matrix<T> b = temporary<T>(runtime, graph, product.b.size(), tile);
  const Matrix<T> c = temporary<T>(runtime, graph, product.size(), tile);
  graph.reserve_per_worker(blas_memory(tile));
  graph.phase("multiplying");
  load_factors(runtime, graph, product, a, b);
  for (Index i = 0; i < c.grid().rows; ++i) {
    for (Index j = 0; j < c.grid().cols; ++j) {
      for (Index k = 0; k < a.grid().cols; ++k) {
        submit<T>(graph, Gemm{.alpha = 1}, read(a(i, k)), read(b(k, j)), update(c(i, j)));
      }
      graph.task("check", read(c(i, j)))
          .flops(volume(c(i, j).extent, 20))
          .cpu([&product](In<T> values) {
            if (!all_finite(values))
              workload::refuse_overflow_of_product(product.a.path(), product.b.path());
          });
    }
  }
  graph.save(c, product.output, product.dimensions());
}

/// c += a·b, for doubles that hold integers. No BLAS does this.
void add_integer_product(In<double> a, In<double> b, View<std::int64_t> c) {
  // This much of b stays in the cache while all rows of a pass.
  constexpr Index depth = 32;
  constexpr Index width = 128;
  std::array<std::int64_t, depth * width> part{};
  for (Index k = 0; k < b.rows; k += depth) {
    for (Index j = 0; j < b.cols; j += width) {
      const Extent extent{std::min(depth, b.rows - k), std::min(width, b.cols - j)};
      for_each_index(extent, [&](Index row, Index col) {
        part[row * width + col] = static_cast<std::int64_t>(b(k + row, j + col));
      });
      for_each_index({a.rows, extent.rows}, [&](Index i, Index row) {
        const auto factor = static_cast<std::int64_t>(a(i, k + row));
        std::int64_t* sums = &c(i, j);
        for (Index col = 0; col < extent.cols; ++col) sums[col] += factor * part[row * width + col];
      });
    }
  }
}

/// The caller has checked that doubles hold the factors, and 64 bits all the sums.
void record_integer_product(Runtime& runtime, Graph& graph, const Product& product, Extent tile) {
  // As the flops that the BLAS does in the time of one term.
  constexpr double work_of_a_term = 20;
  const Matrix<double> a = temporary<double>(runtime, graph, product.a.size(), tile);
  const Matrix<double> b = temporary<double>(runtime, graph, product.b.size(), tile);
  const auto c = temporary<std::int64_t>(runtime, graph, product.size(), tile);
  graph.phase("multiplying");
  graph.load(product.a, a);
  graph.load(product.b, b);
  for_each_index(c.grid(), [&](Index i, Index j) {
    for (Index k = 0; k < a.grid().cols; ++k) {
      graph.task("integer product", read(a(i, k)), read(b(k, j)), update(c(i, j)))
          .flops(work_of_a_term * volume(a(i, k).extent, c(i, j).extent.cols))
          .cpu(add_integer_product);
    }
  });
  graph.save(c, product.output, product.dimensions());
}

RunReport multiply(Runtime& runtime, const Product& product, Scalar scalar,
                   const RunOptions& options) {
  const Extent size = product.size();
  const Index inner = product.a.size().cols;
  workload::TileProblem problem{
      .subject = product.a.path(),
      .longest_side = std::max({size.rows, size.cols, inner}),
      .tasks =
          [&](Extent tile) {
            return volume(Tiling{size, tile}.grid(), inner / tile.cols + 1);
          },
      .record =
          [&](Graph& graph, const workload::TileChoice& choice) {
            with_scalar(scalar, [&]<class T>(T) {
              record_product<T>(runtime, graph, product, choice.tile);
            });
          }};
  const workload::TileChoice choice = workload::choose_tile(runtime, problem, options.tile);
  try {
    return workload::carry_out(
        runtime, problem, choice, options, scalar, size,
        [&](Plan& plan, Extent tile) { run_with_blas(plan, tile, runtime.budget()); });
  } catch (const workload::Inexact& inexact) {
    if (scalar == Scalar::float32 || inexact.sum_bits > 63 || inexact.element_bits > 53)
      workload::refuse_inexact_product(product.a, product.b, scalar, inexact);
  }
  problem.record = [&](Graph& graph, const workload::TileChoice& same) {
    record_integer_product(runtime, graph, product, same.tile);
  };
  return workload::carry_out(runtime, problem, choice, options, Scalar::int64, size);
}

}  // namespace
}  // namespace dense

RunReport dense::multiply_dense(Runtime& runtime, const MatrixFile& a, const MatrixFile& b,
                                const Output& output, const RunOptions& options) {
  return multiply(runtime, {a, b, output}, workload::working_scalar({a, b}, options.precision),
                  options);
}

}  // namespace outcore
