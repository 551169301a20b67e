#include "cli/commands.h"

#include <array>
#include <cstdio>

#include "cli/job_size.h"
#include "cli/progress_bar.h"
#include "outcore/error.h"
#include "outcore/matmul.h"
#include "outcore/ranks.h"
#include "outcore/recording.h"
#include "probe/measure_machine.h"
#include "runtime/runtime_state.h"
#include "support/duration.h"
#include "workloads/common/methods.h"

namespace outcore::cli {
namespace {

void run_graph(Runtime& runtime, const Arguments& arguments, const RunOptions& run,
               Outcome& outcome) {
  for (const auto& [name, algorithm] : arguments.for_algorithms) {
    if (algorithm != arguments.algorithm) runtime.warn(name + " has no effect on this algorithm");
  }
  GraphOptions options = arguments.graph;
  options.output = arguments.output;
  options.run = run;
  if (arguments.algorithm == Algorithm::apsp) {
    outcome.paths = apsp(runtime, arguments.files,
                         {arguments.output, options.undirected, arguments.zero_edges, run,
                          options.input, arguments.no_zero_edges});
    outcome.run = outcome.paths->run;
    return;
  }
  constexpr std::array algorithms{bfs, pagerank, components, color};
  outcome.graph =
      algorithms[static_cast<std::size_t>(arguments.algorithm)](runtime, arguments.files, options);
  outcome.run = outcome.graph->run;
}

/// Fills in the command's own part of `outcome`.
void run_workload(Runtime& runtime, const Arguments& arguments, const RunOptions& run,
                  Outcome& outcome) {
  if (arguments.command == "solve") {
    outcome.solve =
        solve(runtime, arguments.a,
              {arguments.b, arguments.output, arguments.method, run, arguments.iteration});
    outcome.run = outcome.solve->run;
    if (!is_iterative(outcome.solve->method) && !arguments.for_iteration.empty()) {
      runtime.warn(arguments.for_iteration +
                   " has no effect on a direct method; --method cg, bicgstab or gmres iterates");
    }
  } else if (arguments.command == "convert") {
    outcome.run = convert(runtime, arguments.files, *arguments.output, arguments.graph.undirected,
                          run, arguments.graph.input);
  } else if (arguments.command == "matmul") {
    outcome.run = matmul(runtime, arguments.a, *arguments.b, *arguments.output, run);
  } else if (arguments.command == "stencil") {
    StencilOptions options = arguments.stencil;
    options.run = run;
    outcome.stencil = run_stencil(runtime, arguments.a, options);
    outcome.run = outcome.stencil->run;
  } else if (arguments.command == "circuit") {
    CircuitOptions options = arguments.circuit;
    options.run = run;
    outcome.circuit = run_circuit(runtime, arguments.a, options);
    outcome.run = outcome.circuit->run;
  } else if (arguments.command == "graph") {
    run_graph(runtime, arguments, run, outcome);
  } else if (const auto* kind = std::get_if<SparseExample>(&arguments.kind)) {
    outcome.example =
        generate(runtime, *kind, arguments.order, arguments.seed, *arguments.output, run);
    outcome.run = outcome.example->run;
  } else {
    outcome.run = generate(runtime, std::get<RandomMatrix>(arguments.kind), arguments.order,
                           arguments.seed, *arguments.output, run);
  }
}

/// What has been spent on headers and on planning, with what the plan would add.
Statistics as_planned(const Statistics& so_far, Statistics planned) {
  planned.traffic.disk_read += so_far.traffic.disk_read;
  planned.plan_seconds = so_far.plan_seconds;
  return planned;
}

Sweep sweep_command(Runtime& runtime, Arguments arguments, const Outcome& outcome) {
  arguments.run.dry_run = true;
  // A run knows its method, which a dry run could only guess.
  if (outcome.solve && outcome.solve->method != Method::cholesky)
    arguments.method = outcome.solve->method;
  const auto dry_run = [&](Runtime& trial) {
    Outcome of_trial;
    run_workload(trial, arguments, arguments.run, of_trial);
    of_trial.run.planned = as_planned(trial.statistics(), of_trial.run.planned);
    return of_trial.run;
  };
  return sweep(runtime, outcome.run, dry_run, !arguments.sweep);
}

}  // namespace

void run_command(const Arguments& arguments, const std::function<void(const Options&)>& measure,
                 Outcome& outcome) {
  Options options = arguments.runtime;
  const bool has_company = !options.alone && count_ranks() > 1;
  const bool leads = !has_company || this_rank() == 0;
  const bool speaks = !arguments.quiet && leads;
  const bool watched = speaks && is_watched(has_company);
  const bool devices_named = options.gpus != 0 || !options.emulate.empty();
  if (arguments.command == "solve" && arguments.b && !arguments.output && !arguments.run.dry_run &&
      leads)
    std::fputs("outcore: the solution will not be kept; give -o FILE to keep it\n", stderr);
  if (is_large(arguments)) {
    // Ranks would disturb each other's measurements.
    if (!has_company && is_worth_measuring(options)) {
      if (watched) std::fputs("outcore: measuring this machine, once\n", stderr);
      measure(options);
    }
  } else if (options.device == "auto" && !devices_named) {
    options.device = "cpu";
  }

  const Stopwatch watch;
  ProgressBar bar;
  if (watched) options.progress = [&bar](const Progress& progress) { bar.show(progress); };
  Runtime runtime(options);
  outcome.budget = runtime.budget();
  std::optional<Recording> recording;
  if (!arguments.trace.empty() || !arguments.report.empty()) {
    recording.emplace(runtime, arguments.trace, arguments.report);
  }
  Arguments logged = arguments;
  if (speaks) {
    logged.iteration.log = log_of_iterations("residual", watched ? &bar : nullptr, true);
    logged.graph.log = log_of_iterations("change", watched ? &bar : nullptr, false);
  }
  run_workload(runtime, logged, arguments.run, outcome);
  runtime.finish();
  outcome.ranks = runtime.ranks();
  outcome.total_seconds = watch.seconds();
  outcome.statistics = runtime.statistics();
  if (arguments.run.dry_run)
    outcome.statistics = as_planned(outcome.statistics, outcome.run.planned);

  // A run's outputs have appeared by now, so its result is given whatever fails afterwards.
  const auto failure_of = [&](const std::string& loss, const auto& work) {
    try {
      work();
      return std::string();
    } catch (const std::exception& error) {
      if (arguments.run.dry_run) throw;
      return loss + ": " + error.what();
    }
  };
  if ((arguments.sweep || !arguments.report.empty()) && leads) {
    const std::string failure = failure_of("the report has no memory-time curve", [&] {
      outcome.sweep = sweep_command(runtime, arguments, outcome);
    });
    if (!failure.empty()) runtime.warn(failure);
  }
  if (recording) {
    outcome.late_failure =
        failure_of("the run is complete, but its report or trace was not written",
                   [&] { recording->publish(arguments.line, outcome.sweep); });
  }
  if (!arguments.run.dry_run) outcome.statistics.peak_bytes = runtime.statistics().peak_bytes;
  outcome.speeds = origin_of_speeds(runtime);
  outcome.warnings = runtime.warnings();
}

}  // namespace outcore::cli
