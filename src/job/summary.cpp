/// The summary for people.
#include "job/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "report/sweep.h"
#include "support/duration.h"
#include "support/scalars.h"
#include "support/text.h"

namespace outcore::job {
namespace {

std::string duration_of(const Account& account, bool is_dry, const Outcome& outcome) {
  if (!is_dry) return format_duration(outcome.total_seconds);
  if (std::isnan(outcome.run.planned.predicted_total()))
    return "an unknown time, because some tasks have no known cost";
  std::string about = "about " + format_duration(outcome.run.planned.predicted_total());
  if (!outcome.run.sparse || account.timed.empty()) return about;
  return fmt::format("{} {}, after {} of reading", about, account.timed,
                     format_duration(outcome.run.sparse->read_seconds));
}

std::string describe_input(const GraphReading& graph) {
  const std::string columns =
      graph.columns.empty() ? "" : fmt::format(", columns {}", fmt::join(graph.columns, " and "));
  return without_controls(fmt::format(
      "{}{}; {}; {}", graph.format, columns, graph.undirected ? "undirected" : "directed",
      graph.weights.empty() ? "no weights" : "weights from " + graph.weights));
}

std::string describe_work(const Account& account, const Outcome& outcome) {
  const auto [rows, cols] = outcome.run.tile;
  std::string tile = account.tile;
  if (tile.empty() && !outcome.run.sparse) tile = fmt::format("{} x {}", rows, cols);
  if (tile.empty() && rows > 0) tile = fmt::format("{} rows", rows);
  return fmt::format("{} tasks, {}{}", outcome.statistics.tasks,
                     tile.empty() ? "" : "tiles of " + tile + ", ",
                     counted(outcome.statistics.workers, "thread"));
}

std::string lines_of_traffic(const Outcome& outcome) {
  const Statistics& statistics = outcome.statistics;
  const Traffic& traffic = statistics.traffic;
  const std::string scratch =
      statistics.scratch_bytes > 0 ? format_size(statistics.scratch_bytes) + " of" : "no";
  std::string text =
      labelled("disk", fmt::format("{} read, {} written, {} scratch{}",
                                   format_size(traffic.disk_read), format_size(traffic.disk_write),
                                   scratch, statistics.estimated ? " (estimated)" : ""));
  if (traffic.to_device + traffic.from_device > 0) {
    const std::string between = ", " + format_size(traffic.between_devices) + " between them";
    text += labelled("devices", fmt::format("{} in, {} out{}", format_size(traffic.to_device),
                                            format_size(traffic.from_device),
                                            traffic.between_devices > 0 ? between : ""));
  }
  if (outcome.ranks == 1) return text;
  return text +
         labelled("ranks",
                  fmt::format("{}, with {} between them. Memory, scratch and threads are for each",
                              outcome.ranks, format_size(traffic.between_ranks)));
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
  return text + fmt::format("\nThe least budget within 10% of the {}: {} {}\n", aim_of(sweep),
                            sweep.of_devices ? "--device-memory" : "--memory",
                            mebibytes % 1024 == 0 ? fmt::format("{}G", mebibytes / 1024)
                                                  : fmt::format("{}M", mebibytes));
}

}  // namespace

std::string labelled(std::string_view label, std::string_view value) {
  return fmt::format("  {:<16}{}\n", label, value);
}

std::string describe(Scalar scalar) {
  if (scalar == Scalar::int64) return "64-bit integers";
  return fmt::format("{}{} precision", is_complex(scalar) ? "complex " : "",
                     precision_of(scalar) == Precision::float32 ? "single" : "double");
}

std::string format_summary(const Account& account, const Settings& settings,
                           const Outcome& outcome) {
  const bool is_dry = settings.run.dry_run;
  std::string text =
      fmt::format("{}, in {}\n{}", account.headline, duration_of(account, is_dry, outcome),
                  is_dry ? "" : account.results);
  const auto line = [&](std::string_view label, const std::string& value) {
    text += labelled(label, value);
  };
  const Statistics& statistics = outcome.statistics;
  text += account.choices;
  if (outcome.run.graph) line("input", describe_input(*outcome.run.graph));
  line("memory", fmt::format("{} {} of {} (least budget {})", is_dry ? "at most" : "peak",
                             format_size(statistics.peak_bytes), format_size(outcome.budget),
                             format_size(outcome.run.least_memory)));
  text += lines_of_traffic(outcome);
  if (settings.runtime.checkpoints) {
    line("checkpoints",
         fmt::format("{}{} written, {} in {}", statistics.resumed ? "resumed; " : "",
                     statistics.checkpoints, format_size(statistics.checkpoint_bytes),
                     format_duration(statistics.checkpoint_seconds)));
  }
  if (const auto& sparse = outcome.run.sparse; sparse && sparse->matrix_bytes > 0) {
    line("matrix",
         fmt::format("{} entries in {}", sparse->nonzeros, format_size(sparse->matrix_bytes)) +
             (is_dry ? " (estimated)" : ", read in " + format_duration(sparse->read_seconds)));
  }
  line("work", describe_work(account, outcome));
  if (!outcome.processors.empty()) line("auto chose", outcome.processors);
  if (is_dry) line("simulated with", outcome.speeds);
  if (!account.note.empty()) line("note", account.note);
  line("output", account.output.empty() ? "none: give -o FILE to keep the result" : account.output);
  return settings.sweep ? text + table_of(outcome.sweep) : text;
}

}  // namespace outcore::job
