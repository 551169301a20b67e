#include "cli/commands.h"

#include <array>
#include <chrono>
#include <cstdio>

#include "cli/progress_bar.h"
#include "outcore/error.h"
#include "outcore/machine.h"
#include "outcore/recording.h"
#include "toolkit/sparse_file.h"

namespace outcore::cli {
namespace {

Options options_for_a_look(const Arguments& arguments) {
  const Options& given = arguments.runtime;
  return {.whole_process = given.whole_process,
          .device = "cpu",
          .stop = given.stop,
          .alone = true,
          .lent = given.lent};
}

bool is_large_circuit(const Arguments& arguments) try {
  Options limited = options_for_a_look(arguments);
  limited.memory = arguments.runtime.memory;
  Runtime reader(limited);
  CircuitOptions options = arguments.circuit;
  options.run = arguments.run;
  return count_amplitude_updates(reader, arguments.a, options) >= 0x1p37;
} catch (const BudgetError&) {
  return false;  // The run itself reports that, with its budget.
}

bool is_much_to_read(const Options& options, const GraphFiles& files) {
  constexpr std::uintmax_t least_bytes = 256U << 20U;
  std::uintmax_t bytes = 0;
  std::error_code error;
  for (const std::filesystem::path& path : files) {
    if (const auto lent = options.lent ? options.lent(path) : std::nullopt) bytes += lent->bytes;
    const bool folder = std::filesystem::is_directory(path, error);
    const std::uintmax_t size =
        std::filesystem::file_size(folder ? path / "indices.npy" : path, error);
    if (!error) bytes += size;
  }
  return bytes >= least_bytes;
}

/// Starting CUDA, or measuring the machine, takes longer than a small problem does on the CPU.
bool is_large(const Arguments& arguments) {
  constexpr double least_elements = 4096.0 * 4096.0;
  const auto elements = [](Extent size) {
    return static_cast<double>(size.rows) * static_cast<double>(size.cols);
  };
  // Nothing is chosen for a random matrix that is worth seconds of measuring.
  if (arguments.command == "generate" || arguments.command == "convert") return false;
  if (arguments.command == "circuit") return is_large_circuit(arguments);
  Runtime headers(options_for_a_look(arguments));
  if (arguments.command == "stencil") {
    // A step does little with each cell, and a dense command much with each element.
    constexpr double updates_per_element = 256;
    return outline_stencil(headers, arguments.a, arguments.stencil).cell_updates >=
           least_elements * updates_per_element;
  }
  if (arguments.command == "graph") {
    if (is_much_to_read(arguments.runtime, arguments.files)) return true;
    if (arguments.algorithm != Algorithm::apsp) return false;
    const auto& lent = arguments.runtime.lent;
    const bool described =
        !std::filesystem::exists(arguments.files[0]) && !(lent && lent(arguments.files[0]));
    return elements(described ? headers.open(arguments.files[0]).size()
                              : SparseFile(headers, arguments.files, SparseFile::Role::graph,
                                           EntryValues::lengths)
                                    .outline()
                                    .size) >= least_elements;
  }
  const MatrixFile a = headers.open(arguments.a);
  const bool stays_sparse =
      arguments.command == "matmul" ? a.is_sparse() : will_iterate(arguments.method, a);
  if (stays_sparse)
    return is_much_to_read(arguments.runtime, {arguments.a, arguments.b.value_or("")});
  const double in_a = elements(a.size());
  return in_a + (arguments.b ? elements(headers.open(*arguments.b).size()) : 0) >= least_elements;
}

void run_graph(Runtime& runtime, const Arguments& arguments, const RunOptions& run,
               Outcome& outcome) {
  GraphOptions options = arguments.graph;
  options.output = arguments.output;
  options.run = run;
  if (arguments.algorithm == Algorithm::apsp) {
    outcome.paths = apsp(runtime, arguments.files,
                         {arguments.output, options.undirected, arguments.zero_edges, run});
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
    outcome.run =
        convert(runtime, arguments.files, *arguments.output, arguments.graph.undirected, run);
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
  if (is_large(arguments)) {
    // Ranks would disturb each other's measurements.
    if (!has_company && is_worth_measuring(options)) {
      if (watched) std::fputs("outcore: measuring this machine, once\n", stderr);
      measure(options);
    }
  } else if (options.device == "auto" && !devices_named) {
    options.device = "cpu";
  }

  const auto began = std::chrono::steady_clock::now();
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
  outcome.total_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  outcome.statistics = runtime.statistics();
  if (arguments.run.dry_run)
    outcome.statistics = as_planned(outcome.statistics, outcome.run.planned);

  // A run's outputs have appeared by now, so nothing that follows may fail the command.
  const auto afterwards = [&](const std::string& loss, const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      if (arguments.run.dry_run) throw;
      runtime.warn(loss + ": " + error.what());
    }
  };
  if ((arguments.sweep || !arguments.report.empty()) && leads) {
    afterwards("the report has no memory-time curve",
               [&] { outcome.sweep = sweep_command(runtime, arguments, outcome); });
  }
  if (recording) {
    afterwards("the run is complete, but its report or trace was not written",
               [&] { recording->publish(arguments.line, outcome.sweep); });
  }
  if (!arguments.run.dry_run) outcome.statistics.peak_bytes = runtime.statistics().peak_bytes;
  outcome.speeds = runtime.origin_of_speeds();
  outcome.warnings = runtime.warnings();
}

}  // namespace outcore::cli
