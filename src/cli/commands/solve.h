#pragma once

#include <cstdio>

#include "cli/command.h"
#include "runtime/factor_files.h"
#include "support/scalars.h"
#include "workloads/common/methods.h"

namespace outcore::cli {

struct SolveCommand : Workload<SolveResult> {
  static constexpr std::array methods{"auto", "cholesky", "lu",    "ldlt",  "sparse",
                                      "cg",   "bicgstab", "gmres", "minres"};
  static constexpr std::array preconditioners{"none", "jacobi", "ilu", "amg", "auto"};
  static constexpr std::array pivotings{"auto", "partial", "tournament"};
  static constexpr const char* iterative = "Iterative methods";

  std::optional<Input> a;
  SolveOptions own;

  Help help() const override {
    return {"solve", "Solve A X = B", "A.npy b.npy -o x.npy --memory 2G"};
  }

  Option pivoting_option() {
    return option("--pivoting", "partial|tournament", own.pivoting, one_of<Pivoting>(pivotings),
                  "Of dense LU. By default tournament from four ranks on, unless --tile is given");
  }

  std::vector<Option> options() override {
    IterationOptions& iteration = own.iteration;
    std::vector<Option> all{
        required(
            option("A", "FILE", a, path, std::string(matrix_input_help) + ". Or a factor file")),
        option("B", "FILE", own.b, path, "The right-hand sides. By default A times all ones"),
        option("-o,--output", "FILE", own.output, path, matrix_output_help),
        option("--method", "METHOD", own.method, one_of<Method>(methods),
               "auto, the dense factors cholesky, lu or ldlt, the factors sparse, or the "
               "iterations cg, bicgstab, gmres or minres")};
    for (const Option& each :
         {option("--preconditioner", "none|jacobi|ilu|amg", iteration.preconditioner,
                 one_of<Preconditioner>(preconditioners),
                 "By default jacobi, unless --method auto prefers amg"),
          option("--tol", "T", iteration.tolerance, real,
                 "For the residual, relative to B. By default 1e-8, or 3e-4 in single precision"),
          option("--max-iterations", "N", iteration.max_iterations, number<Index>(0),
                 "By default ten times the order, and from 1000 to 100000"),
          option("--restart", "N", iteration.restart, number<Index>(1),
                 "The length of GMRES's cycles. By default 30"),
          option("--x0", "FILE", iteration.x0, path, "The first guess. By default zeros"),
          flag("--keep-unconverged", iteration.keep_unconverged, "Succeed with the last iterate"),
          option("--modes", "FILE", iteration.modes, path,
                 "For amg: the rigid-body modes, or other vectors that A maps nearly to zero, as "
                 "columns")})
      all.push_back(in_group(iterative, each));
    all.push_back(pivoting_option());
    return all;
  }

  void execute(const job::Settings& settings, job::Outcome& outcome) override {
    if (own.b && !own.output && !settings.run.dry_run && job::leads(settings.runtime))
      std::fputs("outcore: the solution will not be kept; give -o FILE to keep it\n", stderr);
    Workload::execute(settings, outcome);
  }

  bool is_large(job::Glance& glance) const override {
    if (is_factor_file(*a)) return job::count_bytes(*a) >= job::Glance::many_bytes;
    return glance.is_large_pair(*a, own.b, {.square = true}, [this](const MatrixFile& matrix) {
      return is_iterative(own.method) || own.method == Method::sparse ||
             (own.method == Method::automatic && matrix.is_sparse());
    });
  }

  bool use_mixed_precision() override { return own.mixed_precision = true; }

  void log_to(const job::Display& display) override {
    own.iteration.log = display.log_of("residual", true);
  }

  SolveResult compute(Runtime& runtime, const RunOptions& run) const override {
    SolveOptions options = own;
    options.run = run;
    // A run knows its method, which the dry runs of a sweep could only guess.
    if (result && result->method != Method::cholesky) options.method = result->method;
    if (result && is_iterative(result->method))
      options.iteration.preconditioner = result->preconditioner;
    if (result && result->sparse_factors) options.analysis = result->sparse_factors->analysis;
    SolveResult solved = solve(runtime, *a, options);
    const auto unused = std::ranges::find(given, iterative, &Option::group);
    const bool has_iterated = solved.sparse_factors && !solved.reason.empty();
    if (!is_iterative(solved.method) && !has_iterated && unused != given.end()) {
      runtime.warn(unused->name +
                   " has no effect on a direct method; --method cg, bicgstab or gmres iterates");
    }
    return solved;
  }

  std::string describe_method() const {
    constexpr std::array titles{"",   "Cholesky", "LU",    "LDLT",  "sparse factors",
                                "CG", "BiCGSTAB", "GMRES", "MINRES"};
    const auto& factors = result->sparse_factors;
    return fmt::format(
        "{}{}{}, {}", factors ? "sparse " : "",
        titles[static_cast<std::size_t>(factors ? factors->factorization : result->method)],
        result->pivoting == Pivoting::tournament ? " with tournament pivoting" : "",
        result->mixed_precision ? "mixed precision" : job::describe(result->run.scalar));
  }

  Account account(bool is_dry) const override {
    const auto [rows, cols] = result->run.size;
    Account account{
        .headline = fmt::format("{} {} equations{} by {}", is_dry ? "Would solve" : "Solved", rows,
                                cols == 1 ? "" : fmt::format(" with {} right-hand sides", cols),
                                describe_method()),
        .results = format_findings(),
        .output = name_of(own.output),
        .timed = is_iterative(result->method) ? "an iteration" : ""};
    account.choices = format_choices();
    if (is_factor_file(*a)) {
      account.note = "the factors come from " + a->name();
    } else if (is_dry && own.method == Method::automatic && !result->run.sparse) {
      account.note = result->method == Method::lu
                         ? "a positive definite matrix costs less; --method cholesky shows how much"
                         : "LU follows if Cholesky fails; --method lu shows its costs";
    }
    return account;
  }

  std::string format_choices() const {
    std::string reason = result->reason.empty() ? "" : labelled("chosen because", result->reason);
    if (!result->sparse_factors) return reason;
    const SparseFactorReport& factors = *result->sparse_factors;
    return reason + labelled("factors",
                             fmt::format("{} entries in {}, by {}; {:.2g} flops, largest front {}",
                                         factors.entries, format_size(factors.bytes),
                                         factors.ordering, factors.flops, factors.largest_front));
  }

  std::string format_findings() const {
    const std::string componentwise =
        result->componentwise_error
            ? fmt::format(", componentwise {:.1e}", *result->componentwise_error)
            : "";
    const std::string error =
        labelled("backward error", fmt::format("{:.1e}{}", result->backward_error, componentwise));
    if (is_iterative(result->method)) {
      return labelled("iterations", fmt::format("{}{}", result->iterations,
                                                result->converged ? "" : ", not converged")) +
             labelled("residual", fmt::format("{:.1e}", result->residual)) + error +
             format_multigrid();
    }
    const std::complex<double> sign = result->det_sign;
    const std::string shown = sign.imag() != 0
                                  ? fmt::format("{:.6f}{:+.6f}i", sign.real(), sign.imag())
                              : sign.real() < 0 ? "-"
                                                : "+";
    const std::string refinements =
        result->refinements > 0 ? labelled("refinements", std::to_string(result->refinements)) : "";
    return error + refinements +
           labelled("condition", fmt::format("about {:.1e}", 1 / result->rcond)) +
           labelled("log|det|", fmt::format("{:.10g}, sign {}", result->log_abs_det, shown));
  }

  std::string format_multigrid() const {
    if (!result->multigrid) return {};
    const auto [levels, complexity, seconds] = *result->multigrid;
    return labelled("multigrid",
                    fmt::format("{} level{} with {:.2f} times A's entries, set up in {:.2f} s",
                                levels, levels == 1 ? "" : "s", complexity, seconds));
  }

  void add_json(Json& summary, bool /*is_dry*/) const override {
    const char* method = methods[static_cast<std::size_t>(result->method)];
    summary["plan"]["method"] = method;
    if (!result->reason.empty()) summary["plan"]["reason"] = result->reason;
    if (result->pivoting != Pivoting::automatic)
      summary["plan"]["pivoting"] = pivotings[static_cast<std::size_t>(result->pivoting)];
    if (result->factor_file_bytes > 0)
      summary["plan"]["factor_file_bytes"] = result->factor_file_bytes;
    Json& found = summary["result"];
    found.update({{"method", method},
                  {"n", result->run.size.rows},
                  {"backward_error", result->backward_error}});
    if (const auto& multigrid = result->multigrid) {
      summary["plan"]["multigrid"] = {{"levels", multigrid->levels},
                                      {"operator_complexity", multigrid->operator_complexity},
                                      {"setup_s", multigrid->setup_seconds}};
    }
    if (is_iterative(result->method)) {
      summary["plan"]["preconditioner"] =
          preconditioners[static_cast<std::size_t>(result->preconditioner)];
      return found.update({{"iterations", result->iterations},
                           {"residual", result->residual},
                           {"scaled_residual", result->scaled_residual},
                           {"tolerance", result->tolerance},
                           {"converged", result->converged}});
    }
    if (const auto& factors = result->sparse_factors) {
      summary["plan"]["factors"] = {
          {"factorization", methods[static_cast<std::size_t>(factors->factorization)]},
          {"ordering", factors->ordering},
          {"entries", factors->entries},
          {"bytes", factors->bytes},
          {"flops", factors->flops},
          {"fronts", factors->fronts},
          {"largest_front", factors->largest_front}};
      summary["time"]["analysis_s"] = factors->analysis_seconds;
      found["perturbed_pivots"] = factors->perturbed_pivots;
    }
    if (result->componentwise_error) found["componentwise_error"] = *result->componentwise_error;
    const std::complex<double> sign = result->det_sign;
    found.update(
        {{"log_abs_det", result->log_abs_det},
         {"det_sign", is_complex(result->run.scalar) ? Json::array({sign.real(), sign.imag()})
                                                     : Json(sign.real() < 0 ? -1 : 1)},
         {"rcond", result->rcond},
         {"refinements", result->refinements},
         {"mixed_precision", result->mixed_precision}});
  }
};

inline const Listed<SolveCommand> solve_command;

}  // namespace outcore::cli
