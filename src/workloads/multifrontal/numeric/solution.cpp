#include "workloads/multifrontal/numeric/solution.h"

#include <fmt/core.h>

#include "support/totals.h"
#include "workloads/dense/submit.h"
#include "workloads/multifrontal/failures.h"
#include "workloads/multifrontal/numeric/accuracy.h"
#include "workloads/multifrontal/numeric/factorisation.h"
#include "workloads/multifrontal/numeric/refinement.h"
#include "workloads/multifrontal/numeric/substitution.h"

namespace outcore::multifrontal {
namespace {

using State = Refinement::State;

/// Some right-hand sides that are refined together.
template <class T>
struct Panel {
  Index columns() const { return x.extent.cols; }

  Block<T> b;
  Block<T> x;
  std::vector<Measure> measures = std::vector<Measure>(columns());
  Refinement refinement = {};
  std::optional<Matrix<T>> residual = {};  ///< None before the first solve, when it is b.
  /// The Krylov method's directions, each with its image.
  std::vector<std::pair<Matrix<T>, Matrix<T>>> directions = {};
};

template <class T>
class Solution {
  using Tasks = VectorTasks<T>;
  /// Panels that go through the factors side by side, as one matrix.
  using PanelGroup = std::vector<Panel<T>*>;

 public:
  Solution(Runtime& runtime, const Analysis& analysis, const FactorBlocks& factors,
           const Sides& sides, bool factors_first, const std::function<void(Graph&)>& prepare)
      : runtime_(runtime),
        analysis_(analysis),
        outline_(*analysis.outline),
        factors_(factors),
        sides_(sides),
        prepare_(prepare),
        b_(declare<T>(split())),
        x_(declare<T>(split())),
        probe_sides_(vectors(Tasks::probes)),
        probe_solutions_(vectors(Tasks::probes)) {
    for (Index n = 0; n < b_.grid().cols; ++n) panels_.push_back({b_(0, n), x_(0, n)});
    if (factors_first) probes_ = Panel<T>{probe_sides_(0, 0), probe_solutions_(0, 0)};
  }

  SolveResult run() {
    const Needs needs = needs_of(runtime_, [&](Graph& graph) {
      record_first(graph);
      record_output(graph);
    });
    require_budget(runtime_, needs);
    choose_order(needs);
    result_.run = {sides_.scalar,
                   {outline_.order, x_.size().cols / split()},
                   {outline_.tile, outline_.tile},
                   needs.least_memory,
                   {},
                   needs.least_device_memory};
    carry_out([&](Graph& graph) {
      record_first(graph);
      if (sides_.dry_run) record_output(graph);
    });
    if (sides_.dry_run) return predict_other_panels();
    if (probes_) note_first_findings();
    for (std::vector<PanelGroup> groups = {first_group()};;) {
      for (const PanelGroup& group : groups) judge(group);
      if (groups = next_groups(); groups.empty()) break;
      carry_out([&](Graph& graph) { record_solves(graph, groups, false); });
    }
    if (sides_.output || is_narrowed()) carry_out([&](Graph& graph) { record_output(graph); });
    note_errors();
    return result_;
  }

 private:
  /// Real factors take each complex column as two, whose elements lie as the complex ones do.
  Index split() const { return is_real<T> && is_complex(sides_.scalar) ? 2 : 1; }

  /// A matrix like B, with `times` as many columns. The width of a panel does not follow from the
  /// budget, so no bit does.
  template <class Element>
  Matrix<Element> declare(Index times) const {
    const Index order = outline_.order;
    const Index width =
        std::clamp<Index>(16 * mib / sizeof(T) / order, Tasks::probes, widest_panel);
    return runtime_.matrix<Element>({order, times * (sides_.b ? sides_.b->size().cols : 1)},
                                    {order, width / split() * times});
  }
  Matrix<T> vectors(Index columns) const {
    return runtime_.matrix<T>({outline_.order, columns}, {outline_.order, columns});
  }
  bool is_narrowed() const { return precision_of(sides_.scalar) == Precision::float32; }

  void choose_order(const Needs& needs) {
    const auto [box, together] = runtime_.pin([&] {
      const auto room = static_cast<double>(needs.task_room);
      const double tiles =
          room / 3 / sizeof(T) / static_cast<double>(outline_.tile * outline_.tile);
      double steps = 0;
      factors_.for_each_place([&](const FactorPlace&) { steps += 2; });
      const auto for_plan = plan_bytes(runtime_, {steps, 16 * steps, 2 * most_segments});
      const auto for_vectors = sizeof(T) * outline_.order * x_.tiling().tile.cols;
      const auto spare = runtime_.budget() - needs.least_memory;
      return std::array{
          std::clamp<Index>(static_cast<Index>(std::sqrt(tiles + 1)) - 1, 1, 8),
          std::min<Index>(1 + static_cast<Index>(spare / 2 / (for_plan + for_vectors)), 16)};
    });
    box_ = box;
    together_ = together;
  }

  template <class Record>
  Statistics carry_out(const Record& record) {
    Graph graph(runtime_);
    record(graph);
    Plan plan = graph.plan();
    add_plan_to(result_.run.planned, plan.statistics());
    sides_.dry_run ? plan.rehearse()
                   : dense::run_with_blas(plan, {outline_.tile, outline_.tile}, runtime_.budget());
    return plan.statistics();
  }

  SolveResult predict_other_panels() {
    const std::vector<PanelGroup> groups = next_groups(1);
    if (groups.empty()) return result_;
    const Statistics pass = carry_out([&](Graph& graph) { record_solves(graph, groups, false); });
    for (std::size_t done = 1 + groups.size(); done < panels_.size(); done += groups.size())
      add_plan_to(result_.run.planned, pass);
    return result_;
  }

  PanelGroup first_group() {
    PanelGroup group;
    if (probes_) group.push_back(&*probes_);
    if (!panels_.empty()) group.push_back(&panels_.front());
    return group;
  }

  /// The probes decide first, since a singular matrix explains any other failure.
  std::vector<PanelGroup> next_groups(std::size_t first = 0) {
    if (probes_ && !sides_.dry_run) {
      if (probes_->refinement.goes_on()) return {{&*probes_}};
      refuse_failure(*probes_);
    }
    std::vector<PanelGroup> groups;
    for (std::size_t n = first; n < panels_.size() && std::ssize(groups) < together_; ++n) {
      refuse_failure(panels_[n]);
      if (panels_[n].refinement.goes_on()) groups.push_back({&panels_[n]});
    }
    return groups;
  }

  void record_sides(Graph& graph) {
    if (!sides_.b) return Tasks(graph, outline_, analysis_.matrix).sum_rows(b_(0, 0));
    if (split() == 1) return graph.load(*sides_.b, b_);
    const auto whole = declare<std::complex<double>>(1);
    graph.discard(whole);
    graph.load(*sides_.b, whole, [&](Index, Index n) {
      graph.task("split", write(b_(0, n)), read(whole(0, n))).cpu([](View<T> parts, auto numbers) {
        std::copy_n(reinterpret_cast<const T*>(numbers.data), parts.rows * parts.cols, parts.data);
      });
    });
  }

  void record_first(Graph& graph) {
    const Tasks tasks(graph, outline_, analysis_.matrix);
    graph.phase(probes_ ? "factoring" : "solving");
    if (prepare_) prepare_(graph);
    record_sides(graph);
    if (probes_) tasks.draw_probes(probes_->b);
    for (Panel<T>* panel : first_group()) panel->residual.reset();
    if (!first_group().empty()) record_solves(graph, {first_group()}, probes_.has_value());
  }

  void record_solves(Graph& graph, const std::vector<PanelGroup>& groups, bool factors_too) {
    const Tasks tasks(graph, outline_, analysis_.matrix);
    graph.keep_order();
    graph.reserve(outline_.heap_bytes() + sizeof(Measure) * x_.size().cols + factors_.other_bytes);
    graph.reserve_per_worker(dense::blas_memory({outline_.tile, outline_.tile}));
    keep_to_one_kind_of_processor(graph);
    if (!factors_too) graph.phase("solving");
    std::vector<Matrix<T>> segments;
    for (const PanelGroup& group : groups) {
      Index columns = 0;
      for (const Panel<T>* panel : group) columns += panel->columns();
      segments.push_back(workload::temporary<T>(runtime_, graph, {outline_.order, columns},
                                                {Index{1} << outline_.segment_shift, columns}));
      for (Panel<T>* panel : group) {
        if (std::exchange(has_new_sides_, false)) record_measures(graph, *panel);
        tasks.scatter(panel->residual ? (*panel->residual)(0, 0) : panel->b, segments.back(),
                      columns -= panel->columns());
      }
    }
    const Substitution<T> substitution(graph, factors_, analysis_.structures, segments);
    if (factors_too) {
      record_factorisation<T>(runtime_, graph, analysis_, factors_, box_,
                              [&](const FactorPlace& place) { substitution.forward(place); });
      graph.phase("solving");
    } else {
      substitution.forward();
    }
    substitution.backward();
    if (factors_too) record_tally<T>(runtime_, graph, factors_, tally_);
    if (factors_.load) factors_.discard(graph);
    for (std::size_t n = 0; n < groups.size(); ++n) {
      Index first = segments[n].size().cols;
      for (Panel<T>* panel : groups[n]) {
        record_correction(graph, *panel, segments[n], first -= panel->columns());
        record_measures(graph, *panel);
      }
    }
  }

  void record_correction(Graph& graph, Panel<T>& panel, const Matrix<T>& segments, Index first) {
    constexpr std::size_t most_directions = 30;
    const Tasks tasks(graph, outline_, analysis_.matrix);
    const bool conjugates = factors_.form() == Form::symmetric;
    if (panel.refinement.state() == State::refining)
      return tasks.gather_and_add(segments, first, conjugates, panel.x);
    if (panel.directions.size() == most_directions) panel.directions.clear();
    const Matrix<T> direction = vectors(panel.columns());
    const Matrix<T> image = vectors(panel.columns());
    tasks.gather_and_add(segments, first, conjugates, direction(0, 0));
    tasks.find_image(direction(0, 0), image(0, 0));
    for (const auto& [old_direction, old_image] : panel.directions)
      tasks.orthogonalise(direction(0, 0), image(0, 0), old_direction(0, 0), old_image(0, 0));
    tasks.advance(direction(0, 0), image(0, 0), (*panel.residual)(0, 0), panel.x);
    panel.directions.emplace_back(direction, image);
  }

  void record_measures(Graph& graph, Panel<T>& panel) {
    const Extent row{1, panel.columns()};
    const Matrix<Measure> measures = workload::temporary<Measure>(runtime_, graph, row, row);
    panel.residual = vectors(panel.columns());
    Tasks(graph, outline_, analysis_.matrix)
        .measure(panel.b, panel.x, (*panel.residual)(0, 0), measures(0, 0));
    graph.fetch(measures(0, 0), panel.measures.data());
  }

  void record_output(Graph& graph) {
    graph.phase("saving");
    graph.reserve(outline_.heap_bytes() + factors_.other_bytes);
    with_scalar(sides_.scalar, [&]<class Stored>(Stored) {
      const int dimensions = sides_.b ? sides_.b->dimensions() : 1;
      if (!std::is_same_v<Stored, T>) {
        const Matrix<Stored> stored = declare<Stored>(1);
        graph.discard(stored);
        for (Index n = 0; n < std::ssize(panels_); ++n)
          record_conversion<dense::Real<Stored>>(graph, panels_[n], {stored(0, n), {}});
        if (sides_.output) graph.save(stored, *sides_.output, dimensions);
      } else if (sides_.output) {
        graph.save(x_, *sides_.output, dimensions);
      }
    });
  }

  /// A solution in single precision is measured again once it is rounded.
  template <class Part>
  void record_conversion(Graph& graph, Panel<T>& panel, Block<Part> stored) {
    graph.task("convert", update(panel.x), write(stored)).cpu([this](View<T> x, View<Part> to) {
      auto* parts = reinterpret_cast<double*>(x.data);
      for (Index k = 0; k < x.rows * x.cols * (is_real<T> ? 1 : 2); ++k) {
        parts[k] = to.data[k] = static_cast<Part>(parts[k]);
        if (!std::isfinite(parts[k]))
          throw SolveError(about("the solution overflows; try --precision double"));
      }
    });
    if (!is_narrowed()) return;
    record_measures(graph, panel);
    graph.discard(*std::exchange(panel.residual, std::nullopt));
  }

  void judge(const PanelGroup& group) {
    for (Panel<T>* panel : group) {
      Refinement& refinement = panel->refinement;
      const bool is_probe = probes_ && panel == &*probes_;
      is_probe ? refinement.judge_probes(std::span(panel->measures).first(Tasks::random_probes),
                                         outline_.scaled_norm)
               : refinement.judge_solutions(panel->measures);
      if (!refinement.goes_on()) {
        panel->residual.reset();
        panel->directions.clear();
      } else if (is_probe && refinement.steps() == 0) {
        probe_sides_ = vectors(Tasks::probes);
        panel->b = probe_sides_(0, 0);
        has_new_sides_ = true;
      }
    }
  }

  void refuse_failure(const Panel<T>& panel) const {
    const State state = panel.refinement.state();
    if (state == State::singular) {
      throw SingularMatrix(
          about("the matrix is singular, or so nearly singular that no digit of the solution can "
                "be trusted"));
    }
    if (state == State::overflowed) {
      throw SolveError(
          about("the solution overflows: the matrix is singular to working precision, or "
                "the right-hand side is too large for it"));
    }
    if (state != State::stalled) return;
    throw UnstableFactors(about(
        fmt::format("the solution is not accurate: {} steps of refinement did not bring its "
                    "backward error down to rounding. The matrix is nearly singular, or needs "
                    "pivots from outside their fronts; try --method lu or gmres",
                    panel.refinement.steps())));
  }

  void note_first_findings() {
    result_.log_abs_det = tally_.log_abs + outline_.log_scale;
    result_.det_sign = tally_.sign * static_cast<double>(outline_.permutation_sign);
    result_.sparse_factors.emplace().perturbed_pivots = tally_.perturbed;
    accuracy_.note_probes(probes_->measures, tally_.perturbed > 0, result_);
  }

  void note_errors() {
    result_.componentwise_error = 0;
    for (const Panel<T>& panel : panels_) {
      result_.refinements = std::max(result_.refinements, panel.refinement.steps());
      accuracy_.note_solutions(panel.measures, result_);
    }
    accuracy_.warn(runtime_, sides_.name, is_narrowed());
  }

  std::string about(const std::string& cause) const { return sides_.name + ": " + cause; }

  Runtime& runtime_;
  const Analysis& analysis_;
  const Outline& outline_;
  const FactorBlocks& factors_;
  const Sides& sides_;
  const std::function<void(Graph&)>& prepare_;
  Matrix<T> b_;
  Matrix<T> x_;
  Matrix<T> probe_sides_;
  Matrix<T> probe_solutions_;
  std::vector<Panel<T>> panels_;
  std::optional<Panel<T>> probes_;
  bool has_new_sides_ = false;  ///< The probes' residuals are out of date.
  Index box_ = 1;
  Index together_ = 1;  ///< The panels that share a pass over the factors.
  PivotTally tally_;
  Accuracy accuracy_{outline_};
  SolveResult result_{.run = {}, .method = Method::sparse};
};

}  // namespace

SolveResult factor_and_solve(Runtime& runtime, const Analysis& analysis,
                             const FactorBlocks& factors, const Sides& sides) {
  return with_wide_scalar(analysis.outline->is_complex, [&]<class T>(T) {
    return Solution<T>(runtime, analysis, factors, sides, true, {}).run();
  });
}

SolveResult solve_again(Runtime& runtime, const Analysis& analysis, const FactorBlocks& factors,
                        const Sides& sides, const std::function<void(Graph&)>& prepare) {
  return with_wide_scalar(analysis.outline->is_complex, [&]<class T>(T) {
    return Solution<T>(runtime, analysis, factors, sides, false, prepare).run();
  });
}

}  // namespace outcore::multifrontal
