#include "workloads/dense/careful_solve.h"

#include "workloads/dense/refinement.h"
#include "workloads/dense/submit.h"
#include "workloads/dense/verdict.h"

namespace outcore::dense {
namespace {

constexpr int most_scalings = 3;
/// From this relative error on, no digit can be trusted.
constexpr double no_digit = 0.1;

template <class T>
class CarefulSolver {
  using W = Wide<T>;
  using Cause = Distrust::Cause;

 public:
  CarefulSolver(Runtime& runtime, const System& system, Extent tile)
      : runtime_(runtime), tiling_{system.a.size(), tile}, pass_(source_of(system)) {}

  void run(const System& system, Findings& findings) {
    const std::optional<Matrix<W>> b = survey(system, findings);
    Equilibration<W> equilibration(runtime_, tiling_, pass_);
    gauge_ = equilibration.balance();
    Scales scales = *gauge_;
    std::exception_ptr first_failure;
    for (int round = 1; round <= most_scalings; ++round) {
      std::optional<Refinement<T>> probes;
      try {
        factor(scales, findings);
        probes.emplace(runtime_, *factors_, make_probes(), scales, Purpose::probes);
        return finish(system, *probes, b, findings);
      } catch (const Distrust&) {
        if (round == 1) first_failure = std::current_exception();
      } catch (const Breakdown&) {
        if (round > 1) throw;
        first_failure = std::current_exception();
      }
      if (round == most_scalings) break;
      if (probes) scales = scales_like(probes->x());
      is_rescaled_ = probes.has_value();
      equilibration.fit_rows(scales);
    }
    std::rethrow_exception(first_failure);
  }

  /// Follows `run`.
  void solve(const MatrixFile& b, const Output& output) {
    const Matrix<W> sides = declare<W>(b.size());
    run_graph("reading", [&](Graph& graph) { graph.load(b, sides); });
    save(refine(sides).x(), output, b.dimensions());
  }

 private:
  template <class U>
  Matrix<U> declare(Extent size) {
    return runtime_.matrix<U>(size, tiling_.tile);
  }

  void run_graph(std::string_view phase, const std::function<void(Graph&)>& record) {
    Graph graph(runtime_);
    graph.reserve_per_worker(blas_memory(tiling_.tile));
    graph.may_throw<Breakdown>(&Breakdown::column);
    graph.phase(phase);
    record(graph);
    Plan plan = graph.plan();
    run_with_blas(plan, tiling_.tile, runtime_.budget());
  }

  /// Factors that are kept outlive their file, so they get a copy of it.
  Pass<W> source_of(const System& system) {
    if (!system.keeps_factors) {
      return [this, file = system.a](Graph& graph, const auto& visit) {
        const Matrix<W> a = temporary<W>(runtime_, graph, tiling_.size, tiling_.tile);
        graph.load(file, a, [&](Index i, Index j) { visit(a, i, j); });
      };
    }
    const Matrix<W> a = declare<W>(tiling_.size);
    run_graph("reading", [&](Graph& graph) { graph.load(system.a, a); });
    return [a](Graph& /*graph*/, const auto& visit) {
      for_each_index(a.grid(), [&](Index i, Index j) { visit(a, i, j); });
    };
  }

  /// Finds the norms, and returns B unless only the factors are wanted.
  std::optional<Matrix<W>> survey(const System& system, Findings& findings) {
    std::optional<Matrix<W>> b;
    if (!system.keeps_factors) b = declare<W>(system.solution_size());
    norms_ = declare<Norms>({1, 1});
    run_graph("reading", [&](Graph& graph) {
      graph.may_throw<Unsuitable>(&Unsuitable::cause, &Unsuitable::row);
      Survey<W> survey(runtime_, graph, tiling_, false, limits_of<T>());
      pass_(graph, [&](const Matrix<W>& a, Index i, Index j) { survey.add(a(i, j), i, j); });
      convert(graph, survey.conclude(), (*norms_)(0, 0));
      graph.fetch((*norms_)(0, 0), &findings.norms);
      if (b) system.b ? graph.load(*system.b, *b) : survey.row_sums(*b);
    });
    return b;
  }

  void factor(const Scales& scales, Findings& findings) {
    factors_ = {
        {declare<T>(tiling_.size), declare<int>({1, tiling_.size.cols}), runtime_.gpus() > 0},
        scales};
    const Lu<T>& lu = factors_->lu;
    run_graph("reading", [&](Graph& graph) {
      pass_(graph, [&](const Matrix<W>& a, Index i, Index j) {
        const DiagonalPlace at(tiling_, j);
        graph
            .task("scale", read(a(i, j)), read(scales(i, 0)), read(scales(at.tile, 0)),
                  write(lu.a(i, j)))
            .cpu([offset = at.offset](In<W> from, In<Scale> rows, In<Scale> cols, View<T> to) {
              for_each_index({to.rows, to.cols}, [&](Index row, Index col) {
                to(row, col) = static_cast<T>(from(row, col) * rows.data[row].row *
                                              cols.data[offset + col].column);
              });
            });
      });
      graph.phase("factoring");
      lu.factor(graph);
    });
    run_graph("checking", [&](Graph& graph) { record_figures(graph, findings); });
  }

  /// The determinant and the condition of A itself.
  void record_figures(Graph& graph, Findings& findings) {
    const auto& [lu, scales] = *factors_;
    const auto determinant = temporary<Determinant>(runtime_, graph, {1, 1}, {1, 1});
    find_determinant(graph, lu, determinant(0, 0));
    for (const Block<Scale>& tile : scales.column(0)) {
      graph.task("determinant", read(tile), update(determinant(0, 0)))
          .cpu([](In<Scale> of, View<Determinant> total) {
            for (const Scale& scale : std::span(of.data, of.data + of.rows))
              total.data->log_abs -= std::log(scale.row) + std::log(scale.column);
          });
    }
    graph.fetch(determinant(0, 0), &findings.determinant);

    ConditionEstimate<T> condition(runtime_, graph, tiling_, (*norms_)(0, 0));
    condition.scale_with(scales);
    const Rhs<T> probes = condition.probes();
    multiply(graph, probes, &Scale::row);
    lu.forward(graph, {probes});
    graph.phase("checking");
    lu.backward(graph, {probes});
    multiply(graph, probes, &Scale::column);
    graph.phase("checking");
    const Block<Probes> sums = condition.conclude([&] {
      multiply(graph, probes, &Scale::column);
      lu.solve_adjoint(graph, probes);
      multiply(graph, probes, &Scale::row);
    });
    graph.fetch(sums, &findings.probes);
  }

  void multiply(Graph& graph, const Rhs<T>& x, double Scale::*side) {
    for (const Block<T>& tile : x) {
      graph.task("scale", read(factors_->scales(tile.row, 0)), update(tile))
          .cpu([side](In<Scale> scales, View<T> values) {
            for_each_index({values.rows, values.cols}, [&](Index row, Index col) {
              values(row, col) = static_cast<T>(W(values(row, col)) * (scales.data[row].*side));
            });
          });
    }
  }

  /// R⁻¹z, so that the scaled solutions are about as large as the scaled matrix's condition number.
  Matrix<W> make_probes() {
    Matrix<W> probes = declare<W>({tiling_.size.rows, probe_count});
    run_graph("checking", [&](Graph& graph) {
      for_each_index(probes.grid(), [&](Index i, Index j) {
        graph.task("probes", read(factors_->scales(i, 0)), write(probes(i, j)))
            .cpu([origin = Extent{i * tiling_.tile.rows, j * tiling_.tile.cols}](In<Scale> scales,
                                                                                 View<W> z) {
              for_each_index({z.rows, z.cols}, [&](Index row, Index p) {
                z(row, p) = probe_at(origin.rows + row, origin.cols + p) / scales.data[row].row;
              });
            });
      });
    });
    return probes;
  }

  void finish(const System& system, Refinement<T>& probes, const std::optional<Matrix<W>>& b,
              Findings& findings) {
    Refinement<T>::run({&probes}, pass_, (*norms_)(0, 0));
    const Accuracy& found = probes.accuracy();
    require_stability(found);
    if (!(std::max(found.scaled_change, found.scaled_size * limits_of<T>().epsilon) < no_digit))
      throw Distrust(Cause::singular);
    findings.doubt = found.scaled_change / no_digit;
    findings.backward_errors = found.backward;
    if (!b) return;
    const Refinement<T> solution = refine(*b);
    findings.backward_errors = solution.accuracy().backward;
    findings.has_loose_unknowns = solution.accuracy().change >= no_digit;
    if (system.output) save(solution.x(), *system.output, system.b ? system.b->dimensions() : 1);
  }

  Refinement<T> refine(const Matrix<W>& b) {
    Refinement<T> solution(runtime_, *factors_, b, *gauge_, Purpose::solution);
    std::vector<Refinement<T>*> all{&solution};
    // Any triangular matrix has scales that make it look harmless, so now it depends on B.
    std::optional<Refinement<T>> disturbed;
    if (is_rescaled_)
      all.push_back(&disturbed.emplace(runtime_, *factors_, b, *gauge_, Purpose::sensitivity));
    Refinement<T>::run(all, pass_, (*norms_)(0, 0));
    require_stability(solution.accuracy());
    for (const Refinement<T>* each : all) {
      if (!(std::min(each->accuracy().change, each->accuracy().scaled_change) < no_digit))
        throw Distrust(Cause::singular);
    }
    return solution;
  }

  void require_stability(const Accuracy& found) const {
    const double stable = stable_backward_error(limits_of<T>().epsilon, tiling_.size.rows);
    if (!(found.backward.scaled <= stable)) throw Distrust(Cause::unstable);
  }

  /// Scales with which the largest of each row of `solutions` is near 1. R is left for `fit_rows`.
  Scales scales_like(const Matrix<W>& solutions) {
    Scales scales = declare<Scale>({tiling_.size.rows, 1});
    run_graph("scaling", [&](Graph& graph) {
      for_each_index(solutions.grid(), [&](Index i, Index j) {
        graph.task("set scales", read(solutions(i, j)), update(scales(i, 0)))
            .cpu([](In<W> x, View<Scale> to) {
              for_each_index({x.rows, x.cols}, [&](Index row, Index p) {
                to.data[row] = {1,
                                std::max(to.data[row].column, power_of_two(magnitude(x(row, p))))};
              });
            });
      });
    });
    return scales;
  }

  void save(const Matrix<W>& x, const Output& output, int dimensions) {
    run_graph("writing", [&](Graph& graph) {
      const Matrix<T> narrow = temporary<T>(runtime_, graph, x.size(), tiling_.tile);
      for_each_index(x.grid(), [&](Index i, Index j) { convert(graph, x(i, j), narrow(i, j)); });
      graph.save(narrow, output, dimensions);
    });
  }

  Runtime runtime_;
  Tiling tiling_;
  Pass<W> pass_;
  std::optional<Matrix<Norms>> norms_;
  /// The first scales. B's errors are measured with these, as later ones may excuse too much.
  std::optional<Scales> gauge_;
  std::optional<ScaledLu<T>> factors_;
  bool is_rescaled_ = false;  ///< The factors' scales come from the probes.
};

}  // namespace

void solve_carefully(Runtime& runtime, const System& system, Extent tile, Findings& findings) {
  with_scalar(system.scalar, [&]<class T>(T) {
    const auto solver = std::make_shared<CarefulSolver<T>>(runtime, system, tile);
    solver->run(system, findings);
    if (system.keeps_factors)
      findings.again = [solver](Runtime&, const auto&... files) { solver->solve(files...); };
  });
}

}  // namespace outcore::dense
