#pragma once

#include "cli/commands/solve.h"

namespace outcore::cli {

/// It reports what a solve does: that of the random vector by which the factors are checked.
struct FactorCommand : SolveCommand {
  static constexpr std::array direct_methods{"auto", "cholesky", "lu", "ldlt", "sparse"};

  std::string file;

  Help help() const override {
    return {"factor", "Factor A once, for later solves", "A.npy -o A.factors --memory 2G"};
  }

  std::vector<Option> options() override {
    return {required(option("A", "FILE", a, path, matrix_input_help)),
            required(option("-o,--output", "FILE", file, path,
                            "The factor file, which then stands for A in solve")),
            option("--method", "METHOD", own.method, one_of<Method>(direct_methods),
                   "auto, the dense factors cholesky, lu or ldlt, or the factors sparse"),
            pivoting_option()};
  }

  FactorOptions options_with(const RunOptions& run) const {
    return {own.method, run, own.mixed_precision, own.pivoting};
  }

  SolveResult compute(Runtime& runtime, const RunOptions& run) const override {
    FactorOptions options = options_with(run);
    if (result && result->method != Method::cholesky) options.method = result->method;
    return factor(runtime, *a, file, options);
  }

  Account account(bool is_dry) const override {
    Account account = SolveCommand::account(is_dry);
    account.headline =
        fmt::format("{} a matrix of order {} by {}", is_dry ? "Would factor" : "Factored",
                    result->run.size.rows, describe_method());
    account.output = fmt::format("{}, {}", file, format_size(result->factor_file_bytes));
    return account;
  }
};

inline const Listed<FactorCommand> factor_command;

}  // namespace outcore::cli
