/// The largest eigenvalue of a 72 MB matrix in a budget of 32 MiB, by power iteration. The loop's
/// body is planned once and replayed; the test for convergence is host code between runs.

#include <cmath>
#include <cstdio>
#include <numbers>

#include "outcore/outcore.h"

using outcore::Index;
using In = outcore::View<const double>;
using Out = outcore::View<double>;

namespace {

constexpr Index n = 3000;
constexpr Index side = 250;
constexpr Index tiles = n / side;

/// a(i, j) = min(i, j), counting from 1, and x = 1.
void initialise(outcore::Runtime& runtime, const outcore::Matrix<double>& a,
                const outcore::Matrix<double>& x) {
  outcore::Graph graph(runtime);
  for (Index i = 0; i < tiles; ++i) {
    graph.task("ones", write(x(i, 0))).cpu([](Out out) { std::fill_n(out.data, side, 1.0); });
    for (Index j = 0; j < tiles; ++j) {
      graph.task("fill", write(a(i, j))).cpu([i, j](Out tile) {
        for (Index k = 0; k < side * side; ++k) {
          tile.data[k] =
              static_cast<double>(1 + std::min(i * side + k / side, j * side + k % side));
        }
      });
    }
  }
  graph.plan().run();
}

void multiply_add(In a, In x, Out y) {
  for (Index row = 0; row < a.rows; ++row) {
    for (Index col = 0; col < a.cols; ++col) y(row, 0) += a(row, col) * x(col, 0);
  }
}

/// x = y / (y's first element), which is the estimate of the eigenvalue.
void rescale(outcore::Views<const double> y, outcore::Views<double> x, Out estimate) {
  estimate(0, 0) = y[0](0, 0);
  for (Index k = 0; k < n; ++k)
    x[k / side].data[k % side] = y[k / side].data[k % side] / estimate(0, 0);
}

}  // namespace

int main() {
  outcore::Runtime runtime({.memory = outcore::parse_size("32M"), .device = "cpu"});
  const auto a = runtime.matrix<double>({n, n}, {side, side});
  const auto x = runtime.matrix<double>({n, 1}, {side, 1});
  const auto y = runtime.matrix<double>({n, 1}, {side, 1});
  const auto estimate = runtime.matrix<double>({1, 1}, {1, 1});
  initialise(runtime, a, x);

  double eigenvalue = 0;
  outcore::Graph body(runtime);
  for (Index i = 0; i < tiles; ++i) {
    for (Index j = 0; j < tiles; ++j) {
      body.task("multiply", read(a(i, j)), read(x(j, 0)), update(y(i, 0)))
          .flops(2.0 * side * side)
          .cpu(multiply_add);
    }
  }
  body.task("rescale", read(y.column(0)), write(x.column(0)), write(estimate(0, 0))).cpu(rescale);
  body.discard(y);  // So it starts each pass as zeros.
  body.fetch(estimate(0, 0), &eigenvalue);

  outcore::Plan plan = body.plan();
  for (double before = -1; std::abs(eigenvalue - before) > 1e-12 * eigenvalue;) {
    before = eigenvalue;
    plan.run();
  }
  const double exact = 0.25 / std::pow(std::sin(std::numbers::pi / (4 * n + 2)), 2);
  std::printf("largest eigenvalue %.6f, closed form %.6f; %s read from scratch\n", eigenvalue,
              exact, outcore::format_size(runtime.statistics().traffic.disk_read).c_str());
  return std::abs(eigenvalue / exact - 1) < 1e-10 ? 0 : 1;
}
