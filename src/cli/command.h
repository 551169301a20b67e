/// What a file in `commands/` defines. Those files are headers so that Python can run the same
/// jobs. The build includes all of them in the program, so a new command needs no other edit.
#pragma once

#include <memory>
#include <nlohmann/json.hpp>

#include "cli/option.h"
#include "job/summary.h"

namespace outcore::cli {

using job::Account;
using job::Json;
using job::labelled;

struct Help {
  std::string name;
  std::string purpose;
  std::string example;  ///< What follows `outcore NAME`.
  /// What the first operand chooses between, if that decides which options count.
  std::vector<Help> variants = {};
};

class Command {
 public:
  virtual ~Command() = default;

  virtual Help help() const = 0;
  /// Its own, which set its members. A checkpoint knows its job by the names, in this order.
  virtual std::vector<Option> options() = 0;
  /// Whether it also takes the options of all workloads, such as `--dry-run`.
  virtual bool is_workload() const { return false; }

  virtual void execute(const job::Settings& settings, job::Outcome& outcome) = 0;
  virtual std::string format_summary(const job::Settings& settings,
                                     const job::Outcome& outcome) const = 0;
  virtual void write_json(const job::Settings& settings, const job::Outcome& outcome,
                          const job::WriteText& write) const = 0;

  /// Those of its own options that the caller has set.
  std::vector<Option> given;
};

/// A command that runs a workload, whose `Result` is a `RunReport` or has one as `run`.
template <class Result>
class Workload : public Command, public job::Job {
 public:
  /// Calls the workload.
  virtual Result compute(Runtime& runtime, const RunOptions& options) const = 0;
  virtual Account account(bool is_dry) const = 0;

  RunReport run(Runtime& runtime, const RunOptions& options) final {
    return report_in(result.emplace(compute(runtime, options)));
  }
  RunReport predict(Runtime& runtime, const RunOptions& options) const final {
    return report_in(compute(runtime, options));
  }
  bool is_workload() const final { return true; }
  void execute(const job::Settings& settings, job::Outcome& outcome) override {
    Runtime runtime = job::make_runtime(*this, settings);
    job::run(runtime, *this, settings, outcome);
  }
  std::string format_summary(const job::Settings& settings,
                             const job::Outcome& outcome) const final {
    return job::format_summary(account(settings.run.dry_run), settings, outcome);
  }
  void write_json(const job::Settings& settings, const job::Outcome& outcome,
                  const job::WriteText& write) const final {
    job::write_json(*this, settings, outcome, write);
  }

  std::optional<Result> result;

 private:
  static RunReport report_in(const Result& whole) {
    if constexpr (std::is_same_v<Result, RunReport>) {
      return whole;
    } else {
      return whole.run;
    }
  }
};

using MakeCommand = std::unique_ptr<Command> (*)();

inline std::vector<MakeCommand>& all_commands() {
  static std::vector<MakeCommand> commands;
  return commands;
}

/// A command's file defines one of these, which puts it among `all_commands`.
template <class Kind>
struct Listed {
  Listed() noexcept {
    all_commands().push_back([]() -> std::unique_ptr<Command> { return std::make_unique<Kind>(); });
  }
};

/// Reads the value of `--precision`. The results of mixed precision are in double precision.
inline Precision read_precision(const std::string& text, job::Job& job) {
  if (lower_case(text) == "mixed" && job.use_mixed_precision()) return Precision::float64;
  return one_of<Precision>(std::array{"single", "double"})(text);
}

inline std::string name_of(const std::optional<Output>& output) {
  return output ? output->name() : "";
}

}  // namespace outcore::cli
