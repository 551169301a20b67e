#include "report/charts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/html.h"
#include "support/duration.h"

namespace outcore {
namespace {

constexpr std::array colours{"#2f6fb7", "#e8890c", "#2a9d6f", "#c9474d", "#8a63b8",
                             "#b8a014", "#3fb0c9", "#d473ab", "#8c6245", "#7fae3a"};
constexpr const char* grey = "#9aa3ad";

/// Of every chart. The plot lies between `left` and `right`.
constexpr double width = 1100;
constexpr double left = 130;
constexpr double right = 1070;
constexpr double axis_height = 24;

std::string svg(double height, std::string_view label, const std::string& body) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", width,
                     height, label, body);
}

std::string text(double x, double y, const char* anchor, std::string_view words) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escape_html(words));
}

std::string line(const char* style, double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", style, x1, y1, x2,
                     y2);
}

/// Calls `visit(seconds, label)` at round times from 0 to `most`.
template <class Visit>
void for_each_tick(double most, int count, const Visit& visit) {
  const auto [unit, name] = most > 3 * 3600 ? std::pair(3600.0, "h")
                            : most > 300    ? std::pair(60.0, "min")
                            : most > 0.5    ? std::pair(1.0, "s")
                                            : std::pair(1e-3, "ms");
  const double rough = most / unit / count;
  const double decade = std::pow(10, std::floor(std::log10(rough)));
  const double step = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : 2);
  for (int n = 0; n * step * unit <= most; ++n) {
    visit(n * step * unit, fmt::format("{:g} {}", n * step, name));
  }
}

std::string time_axis(double seconds, double bottom) {
  std::string body;
  for_each_tick(seconds, 10, [&](double at, const std::string& label) {
    const double x = left + at / seconds * (right - left);
    body += line("grid", x, 0, x, bottom + 4) + text(x, bottom + 18, "middle", label);
  });
  return body;
}

/// Paths inside it count x in slices, and y upward from `bottom`.
std::string in_slices(const Timeline& timeline, double seconds, double bottom,
                      const std::string& body) {
  return fmt::format(R"svg(<g transform="translate({} {}) scale({:.6g} -1)">{}</g>)svg", left,
                     bottom, timeline.slice_seconds / seconds * (right - left), body);
}

/// Calls `visit(first, count, value)` for each run of slices with an equal `value_at`.
template <class ValueAt, class Visit>
void for_each_run(const Timeline& timeline, const ValueAt& value_at, const Visit& visit) {
  for (std::size_t first = 0, end = 0; first < timeline.used(); first = end) {
    const auto value = value_at(first);
    for (end = first + 1; end < timeline.used() && value_at(end) == value;) ++end;
    visit(first, end - first, value);
  }
}

std::string bar(std::size_t first, std::size_t count, long height) {
  return fmt::format("M{} 0h{}v{}h-{}z", first, count, height, count);
}

std::string draw_lane(const Timeline& timeline, const Timeline::Lane& lane, const Palette& palette,
                      double height) {
  std::map<std::uint8_t, std::string> paths;
  for_each_run(
      timeline,
      [&](std::size_t n) {
        const double share = lane.slices[n].busy / timeline.slice_seconds / lane.threads;
        return std::pair(std::lround(std::ceil(share * height - 0.05)), lane.slices[n].kind);
      },
      [&](std::size_t first, std::size_t count, std::pair<long, std::uint8_t> value) {
        if (value.first > 0) paths[value.second] += bar(first, count, value.first);
      });
  std::string body;
  for (const auto& [kind, path] : paths) {
    const std::string& name = timeline.kinds[kind].name;
    body += fmt::format(R"(<path class="bars" fill="{}" d="{}"><title>{}</title></path>)",
                        palette.colour_of(name), path, escape_html(name));
  }
  return body;
}

std::string draw_level(const Timeline& timeline, std::vector<float> held, double scale) {
  for (std::size_t n = 0; n < held.size(); ++n) {
    if (held[n] < 0) held[n] = n > 0 ? held[n - 1] : 0;
  }
  std::string path;
  for_each_run(
      timeline, [&](std::size_t n) { return std::lround(held[n] * scale); },
      [&](std::size_t first, std::size_t count, long height) {
        path += bar(first, count, height);
      });
  return fmt::format(R"(<path class="bars held" d="{}"/>)", path);
}

}  // namespace

Palette::Palette(const Timeline& timeline) {
  std::vector<Timeline::Kind> kinds = timeline.kinds;
  std::stable_sort(kinds.begin(), kinds.end(),
                   [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
  kinds.resize(std::min(kinds.size(), colours.size()));
  for (const Timeline::Kind& kind : kinds) names_.push_back(kind.name);
}

const char* Palette::colour_of(const std::string& name) const {
  const auto found = std::find(names_.begin(), names_.end(), name);
  return found != names_.end() ? colours[static_cast<std::size_t>(found - names_.begin())] : grey;
}

std::string draw_lanes(const Timeline& timeline, const Palette& palette, double seconds) {
  constexpr double gap = 6;
  const double height = timeline.lanes.size() > 12 ? 14 : 26;
  std::string body;
  double bottom = 0;
  for (const Timeline::Lane& lane : timeline.lanes) {
    const std::string bars = lane.threads > 0 ? draw_lane(timeline, lane, palette, height) : "";
    if (bars.empty()) continue;
    bottom += height + gap;
    body += text(left - 8, bottom - height / 2 + 4, "end",
                 lane.threads > 1 ? fmt::format("{} ×{}", lane.name, lane.threads) : lane.name) +
            line("grid", left, bottom, right, bottom) + in_slices(timeline, seconds, bottom, bars);
  }
  return svg(bottom + axis_height, "What each lane did over time",
             time_axis(seconds, bottom) + body);
}

std::string draw_memories(const Timeline& timeline, double seconds, std::uint64_t budget,
                          std::optional<std::uint64_t> device_budget) {
  constexpr double gap = 20;
  const double height = timeline.levels.size() > 5 ? 26 : 48;
  std::string body;
  double bottom = 0;
  for (std::size_t n = 1; n <= timeline.levels.size(); ++n) {
    const auto memory = static_cast<MemoryId>(n % timeline.levels.size());
    const Timeline::Level& level = timeline.levels[index(memory)];
    const float most = *std::max_element(level.held.begin(), level.held.end());
    if (most <= 0) continue;
    const bool disk = memory == MemoryId::disk;
    const std::uint64_t cap = is_device(memory) ? device_budget.value_or(level.capacity) : budget;
    const double scale = height / (disk ? most : static_cast<double>(cap));
    bottom += height + gap;
    std::string note = "blocks at most " + format_size(static_cast<std::uint64_t>(most));
    if (!disk) {
      note += fmt::format(" · room for blocks {} · budget {}", format_size(level.capacity),
                          format_size(cap));
      const double room = bottom - static_cast<double>(level.capacity) * scale;
      body += line("room", left, room, right, room) +
              line("cap", left, bottom - height, right, bottom - height);
    }
    body += text(left - 8, bottom - height / 2 + 4, "end", level.name) +
            text(right, bottom - height - 4, "end", note) +
            line("grid", left, bottom, right, bottom) +
            in_slices(timeline, seconds, bottom, draw_level(timeline, level.held, scale));
  }
  return svg(bottom + axis_height, "What each memory held over time",
             time_axis(seconds, bottom) + body);
}

std::string draw_curve(const Sweep& curve, const std::optional<Mark>& mark) {
  constexpr double top = 16;
  constexpr double bottom = 170;
  const auto log_of = [](std::uint64_t bytes) { return std::log(static_cast<double>(bytes)); };
  double first = log_of(curve.points.front().budget);
  double last = log_of(curve.points.back().budget);
  double slowest = 0;
  double fastest = HUGE_VAL;
  for (const Sweep::Point& point : curve.points) {
    slowest = std::max(slowest, point.planned.predicted_total());
    fastest = std::min(fastest, point.planned.predicted_total());
  }
  // The least budget can be so slow as to flatten the rest; such points lie on the top edge.
  const double most =
      1.1 * std::max({std::min(slowest, 5 * fastest), mark ? 1.05 * mark->seconds : 0, 1e-6});
  first -= 0.1;
  last += 0.1;
  const auto x_of = [&](std::uint64_t budget) {
    return left + std::clamp((log_of(budget) - first) / (last - first), 0.0, 1.0) * (right - left);
  };
  const auto y_of = [&](double seconds) {
    return bottom - std::min(seconds / most, 1.0) * (bottom - top);
  };
  std::string body;
  for_each_tick(most, 4, [&](double at, const std::string& label) {
    body +=
        line("grid", left, y_of(at), right, y_of(at)) + text(left - 8, y_of(at) + 4, "end", label);
  });
  std::string path;
  double labelled = -HUGE_VAL;
  for (const Sweep::Point& point : curve.points) {
    const double x = x_of(point.budget);
    const double seconds = point.planned.predicted_total();
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', x, y_of(seconds));
    body += fmt::format(
        R"(<circle class="point" cx="{:.1f}" cy="{:.1f}" r="{}"><title>{}: {}</title></circle>)", x,
        y_of(seconds), point.budget == curve.enough ? 6.5 : 3.5, format_size(point.budget),
        format_duration(seconds));
    if (x < labelled + 56) continue;
    labelled = x;
    body += text(x, bottom + 18, "middle", format_size(point.budget));
    if (seconds > most) body += text(x, top - 6, "middle", "↑ " + format_duration(seconds));
  }
  body += fmt::format(R"(<path class="curve" d="{}"/>)", path);
  if (mark) {
    const double x = x_of(mark->budget);
    body += fmt::format(R"(<circle class="mark" cx="{:.1f}" cy="{:.1f}" r="5"/>)", x,
                        y_of(mark->seconds)) +
            text(x, y_of(mark->seconds) - 10, x > right - 80 ? "end" : "middle",
                 fmt::format("{}, at {}", mark->label, format_size(mark->budget)));
  }
  return svg(bottom + axis_height, "Predicted time for each budget", body);
}

}  // namespace outcore
