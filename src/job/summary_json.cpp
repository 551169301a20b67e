/// The summary for scripts.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "job/summary.h"
#include "outcore/error.h"

namespace outcore::job {
namespace {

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

void add_costs(Json& json, const Outcome& outcome) {
  const Statistics& statistics = outcome.statistics;
  json["plan"] = {{"tile", {outcome.run.tile.rows, outcome.run.tile.cols}},
                  {"threads", statistics.workers},
                  {"ranks", outcome.ranks},
                  {"speeds", outcome.speeds}};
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
}

Json common_json(const Settings& settings, const Outcome& outcome) {
  const Statistics& statistics = outcome.statistics;
  Json json = start_json(settings);
  json["result"] = {{"rows", outcome.run.size.rows},
                    {"columns", outcome.run.size.cols},
                    {"dtype", name_of(outcome.run.scalar)}};
  if (outcome.run.sparse) json["result"]["nonzeros"] = outcome.run.sparse->nonzeros;
  if (const auto& graph = outcome.run.graph) {
    json["input"] = {{"format", graph->format},
                     {"columns", graph->columns},
                     {"direction", graph->undirected ? "undirected" : "directed"},
                     {"weights", graph->weights.empty() ? Json() : Json(graph->weights)}};
  }
  if (!outcome.late_failure.empty()) json["error"] = outcome.late_failure;
  json["warnings"] = outcome.warnings;
  json["tasks"] = statistics.tasks;
  json["resumed"] = statistics.resumed;
  if (settings.runtime.checkpoints) {
    json["checkpoints"] = {{"count", statistics.checkpoints},
                           {"bytes", statistics.checkpoint_bytes},
                           {"total_s", statistics.checkpoint_seconds}};
  }
  add_costs(json, outcome);
  if (settings.sweep) add_sweep(json, outcome.sweep);
  return json;
}

}  // namespace

Json start_json(const Settings& settings) {
  return {{"command", settings.command}, {"version", version()}};
}

std::string format_json(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void write_json(const Job& job, const Settings& settings, const Outcome& outcome,
                const WriteText& write) {
  Json json = common_json(settings, outcome);
  job.add_json(json, settings.run.dry_run);
  if (settings.run.dry_run) json.erase("result");
  const std::string text = format_json(json) + "\n";
  std::string_view rest = text;
  for (const Table& table : job.tables()) {
    const std::string start = fmt::format("\n    \"{}\": ", table.key);
    const std::size_t at = rest.find(start);
    if (at == std::string_view::npos || table.rows == 0) continue;
    const std::size_t inside = at + start.size() + 1;
    write(rest.substr(0, inside));
    rest.remove_prefix(inside);
    for (std::size_t row = 0; row < table.rows; ++row)
      write(fmt::format("{}\n      {}", row == 0 ? "" : ",", table.format_row(row)));
    write("\n    ");
  }
  write(rest);
}

std::string format_json(const std::exception& failure, const Settings& settings,
                        std::uint64_t budget) {
  Json json = start_json(settings);
  json["error"] = failure.what();
  if (const auto* refusal = dynamic_cast<const BudgetError*>(&failure)) {
    json["memory"] = {{"budget_bytes", budget},
                      {"minimum_bytes", refusal->least_memory()},
                      {"minimum_device_bytes", refusal->least_device_memory()}};
  }
  return format_json(json) + "\n";
}

}  // namespace outcore::job
