#include "workloads/dense/solve_graph.h"

#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/dense/scaled_survey.h"
#include "workloads/dense/stored/write.h"
#include "workloads/dense/submit.h"
#include "workloads/dense/verdict.h"

namespace outcore::dense {
namespace {

template <class T, template <class> class Method>
void substitute(const Method<T>& factors, Runtime& runtime, const MatrixFile& b,
                const Output& output) {
  const Extent tile = factors.a.tiling().tile;
  Graph graph(runtime);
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
  require_finite(graph, x);
  graph.save(x, output, b.dimensions());
  Plan plan = graph.plan();
  run_with_blas(plan, tile, runtime.budget());
}

/// Decides whether a solve needs no more care, and returns its `Findings::doubt`.
struct Verdict {
  bool cholesky;
  Limits limits;
  Index order;

  double operator()(const BackwardErrors& errors, const Probes& probes,
                    const ColumnRange& columns) const {
    const double stable = stable_backward_error(limits.epsilon, order);
    // Cholesky is always stable, but ignores an asymmetry that has passed for rounding.
    if (!(errors.scaled <= stable + (cholesky ? 16 * limits.asymmetry() : 0)))
      throw Distrust(Distrust::Cause::unstable);
    const double condition = probes.scaled_condition(cholesky);
    const double doubt = condition * limits.epsilon;
    // Cholesky's scales are the best there are. LU's leave out the columns, and its doubts can be
    // settled by measuring.
    const bool is_trusted = cholesky ? doubt < 1
                                     : std::max(doubt, condition * errors.scaled / 10) <
                                           (columns.is_even() ? 0.5 : std::sqrt(limits.epsilon));
    if (!is_trusted) throw Distrust(Distrust::Cause::singular);
    return doubt;
  }
};

/// Inputs are read, and the solution is checked, in double precision; the factors are of type T.
template <class T>
class SolveRecorder {
  using W = Wide<T>;

 public:
  SolveRecorder(Runtime& runtime, Graph& graph, const System& system, const Strategy& strategy)
      : runtime_(runtime),
        graph_(graph),
        system_(system),
        strategy_(strategy),
        cholesky_(strategy.method == Method::cholesky),
        input_(tiled<W>(system.a.size())),
        survey_(runtime, graph, input_.tiling(), cholesky_, limits_of<T>()) {
    if (cholesky_) scaled_survey_.emplace(runtime, graph, input_.tiling(), limits_of<T>());
    graph.phase("reading");
    graph.may_throw<Breakdown>(&Breakdown::column);
    graph.may_throw<Unsuitable>(&Unsuitable::cause, &Unsuitable::row);
    graph.may_throw<Overflow>();
    graph.may_throw<Distrust>(&Distrust::cause);
  }

  void survey_only() {
    graph_.load(system_.a, input_, [&](Index i, Index j) {
      survey_.add(input_(i, j), i, j);
      if (cholesky_) scaled_survey_->add(input_(i, j), i, j);
    });
    const Block<Norms> norms = survey_.conclude();
    if (cholesky_) scaled_survey_->conclude(norms);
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
      if (cholesky_) scaled_survey_->add(input_(i, j), i, j);
    });
    const Block<Norms> norms = survey_.conclude();
    graph_.fetch(norms, &findings.norms);
    if (cholesky_) scales_ = scaled_survey_->conclude(norms);
    if (!system_.b) {
      system_.keeps_factors ? survey_.random_sums(b) : survey_.row_sums(b);
      for_each_index(b.grid(), start_x);
    }

    const bool on_gpu = runtime_.gpus() > 0;
    if (cholesky_) {
      solve_with(Cholesky<T>{a, on_gpu}, b, x, norms, findings);
    } else {
      const Matrix<int> pivots = for_factors<int>({1, a.size().cols});
      solve_with(Lu<T>{a, pivots, on_gpu, system_.tournament(runtime_)}, b, x, norms, findings);
    }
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

  void keep_for_file(const AnyFactors<T>& factors, Findings& findings) {
    const Matrix<W> sums = for_factors<W>({system_.order(), 1});
    survey_.row_sums(sums);
    findings.store = [factors, sums](auto&... rest) {
      write_factors<T>(factors, sums, nullptr, rest...);
    };
  }
  void keep_for_file(const Cholesky<T>& factors, Findings& findings) {
    keep_for_file(Triangles<T>{Method::cholesky, factors.a.tiling(), factors.a}, findings);
  }

  template <class Factorisation>
  void solve_with(const Factorisation& factors, const Matrix<W>& b, const Matrix<T>& x,
                  Block<Norms> norms, Findings& findings) {
    if (system_.is_for_file) {
      keep_for_file(factors, findings);
    } else if (system_.keeps_factors) {
      findings.again = [factors](auto&... rest) { substitute(factors, rest...); };
    }
    if (system_.order() == 0) return;
    ConditionEstimate<T> condition(runtime_, graph_, factors.a.tiling(), norms);
    std::vector<Rhs<T>> sides{condition.probes()};
    for (Index j = 0; j < x.grid().cols; ++j) sides.push_back(x.column(j));

    // In one phase, so that each tile of L is used by all three while it is in memory.
    graph_.phase("factoring");
    factors.factor(graph_);
    const Matrix<Determinant> determinant = tiled<Determinant>({1, 1});
    find_determinant(graph_, factors, determinant(0, 0));
    // A block's version depends on the order in which arrays are first written. Before the pivots,
    // this one would cost the checkpoints of earlier releases their work.
    if (!cholesky_) survey_.row_scales(scales_.emplace(tiled<Scale>({system_.order(), 1})));
    condition.scale_with(*scales_);
    factors.forward(graph_, sides);

    graph_.phase("solving");
    factors.backward(graph_, sides);
    graph_.fetch(determinant(0, 0), &findings.determinant);
    graph_.phase("checking");
    std::function<void()> solve_adjoint;
    if constexpr (std::is_same_v<Factorisation, Lu<T>>)
      solve_adjoint = [&] { factors.solve_adjoint(graph_, condition.probes()); };
    const Block<Probes> probes = condition.conclude(solve_adjoint);
    graph_.fetch(probes, &findings.probes);
    graph_.phase("checking");
    Residual<W> residual(runtime_, graph_, b, widened(x), *scales_);
    subtract_product(residual);
    judge(residual.conclude(norms), probes, findings);
  }

  void judge(Block<BackwardErrors> errors, Block<Probes> probes, Findings& findings) {
    const Matrix<ColumnRange> columns = tiled<ColumnRange>({1, 1});
    survey_.measure_columns(columns(0, 0));
    const Matrix<double> doubt = tiled<double>({1, 1});
    graph_.task("verdict", read(errors), read(probes), read(columns(0, 0)), write(doubt(0, 0)))
        .cpu([verdict = Verdict{cholesky_, limits_of<T>(), system_.order()}](
                 In<BackwardErrors> found, In<Probes> sums, In<ColumnRange> range,
                 View<double> out) { *out.data = verdict(*found.data, *sums.data, *range.data); });
    graph_.fetch(errors, &findings.backward_errors);
    graph_.fetch(doubt(0, 0), &findings.doubt);
  }

  void subtract_product(Residual<W>& residual) {
    const Matrix<W> a = strategy_.keep_input ? input_ : tiled<W>(input_.size());
    const auto subtract = [&](Index i, Index j) { residual.subtract(a, i, j); };
    if (strategy_.keep_input) {
      for_each_index(a.grid(), subtract);
    } else {
      graph_.load(system_.a, a, subtract);
    }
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
  std::optional<ScaledSurvey<W>> scaled_survey_;
  std::optional<Scales> scales_;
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
