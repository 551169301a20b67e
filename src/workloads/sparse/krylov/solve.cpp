/// `solve` by iteration: checks the budget, picks the method, and explains what it found.

#include <fmt/core.h>

#include "outcore/error.h"
#include "toolkit/duration.h"
#include "toolkit/inputs.h"
#include "toolkit/needs.h"
#include "toolkit/scalars.h"
#include "toolkit/sparse_routes.h"
#include "workloads/sparse/krylov/convergence.h"
#include "workloads/sparse/krylov/requirements.h"
#include "workloads/sparse/prediction.h"

namespace outcore {
namespace sparse {
namespace {

using State = Convergence::State;

const char* name_of(Method method) {
  return method == Method::cg ? "CG" : method == Method::gmres ? "GMRES" : "BiCGSTAB";
}

SystemFiles open_files(Runtime& runtime, const std::filesystem::path& path,
                       const SolveOptions& options) {
  const auto [a, b, scalar] = workload::open_system(runtime, path, options);
  SystemFiles files{scalar, b ? b->size() : Extent{a.size().rows, 1}, b, {}, options.output};
  if (!options.iteration.x0) return files;
  files.x0 = workload::open_input(runtime, *options.iteration.x0, options.run);
  if (files.x0->size() == files.size) return files;
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: the shapes do not fit: it is {}, but the solution is {} x {}",
                          files.x0->path().string(), workload::shape_of(*files.x0), files.size.rows,
                          files.size.cols));
}

IterationOptions completed(IterationOptions options, Index order) {
  workload::require_tolerance(options.tolerance);
  workload::require_range("--max-iterations", options.max_iterations, 0, 62);
  workload::require_range("--restart", std::min(options.restart, std::max<Index>(order, 1)), 1, 12);
  if (!options.max_iterations)
    options.max_iterations = std::clamp<Index>(10 * order, 1000, 100'000);
  options.restart = std::max<Index>(std::min({options.restart, order, *options.max_iterations}), 1);
  return options;
}

class Solver {
 public:
  Solver(Runtime& runtime, const std::filesystem::path& a, const SolveOptions& options)
      : runtime_(runtime),
        options_(options),
        files_(open_files(runtime, a, options)),
        a_(runtime, {a}, SparseFile::Role::matrix, EntryValues::numbers),
        iteration_(completed(options.iteration, files_.size.rows)),
        blocking_(runtime, {files_.size.rows, files_.size.rows},
                  static_cast<std::uint64_t>(bytes_of({1, 1}, files_.scalar)), options.run.tile) {}

  SolveResult run() {
    const Stopwatch watch;
    const Requirements wanted = requirements_of(runtime_, files_, blocking_, a_.outline().entries,
                                                options_.method, iteration_);
    const Needs needs = require(runtime_, wanted);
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

    const auto system =
        System::create(runtime_, matrix, files_, needs, scalars_for(iteration_.restart));
    dry ? rehearse(*system, matrix) : solve(*system, matrix);
    result_.run.sparse->vector_bytes = static_cast<std::uint64_t>(bytes_of(
        {files_.size.rows, vectors_of(result_.method, iteration_) + 2 * files_.size.cols + 1},
        files_.scalar));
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

  std::unique_ptr<Iteration> start(System& system, const SparseMatrix& matrix,
                                   const Survey& survey) {
    const Preconditioner preconditioner = iteration_.preconditioner;
    if (preconditioner == Preconditioner::ilu) {
      result_.run.sparse->matrix_bytes =
          matrix.bytes + system.factor(survey, result_.method == Method::cg, options_.run.dry_run);
    }
    if (result_.method == Method::cg) return make_cg(runtime_, system, preconditioner);
    if (result_.method == Method::bicgstab) return make_bicgstab(runtime_, system, preconditioner);
    return make_gmres(runtime_, system, preconditioner, iteration_.restart);
  }

  void predict_with(System& system, Iteration& method, std::optional<Index> iterations) {
    if (files_.size.rows == 0 || files_.size.cols == 0) return;
    result_.run.planned = predict(runtime_, a_, iterations, [&](Graph& graph) {
      system.prepare(graph);
      method.record_iteration(graph);
    });
  }

  void rehearse(System& system, const SparseMatrix& matrix) {
    result_.method = options_.method != Method::automatic ? options_.method
                     : a_.declared_hermitian()            ? Method::cg
                                                          : Method::bicgstab;
    Survey survey;
    for (const Piece& piece : matrix.pieces)
      survey.in_factors.push_back(piece.entries - std::min(piece.entries, piece.rows));
    predict_with(system, *start(system, matrix, survey), std::nullopt);
  }

  /// In the order in which they are tried.
  std::vector<Method> candidates(const Survey& survey) const {
    const bool suits_cg = survey.hermitian && !survey.first_not_positive;
    if (options_.method == Method::automatic) {
      return suits_cg ? std::vector{Method::cg, Method::gmres}
                      : std::vector{Method::bicgstab, Method::gmres};
    }
    if (options_.method != Method::cg || suits_cg) return {options_.method};
    if (!survey.hermitian)
      fail(
          "the matrix is not symmetric (Hermitian, if complex), as CG needs; try --method bicgstab "
          "or gmres");
    fail(
        fmt::format("the matrix is not positive definite, as CG needs: the diagonal element in row "
                    "{} (counting from 1) is not positive; try --method gmres",
                    *survey.first_not_positive + 1));
  }

  void solve(System& system, const SparseMatrix& matrix) {
    const bool may_be_cg = options_.method == Method::cg || options_.method == Method::automatic;
    const Survey survey = system.survey(may_be_cg && !a_.declared_hermitian(),
                                        iteration_.preconditioner == Preconditioner::ilu);
    const std::vector<Method> methods = candidates(survey);
    if (survey.zeros_on_diagonal > 0 && iteration_.preconditioner != Preconditioner::none) {
      runtime_.warn(fmt::format(
          "{}: {} of the diagonal's elements are zero, and the preconditioner takes 1 for them",
          a_.name(), survey.zeros_on_diagonal));
    }
    Convergence worst;
    for (const Method method : methods) {
      if (worst.state != State::converged)
        runtime_.warn(fmt::format("{}: {}; GMRES was tried next", a_.name(), describe(worst)));
      result_.method = method;
      worst = attempt(system, *start(system, matrix, survey), survey);
      if (worst.state <= State::cut_off) break;
    }
    result_.iterations = worst.iterations;
    result_.residual = worst.residual;
    result_.backward_error = worst.backward_error;
    result_.converged = worst.state <= State::at_rounding;
    if (worst.state != State::converged) explain(worst);
    system.save();
  }

  Convergence attempt(System& system, Iteration& method, const Survey& survey) {
    system.load();
    const Stopwatch watch;
    Convergence worst;
    Index iterations = 0;
    for (Index column = 0; column < files_.size.cols; ++column) {
      const Convergence at =
          converge(system, method, column, iteration_, survey.norm, epsilon_of(files_.scalar));
      iterations += at.iterations;
      worst = {std::max(worst.state, at.state), std::max(worst.iterations, at.iterations),
               std::max(at.residual, worst.residual),
               std::max(at.backward_error, worst.backward_error)};
      if (at.state > State::at_rounding && !iteration_.keep_unconverged) return worst;
      if (!std::isfinite(at.residual)) return worst;
    }
    result_.run.sparse->compute_seconds += watch.seconds();
    predict_with(system, method, iterations);
    return worst;
  }

  std::string describe(const Convergence& at) const {
    const char* name = name_of(result_.method);
    if (at.state == State::indefinite) {
      return fmt::format(
          "the matrix is not positive definite, as CG needs, which showed after {} iterations",
          at.iterations);
    }
    if (at.state == State::at_rounding) {
      return fmt::format("rounding keeps the true residual at {:.2e}, above the tolerance of {:g}",
                         at.residual, iteration_.tolerance);
    }
    return fmt::format(
        "{} did not converge: {}after {} iterations the residual is {:.2e}, and the tolerance {:g}",
        name,
        at.state == State::stalled    ? "it stalled, and "
        : at.state == State::diverged ? "it diverged, and "
                                      : "",
        at.iterations, at.residual, iteration_.tolerance);
  }

  void explain(const Convergence& at) const {
    if (at.state == State::indefinite) fail(describe(at) + "; try --method gmres");
    if (!std::isfinite(at.residual))
      fail(describe(at) + "; rescale the system, or try another method");
    if (result_.converged || iteration_.keep_unconverged)
      return runtime_.warn(a_.name() + ": " + describe(at));
    fail(describe(at) +
         "; try another --preconditioner or --method, or more --max-iterations. --keep-unconverged "
         "keeps the last iterate");
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw SolveError(a_.name() + ": " + cause);
  }

  Runtime& runtime_;
  const SolveOptions& options_;
  SystemFiles files_;
  SparseFile a_;
  IterationOptions iteration_;
  Blocking blocking_;
  SolveResult result_;
};

}  // namespace
}  // namespace sparse

SolveResult workload::solve_iteratively(Runtime& runtime, const std::filesystem::path& a,
                                        const SolveOptions& options) {
  return sparse::Solver(runtime, a, options).run();
}

}  // namespace outcore
