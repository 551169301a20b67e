#include "job/job.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "outcore/error.h"
#include "outcore/ranks.h"
#include "outcore/recording.h"
#include "probe/measure_machine.h"
#include "runtime/auto_reason.h"
#include "runtime/runtime_state.h"
#include "support/duration.h"

namespace outcore::job {
namespace {

/// What has been spent on headers and on planning, with what the plan would add.
Statistics as_planned(const Statistics& so_far, Statistics planned) {
  planned.traffic.disk_read += so_far.traffic.disk_read;
  planned.plan_seconds = so_far.plan_seconds;
  return planned;
}

Sweep sweep_job(Runtime& runtime, const Job& job, const Settings& settings,
                const RunReport& report) {
  RunOptions options = settings.run;
  options.dry_run = true;
  const auto predict = [&](Runtime& trial) {
    RunReport predicted = job.predict(trial, options);
    predicted.planned = as_planned(trial.statistics(), predicted.planned);
    return predicted;
  };
  return sweep(runtime, report, predict, !settings.sweep);
}

/// None for the dry run of a sparse workload, which predicts only one of its passes, or of
/// tasks with no cost.
std::optional<double> seconds_of_job(const Outcome& outcome, bool is_dry) {
  if (!is_dry) return outcome.total_seconds;
  if (outcome.run.sparse || std::isnan(outcome.run.planned.predicted_total())) return std::nullopt;
  return outcome.run.planned.predicted_total();
}

bool is_large(const Job& job, const Settings& settings) try {
  Glance glance(settings.runtime, settings.run);
  return job.is_large(glance);
} catch (const BudgetError&) {
  return false;  // The run itself reports that, with its budget.
}

}  // namespace

bool leads(const Options& options) { return options.alone || this_rank() == 0; }

Runtime make_runtime(const Job& job, const Settings& settings) {
  Options options = settings.runtime;
  // Ranks would disturb each other's measurements.
  if (is_large(job, settings) && (options.alone || count_ranks() == 1) &&
      is_worth_measuring(options)) {
    if (settings.display.show) settings.display.show("measuring this machine, once");
    // GPUs are measured when they are first used.
    settings.measure({.memory = options.memory,
                      .device = "cpu",
                      .scratch = options.scratch,
                      .stop = options.stop});
  }
  options.progress = settings.display.bar();
  return Runtime(options);
}

void run(Runtime& runtime, Job& job, const Settings& settings, Outcome& outcome) {
  const Stopwatch watch;
  const bool is_dry = settings.run.dry_run;
  outcome.budget = runtime.budget();
  std::optional<Recording> recording;
  if (!settings.trace.empty() || !settings.report.empty())
    recording.emplace(runtime, settings.trace, settings.report, !settings.is_report_unasked);
  job.log_to(settings.display);
  outcome.run = job.run(runtime, settings.run);
  runtime.finish();
  outcome.ranks = runtime.ranks();
  outcome.total_seconds = watch.seconds();
  if (settings.wants_statistics) outcome.statistics = runtime.statistics();
  if (is_dry) outcome.statistics = as_planned(outcome.statistics, outcome.run.planned);

  // A run's outputs have appeared by now, so its result is given whatever fails afterwards.
  const auto failure_of = [&](const std::string& loss, const auto& work) {
    try {
      work();
      return std::string();
    } catch (const std::exception& error) {
      if (is_dry) throw;
      return loss + ": " + error.what();
    }
  };
  const bool shows_curve = !settings.report.empty() && job.is_quick_to_predict(outcome.run);
  if ((settings.sweep || shows_curve) && leads(settings.runtime)) {
    const std::string failure = failure_of("the report has no memory-time curve", [&] {
      outcome.sweep = sweep_job(runtime, job, settings, outcome.run);
    });
    if (!failure.empty()) runtime.warn(failure);
  }
  if (recording) {
    outcome.late_failure =
        failure_of("the run is complete, but its report or trace was not written",
                   [&] { recording->publish(settings.title, outcome.sweep); });
    if (!is_dry) outcome.statistics.peak_bytes = runtime.statistics().peak_bytes;
  }
  if (settings.wants_statistics)
    outcome.processors = explain_processors(runtime, seconds_of_job(outcome, is_dry));
  outcome.speeds = origin_of_speeds(runtime);
  outcome.warnings = runtime.warnings();
}

std::string identity_line(std::string_view option, const std::vector<std::string>& values) {
  // No result depends on these, so they may change between the runs of one job.
  constexpr std::array free{
      "--memory",           "--device", "--device-memory", "--gpus",  "--emulate", "--threads",
      "--scratch",          "--json",   "--quiet",         "--trace", "--report",  "--checkpoint",
      "--checkpoint-every", "--alone",  "--no-zero-edges"};
  if (values.empty() || std::ranges::count(free, option) > 0) return {};
  return fmt::format("\n{} {}", option, fmt::join(values, " "));
}

}  // namespace outcore::job
