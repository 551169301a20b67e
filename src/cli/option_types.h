/// How the text of an option becomes its value.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <limits>

#include "outcore/error.h"

namespace outcore::cli {

/// Adds an option whose text `convert` turns into `target`, or refuses with an `Error`.
template <class Target, class Convert>
CLI::Option* add(CLI::App& app, const std::string& name, const std::string& type, Target& target,
                 const Convert& convert, const std::string& help) {
  const auto set = [&target, convert, name](const std::string& text) {
    try {
      target = convert(text);
    } catch (const Error& error) {
      throw Error(ErrorKind::bad_input, name + ": " + error.what());
    }
  };
  return app.add_option_function<std::string>(name, set, help)->type_name(type);
}

/// Decimal only: CLI11 would read a leading zero as octal.
template <class Number>
auto number(Number least, Number most = std::numeric_limits<Number>::max()) {
  return [least, most](std::string_view text) {
    Number value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error == std::errc{} && end == text.end() && value >= least && value <= most) return value;
    throw Error(ErrorKind::bad_input,
                fmt::format("\"{}\" is not a whole number from {} to {}", text, least, most));
  };
}

template <class Value>
auto one_of(std::vector<std::pair<std::string, Value>> choices) {
  return [choices = std::move(choices)](const std::string& text) {
    std::vector<std::string> names;
    for (const auto& [name, value] : choices) {
      if (CLI::detail::to_lower(text) == name) return value;
      names.push_back(name);
    }
    throw Error(ErrorKind::bad_input,
                fmt::format("\"{}\" is not one of: {}", text, fmt::join(names, ", ")));
  };
}

inline std::string path(const std::string& text) {
  if (text.empty()) throw Error(ErrorKind::bad_input, "the name is empty");
  return text;
}

inline double real(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc{} && end == text.end()) return value;
  throw Error(ErrorKind::bad_input,
              fmt::format("\"{}\" is not a number, such as 0.5 or 1e-8", text));
}

}  // namespace outcore::cli
