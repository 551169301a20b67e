#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <numeric>

#include "cli/circuit_output.h"
#include "cli/outcome.h"
#include "support/duration.h"
#include "support/text.h"
#include "workloads/common/methods.h"

namespace outcore::cli {
namespace {

std::string describe(Scalar scalar) {
  if (scalar == Scalar::int64) return "64-bit integers";
  if (scalar == Scalar::float32) return "single precision";
  if (scalar == Scalar::float64) return "double precision";
  return scalar == Scalar::complex64 ? "complex single precision" : "complex double precision";
}

const char* title_of(Method method) {
  constexpr std::array titles{"", "Cholesky", "LU", "CG", "BiCGSTAB", "GMRES"};
  return titles[static_cast<std::size_t>(method)];
}

std::string duration_of(const Arguments& arguments, const Outcome& outcome) {
  if (!arguments.run.dry_run) return ", in " + format_duration(outcome.total_seconds);
  std::string about = ", in about " + format_duration(outcome.run.planned.predicted_total());
  if (!outcome.run.sparse || !(outcome.solve || outcome.graph)) return about;
  return fmt::format("{} {}, after {} of reading", about, outcome.solve ? "an iteration" : "a pass",
                     format_duration(outcome.run.sparse->read_seconds));
}

std::string sparse_headline(const Arguments& arguments, const Outcome& outcome) {
  const bool dry = arguments.run.dry_run;
  const auto [rows, cols] = outcome.run.size;
  const std::uint64_t entries = outcome.run.sparse->nonzeros;
  if (!outcome.graph) {
    return fmt::format("{} {} entries of a {} x {} matrix{}",
                       dry ? "Would convert about" : "Converted", entries, rows, cols,
                       duration_of(arguments, outcome));
  }
  constexpr std::array would{"Would search", "Would rank", "Would find the components of",
                             "Would colour"};
  constexpr std::array did{"Searched", "Ranked", "Found the components of", "Coloured"};
  return fmt::format("{} {}{} vertices with {} {}{}",
                     (dry ? would : did)[static_cast<std::size_t>(arguments.algorithm)],
                     dry ? "about " : "", rows, dry ? entries : outcome.graph->edges,
                     dry ? "arcs" : "edges", duration_of(arguments, outcome));
}

std::string headline(const Arguments& arguments, const Outcome& outcome) {
  const bool dry = arguments.run.dry_run;
  const auto [rows, cols] = outcome.run.size;
  std::string text;
  if (outcome.graph || arguments.command == "convert") return sparse_headline(arguments, outcome);
  if (outcome.solve) {
    text = fmt::format("{} {} equations{} by {}", dry ? "Would solve" : "Solved", rows,
                       cols == 1 ? "" : fmt::format(" with {} right-hand sides", cols),
                       title_of(outcome.solve->method));
  } else if (outcome.stencil) {
    text = fmt::format("{} {} step{} on {} cells", dry ? "Would take" : "Took",
                       arguments.stencil.steps, arguments.stencil.steps == 1 ? "" : "s",
                       fmt::join(outcome.stencil->shape, " x "));
  } else if (const auto& circuit = outcome.circuit) {
    const Index idle = circuit->qubits - circuit->simulated_qubits;
    text = fmt::format("{} {} gate{} on {} qubit{}{}", dry ? "Would simulate" : "Simulated",
                       circuit->gates, circuit->gates == 1 ? "" : "s", circuit->qubits,
                       circuit->qubits == 1 ? "" : "s",
                       idle == 0 ? "" : fmt::format(" ({} idle)", idle));
  } else if (outcome.paths) {
    text = fmt::format("{} the distances between {} vertices", dry ? "Would find" : "Found", rows);
  } else if (outcome.example) {
    text = fmt::format("{} {} entries of a {} x {} matrix", dry ? "Would write" : "Wrote",
                       outcome.example->entries, rows, cols);
  } else {
    text = fmt::format("{} a {} x {} {}", dry ? "Would write" : "Wrote", rows, cols,
                       arguments.command == "matmul" ? "product" : "random matrix");
  }
  text += ", " + describe(outcome.run.scalar);
  return text + duration_of(arguments, outcome);
}

std::string sign_text(std::complex<double> sign) {
  if (sign.imag() == 0) return sign.real() < 0 ? "-" : "+";
  return fmt::format("{:.6f}{:+.6f}i", sign.real(), sign.imag());
}

std::string labelled(std::string_view label, const std::string& value) {
  return fmt::format("  {:<16}{}\n", label, value);
}

std::string results_of(Algorithm algorithm, const GraphResult& graph) {
  if (algorithm == Algorithm::color) return labelled("colours", std::to_string(graph.colors));
  if (algorithm == Algorithm::components) {
    return labelled("components", fmt::format("{}; the largest has {} vertices", graph.components,
                                              graph.largest_component));
  }
  if (algorithm == Algorithm::pagerank) {
    std::string text = labelled("iterations", std::to_string(graph.iterations));
    for (const auto& [id, rank] : graph.top)
      text +=
          labelled(fmt::format("vertex {} ", without_controls(id)), fmt::format("{:.6e}", rank));
    return text;
  }
  if (graph.source.empty()) return {};
  const std::span sizes(graph.level_sizes);
  const auto shown = sizes.first(std::min<std::size_t>(sizes.size(), 16));
  return labelled("reached", fmt::format("{} from vertex {}",
                                         std::accumulate(sizes.begin(), sizes.end(), Index{0}),
                                         without_controls(graph.source))) +
         labelled("level sizes",
                  fmt::format("{}{}", fmt::join(shown, ", "),
                              shown.size() < sizes.size()
                                  ? fmt::format(", and {} more", sizes.size() - shown.size())
                                  : ""));
}

std::string results_of(const Arguments& arguments, const Outcome& outcome) {
  if (outcome.graph) return results_of(arguments.algorithm, *outcome.graph);
  if (const auto& solve = outcome.solve; solve && is_iterative(solve->method)) {
    return labelled("iterations", fmt::format("{}{}", solve->iterations,
                                              solve->converged ? "" : ", not converged")) +
           labelled("residual", fmt::format("{:.1e}", solve->residual)) +
           labelled("backward error", fmt::format("{:.1e}", solve->backward_error));
  }
  if (outcome.circuit) return format_tables(*outcome.circuit);
  if (const auto& solve = outcome.solve) {
    return labelled("backward error", fmt::format("{:.1e}", solve->backward_error)) +
           labelled("condition", fmt::format("about {:.1e}", 1 / solve->rcond)) +
           labelled("log|det|", fmt::format("{:.10g}, sign {}", solve->log_abs_det,
                                            sign_text(solve->det_sign)));
  }
  if (const auto& paths = outcome.paths) {
    const Index vertices = outcome.run.size.rows;
    return labelled("edges", std::to_string(paths->edges)) +
           labelled("paths",
                    fmt::format("between {} of {} ordered pairs; the longest distance is {:.10g}",
                                paths->reachable_pairs, vertices * (vertices - 1),
                                paths->longest_distance));
  }
  std::string text;
  for (const auto& field :
       outcome.stencil ? outcome.stencil->fields : std::vector<StencilResult::Field>{}) {
    text += labelled(field.name + " ", fmt::format("from {:.7g} to {:.7g}, sum {:.10g}", field.min,
                                                   field.max, field.sum));
  }
  return text;
}

std::string describe(const GraphReading& graph) {
  const std::string columns =
      graph.columns.empty() ? "" : fmt::format(", columns {}", fmt::join(graph.columns, " and "));
  return without_controls(fmt::format(
      "{}{}; {}; {}", graph.format, columns, graph.undirected ? "undirected" : "directed",
      graph.weights.empty() ? "no weights" : "weights from " + graph.weights));
}

std::string tiles_of(const Outcome& outcome) {
  if (const auto& circuit = outcome.circuit) {
    return fmt::format("{} qubits, {} pass{}", circuit->local_qubits, circuit->passes,
                       circuit->passes == 1 ? "" : "es");
  }
  if (outcome.run.sparse) return fmt::format("{} rows", outcome.run.tile.rows);
  if (!outcome.stencil) return fmt::format("{} x {}", outcome.run.tile.rows, outcome.run.tile.cols);
  return fmt::format("{}, {} step{} deep", fmt::join(outcome.stencil->tile, " x "),
                     outcome.stencil->depth, outcome.stencil->depth == 1 ? "" : "s");
}

std::string outputs_of(const Arguments& arguments) {
  if (arguments.command == "circuit") return arguments.circuit.state.value_or("none").name();
  if (arguments.command != "stencil")
    return arguments.output.value_or("none: give -o FILE to keep the result");
  std::string text;
  for (const auto& [name, output] : arguments.stencil.outputs)
    text += (text.empty() ? "" : ", ") + output.name();
  if (arguments.stencil.every)
    text += fmt::format(", and snapshots every {} steps", *arguments.stencil.every);
  return text.empty() ? "none: give --out FIELD=FILE to keep a field" : text;
}

std::string table_of(const Sweep& sweep) {
  if (sweep.points.empty()) return "\nNo budget of the sweep could be planned within this one.\n";
  const auto row = [&](const auto&... cells) {
    return fmt::format(fmt::runtime(sweep.of_devices ? "  {:>13}  {:>14}  {:>12}  {:>10}  {:>14}\n"
                                                     : "  {:>13}  {:>14}  {:>12}  {:>10}\n"),
                       cells...);
  };
  std::string text = "\n";
  text += row(sweep.of_devices ? "device budget" : "budget", "predicted time", "disk traffic",
              "scratch", "device traffic");
  for (const Sweep::Point& point : sweep.points) {
    const Traffic& traffic = point.planned.traffic;
    text += row(format_size(point.budget), format_duration(point.planned.predicted_total()),
                format_size(traffic.disk_read + traffic.disk_write),
                format_size(point.planned.scratch_bytes),
                format_size(traffic.to_device + traffic.from_device + traffic.between_devices));
  }
  const std::uint64_t mebibytes = sweep.enough >> 20U;
  return text + fmt::format("\nThe least budget within 10% of the best time: {} {}\n",
                            sweep.of_devices ? "--device-memory" : "--memory",
                            mebibytes % 1024 == 0 ? fmt::format("{}G", mebibytes / 1024)
                                                  : fmt::format("{}M", mebibytes));
}

}  // namespace

std::string format_summary(const Arguments& arguments, const Outcome& outcome) {
  if (outcome.machine) {
    return outcome.machine->summary +
           labelled("output", arguments.output.value_or("none: give -o FILE for a machine file"));
  }
  const bool dry = arguments.run.dry_run;
  std::string text =
      headline(arguments, outcome) + "\n" + (dry ? "" : results_of(arguments, outcome));
  const auto line = [&](std::string_view label, const std::string& value) {
    text += labelled(label, value);
  };
  const Statistics& statistics = outcome.statistics;
  const Traffic& traffic = statistics.traffic;
  if (outcome.run.graph) line("input", describe(*outcome.run.graph));
  line("memory", fmt::format("{} {} of {} (least budget {})", dry ? "at most" : "peak",
                             format_size(statistics.peak_bytes), format_size(outcome.budget),
                             format_size(outcome.run.least_memory)));
  line("disk",
       fmt::format(
           "{} read, {} written, {} scratch{}", format_size(traffic.disk_read),
           format_size(traffic.disk_write),
           statistics.scratch_bytes > 0 ? format_size(statistics.scratch_bytes) + " of" : "no",
           statistics.estimated ? " (estimated)" : ""));
  if (traffic.to_device + traffic.from_device > 0) {
    line("devices", fmt::format("{} in, {} out{}", format_size(traffic.to_device),
                                format_size(traffic.from_device),
                                traffic.between_devices > 0
                                    ? ", " + format_size(traffic.between_devices) + " between them"
                                    : ""));
  }
  if (outcome.ranks > 1) {
    line("ranks", fmt::format("{}, with {} between them. Memory, scratch and threads are for each",
                              outcome.ranks, format_size(traffic.between_ranks)));
  }
  if (arguments.runtime.checkpoints) {
    line("checkpoints",
         fmt::format("{}{} written, {} in {}", statistics.resumed ? "resumed; " : "",
                     statistics.checkpoints, format_size(statistics.checkpoint_bytes),
                     format_duration(statistics.checkpoint_seconds)));
  }
  if (const auto& sparse = outcome.run.sparse; sparse && sparse->matrix_bytes > 0) {
    line("matrix",
         fmt::format("{} entries in {}", sparse->nonzeros, format_size(sparse->matrix_bytes)) +
             (dry ? " (estimated)" : ", read in " + format_duration(sparse->read_seconds)));
  }
  line("work", fmt::format("{} tasks, {}{} thread{}", statistics.tasks,
                           outcome.run.tile.rows > 0 || !outcome.run.sparse
                               ? "tiles of " + tiles_of(outcome) + ", "
                               : "",
                           statistics.workers, statistics.workers == 1 ? "" : "s"));
  if (dry) line("simulated with", outcome.speeds);
  if (dry && outcome.solve && arguments.method == Method::automatic && !outcome.run.sparse) {
    line("note", outcome.solve->method == Method::lu
                     ? "a positive definite matrix costs less; --method cholesky shows how much"
                     : "LU follows if Cholesky fails; --method lu shows its costs");
  }
  line("output", outputs_of(arguments));
  return arguments.sweep ? text + table_of(outcome.sweep) : text;
}

}  // namespace outcore::cli
