#include "workloads/dense/solve_graph.h"

#include <limits>

#include "toolkit/numbers.h"
#include "toolkit/scalars.h"
#include "workloads/dense/residual.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {
namespace {

template <class T, template <class> class Method>
void record_substitution(const Method<T>& factors, Runtime& runtime, Graph& graph,
                         const MatrixFile& b, const std::filesystem::path& output) {
  const Extent tile = factors.a.tiling().tile;
  const Matrix<T> x = temporary<T>(runtime, graph, b.size(), tile);
  graph.reserve_per_worker(blas_memory(tile));
  graph.may_throw<Overflow>();
  graph.phase("solving");
  graph.load(b, x);
  std::vector<Rhs<T>> sides;
  for (Index j = 0; j < x.grid().cols; ++j) sides.push_back(x.column(j));
  factors.forward(graph, sides);
  graph.phase("solving");
  factors.backward(graph, sides);
  for_each_index(x.grid(), [&](Index i, Index j) {
    graph.task("check", read(x(i, j))).cpu([](In<T> values) {
      if (!all_finite(values)) throw Overflow();
    });
  });
  graph.save(x, output, b.dimensions());
}

/// Inputs are read, and the solution is checked, in double precision; the factors are of type T.
template <class T>
class SolveRecorder {
  using W = Wide<T>;
  using Range = std::numeric_limits<Real<T>>;

 public:
  SolveRecorder(Runtime& runtime, Graph& graph, const System& system, const Strategy& strategy)
      : runtime_(runtime),
        graph_(graph),
        system_(system),
        strategy_(strategy),
        cholesky_(strategy.method == Method::cholesky),
        input_(tiled<W>(system.a.size())),
        survey_(runtime, graph, input_.tiling(), cholesky_,
                {Range::epsilon(), Range::min(), Range::max()}) {
    graph.phase("reading");
    graph.may_throw<Breakdown>(&Breakdown::column);
    graph.may_throw<Unsuitable>(&Unsuitable::cause, &Unsuitable::row);
    graph.may_throw<Overflow>();
  }

  void survey_only() {
    graph_.load(system_.a, input_, [&](Index i, Index j) { survey_.add(input_(i, j), i, j); });
    survey_.conclude();
  }

  void solve(Findings& findings) {
    graph_.reserve_per_worker(blas_memory(strategy_.tile));
    const Matrix<W> b = tiled<W>(system_.solution_size());
    const Matrix<T> x = tiled<T>(b.size());
    const auto start_x = [&](Index i, Index j) { convert(graph_, b(i, j), x(i, j)); };
    if (system_.b) graph_.load(*system_.b, b, start_x);

    const Matrix<T> a = for_factors<T>(input_.size());
    graph_.load(system_.a, input_, [&](Index i, Index j) {
      survey_.add(input_(i, j), i, j);
      if (!cholesky_ || j <= i) convert(graph_, input_(i, j), a(i, j));
    });
    const Block<Norms> norms = survey_.conclude();
    graph_.fetch(norms, &findings.norms);
    if (!system_.b) {
      survey_.row_sums(b);
      for_each_index(b.grid(), start_x);
    }

    const bool on_gpu = runtime_.gpus() > 0;
    if (cholesky_) {
      factor_and_substitute(Cholesky<T>{a, on_gpu}, x, norms, findings);
    } else {
      factor_and_substitute(Lu<T>{a, for_factors<int>({1, a.size().cols}), on_gpu}, x, norms,
                            findings);
    }
    check(b, x, norms, findings);
    if (system_.output) graph_.save(x, *system_.output, system_.b ? system_.b->dimensions() : 1);
  }

 private:
  template <class U>
  Matrix<U> tiled(Extent size) {
    return temporary<U>(runtime_, graph_, size, strategy_.tile);
  }

  template <class U>
  Matrix<U> for_factors(Extent size) {
    return system_.keeps_factors ? runtime_.matrix<U>(size, strategy_.tile) : tiled<U>(size);
  }

  template <class Factorisation>
  void factor_and_substitute(const Factorisation& factors, const Matrix<T>& x, Block<Norms> norms,
                             Findings& findings) {
    if (system_.keeps_factors)
      findings.again = [factors](auto&... rest) { record_substitution(factors, rest...); };
    if (system_.order() == 0) return;
    ConditionEstimate<T> condition(runtime_, graph_, factors.a.tiling(), norms);
    std::vector<Rhs<T>> sides{condition.probes()};
    for (Index j = 0; j < x.grid().cols; ++j) sides.push_back(x.column(j));

    // In one phase, so that each tile of L is used by all three while it is in memory.
    graph_.phase("factoring");
    factors.factor(graph_);
    const Matrix<Determinant> determinant = tiled<Determinant>({1, 1});
    find_determinant(graph_, factors, determinant(0, 0));
    factors.forward(graph_, sides);

    graph_.phase("solving");
    factors.backward(graph_, sides);
    graph_.fetch(determinant(0, 0), &findings.determinant);
    graph_.phase("checking");
    graph_.fetch(condition.conclude(factors), &findings.probes);
  }

  void check(const Matrix<W>& b, const Matrix<T>& x, Block<Norms> norms, Findings& findings) {
    graph_.phase("checking");
    Residual<W> residual(runtime_, graph_, b, widened(x));
    const Matrix<W> a = strategy_.keep_input ? input_ : tiled<W>(input_.size());
    const auto subtract = [&](Index i, Index j) { residual.subtract(a, i, j); };
    if (strategy_.keep_input) {
      for_each_index(a.grid(), subtract);
    } else {
      graph_.load(system_.a, a, subtract);
    }
    graph_.fetch(residual.conclude(norms), &findings.backward_error);
  }

  Matrix<W> widened(const Matrix<T>& x) {
    if constexpr (std::is_same_v<T, W>) {
      return x;
    } else {
      Matrix<W> wide = tiled<W>(x.size());
      for_each_index(x.grid(), [&](Index i, Index j) { convert(graph_, x(i, j), wide(i, j)); });
      return wide;
    }
  }

  Runtime& runtime_;
  Graph& graph_;
  const System& system_;
  Strategy strategy_;
  bool cholesky_;
  Matrix<W> input_;
  Survey<W> survey_;
};

}  // namespace

void record_solve(Runtime& runtime, Graph& graph, const System& system, const Strategy& strategy,
                  Findings& findings) {
  with_scalar(system.scalar, [&]<class T>(T) {
    SolveRecorder<T>(runtime, graph, system, strategy).solve(findings);
  });
}

void record_survey(Runtime& runtime, Graph& graph, const System& system, const Strategy& strategy) {
  with_scalar(system.scalar, [&]<class T>(T) {
    SolveRecorder<T>(runtime, graph, system, strategy).survey_only();
  });
}

}  // namespace outcore::dense
