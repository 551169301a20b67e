#include <nlohmann/json.hpp>

#include "cli/outcome.h"
#include "outcore/error.h"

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

const char* name_of(Method method) { return method == Method::lu ? "lu" : "cholesky"; }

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
  const char* real_name = scalar == Scalar::float32 ? "float32" : "float64";
  const char* complex_name = scalar == Scalar::complex64 ? "complex64" : "complex128";
  if (outcome.circuit) return result_of(*outcome.circuit, complex_name);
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
  if (const auto& solve = outcome.solve) {
    const std::complex<double> sign = solve->det_sign;
    result.update({{"method", name_of(solve->method)},
                   {"n", outcome.run.size.rows},
                   {"backward_error", solve->backward_error},
                   {"log_abs_det", solve->log_abs_det},
                   {"det_sign", complex ? Json::array({sign.real(), sign.imag()})
                                        : Json(sign.real() < 0 ? -1 : 1)},
                   {"rcond", solve->rcond}});
  }
  if (const auto& paths = outcome.paths) {
    result.update({{"vertices", outcome.run.size.rows},
                   {"edges", paths->edges},
                   {"reachable_pairs", paths->reachable_pairs},
                   {"longest_distance", paths->longest_distance}});
  }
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
          {"network_bytes", 0},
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

}  // namespace

std::string format_json(const Arguments& arguments, const Outcome& outcome) {
  const Statistics& statistics = outcome.statistics;
  Json json = envelope(arguments);
  if (outcome.machine) {
    json.update({{"result", Json::parse(outcome.machine->json)},
                 {"warnings", outcome.warnings},
                 {"time", {{"total_s", outcome.total_seconds}}}});
    return dump(json);
  }
  if (!arguments.run.dry_run) json["result"] = result_of(arguments, outcome);
  json["warnings"] = outcome.warnings;
  json["tasks"] = statistics.tasks;
  json["resumed"] = false;
  json["plan"] = {{"tile", {outcome.run.tile.rows, outcome.run.tile.cols}},
                  {"threads", statistics.workers},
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
  json["traffic"] = traffic_of(statistics);
  if (arguments.sweep) add_sweep(json, outcome.sweep);
  return dump(json);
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
