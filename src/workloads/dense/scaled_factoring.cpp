#include "workloads/dense/scaled_factoring.h"

#include "runtime/files.h"
#include "workloads/dense/ldlt.h"
#include "workloads/dense/rotation.h"
#include "workloads/dense/stored/write.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {

template <class T>
ScaledFactoring<T>::ScaledFactoring(const Steps& steps, const System& system, Goal goal,
                                    Findings& findings)
    : kept{steps, goal, {}, steps.declare<Norms>({1, 1})},
      steps_(kept.steps),
      system_(system),
      findings_(findings),
      tiling_{system.a.size(), steps.tile()} {
  kept.pass = make_pass();
}

template <class T>
void ScaledFactoring<T>::run_graph(std::string_view phase,
                                   const std::function<void(Graph&)>& record) const {
  steps_.run(phase, [&](Graph& graph) {
    graph.may_throw<Breakdown>(&Breakdown::column);
    record(graph);
  });
}

template <class T>
Pass<Wide<T>> ScaledFactoring<T>::make_pass() const {
  // Factors that the runtime keeps outlive their file, so they get a copy of it. A solve that is
  // meant to be quick also makes one, where each pass would have to parse or decode.
  const ArrayInfo* info = info_of(system_.a);
  const bool is_slow_to_read = info == nullptr || !info->chunk.empty();
  if (!(system_.keeps_factors && !system_.is_for_file) &&
      !(kept.goal.stops_early && is_slow_to_read)) {
    return [runtime = steps_.runtime(), tiling = tiling_, file = system_.a](Graph& graph,
                                                                            const auto& visit) {
      Runtime own = runtime;
      const Matrix<W> a = temporary<W>(own, graph, tiling.size, tiling.tile);
      graph.load(file, a, [&](Index i, Index j) { visit(a, i, j); });
    };
  }
  const Matrix<W> a = steps_.declare<W>(tiling_.size);
  run_graph("reading", [&](Graph& graph) { graph.load(system_.a, a); });
  return [a](Graph& /*graph*/, const auto& visit) {
    for_each_index(a.grid(), [&](Index i, Index j) { visit(a, i, j); });
  };
}

template <class T>
std::optional<Matrix<Wide<T>>> ScaledFactoring<T>::survey(
    const std::function<void(Graph&, Survey<W>&)>& more, std::optional<Method> soon) {
  if (soon) surveyed_ = steps_.declare<T>(tiling_.size);
  std::optional<Matrix<W>> b;
  if (!system_.keeps_factors) b = steps_.declare<W>(system_.solution_size());
  if (system_.is_for_file) row_sums_ = steps_.declare<W>({system_.order(), 1});
  run_graph("reading", [&](Graph& graph) {
    graph.may_throw<Unsuitable>(&Unsuitable::cause, &Unsuitable::row);
    Limits limits = limits_of<T>();
    limits.epsilon = kept.goal.epsilon();
    Survey<W> survey(steps_.runtime(), graph, tiling_, false, limits);
    kept.pass(graph, [&](const Matrix<W>& a, Index i, Index j) {
      survey.add(a(i, j), i, j);
      if (soon && (soon == Method::lu || j <= i)) convert(graph, a(i, j), (*surveyed_)(i, j));
    });
    convert(graph, survey.conclude(), kept.norms(0, 0));
    graph.fetch(kept.norms(0, 0), &findings_.norms);
    if (b) system_.b ? graph.load(*system_.b, *b) : survey.row_sums(*b);
    if (row_sums_) survey.row_sums(*row_sums_);
    if (more) more(graph, survey);
  });
  return b;
}

template <class T>
AnyFactors<T> ScaledFactoring<T>::declare_factors(const Matrix<T>& a, const Scheme& scheme) const {
  Runtime& runtime = steps_.runtime();
  const Index order = system_.order();
  if (scheme.method == Method::lu) {
    return Lu<T>{a, steps_.declare<int>({1, order}), runtime.gpus() > 0,
                 system_.tournament(runtime)};
  }
  Triangles<T> factors{scheme.method, tiling_, a};
  if (scheme.method == Method::cholesky) return factors;
  factors.swaps = steps_.declare<int>({order, 1});
  factors.inverse_of_d = runtime.matrix<T>({order, 2}, {tiling_.tile.rows, 2});
  factors.mirror = scheme.mirror;
  factors.is_rotated = scheme.is_rotated;
  return factors;
}

template <class T>
void ScaledFactoring<T>::factor(const Scales& scales, const Scheme& scheme) {
  surveyed_.reset();
  const Matrix<T> a = steps_.declare<T>(tiling_.size);
  kept.factors = {declare_factors(a, scheme), scales};
  run_graph("reading", [&](Graph& graph) {
    if (scheme.is_rotated) {
      const Matrix<T> whole = temporary<T>(steps_.runtime(), graph, tiling_.size, tiling_.tile);
      record_scaling(graph, whole, false);
      rotate_both_sides(steps_.runtime(), graph, whole, a, scheme.mirror);
    } else {
      record_scaling(graph, a, scheme.method != Method::lu);
    }
    graph.phase("factoring");
    record_factoring(graph);
  });
  run_graph("checking", [&](Graph& graph) { record_figures(graph); });
}

template <class T>
void ScaledFactoring<T>::factor_as_surveyed(const Scales& ones, const Scheme& scheme) {
  kept.factors = {declare_factors(surveyed_.value(), scheme), ones};
  run_graph("factoring", [&](Graph& graph) { record_factoring(graph); });
  run_graph("checking", [&](Graph& graph) { record_figures(graph); });
}

template <class T>
void ScaledFactoring<T>::record_factoring(Graph& graph) const {
  if (const auto* lu = std::get_if<Lu<T>>(&kept.factors->of_scaled)) return lu->factor(graph);
  const auto& factors = std::get<Triangles<T>>(kept.factors->of_scaled);
  if (factors.method == Method::ldlt) return factor_ldlt(steps_.runtime(), graph, factors);
  Cholesky<T>{*factors.a, steps_.runtime().gpus() > 0}.factor(graph);
}

template <class T>
void ScaledFactoring<T>::record_scaling(Graph& graph, const Matrix<T>& to, bool only_lower) const {
  const Scales& scales = kept.factors->scales;
  kept.pass(graph, [&](const Matrix<W>& a, Index i, Index j) {
    if (only_lower && j > i) return;
    const DiagonalPlace at(tiling_, j);
    graph
        .task("scale", read(a(i, j)), read(scales(i, 0)), read(scales(at.tile, 0)), write(to(i, j)))
        .cpu([offset = at.offset](In<W> from, In<Scale> rows, In<Scale> cols, View<T> out) {
          for_each_index({out.rows, out.cols}, [&](Index row, Index col) {
            out(row, col) = static_cast<T>(from(row, col) * rows.data[row].row *
                                           cols.data[offset + col].column);
          });
        });
  });
}

/// The determinant and the condition of A itself.
template <class T>
void ScaledFactoring<T>::record_figures(Graph& graph) const {
  const AnyFactors<T>& factors = kept.factors->of_scaled;
  const Scales& scales = kept.factors->scales;
  const auto determinant = temporary<Determinant>(steps_.runtime(), graph, {1, 1}, {1, 1});
  std::visit([&](const auto& each) { find_determinant(graph, each, determinant(0, 0)); }, factors);
  for (const Block<Scale>& tile : scales.column(0)) {
    graph.task("determinant", read(tile), update(determinant(0, 0)))
        .cpu([](In<Scale> of, View<Determinant> total) {
          for (const Scale& scale : std::span(of.data, of.data + of.rows))
            total.data->log_abs -= std::log(scale.row) + std::log(scale.column);
        });
  }
  graph.fetch(determinant(0, 0), &findings_.determinant);

  ConditionEstimate<T> condition(steps_.runtime(), graph, tiling_, kept.norms(0, 0));
  condition.scale_with(scales);
  const Rhs<T> probes = condition.probes();
  multiply(graph, probes, &Scale::row);
  solve_in_place(graph, factors, {probes}, "checking");
  multiply(graph, probes, &Scale::column);
  graph.phase("checking");
  const Block<Probes> sums = condition.conclude([&] {
    multiply(graph, probes, &Scale::column);
    std::visit([&](const auto& each) { each.solve_adjoint(graph, probes); }, factors);
    multiply(graph, probes, &Scale::row);
  });
  graph.fetch(sums, &findings_.probes);
}

template <class T>
void ScaledFactoring<T>::multiply(Graph& graph, const Rhs<T>& x, double Scale::*side) const {
  for (const Block<T>& tile : x) {
    graph.task("scale", read(kept.factors->scales(tile.row, 0)), update(tile))
        .cpu([side](In<Scale> scales, View<T> values) {
          for_each_index({values.rows, values.cols}, [&](Index row, Index col) {
            values(row, col) = static_cast<T>(W(values(row, col)) * (scales.data[row].*side));
          });
        });
  }
}

template <class T>
Refinement<T> ScaledFactoring<T>::make_probes(const Scales& gauge) const {
  const Matrix<W> probes = steps_.declare<W>({tiling_.size.rows, probe_count});
  run_graph("checking", [&](Graph& graph) {
    for_each_index(probes.grid(), [&](Index i, Index j) {
      graph.task("probes", read(gauge(i, 0)), write(probes(i, j)))
          .cpu([origin = Extent{i * tiling_.tile.rows, j * tiling_.tile.cols}](In<Scale> scales,
                                                                               View<W> z) {
            for_each_index({z.rows, z.cols}, [&](Index row, Index p) {
              z(row, p) = probe_at(origin.rows + row, origin.cols + p) / scales.data[row].row;
            });
          });
    });
  });
  return {steps_.runtime(), *kept.factors, probes, gauge, Purpose::probes, kept.goal};
}

template <class T>
void ScaledFactoring<T>::deliver(const Refinement<T>& solution) const {
  findings_.backward_errors = solution.accuracy().backward;
  findings_.refinements = solution.steps() - 1;
  if (system_.output)
    kept.save(solution.x(), *system_.output, system_.b ? system_.b->dimensions() : 1);
}

template <class T>
void ScaledFactoring<T>::keep() const {
  if (row_sums_) {
    findings_.store = [factors = kept, sums = *row_sums_](auto&... rest) {
      write_factors<T>(factors.factors->of_scaled, sums, &factors, rest...);
    };
  } else if (system_.keeps_factors) {
    findings_.again = [factors = kept](Runtime&, const auto&... files) { factors.solve(files...); };
  }
}

#define INSTANTIATE(T) template class ScaledFactoring<T>;
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
