#include "report/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/bound.h"
#include "report/charts.h"
#include "report/html.h"
#include "support/duration.h"

namespace outcore {
namespace {

constexpr std::string_view head = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --ink: #1d2530; --faint: #5c6773; --rule: #dfe3e8; --paper: #fff }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ec; --faint: #9aa5b1; --rule: #333b45; --paper: #15191e }
}
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1100px; margin: 20px auto; padding: 0 16px }
h1 { font: 600 17px ui-monospace, monospace; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 15px; margin: 18px 0 2px }
p { margin: 2px 0 } .verdict { font-size: 16px; margin: 6px 0 } .note, th { color: var(--faint) }
.warning { color: #c9474d; overflow-wrap: anywhere }
.tables { display: flex; flex-wrap: wrap; gap: 0 48px; align-items: start }
table { border-collapse: collapse; flex: 1 1 420px; font-variant-numeric: tabular-nums }
th, td { text-align: right; padding: 2px 0 2px 16px; border-bottom: 1px solid var(--rule) }
th { font-weight: normal } tr > :first-child { text-align: left; padding: 0; overflow-wrap: anywhere }
i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px }
figure { margin: 0; overflow-x: auto } svg { display: block; width: 100%; min-width: 760px }
text { font-size: 12px; fill: var(--faint) } .grid { stroke: var(--rule) }
.bars { shape-rendering: crispEdges } .held { fill: #2f6fb7; opacity: .75 }
.cap { stroke: #c9474d; stroke-width: 1.5 } .room { stroke: var(--faint); stroke-dasharray: 4 4 }
.curve { fill: none; stroke: #2f6fb7; stroke-width: 2 } .point { fill: #2f6fb7 } .mark { fill: #e8890c }
</style>
)";

bool has_run(const Page& page) { return !page.measured.empty(); }

bool has_times(const Page& page) { return !std::isnan(page.planned.predicted_total()); }

std::string row(const Page& page, std::string_view label_html, std::string_view predicted,
                std::string_view measured, std::string_view cell = "td") {
  return fmt::format("<tr><{0}>{1}</{0}><{0}>{2}</{0}>{3}</tr>\n", cell, label_html, predicted,
                     has_run(page) ? fmt::format("<{0}>{1}</{0}>", cell, measured) : "");
}

std::string table_of_totals(const Page& page) {
  const Statistics& planned = page.planned;
  const Statistics& totals = page.totals;
  std::string html = "<table>" + row(page, "in all", "predicted", "measured", "th");
  html +=
      row(page, "time", format_duration(planned.predicted_total()), format_duration(page.seconds));
  html += row(page, "a worker's time without a task", format_duration(planned.stall_seconds),
              format_duration(totals.stall_seconds));
  html += row(page, "tasks", std::to_string(planned.tasks), std::to_string(totals.tasks));
  html += row(page, "peak memory", "at most " + format_size(planned.peak_bytes),
              format_size(totals.peak_bytes));
  const auto bytes = [&](std::string_view label, std::uint64_t predicted, std::uint64_t measured) {
    if (predicted + measured > 0)
      html += row(page, label, format_size(predicted), format_size(measured));
  };
  bytes("scratch space", planned.scratch_bytes, totals.scratch_bytes);
  bytes("read from disk", planned.traffic.disk_read, totals.traffic.disk_read);
  bytes("written to disk", planned.traffic.disk_write, totals.traffic.disk_write);
  bytes("to devices", planned.traffic.to_device, totals.traffic.to_device);
  bytes("from devices", planned.traffic.from_device, totals.traffic.from_device);
  bytes("between devices", planned.traffic.between_devices, totals.traffic.between_devices);
  return html + "</table>\n";
}

/// It is also the key to the timelines' colours.
std::string table_of_steps(const Page& page, const Palette& palette) {
  std::string html =
      "<table>" + row(page, "steps, summed over threads", "predicted", "measured", "th");
  for (const std::string& name : palette.names()) {
    const auto in = [&](const Timeline& timeline) {
      const auto found =
          std::find_if(timeline.kinds.begin(), timeline.kinds.end(),
                       [&](const Timeline::Kind& kind) { return kind.name == name; });
      return found != timeline.kinds.end() ? *found : Timeline::Kind{};
    };
    html += row(page,
                fmt::format(R"(<i style="background:{}"></i>{} <span class="note">×{}</span>)",
                            palette.colour_of(name), escape_html(name),
                            in(has_run(page) ? page.measured : page.predicted).count),
                format_duration(has_times(page) ? in(page.predicted).seconds : NAN),
                format_duration(in(page.measured).seconds));
  }
  return html + "</table>\n";
}

std::string section(std::string_view title, std::string_view note, const std::string& chart) {
  return fmt::format(
      "<h2>{} <span class=\"note\" "
      "style=\"font-weight:normal\">{}</span></h2>\n<figure>{}</figure>\n",
      title, note, chart);
}

std::string curve_section(const Page& page, double seconds) {
  const Sweep& curve = page.curve;
  const auto budget = curve.of_devices ? page.device_budget : page.budget;
  std::optional<Mark> mark;
  if (budget) mark = {*budget, seconds, has_run(page) ? "measured" : "this plan"};
  return section(curve.of_devices ? "Device memory and time" : "Memory and time",
                 fmt::format("simulated; {} is the least budget within 10% of the best time",
                             format_size(curve.enough)),
                 draw_curve(curve, mark));
}

}  // namespace

std::string format_page(const Page& page) {
  const bool ran = has_run(page);
  const Timeline& shown = ran ? page.measured : page.predicted;
  const double seconds = ran ? page.seconds : page.planned.predicted_total();
  // The simulation of tasks with no cost gives the traffic and the memory, but no times to draw.
  const bool has_axis = ran || has_times(page);
  const double span =
      std::max({has_axis ? seconds : 0, shown.end, has_times(page) ? page.predicted.end : 0, 1e-6});
  const std::string verdict = has_axis ? what_bound(shown, seconds, !ran)
                                       : "The time is unknown, because some tasks have no cost.";
  const Palette palette(shown);

  std::string html(head);
  html +=
      fmt::format("<title>{0}</title></head><body>\n<h1>{0}</h1>\n<p class=\"verdict\">{1}</p>\n",
                  escape_html(page.title), escape_html(verdict));
  for (const std::string& warning : page.warnings) {
    html += fmt::format("<p class=\"warning\">{}</p>\n", escape_html(warning));
  }
  html +=
      "<div class=\"tables\">" + table_of_totals(page) + table_of_steps(page, palette) + "</div>\n";
  const std::string_view key = "a bar is as high as the lane's threads were busy";
  if (ran) html += section("Measured timeline", key, draw_lanes(page.measured, palette, span));
  if (has_times(page) && !page.predicted.empty()) {
    html +=
        section("Simulated timeline", ran ? "" : key, draw_lanes(page.predicted, palette, span));
  }
  if (has_axis && !shown.empty()) {
    html += section("Memory by tier", ran ? "red is the budget" : "simulated; red is the budget",
                    draw_memories(shown, span, page.budget, page.device_budget));
  }
  if (has_times(page) && !page.curve.points.empty()) html += curve_section(page, seconds);
  return html +
         fmt::format("<p class=\"note\">outcore {}. Predictions rest on: {}.</p>\n</body></html>\n",
                     version(), escape_html(page.machine));
}

}  // namespace outcore
