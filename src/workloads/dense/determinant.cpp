#include "workloads/dense/determinant.h"

#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {

template <class T>
void find_determinant(Graph& graph, const Cholesky<T>& factors, Block<Determinant> result) {
  for (Index k = 0; k < factors.a.grid().rows; ++k) {
    graph.task("determinant", read(factors.a(k, k)), update(result))
        .cpu([](In<T> l, View<Determinant> out) {
          for (Index i = 0; i < l.rows; ++i) out(0, 0).log_abs += 2 * std::log(magnitude(l(i, i)));
          out(0, 0).sign = 1;
        });
  }
}

template <class T>
void find_determinant(Graph& graph, const Lu<T>& factors, Block<Determinant> result) {
  for (Index k = 0; k < factors.a.grid().cols; ++k) {
    const DiagonalPlace at(factors.a.tiling(), k);
    graph
        .task("determinant", read(factors.a(at.tile, k)), read(factors.pivots(0, k)),
              update(result))
        .cpu([first = k == 0, offset = at.offset, strip = factors.strip()](In<T> u, In<int> pivots,
                                                                           View<Determinant> out) {
          Determinant& total = out(0, 0);
          if (first) total.sign = 1;
          const Interchanges interchanges{offset, strip, 0, u.cols};
          for (Index j = 0; j < u.cols; ++j) {
            const auto [row, other] = interchanges.at(j, pivots.data);
            const Wide<T> pivot = u(row, j);
            total.log_abs += std::log(std::abs(pivot));
            total.sign *= (row == other ? pivot : -pivot) / std::abs(pivot);
          }
          total.sign /= std::abs(total.sign);
        });
  }
}

template <class T>
void find_determinant(Graph& graph, const Triangles<T>& factors, Block<Determinant> result) {
  if (!factors.inverse_of_d) return find_determinant(graph, Cholesky<T>{*factors.a, false}, result);
  for (const Block<T>& tile : factors.inverse_of_d->column(0)) {
    graph.task("determinant", read(tile), update(result))
        .cpu([first = tile.row == 0, mirror = factors.mirror](In<T> d, View<Determinant> out) {
          Determinant& total = out(0, 0);
          if (first) total.sign = 1;
          const auto divide_by = [&](Wide<T> value) {
            total.log_abs -= std::log(std::abs(value));
            total.sign /= value / std::abs(value);
          };
          for (Index n = 0; n < d.rows; ++n) {
            const Wide<T> own = d(n, 0);
            const Wide<T> below = d(n, 1);
            if (below == Wide<T>{}) {
              divide_by(own);
              continue;
            }
            // The element beside the diagonal is the largest of such a pair.
            const Wide<T> above = mirrored(below, mirror);
            divide_by(below);
            divide_by(above);
            divide_by(own / below * (Wide<T>(d(++n, 0)) / above) - 1.0);
          }
          if (mirror == Op::adjoint) total.sign = total.sign.real();
          total.sign /= std::abs(total.sign);
        });
  }
}

#define INSTANTIATE(T)                                                             \
  template void find_determinant(Graph&, const Cholesky<T>&, Block<Determinant>);  \
  template void find_determinant(Graph&, const Triangles<T>&, Block<Determinant>); \
  template void find_determinant(Graph&, const Lu<T>&, Block<Determinant>);
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
