/// `solve` by iteration: checks the budget, picks the method, and tries others if that one fails.

#include <fmt/core.h>

#include <limits>

#include "outcore/error.h"
#include "runtime/needs.h"
#include "runtime/replay.h"
#include "support/duration.h"
#include "support/scalars.h"
#include "workloads/sparse/krylov/convergence.h"
#include "workloads/sparse/krylov/diagnosis.h"
#include "workloads/sparse/krylov/inputs.h"
#include "workloads/sparse/krylov/requirements.h"
#include "workloads/sparse/prediction.h"
#include "workloads/sparse/sparse.h"

namespace outcore::sparse {
namespace {

using State = Convergence::State;

/// About how much longer it takes to set multigrid up than to read its matrix.
constexpr double setup_per_reading = 3;

constexpr bool is_for_hermitian(Method method) {
  return method == Method::cg || method == Method::minres;
}

/// By default the tolerance is half the digits. That is few in single precision, which goes on.
Goal goal_of(const IterationOptions& options, Scalar scalar, const Survey& survey) {
  const bool single = precision_of(scalar) == Precision::float32;
  return {.tolerance = options.tolerance.value_or(single ? 3e-4 : 1e-8),
          .aim = options.tolerance.value_or(single ? 1e-5 : 1e-8),
          .max_iterations = *options.max_iterations,
          .log = options.log,
          .epsilon = epsilon_of(scalar),
          .norm = survey.norm,
          .balance = survey.balance};
}

Convergence worst_of(std::span<const Convergence> columns) {
  Convergence worst;
  for (const Convergence& at : columns) {
    worst = {std::max(worst.state, at.state), std::max(worst.iterations, at.iterations),
             std::max(at.residual, worst.residual),
             std::max(at.scaled_residual, worst.scaled_residual),
             std::max(at.backward_error, worst.backward_error)};
  }
  return worst;
}

class Solver {
 public:
  Solver(Runtime& runtime, const Input& a, const SolveOptions& options,
         const Persistence& persistence)
      : runtime_(runtime),
        options_(options),
        persistence_(persistence),
        files_(open_system_files(runtime, a, options)),
        a_(runtime, a, {.shape = {.square = true}}),
        iteration_(with_defaults(options.iteration, files_.size.rows)),
        blocking_(runtime, {files_.size.rows, files_.size.rows},
                  static_cast<std::uint64_t>(bytes_of({1, 1}, files_.scalar)), options.run.tile) {}

  SolveResult run() {
    const Stopwatch watch;
    const Requirements wanted =
        requirements_of(runtime_, files_, blocking_, a_, options_.method, iteration_);
    const Needs needs = require(wanted);
    const bool dry = options_.run.dry_run;
    const SparseMatrix matrix =
        dry ? imagine_matrix(runtime_, blocking_, a_.outline().entries) : read(wanted);
    const SparseReport report{matrix.entries, matrix.bytes, 0,
                              dry ? a_.reading_seconds() : watch.seconds()};
    result_.run = {files_.scalar,
                   files_.size,
                   blocking_.tile,
                   needs.least_memory,
                   {},
                   needs.least_device_memory,
                   report};

    result_.preconditioner = iteration_.preconditioner;

    choose_panel(needs);
    const bool may_be_minres = options_.method == Method::minres || uses_multigrid();
    const auto system = System::create(
        runtime_, matrix, files_, needs, panel_,
        scalars_for(std::max(iteration_.restart, may_be_minres ? restart_like_minres : 0)));
    dry ? rehearse(*system, matrix) : solve(*system, matrix);
    const Index vectors = vectors_of(result_.method, iteration_) * panel_.width;
    result_.run.sparse->vector_bytes = static_cast<std::uint64_t>(
        bytes_of({files_.size.rows, vectors + 2 * files_.size.cols + 1}, files_.scalar));
    return result_;
  }

 private:
  SparseMatrix read(const Requirements& wanted) const {
    const SortedEntries entries = a_.sort(runtime_, SparseFile::Direction::as_given,
                                          wanted.plan_bytes + blocking_.room_to_build());
    return with_scalar(files_.scalar, [&]<class T>(T) {
      return build_matrix<T>(runtime_, a_, entries, blocking_);
    });
  }

  bool uses_multigrid() const {
    return iteration_.preconditioner == Preconditioner::amg && files_.size.rows > 0;
  }

  void choose_panel(const Needs& needs) {
    if (files_.size.cols <= 1 || !may_begin_with(runtime_, "right-hand sides in panels")) return;
    const Method method = options_.method == Method::automatic ? Method::minres : options_.method;
    const std::uint64_t bytes = result_.run.sparse->matrix_bytes * (uses_multigrid() ? 4 : 1);
    panel_.width = runtime_.pin(
        [&] { return panel_width(needs, files_, vectors_of(method, iteration_), bytes); });
  }

  void set_up_preconditioner(System& system, const SparseMatrix& matrix) {
    const bool dry = options_.run.dry_run;
    SparseReport& report = *result_.run.sparse;
    if (iteration_.preconditioner == Preconditioner::ilu) {
      report.matrix_bytes =
          matrix.bytes + system.factor(survey_, is_for_hermitian(result_.method), dry);
    } else if (uses_multigrid() && !system.multigrid) {
      const Stopwatch watch;
      system.coarsen(survey_, dry);
      result_.multigrid = system.multigrid->report();
      result_.multigrid->setup_seconds =
          dry ? setup_per_reading * report.read_seconds : watch.seconds();
      report.matrix_bytes = matrix.bytes + system.multigrid->matrix_bytes();
    } else if (!uses_multigrid() && result_.method == Method::minres &&
               survey_.first_not_positive) {
      system.make_diagonal_definite();
    }
  }

  std::unique_ptr<Iteration> start(System& system) {
    Preconditioner preconditioner = iteration_.preconditioner;
    if (result_.method == Method::bicgstab) return make_bicgstab(runtime_, system, preconditioner);
    if (result_.method == Method::gmres)
      return make_gmres(runtime_, system, preconditioner, iteration_.restart);
    // Their rows can be scaled only along with the columns, and Jacobi's preconditioner does that.
    const bool scales = goal_.residual_kind == ResidualKind::scaled_estimate;
    if (scales && preconditioner == Preconditioner::none) preconditioner = Preconditioner::jacobi;
    return (result_.method == Method::cg ? make_cg : make_minres)(runtime_, system, preconditioner,
                                                                  scales);
  }

  void predict_with(System& system, Iteration& method, std::optional<Index> iterations) {
    if (files_.size.rows == 0 || files_.size.cols == 0) return;
    result_.run.planned = predict(runtime_, a_, iterations, [&](Graph& graph) {
      system.prepare(graph);
      method.record_iteration(graph);
    });
    if (result_.multigrid && iterations) {
      result_.run.planned.predicted_setup_seconds *= 1 + setup_per_reading;
    }
  }

  void rehearse(System& system, const SparseMatrix& matrix) {
    result_.method = options_.method != Method::automatic ? options_.method
                     : a_.header().is_hermitian()         ? Method::cg
                                                          : Method::bicgstab;
    for (const Piece& piece : matrix.pieces)
      survey_.in_factors.push_back(piece.entries - std::min(piece.entries, piece.rows));
    set_up_preconditioner(system, matrix);
    predict_with(system, *start(system), std::nullopt);
  }

  /// In the order in which they are tried.
  std::vector<Method> candidates() const {
    const bool suits_cg = survey_.hermitian && !survey_.first_not_positive;
    if (options_.method == Method::automatic) {
      const bool suits_minres = survey_.hermitian && uses_multigrid();
      std::vector methods{suits_cg ? Method::cg : suits_minres ? Method::minres : Method::bicgstab};
      if (persistence_.tries_gmres) methods.push_back(Method::gmres);
      return methods;
    }
    if (!is_for_hermitian(options_.method) || suits_cg) return {options_.method};
    if (!survey_.hermitian) {
      fail(
          fmt::format("the matrix is not symmetric (Hermitian, if complex), as {} needs; try "
                      "--method bicgstab or gmres",
                      name_of(options_.method)));
    }
    if (options_.method == Method::minres) {
      if (iteration_.preconditioner != Preconditioner::ilu) return {options_.method};
      fail(
          fmt::format("MINRES needs definite factors, but the diagonal element in row {} (counting "
                      "from 1) is not positive; try --preconditioner amg or jacobi",
                      *survey_.first_not_positive + 1));
    }
    fail(
        fmt::format("the matrix is not positive definite, as CG needs: the diagonal element in row "
                    "{} (counting from 1) is not positive; try --method minres or gmres",
                    *survey_.first_not_positive + 1));
  }

  /// The residual is that of the matrix in the working precision, so it would not show them.
  void refuse_lost_rows() const {
    const Balance& balance = survey_.balance;
    const bool is_narrowed = precision_of(files_.scalar) < precision_of(a_.scalar());
    const bool is_tiny = balance.rows > 0 && balance.least < std::numeric_limits<float>::min();
    if (!is_narrowed || (balance.rows == files_.size.rows && !is_tiny)) return;
    throw Error(
        ErrorKind::bad_input,
        a_.name + ": a row is empty, or too small for single precision; try --precision double");
  }

  void inspect(System& system) {
    const bool needs_symmetry = is_for_hermitian(options_.method) ||
                                options_.method == Method::automatic || uses_multigrid();
    const bool tests_symmetry = needs_symmetry && !a_.header().is_hermitian();
    survey_ = system.survey(tests_symmetry, iteration_.preconditioner == Preconditioner::ilu);
    refuse_lost_rows();
    goal_ = goal_of(iteration_, files_.scalar, survey_);
    const bool is_even = survey_.balance.is_even();
    if (!is_even || goal_.aim < goal_.tolerance) depart_from_old_checkpoints(runtime_);
    if (!is_even && tests_symmetry && !survey_.first_not_positive)
      survey_.hermitian = system.is_hermitian_when_scaled();
  }

  void solve(System& system, const SparseMatrix& matrix) {
    inspect(system);
    const std::vector<Method> methods = candidates();
    const Convergence worst = survey_.balance.is_even() ? try_in_turn(system, matrix, methods)
                                                        : solve_uneven(system, matrix, methods);
    result_.iterations = worst.iterations;
    result_.residual = worst.residual;
    result_.scaled_residual = worst.scaled_residual;
    result_.tolerance = goal_.tolerance;
    result_.backward_error = worst.backward_error;
    result_.converged = worst.state == State::converged;
    if (!result_.converged) report_failure(worst);
    if (result_.converged && worst.residual > goal_.tolerance) {
      runtime_.warn(
          fmt::format("{}: it has converged, with a residual of {:.2e} once the rows are scaled; "
                      "rounding in the largest rows keeps the unscaled one at {:.2e}",
                      a_.name, worst.scaled_residual, worst.residual));
    }
    system.save();
  }

  /// For a matrix whose rows differ in size.
  Convergence solve_uneven(System& system, const SparseMatrix& matrix,
                           std::span<const Method> methods) {
    system.measure_rows();
    if (is_for_hermitian(methods[0])) {
      goal_.residual_kind = ResidualKind::scaled_estimate;
      const Convergence at = try_in_turn(system, matrix, methods.first(1));
      methods = methods.subspan(1);
      if (methods.empty() || !hands_over(at)) return at;
    }
    // If it is the columns that are badly scaled, dividing the rows does harm. It also takes from
    // multigrid the symmetry between its levels.
    if (survey_.balance.has_weak_diagonal || uses_multigrid()) {
      goal_.residual_kind = ResidualKind::plain;
      const Convergence at = try_in_turn(system, matrix, methods);
      const bool was_limited = at.state == State::cut_off && options_.iteration.max_iterations &&
                               iteration_.keep_unconverged;
      if (at.state == State::converged || was_limited) return at;
    }
    system.divide_rows();
    survey_.hermitian = false;
    goal_.residual_kind = ResidualKind::scaled;
    return try_in_turn(system, matrix, methods);
  }

  Convergence try_in_turn(System& system, const SparseMatrix& matrix,
                          std::span<const Method> methods) {
    for (;; methods = methods.subspan(1)) {
      result_.method = methods[0];
      set_up_preconditioner(system, matrix);
      const Convergence at = attempt(system);
      if (methods.size() == 1 || !hands_over(at)) return at;
    }
  }

  /// Whether GMRES should take over from a method that has ended so.
  bool hands_over(const Convergence& at) {
    if (at.state <= State::cut_off) return false;
    runtime_.warn(fmt::format("{}: {}; GMRES was tried next", a_.name, diagnose(at).cause()));
    return true;
  }

  Convergence attempt(System& system) {
    std::unique_ptr<Iteration> method = start(system);
    system.load();
    const Stopwatch watch;
    std::vector<Convergence> columns;
    for (Index panel = 0; panel * panel_.width < files_.size.cols; ++panel) {
      const std::vector<Convergence> found = converge(system, *method, panel, goal_);
      columns.insert(columns.end(), found.begin(), found.end());
      if (std::ranges::any_of(found, [&](const Convergence& at) { return is_lost(at); }))
        return worst_of(columns);
    }
    if (worst_of(columns).state == State::at_rounding) {
      // With fresh vectors: a checkpoint of an earlier release holds no others at this point.
      method.reset();
      method = start(system);
      for (Index panel = 0; panel * panel_.width < files_.size.cols; ++panel)
        polish(system, *method, panel, goal_, columns_of(columns, panel));
    }
    result_.run.sparse->compute_seconds += watch.seconds();
    Index iterations = 0;
    for (Index panel = 0; panel * panel_.width < files_.size.cols; ++panel)
      iterations += worst_of(columns_of(columns, panel)).iterations;
    predict_with(system, *method, iterations);
    return worst_of(columns);
  }

  bool is_lost(const Convergence& at) const {
    return (at.state > State::at_rounding && !iteration_.keep_unconverged) ||
           !std::isfinite(at.residual);
  }

  std::span<Convergence> columns_of(std::span<Convergence> all, Index panel) const {
    const Index first = panel * panel_.width;
    return all.subspan(first, std::min(panel_.width, std::ssize(all) - first));
  }

  Diagnosis diagnose(const Convergence& at) const {
    return {at,
            survey_,
            result_.method,
            goal_.tolerance,
            precision_of(files_.scalar),
            precision_of(a_.scalar()),
            uses_multigrid(),
            files_.modes.has_value()};
  }

  /// Throws, unless the last iterate is wanted all the same.
  void report_failure(const Convergence& at) const {
    const Diagnosis diagnosis = diagnose(at);
    const std::string cause = diagnosis.cause();
    const std::string message = a_.name + ": " + cause;
    if (!diagnosis.may_keep_iterate())
      throw NotConverged(message + "; " + diagnosis.advice(), cause);
    if (iteration_.keep_unconverged) return runtime_.warn(message);
    throw NotConverged(fmt::format("{}; {}. --keep-unconverged keeps the last iterate", message,
                                   diagnosis.advice()),
                       cause);
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw SolveError(a_.name + ": " + cause);
  }

  Runtime& runtime_;
  const SolveOptions& options_;
  Persistence persistence_;
  SystemFiles files_;
  SparseFile a_;
  IterationOptions iteration_;
  Blocking blocking_;
  Panel panel_;
  Survey survey_;
  Goal goal_{};
  SolveResult result_;
};

}  // namespace

SolveResult solve_iteratively(Runtime& runtime, const Input& a, const SolveOptions& options,
                              const Persistence& persistence) {
  return Solver(runtime, a, options, persistence).run();
}

}  // namespace outcore::sparse
