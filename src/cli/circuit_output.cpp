#include "cli/circuit_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace outcore::cli {
namespace {

constexpr std::size_t most_bars = 32;

struct Bar {
  std::string key;
  double value;
};

std::string omitted(std::size_t count) {
  return count == 0 ? "" : fmt::format("    and {} more: --json lists them all\n", count);
}

std::string histogram(std::string_view title, const std::vector<Bar>& bars, bool counting) {
  constexpr double longest = 40;
  double most = 0;
  for (const Bar& bar : bars) most = std::max(most, bar.value);
  std::string text = fmt::format("  {}\n", title);
  for (const auto& [key, value] : bars) {
    text += fmt::format("    {}  {:>12}  {}\n", key,
                        counting ? fmt::format("{:.0f}", value) : fmt::format("{:.6g}", value),
                        std::string(std::lround(std::ceil(longest * value / most - 0.5)), '#'));
  }
  return text;
}

/// The commonest outcomes, in the order of their keys.
std::string counts_of(const CircuitResult& result) {
  const Counts& counts = result.counts;
  const auto commoner = [&](std::size_t a, std::size_t b) {
    return counts.count(a) > counts.count(b);
  };
  std::vector<std::size_t> shown;
  for (std::size_t n = 0; n < counts.size(); ++n) {
    shown.insert(std::upper_bound(shown.begin(), shown.end(), n, commoner), n);
    shown.resize(std::min(shown.size(), most_bars));
  }
  std::sort(shown.begin(), shown.end());
  std::vector<Bar> bars;
  bars.reserve(shown.size());
  for (const std::size_t n : shown)
    bars.push_back({counts.key(n), static_cast<double>(counts.count(n))});
  return histogram(fmt::format("counts of {} shots, seed {}", result.shots, result.seed), bars,
                   true) +
         omitted(counts.size() - shown.size());
}

}  // namespace

std::string format_tables(const CircuitResult& result) {
  constexpr std::size_t most_rows = 100;
  std::string text = result.shots > 0 ? counts_of(result) : "";
  std::vector<Bar> bars;
  for (const auto& [bits, probability] : result.top) {
    if (bars.size() < most_rows) bars.push_back({bits, probability});
  }
  if (!bars.empty()) {
    text += histogram("likeliest states", bars, false) + omitted(result.top.size() - bars.size());
  }
  const std::size_t shown = std::min(most_rows, result.amplitudes.size());
  if (shown > 0) text += "  amplitudes\n";
  for (const auto& [bits, value] : std::span(result.amplitudes).first(shown)) {
    text += fmt::format("    {}  {: .10g}{:+.10g}i\n", bits, value.real(), value.imag());
  }
  text += omitted(result.amplitudes.size() - shown);
  for (const auto& [pauli, value] : result.expect) {
    text += fmt::format("  {:<15} {:.12g}\n", "<" + pauli + ">", value);
  }
  return result.observable
             ? text + fmt::format("  {:<16}{:.12g}\n", "observable", *result.observable)
             : text;
}

void print_with_tables(std::FILE* file, std::string_view json, const CircuitResult& result) {
  const auto print = [&](std::string_view text) { std::fwrite(text.data(), 1, text.size(), file); };
  // The keys are only bits and spaces, which need no escaping.
  const auto fill_in = [&](std::string_view name, std::size_t rows, const auto& row_at) {
    const std::size_t at = json.find(fmt::format("\"{}\": {{}}", name));
    if (at == std::string_view::npos || rows == 0) return;
    const std::size_t inside = json.find('}', at);
    print(json.substr(0, inside));
    json.remove_prefix(inside);
    for (std::size_t n = 0; n < rows; ++n)
      print(fmt::format("{}\n      {}", n == 0 ? "" : ",", row_at(n)));
    print("\n    ");
  };
  fill_in("counts", result.counts.size(), [&](std::size_t n) {
    return fmt::format("\"{}\": {}", result.counts.key(n), result.counts.count(n));
  });
  fill_in("top", result.top.size(), [&](std::size_t n) {
    return fmt::format("\"{}\": {}", result.top[n].first, result.top[n].second);
  });
  fill_in("amplitudes", result.amplitudes.size(), [&](std::size_t n) {
    const auto& [bits, value] = result.amplitudes[n];
    return fmt::format("\"{}\": [{}, {}]", bits, value.real(), value.imag());
  });
  print(json);
}

}  // namespace outcore::cli
