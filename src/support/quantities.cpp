/// Sizes and times, as people write them.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "outcore/error.h"
#include "outcore/sizes.h"
#include "support/duration.h"
#include "support/text.h"

namespace outcore {

std::uint64_t parse_size(std::string_view text) {
  double number = -1;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  std::string unit =
      lower_case({std::find_if(end, text.end(), [](char c) { return c != ' '; }), text.end()});

  constexpr std::string_view prefixes = "kmgtp";
  const std::size_t prefix = unit.empty() ? std::string_view::npos : prefixes.find(unit.front());
  if (prefix != std::string_view::npos) {
    number = std::ldexp(number, 10 * static_cast<int>(prefix + 1));
    unit.erase(0, unit.substr(1) == "ib" || unit.substr(1) == "i" ? 2 : 1);
  }
  if ((unit.empty() || unit == "b") && number >= 0 && number < 0x1p60) {
    return static_cast<std::uint64_t>(number);
  }
  throw Error(
      ErrorKind::bad_input,
      fmt::format("\"{}\" is not a size: write it as 512M, 1.5G or 2GiB{}", text,
                  text.find(',') != std::string_view::npos ? ", with a decimal point" : ""));
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto value = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; value >= 1024; value /= 1024) ++prefix;
  return value >= 100 ? fmt::format("{:.0f} {}iB", value, *prefix)
                      : fmt::format("{:.3g} {}iB", value, *prefix);
}

std::string format_duration(double seconds) {
  if (std::isnan(seconds)) return "unknown";
  if (seconds < 0.1) return fmt::format("{:.3g} ms", 1e3 * seconds);
  if (seconds < 10) return fmt::format("{:.2f} s", seconds);
  if (seconds < 100) return fmt::format("{:.1f} s", seconds);
  const long whole = std::lround(std::min(seconds, 1e18));
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

}  // namespace outcore
