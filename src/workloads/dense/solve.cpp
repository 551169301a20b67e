/// `solve`: picks the method and the tiles, runs the graph, and explains what it found.

#include <fmt/core.h>

#include <map>

#include "outcore/error.h"
#include "runtime/files.h"
#include "runtime/needs.h"
#include "support/scalars.h"
#include "workloads/common/inputs.h"
#include "workloads/dense/careful_solve.h"
#include "workloads/dense/dense.h"
#include "workloads/dense/explain.h"
#include "workloads/dense/solve_tiles.h"
#include "workloads/dense/submit.h"
#include "workloads/dense/tournament.h"

namespace outcore::dense {
namespace {

using workload::TileChoice;

/// From this many ranks on, they would wait longer for whole columns than a tournament takes.
constexpr int least_ranks_for_tournament = 4;

System system_of(Runtime& runtime, const Input& input, const SolveOptions& options) {
  const auto [a, b, scalar] = workload::open_system(runtime, input, options);
  if (options.mixed_precision && options.run.precision == Precision::float32)
    throw Error(ErrorKind::bad_input, "--precision mixed gives no result in single precision");
  System system{a, b, options.output, scalar};
  if (options.mixed_precision) system.scalar = with_precision(scalar, Precision::float64);
  // A tile that is given promises the same bits on any number of ranks.
  const bool prefers_tournament =
      runtime.ranks() >= least_ranks_for_tournament && !options.run.tile;
  if (options.pivoting == Pivoting::tournament ||
      (options.pivoting == Pivoting::automatic && prefers_tournament))
    system.pivot_groups = groups_for(runtime.ranks());
  return system;
}

/// What a checkpoint holds of an attempt. Those of the first release have these bytes too, with no
/// groups.
struct Pinned {
  Index tile_rows;
  std::int32_t tile_cols;
  std::int32_t pivot_groups;
  std::uint64_t host_room;  ///< It decides whether the input is read again.
};

/// Throws unless all of `choices` fit, and otherwise gives each the least budgets of all.
void require_all(Runtime& runtime, const std::vector<TileChoice*>& choices,
                 std::string_view advice) {
  std::optional<Needs> lacking;
  std::uint64_t least = 0;
  std::uint64_t least_on_device = 0;
  for (const TileChoice* each : choices) {
    least = std::max(least, each->least_memory);
    least_on_device = std::max(least_on_device, each->least_device_memory);
    if (each->needs.fits) continue;
    if (!lacking) lacking = each->needs;
    lacking->least_memory = std::max(lacking->least_memory, each->needs.least_memory);
    lacking->least_device_memory =
        std::max(lacking->least_device_memory, each->needs.least_device_memory);
  }
  if (lacking) require_budget(runtime, *lacking, advice);
  for (TileChoice* each : choices) *each = {each->tile, each->needs, least, least_on_device};
}

/// False if a glance shows that Cholesky is hopeless. Only the survey can show the opposite. A dry
/// run does not read a whole file for it, and counts on the worse case.
bool looks_hermitian_positive(const System& system, bool dry_run) {
  if (declared_hermitian(system.a)) return true;
  if (dry_run && !is_corner_at_hand(system.a)) return false;
  const Index side = std::min<Index>(system.order(), 32);
  const std::vector<std::complex<double>> values = read_corner(system.a, side);
  if (values.empty()) return true;
  const View<const std::complex<double>> a{values.data(), side, side, side};
  double largest = 0;
  double gap = 0;
  bool positive = true;
  const auto size_of = [](std::complex<double> z) {
    return z.imag() == 0 ? std::abs(z.real()) : std::abs(z);
  };
  for_each_index({side, side}, [&](Index i, Index j) {
    largest = std::max(largest, size_of(a(i, j)));
    gap = std::max(gap, size_of(a(i, j) - std::conj(a(j, i))));
    positive = positive && a(i, i).real() > 0;
  });
  return positive && gap <= std::sqrt(epsilon_of(system.scalar)) * largest;
}

/// Whether the attempt has failed in a way that other factors may not.
bool has_failed(const std::function<void()>& attempt) {
  try {
    attempt();
    return false;
  } catch (const Breakdown&) {
  } catch (const Overflow&) {
  } catch (const Distrust&) {
  }
  return true;
}

class Solver {
 public:
  Solver(Runtime& runtime, const Input& a, const SolveOptions& options)
      : runtime_(runtime),
        options_(options),
        system_(system_of(runtime, a, options)),
        name_(system_.a.path().string()) {}

  SolveResult run() {
    check_budgets();
    std::optional<SolveResult> result;
    try {
      explain_failures(
          name_, system_.scalar, [&] { result = try_in_turn(); },
          options_.method == Method::cholesky ? Method::cholesky : Method::lu);
    } catch (const Unsuitable& unsuitable) {
      throw Error(ErrorKind::bad_input,
                  about_a(explain(unsuitable, system_.scalar, options_.method)));
    } catch (const Breakdown& breakdown) {
      throw SolveError(about_a(fmt::format(
          fmt::runtime(lu_ ? "the matrix is singular: zero pivot in column {} (counting from 1)"
                           : "the matrix is not positive definite: the pivot in column {} "
                             "(counting from 1) is not positive; try --method lu"),
          breakdown.column)));
    }
    if (file_) result->factor_file_bytes = file_->file_bytes();
    return *result;
  }

  workload::KeptFactors keep() {
    system_.keeps_factors = true;
    const SolveResult result = run();
    return {result, [again = findings_.again, name = name_, scalar = system_.scalar](
                        Runtime& runtime, const MatrixFile& b, const Output& output) {
              explain_failures(name, scalar, [&] { again(runtime, b, output); });
            }};
  }

  SolveResult store(const FactorOutput& output) {
    system_.keeps_factors = system_.is_for_file = true;
    file_ = output;
    return run();
  }

 private:
  bool is_empty() const { return system_.order() == 0; }
  bool is_mixed() const { return options_.mixed_precision && !is_empty(); }
  bool is_ldlt() const { return options_.method == Method::ldlt && !is_empty(); }

  /// Its graph ends with a rehearsal of writing the factor file, if there is one.
  workload::TileProblem with_writing(workload::TileProblem problem, Method method) {
    if (!file_) return problem;
    problem.record = [this, method, solve = problem.record](Graph& graph,
                                                            const TileChoice& choice) {
      solve(graph, choice);
      SolveResult result{.run = {}, .method = method};
      result.run.scalar = system_.scalar;
      result.run.size = system_.solution_size();
      findings_.store(Steps(runtime_, choice.tile, graph), *file_, result, findings_);
    };
    return problem;
  }
  workload::TileProblem problem_of(Method method) {
    return with_writing(solve_problem(runtime_, system_, method, findings_), method);
  }
  workload::TileProblem problem_of(const Attempt& attempt) {
    return with_writing(refined_problem(runtime_, system_, attempt, findings_), attempt.method);
  }
  template <class Way>
  TileChoice widest_for(const Way& way) {
    return workload::widest_tile(runtime_, problem_of(way), options_.run.tile);
  }

  /// The budget must suit each method that is likely to be needed, since one may fail after hours.
  void check_budgets() {
    std::vector<TileChoice*> all;
    if (is_ldlt()) {
      all.push_back(
          &ldlt_.emplace(widest_for(Attempt{Method::ldlt, precision_of(system_.scalar)})));
    } else {
      if (options_.method != Method::cholesky) all.push_back(&lu_.emplace(widest_for(Method::lu)));
      if (options_.method == Method::cholesky || options_.method == Method::automatic)
        all.push_back(&cholesky_.emplace(widest_for(Method::cholesky)));
    }
    if (is_mixed()) {
      for (const Method method : {Method::cholesky, Method::lu, Method::ldlt}) {
        if (method == Method::cholesky ? cholesky_ : method == Method::lu ? lu_ : ldlt_)
          all.push_back(&(in_single_[method] = widest_for(Attempt{method, Precision::float32})));
      }
    }
    const bool only_lu_is_short = cholesky_ && lu_ && cholesky_->needs.fits && !lu_->needs.fits;
    require_all(
        runtime_, all,
        only_lu_is_short ? " (a positive definite matrix needs less, with --method cholesky)" : "");
  }

  SolveResult try_in_turn() {
    const bool may_be_positive =
        cholesky_ && (!lu_ || looks_hermitian_positive(system_, options_.run.dry_run));
    if (is_mixed()) {
      if (const auto result = try_single_precision(may_be_positive)) return *result;
    }
    std::optional<SolveResult> result;
    if (is_ldlt()) result = try_ldlt(precision_of(system_.scalar), *ldlt_);
    if (may_be_positive) result = try_cholesky();
    if (!result) result = is_ldlt() ? let_lu_take_over() : attempt(Method::lu, *lu_);
    if (is_mixed()) {
      runtime_.warn(
          about_a("single precision was not enough for this matrix, so it was factored in double "
                  "precision"));
    }
    return *result;
  }

  /// None if double precision should take over.
  std::optional<SolveResult> try_single_precision(bool may_be_positive) try {
    if (is_ldlt()) return try_ldlt(Precision::float32, in_single_.at(Method::ldlt));
    std::optional<SolveResult> result;
    const auto try_method = [&](Method method) {
      result = attempt({method, Precision::float32}, in_single_.at(method));
    };
    has_failed([&] {
      // If its factors exist but do not converge, those of LU would not either.
      try {
        if (may_be_positive) return try_method(Method::cholesky);
      } catch (const Breakdown&) {
      } catch (const Unsuitable& unsuitable) {
        if (!unsuitable.only_for_cholesky()) throw;
      }
      if (lu_) try_method(Method::lu);
    });
    return result;
  } catch (const Unsuitable&) {
    return std::nullopt;
  }

  /// First as the matrix is, which suits most, and then rotated.
  std::optional<SolveResult> try_ldlt(Precision precision, const TileChoice& widest) {
    std::optional<SolveResult> result;
    if (!has_failed([&] { result = attempt({Method::ldlt, precision}, widest); })) return result;
    const Attempt rotated{Method::ldlt, precision, true};
    const TileChoice choice = widest_for(rotated);
    // Within a single tile, the pivots were already the best.
    const bool had_one_tile = last_tile_.rows >= system_.order();
    if (had_one_tile || !runtime_.pin([&] { return choice.needs.fits; })) return std::nullopt;
    has_failed([&] { result = attempt(rotated, choice); });
    return result;
  }

  SolveResult let_lu_take_over() {
    lu_ = widest_for(Method::lu);
    require_budget(runtime_, lu_->needs, " for LU, which must take over as LDLT has failed");
    const SolveResult result = attempt(Method::lu, *lu_);
    runtime_.warn(about_a("LDLT did not reach full accuracy, so LU took over"));
    return result;
  }

  /// None if LU should take over.
  std::optional<SolveResult> try_cholesky() {
    try {
      return attempt(Method::cholesky, *cholesky_);
    } catch (const Unsuitable& unsuitable) {
      if (!lu_ || !unsuitable.only_for_cholesky()) throw;
    } catch (const Breakdown&) {
      if (!lu_) throw;
    } catch (const Distrust& distrust) {
      if (!lu_ || distrust.cause == Distrust::Cause::singular) throw;
    }
    return std::nullopt;
  }

  /// Checks the disks for factors of `scalar`, and settles the tile.
  TileChoice prepare(const workload::TileProblem& problem, const TileChoice& widest, Method method,
                     Scalar scalar) {
    findings_ = {};
    if (!options_.run.dry_run) {
      const double bytes = bytes_of(system_.a.size(), scalar) / (method == Method::lu ? 1 : 2);
      require_room(runtime_, bytes);
      if (file_) file_->require_space(static_cast<std::uint64_t>(bytes));
    }
    TileChoice choice = widest;
    const Pinned pinned = runtime_.pin([&] {
      if (!options_.run.tile) choice = workload::fastest_tile(runtime_, problem, widest);
      return Pinned{choice.tile.rows, narrow(choice.tile.cols), narrow(system_.pivot_groups),
                    choice.needs.host_room};
    });
    last_tile_ = choice.tile = {pinned.tile_rows, pinned.tile_cols};
    choice.needs.host_room = pinned.host_room;
    system_.pivot_groups = pinned.pivot_groups;
    return choice;
  }

  Steps steps() const { return {runtime_, last_tile_, options_.run.tile.has_value()}; }

  SolveResult attempt(Method method, const TileChoice& widest) {
    const TileChoice choice = prepare(problem_of(method), widest, method, system_.scalar);
    SolveResult result{.run = {}, .method = method};
    std::exception_ptr failure;
    const auto run_plan = [&](Plan& plan, Extent tile) {
      // What follows a failure needs the memory of this plan.
      try {
        run_with_blas(plan, tile, runtime_.budget());
      } catch (...) {
        failure = std::current_exception();
      }
    };
    result.run = workload::carry_out(
        runtime_,
        options_.run.dry_run ? problem_of(method)
                             : solve_problem(runtime_, system_, method, findings_),
        choice, options_.run, system_.scalar, system_.solution_size(), run_plan);
    if (failure) recover(failure, {method, choice.tile});
    return conclude(result, method == Method::cholesky);
  }

  SolveResult attempt(const Attempt& how, const TileChoice& widest) {
    const workload::TileProblem problem = problem_of(how);
    const TileChoice choice =
        prepare(problem, widest, how.method, with_precision(system_.scalar, how.precision));
    SolveResult result{.run = {}, .method = how.method};
    result.mixed_precision = how.precision != precision_of(system_.scalar);
    result.run = workload::carry_out(runtime_, problem, choice, options_.run, system_.scalar,
                                     system_.solution_size(), [](Plan& /*rehearsal*/, Extent) {});
    result.run.planned.estimated = true;
    if (!options_.run.dry_run) {
      if (file_) file_->require_space(file_->file_bytes());
      solve_with_refinement(steps(), system_, how, findings_);
    }
    return conclude(result, false);
  }

  /// Adds the findings, and writes the factor file.
  SolveResult conclude(SolveResult result, bool has_nystrom_estimate) {
    if (result.method == Method::lu)
      result.pivoting = system_.pivot_groups > 0 ? Pivoting::tournament : Pivoting::partial;
    if (options_.run.dry_run) return result;
    result.backward_error = findings_.backward_errors.plain;
    result.log_abs_det = findings_.determinant.log_abs;
    result.det_sign = findings_.determinant.sign;
    result.rcond = is_empty() ? 1 : findings_.probes.rcond(findings_.norms, has_nystrom_estimate);
    result.refinements = findings_.refinements;
    if (findings_.has_loose_unknowns) {
      runtime_.warn(
          about_a("some columns are so small beside the others that their unknowns have no effect "
                  "on B, and any value for them solves the system"));
    }
    mention_lost_digits(runtime_, name_, system_.scalar, findings_.doubt);
    if (file_) findings_.store(steps(), *file_, result, findings_);
    return result;
  }

  /// Solves again with care if LU has failed in a way that scales or pivots can cause. Otherwise it
  /// throws.
  void recover(const std::exception_ptr& failure, const Strategy& strategy) {
    const bool is_lu = strategy.method == Method::lu;
    try {
      std::rethrow_exception(failure);
    } catch (const Breakdown&) {
      // Factoring overlaps with reading. What is reported must not depend on which got further.
      if (!lu_) {
        Graph survey(runtime_);
        record_survey(runtime_, survey, system_, strategy);
        survey.plan().run();
      }
      if (!is_lu) throw;
    } catch (const Overflow&) {
      if (!is_lu) throw;
    } catch (const Distrust&) {
      if (!is_lu) throw;
    }
    findings_ = {};
    solve_carefully(steps(), system_, findings_);
  }

  std::string about_a(const std::string& cause) const { return name_ + ": " + cause; }

  Runtime& runtime_;
  const SolveOptions& options_;
  System system_;
  std::string name_;
  std::optional<FactorOutput> file_;
  /// The widest tile that fits, for each method that is likely to be used.
  std::optional<TileChoice> cholesky_;
  std::optional<TileChoice> lu_;
  std::optional<TileChoice> ldlt_;
  std::map<Method, TileChoice> in_single_;
  Extent last_tile_;
  Findings findings_;
};

}  // namespace

SolveResult solve_directly(Runtime& runtime, const Input& a, const SolveOptions& options) {
  return Solver(runtime, a, options).run();
}

workload::KeptFactors keep_factors(Runtime& runtime, const Input& a, const SolveOptions& options) {
  return Solver(runtime, a, options).keep();
}

SolveResult factor_to_file(Runtime& runtime, const Input& a, const SolveOptions& options,
                           const FactorOutput& output) {
  return Solver(runtime, a, options).store(output);
}

}  // namespace outcore::dense
