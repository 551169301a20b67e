#include "workloads/routes/sparse_choice.h"

#include <fmt/core.h>

#include "runtime/runtime_state.h"
#include "support/duration.h"
#include "support/scalars.h"
#include "workloads/common/methods.h"
#include "workloads/multifrontal/multifrontal.h"
#include "workloads/routes/solvers.h"

namespace outcore {
namespace {

/// Costs are in seconds of one nominal computer, so that the choice, and with it the bits of the
/// result, depend neither on the machine nor on the threads.
constexpr double nominal_flop_rate = 4e10;
constexpr double nominal_entry_rate = 1e9;
/// Factors that take no longer are worth their accuracy and their determinant.
constexpr double quick_seconds = 0.4;
/// An iteration with multigrid, as so many with Jacobi's preconditioner.
constexpr double multigrid_weight = 5;
/// Up to so many entries, ordering the matrix or reading it twice takes little time.
constexpr std::uint64_t most_to_order_first = 600'000;
constexpr std::uint64_t most_to_survey_first = 8'000'000;

bool has_iteration_options(const IterationOptions& given) {
  return given.preconditioner != Preconditioner::automatic || given.tolerance ||
         given.max_iterations || given.restart != IterationOptions().restart || given.x0 ||
         given.keep_unconverged || given.modes;
}

class Chooser {
 public:
  Chooser(Runtime& runtime, const Input& a, const SolveOptions& options)
      : runtime_(runtime),
        a_(a),
        options_(options),
        inputs_(workload::open_system(runtime, a, options)),
        order_(inputs_.a.size().rows),
        entries_(SparseFile(runtime, a, {.shape = {.square = true}}).outline().entries) {}

  SolveResult run() {
    if (has_iteration_options(options_.iteration)) {
      if (iterate_in_full("an option of the iterative methods was given")) return *result_;
    } else if (iterate_briefly()) {
      return *result_;
    }
    if (!try_factors()) turn_to_last_resorts();
    return *result_;
  }

 private:
  multifrontal::Job& job() { return job_ ? *job_ : job_.emplace(runtime_, a_, options_); }

  /// A run that goes on from a checkpoint must choose as before, whatever its budget is.
  bool has_room_for_factors() {
    return runtime_.pin([&] { return job().may_fit(has_checkpoints(runtime_)); });
  }

  bool suits_iteration() const {
    return !survey_ || survey_->form() == multifrontal::Form::cholesky ||
           survey_->has_dominant_diagonal;
  }
  bool suits_multigrid() const {
    return !survey_ || survey_->form() == multifrontal::Form::cholesky ||
           (survey_->is_hermitian && survey_->zeros_on_diagonal > 0);
  }

  double seconds_of_an_iteration() const {
    const Index columns = inputs_.b ? std::max<Index>(inputs_.b->size().cols, 1) : 1;
    return (static_cast<double>(entries_) + 6 * static_cast<double>(order_)) *
           static_cast<double>(columns) * (is_complex(inputs_.scalar) ? 3 : 1) / nominal_entry_rate;
  }

  /// A large matrix that looks easy is not worth ordering yet.
  bool iterate_briefly() {
    constexpr Index least_for_multigrid = 150'000;
    if (entries_ <= most_to_survey_first && has_room_for_factors()) survey_ = job().survey();
    if (!survey_ && entries_ <= most_to_survey_first) return false;
    if (entries_ <= most_to_order_first || !suits_iteration()) return false;
    const bool with_multigrid = suits_multigrid() && order_ >= least_for_multigrid;
    return iterate_within(with_multigrid ? 600 : 250, with_multigrid,
                          "a large matrix is iterated on before it is ordered");
  }

  /// `work` counts iterations with Jacobi's preconditioner.
  bool iterate_within(double work, bool with_multigrid, const std::string& reason) {
    spent_work_ = work;
    SolveOptions limited = options_;
    const auto set = [&](Preconditioner preconditioner, double weight) {
      limited.iteration.preconditioner = preconditioner;
      limited.iteration.max_iterations = static_cast<Index>(std::min(work / weight, 1e5));
    };
    // Whether multigrid fits follows from the budget, which may change when a run is resumed.
    if (with_multigrid && !has_tried_multigrid_ && !has_checkpoints(runtime_)) {
      has_tried_multigrid_ = true;
      set(Preconditioner::amg, multigrid_weight);
      try {
        return iterate(limited, false, reason);
      } catch (const BudgetError&) {
        // Jacobi's preconditioner needs less.
      }
    }
    set(Preconditioner::jacobi, 1);
    return iterate(limited, false, reason);
  }

  bool iterate_in_full(const std::string& reason) {
    SolveOptions full = options_;
    if (full.iteration.preconditioner == Preconditioner::automatic)
      full.iteration.preconditioner =
          full.iteration.modes ? Preconditioner::amg : Preconditioner::jacobi;
    has_iterated_in_full_ = true;
    return iterate(full, true, reason);
  }

  bool iterate(const SolveOptions& options, bool tries_gmres, const std::string& reason) try {
    job_.reset();
    return take(solve_by_iteration(runtime_, a_, options, {tries_gmres}), reason);
  } catch (const sparse::NotConverged& failure) {
    failure_ = failure;
    return false;
  }

  bool take(SolveResult result, const std::string& reason) {
    result.reason = reason;
    result_ = std::move(result);
    return true;
  }

  /// Returns false, and leaves the cause in `obstacle_`, if they cannot be had.
  bool try_factors() try {
    if (!has_room_for_factors()) return false;
    survey_ = job().survey();
    const double seconds = job().expected_flops() / nominal_flop_rate;
    // An iteration may lose half the time of the factors.
    const double work = seconds / 2 / seconds_of_an_iteration();
    const double needed = std::max(suits_iteration() ? 200.0 : 1500.0, 3 * spent_work_);
    const std::string cost =
        "sparse factors take about " + format_duration(seconds) + " on a small computer";
    if (seconds > quick_seconds && work > needed && !has_iterated_in_full_) {
      const bool with_multigrid = suits_multigrid() && (work > 600 || spent_work_ > 0);
      if (iterate_within(work, with_multigrid, cost + ", and iterating is expected to take less"))
        return true;
    }
    if (!runtime_.pin([&] { return job().has_scratch(); })) {
      obstacle_ = "sparse factors do not fit in the scratch folder";
      return false;
    }
    return take(job().run().result, failure_ ? failure_->cause + ", so the matrix was factored"
                                    : seconds <= quick_seconds
                                        ? "sparse factors take little time"
                                        : cost + ", and iterating is expected to take more");
  } catch (const BudgetError& error) {
    if (has_checkpoints(runtime_)) throw;
    obstacle_ = "sparse factors need a budget of " + format_size(error.least_memory());
    return false;
  } catch (const multifrontal::UnstableFactors&) {
    obstacle_ = "sparse factors are not accurate for this matrix";
    return false;
  } catch (const multifrontal::SingularMatrix& error) {
    // A large singular system may be meant, as one with only Neumann boundaries is.
    if (has_iterated_in_full_) throw;
    if (may_end_dense(inputs_.a)) {
      throw multifrontal::SingularMatrix(fmt::format(
          "{}; if the system is consistent, --method minres or gmres may find one of its solutions",
          error.what()));
    }
    if (!iterate_in_full("the matrix is singular")) throw;
    runtime_.warn(a_.name() + ": the matrix is singular, so this solution is one of many");
    return true;
  }

  void turn_to_last_resorts() {
    job_.reset();
    const auto factor_densely = [&] {
      return take(solve_densely(runtime_, a_, options_), obstacle_);
    };
    const double dense_seconds = std::pow(static_cast<double>(order_), 3) / 1.5 / nominal_flop_rate;
    if (dense_seconds <= 10 * quick_seconds && factor_densely()) return;
    if (!has_iterated_in_full_ && iterate_in_full(obstacle_)) return;
    if (may_end_dense(inputs_.a) && factor_densely()) return;
    throw SolveError(fmt::format("{}. Besides, {}", failure_->what(), obstacle_));
  }

  Runtime& runtime_;
  const Input& a_;
  const SolveOptions& options_;
  workload::SystemInputs inputs_;
  Index order_;
  std::uint64_t entries_;
  std::optional<multifrontal::Job> job_;
  std::optional<multifrontal::Survey> survey_;
  double spent_work_ = 0;
  bool has_tried_multigrid_ = false;
  bool has_iterated_in_full_ = false;
  std::optional<sparse::NotConverged> failure_;  ///< Of the last iteration.
  std::string obstacle_ = "sparse factors need a larger budget";
  std::optional<SolveResult> result_;
};

}  // namespace

bool leaves_choice(const MatrixFile& a, const SolveOptions& options) {
  return a.is_sparse() && options.method == Method::automatic && !options.mixed_precision &&
         options.pivoting == Pivoting::automatic;
}

std::string reason_for_dense(Runtime& runtime, const Input& a) {
  const auto [size, entries, names] = SparseFile(runtime, a, {.shape = {.square = true}}).outline();
  const auto order = static_cast<double>(size.rows);
  if (order <= 64) return "the matrix is so small that dense factors are the fastest";
  if (static_cast<double>(entries) >= order * order / 3)
    return "the matrix is so full that its factors are dense";
  return {};
}

bool may_end_dense(const MatrixFile& a) { return !will_iterate(Method::automatic, a); }

SolveResult solve_by_cost(Runtime& runtime, const Input& a, const SolveOptions& options) {
  const std::string reason = reason_for_dense(runtime, a);
  if (reason.empty()) return Chooser(runtime, a, options).run();
  SolveResult result = solve_densely(runtime, a, options);
  result.reason = reason;
  return result;
}

}  // namespace outcore
