/// A job is one run of a workload with all that goes with it: measuring the machine, progress, the
/// trace, the report and the sweep. The command line and Python both run jobs.
#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "job/display.h"
#include "job/glance.h"
#include "outcore/sweep.h"

namespace outcore::job {

using Json = nlohmann::ordered_json;

/// What every job takes.
struct Settings {
  std::string command;
  std::string title;  ///< Of the report.
  Options runtime;
  RunOptions run;
  bool sweep = false;
  bool wants_statistics = true;  ///< Finding the peak of memory is much of a small job's time.
  std::filesystem::path trace;
  std::filesystem::path report;
  bool is_report_unasked = false;  ///< The real run that this dry run predicts would make none.
  Display display;
  /// Is called before a large job on a machine whose speeds are not in the cache yet.
  std::function<void(const Options&)> measure;
};

/// What every job reports.
struct Outcome {
  RunReport run;
  Sweep sweep;
  std::string speeds;      ///< Whose speeds the predictions rest on.
  std::string processors;  ///< What `auto` chose, and why.
  Statistics statistics;   ///< Measured, or in a dry run planned.
  std::uint64_t budget = 0;
  int ranks = 1;
  double total_seconds = 0;
  std::vector<std::string> warnings;
  /// Why a report or a trace is missing. The result and the other outputs are whole.
  std::string late_failure;
};

/// An object or a list in the JSON's `result` that may be too long to hold as a document.
struct Table {
  std::string key;
  std::size_t rows = 0;
  std::function<std::string(std::size_t)> format_row;
};

/// A workload with its operands and options.
class Job {
 public:
  virtual ~Job() = default;

  /// Whether it is worth measuring the machine, which takes longer than a small job
  /// does. It may open the inputs, and so may throw as the run would.
  virtual bool is_large(Glance& /*glance*/) const { return false; }
  /// Asks for mixed precision, and returns whether the workload has it.
  virtual bool use_mixed_precision() { return false; }
  /// Lets the workload show its iterations.
  virtual void log_to(const Display& /*display*/) {}
  /// Runs the workload, and keeps its result.
  virtual RunReport run(Runtime& runtime, const RunOptions& options) = 0;
  /// Plans it for a sweep, and leaves that result as it is.
  virtual RunReport predict(Runtime& runtime, const RunOptions& options) const = 0;
  /// Whether a report gets its memory-time curve without a sweep being asked for.
  virtual bool is_quick_to_predict(const RunReport& /*report*/) const { return true; }

  /// Adds the workload's own keys to those of every job. The places of `tables` are left empty.
  virtual void add_json(Json& /*summary*/, bool /*is_dry*/) const {}
  /// In the order of their places.
  virtual std::vector<Table> tables() const { return {}; }
};

/// Whether this process speaks for the job: it works alone, or is the first of the ranks.
bool leads(const Options& options);

/// A runtime for the job. The machine is measured first if that is worth it.
Runtime make_runtime(const Job& job, const Settings& settings);
/// `outcome.budget` is set even if this throws.
void run(Runtime& runtime, Job& job, const Settings& settings, Outcome& outcome);

/// The line that an option adds to `Checkpoints::job`, which starts with the command. Stored
/// checkpoints hold these lines, so their spelling and their order must never change.
std::string identity_line(std::string_view option, const std::vector<std::string>& values);

}  // namespace outcore::job
