/// The matrix product, as the i-j-k loop nest.

#include "outcore/matmul.h"

#include "toolkit/files.h"
#include "toolkit/inputs.h"
#include "toolkit/numbers.h"
#include "toolkit/scalars.h"
#include "toolkit/sparse_routes.h"
#include "toolkit/tile_choice.h"
#include "workloads/dense/submit.h"

namespace outcore {
namespace dense {
namespace {

struct Product {
  MatrixFile a;
  MatrixFile b;
  const std::filesystem::path& output;

  Extent size() const { return {a.size().rows, b.size().cols}; }
};

template <class T>
void record_product(Runtime& runtime, Graph& graph, const Product& product, Extent tile) {
  const Matrix<T> a = temporary<T>(runtime, graph, product.a.size(), tile);
  const Matrix<T> b = temporary<T>(runtime, graph, product.b.size(), tile);
  const Matrix<T> c = temporary<T>(runtime, graph, product.size(), tile);
  graph.reserve_per_worker(blas_memory(tile));
  graph.phase("multiplying");
  graph.load(product.a, a);
  graph.load(product.b, b);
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
  graph.save(c, product.output, product.a.dimensions() + product.b.dimensions() - 2);
}

}  // namespace
}  // namespace dense

RunReport matmul(Runtime& runtime, const std::filesystem::path& a, const std::filesystem::path& b,
                 const std::filesystem::path& output, const RunOptions& options) {
  const MatrixFile left = workload::open_input(runtime, a, options);
  const dense::Product product{left.dimensions() == 1 ? as_row(left) : left,
                               workload::open_input(runtime, b, options), output};
  const Index inner = product.a.size().cols;
  workload::require_rows(product.b, inner, left);
  if (left.is_sparse()) return workload::multiply_sparse(runtime, left, product.b, output, options);
  const Scalar scalar = workload::working_scalar({product.a, product.b}, options.precision);
  const Extent size = product.size();
  const workload::TileProblem problem{
      .subject = a,
      .longest_side = std::max({size.rows, size.cols, inner}),
      .tasks =
          [&](Extent tile) {
            return dense::volume(Tiling{size, tile}.grid(), inner / tile.cols + 1);
          },
      .record =
          [&](Graph& graph, const workload::TileChoice& choice) {
            with_scalar(scalar, [&]<class T>(T) {
              dense::record_product<T>(runtime, graph, product, choice.tile);
            });
          }};
  return workload::carry_out(
      runtime, problem, workload::choose_tile(runtime, problem, options.tile), options, scalar,
      size, [&](Plan& plan, Extent tile) { dense::run_with_blas(plan, tile, runtime.budget()); });
}

}  // namespace outcore
