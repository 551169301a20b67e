#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cli/circuit_output.h"
#include "cli/outcome.h"
#include "outcore/error.h"
#include "support/scalars.h"
#include "workloads/common/methods.h"

namespace outcore::cli {
namespace {

using Json = nlohmann::ordered_json;

Json envelope(const Arguments& arguments) {
  return {{"command", arguments.command}, {"version", version()}};
}

/// File names need not be UTF-8. Numbers that are not finite come out as null.
std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json result_of(Algorithm algorithm, const GraphResult& graph) {
  Json result{{"vertices", graph.vertices}, {"edges", graph.edges}};
  if (algorithm == Algorithm::bfs) {
    result["source"] = graph.source.empty() ? Json()
                       : graph.has_names    ? Json(graph.source)
                                            : Json::parse(graph.source);
    result["level_sizes"] = Json::array();
  } else if (algorithm == Algorithm::pagerank) {
    result.update({{"iterations", graph.iterations}, {"top", Json::object()}});
  } else if (algorithm == Algorithm::components) {
    result.update(
        {{"components", graph.components}, {"largest_component", graph.largest_component}});
  } else {
    result["colors"] = graph.colors;
  }
  return result;
}

/// These may be as long as the graph has vertices, so they never become nodes of a document.
std::string with_lists(std::string json, const GraphResult& graph) {
  const auto fill_in = [&](std::string_view start, const auto& items) {
    const std::size_t at = json.find(start);
    if (at != std::string::npos)
      json.insert(at + start.size(), fmt::to_string(fmt::join(items, ", ")));
  };
  fill_in("\n    \"level_sizes\": [", graph.level_sizes);
  std::vector<std::string> top;
  for (const auto& [id, rank] : graph.top)
    top.push_back(fmt::format("{}: {}",
                              Json(id).dump(-1, ' ', false, Json::error_handler_t::replace),
                              Json(rank).dump()));
  fill_in("\n    \"top\": {", top);
  return json;
}

Json result_of(const SolveResult& solve) {
  Json result{{"method", name_of(solve.method)},
              {"n", solve.run.size.rows},
              {"backward_error", solve.backward_error}};
  const std::complex<double> sign = solve.det_sign;
  if (is_iterative(solve.method)) {
    result.update({{"iterations", solve.iterations},
                   {"residual", solve.residual},
                   {"scaled_residual", solve.scaled_residual},
                   {"tolerance", solve.tolerance},
                   {"converged", solve.converged}});
  } else {
    result.update(
        {{"log_abs_det", solve.log_abs_det},
         {"det_sign", is_complex(solve.run.scalar) ? Json::array({sign.real(), sign.imag()})
                                                   : Json(sign.real() < 0 ? -1 : 1)},
         {"rcond", solve.rcond}});
  }
  return result;
}

Json result_of(const CircuitResult& circuit, const char* dtype) {
  Json result{{"qubits", circuit.qubits}, {"simulated_qubits", circuit.simulated_qubits},
              {"gates", circuit.gates},   {"dtype", dtype},
              {"passes", circuit.passes}, {"shots", circuit.shots},
              {"seed", circuit.seed}};
  for (const char* table : {"counts", "top", "amplitudes", "expect"})
    result[table] = Json::object();
  for (const auto& [pauli, value] : circuit.expect) result["expect"][pauli] = value;
  if (circuit.observable) result["observable"] = *circuit.observable;
  return result;
}

Json result_of(const Arguments& arguments, const Outcome& outcome) {
  const Scalar scalar = outcome.run.scalar;
  const bool complex = is_complex(scalar);
  const char* real_name = scalar == Scalar::float32 ? "float32"
                          : scalar == Scalar::int64 ? "int64"
                                                    : "float64";
  const char* complex_name = scalar == Scalar::complex64 ? "complex64" : "complex128";
  if (outcome.circuit) return result_of(*outcome.circuit, complex_name);
  if (outcome.graph) return result_of(arguments.algorithm, *outcome.graph);
  if (const auto& stencil = outcome.stencil) {
    Json fields = Json::object();
    for (const auto& [name, min, max, sum] : stencil->fields) {
      fields[name] = {{"min", min}, {"max", max}, {"sum", sum}};
    }
    return {{"steps", arguments.stencil.steps},
            {"cells", stencil->cells},
            {"shape", stencil->shape},
            {"dtype", real_name},
            {"fields", fields}};
  }
  Json result{{"rows", outcome.run.size.rows},
              {"columns", outcome.run.size.cols},
              {"dtype", complex ? complex_name : real_name}};
  if (outcome.solve) result.update(result_of(*outcome.solve));
  if (const auto& paths = outcome.paths) {
    result.update({{"vertices", outcome.run.size.rows},
                   {"edges", paths->edges},
                   {"reachable_pairs", paths->reachable_pairs},
                   {"longest_distance", paths->longest_distance}});
  }
  if (outcome.run.sparse) result["nonzeros"] = outcome.run.sparse->nonzeros;
  if (outcome.example) result["entries"] = outcome.example->entries;
  return result;
}

Json traffic_of(const Statistics& statistics) {
  const Traffic& traffic = statistics.traffic;
  return {{"disk_read_bytes", traffic.disk_read},
          {"disk_write_bytes", traffic.disk_write},
          {"to_device_bytes", traffic.to_device},
          {"from_device_bytes", traffic.from_device},
          {"between_devices_bytes", traffic.between_devices},
          {"network_bytes", traffic.between_ranks},
          {"estimated", statistics.estimated}};
}

void add_sweep(Json& json, const Sweep& sweep) {
  json["sweep"] = Json::array();
  for (const Sweep::Point& point : sweep.points) {
    json["sweep"].push_back({{"budget_bytes", point.budget},
                             {"predicted_s", point.planned.predicted_total()},
                             {"scratch_bytes", point.planned.scratch_bytes},
                             {"traffic", traffic_of(point.planned)}});
  }
  json["swept"] = sweep.of_devices ? "device_memory" : "memory";
  json["recommended_bytes"] = sweep.enough;
}

/// A circuit's tables are left empty.
std::string text_of(const Arguments& arguments, const Outcome& outcome) {
  const Statistics& statistics = outcome.statistics;
  Json json = envelope(arguments);
  if (outcome.machine) {
    json.update({{"result", Json::parse(outcome.machine->json)},
                 {"warnings", outcome.warnings},
                 {"time", {{"total_s", outcome.total_seconds}}}});
    return dump(json);
  }
  if (!arguments.run.dry_run) json["result"] = result_of(arguments, outcome);
  if (const auto& graph = outcome.run.graph) {
    json["input"] = {{"format", graph->format},
                     {"columns", graph->columns},
                     {"direction", graph->undirected ? "undirected" : "directed"},
                     {"weights", graph->weights.empty() ? Json() : Json(graph->weights)}};
    if (outcome.graph && !arguments.run.dry_run) json["input"]["names"] = outcome.graph->has_names;
  }
  if (!outcome.late_failure.empty()) json["error"] = outcome.late_failure;
  json["warnings"] = outcome.warnings;
  json["tasks"] = statistics.tasks;
  json["resumed"] = statistics.resumed;
  if (arguments.runtime.checkpoints) {
    json["checkpoints"] = {{"count", statistics.checkpoints},
                           {"bytes", statistics.checkpoint_bytes},
                           {"total_s", statistics.checkpoint_seconds}};
  }
  json["plan"] = {{"tile", {outcome.run.tile.rows, outcome.run.tile.cols}},
                  {"threads", statistics.workers},
                  {"ranks", outcome.ranks},
                  {"speeds", outcome.speeds}};
  if (outcome.solve) json["plan"]["method"] = name_of(outcome.solve->method);
  if (const auto& stencil = outcome.stencil) {
    json["plan"].update({{"tile", stencil->tile}, {"depth", stencil->depth}});
  }
  if (const auto& circuit = outcome.circuit) {
    json["plan"].update({{"tile", circuit->local_qubits}, {"passes", circuit->passes}});
  }
  json["memory"] = {{"budget_bytes", outcome.budget},
                    {"peak_bytes", statistics.peak_bytes},
                    {"minimum_bytes", outcome.run.least_memory},
                    {"scratch_bytes", statistics.scratch_bytes}};
  json["time"] = {{"total_s", outcome.total_seconds},
                  {"plan_s", statistics.plan_seconds},
                  {"stall_s", statistics.stall_seconds},
                  {"predicted_s", outcome.run.planned.predicted_total()}};
  if (const auto& sparse = outcome.run.sparse) {
    json["plan"].update(
        {{"matrix_bytes", sparse->matrix_bytes}, {"vector_bytes", sparse->vector_bytes}});
    json["time"].update({{"read_s", sparse->read_seconds}, {"compute_s", sparse->compute_seconds}});
  }
  json["traffic"] = traffic_of(statistics);
  if (arguments.sweep) add_sweep(json, outcome.sweep);
  return outcome.graph ? with_lists(dump(json), *outcome.graph) : dump(json);
}

}  // namespace

const char* name_of(Method method) {
  constexpr std::array names{"auto", "cholesky", "lu", "cg", "bicgstab", "gmres"};
  return names[static_cast<std::size_t>(method)];
}

void print_json(std::FILE* file, const Arguments& arguments, const Outcome& outcome) {
  const std::string text = text_of(arguments, outcome);
  if (outcome.circuit) return print_with_tables(file, text, *outcome.circuit);
  std::fputs(text.c_str(), file);
}

std::string format_json(const Arguments& arguments, const std::exception& failure,
                        std::uint64_t budget) {
  Json json = envelope(arguments);
  json["error"] = failure.what();
  if (const auto* refusal = dynamic_cast<const BudgetError*>(&failure)) {
    json["memory"] = {{"budget_bytes", budget},
                      {"minimum_bytes", refusal->least_memory()},
                      {"minimum_device_bytes", refusal->least_device_memory()}};
  }
  return dump(json);
}

}  // namespace outcore::cli
