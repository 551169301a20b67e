/// What a command says of each of its options, and how an option's text becomes its value.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "outcore/error.h"
#include "outcore/workload.h"
#include "support/parse.h"
#include "support/text.h"

namespace outcore::cli {

struct Option {
  enum class Values : std::uint8_t {
    none,
    one,
    one_each_time,  ///< The option may be repeated.
    many,
  };

  std::string name;  ///< `--tile`, `-o,--output`, or for an operand `FILE`.
  std::string type = {};
  std::string help = {};
  /// Is called with each value, and may refuse it with an `Error`.
  std::function<void(const std::string&)> set = {};
  Values values = Values::one;
  bool is_required = false;
  /// The heading under which the help lists it, or the only variants of its command that take it,
  /// with blanks between them.
  std::string group = {};

  bool is_for(std::string_view variant) const {
    return fmt::format(" {} ", group).find(fmt::format(" {} ", variant)) != std::string::npos;
  }
};

/// An option whose text `convert` turns into `target`.
template <class Target, class Convert>
Option option(const char* name, const char* type, Target& target, const Convert& convert,
              std::string help) {
  return {name, type, std::move(help),
          [&target, convert](const std::string& text) { target = convert(text); }};
}

inline Option flag(const char* name, bool& target, const char* help) {
  return {name, "", help, [&target](const std::string&) { target = true; }, Option::Values::none};
}

/// An option that may be repeated, each time with NAME=TEXT.
template <class Pairs>
Option pairs(const char* name, const char* type, Pairs& target, const char* help) {
  const auto set = [&target, type](const std::string& word) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == word.size())
      throw Error(ErrorKind::bad_input, fmt::format("\"{}\" is not {}", word, type));
    target.emplace_back(trimmed(std::string_view(word).substr(0, equals)), word.substr(equals + 1));
  };
  return {name, type, help, set, Option::Values::one_each_time};
}

inline Option required(Option option) {
  option.is_required = true;
  return option;
}

inline Option in_group(const char* group, Option option) {
  option.group = group;
  return option;
}

/// Decimal only: CLI11 would read a leading zero as octal.
template <class Number>
auto number(Number least, Number most = std::numeric_limits<Number>::max()) {
  return [least, most](std::string_view text) {
    const std::optional<Number> value = parse_number<Number>(text);
    if (value && *value >= least && *value <= most) return *value;
    throw Error(ErrorKind::bad_input,
                fmt::format("\"{}\" is not a whole number from {} to {}", text, least, most));
  };
}

/// `names` are in the order of the enumeration's values.
template <class Enum, std::size_t Count>
auto one_of(const std::array<const char*, Count>& names) {
  return [names](const std::string& text) {
    const auto found = std::ranges::find(names, lower_case(text));
    if (found != names.end()) return static_cast<Enum>(found - names.begin());
    throw Error(ErrorKind::bad_input,
                fmt::format("\"{}\" is not one of: {}", text, fmt::join(names, ", ")));
  };
}

inline std::string path(const std::string& text) {
  if (text.empty()) throw Error(ErrorKind::bad_input, "the name is empty");
  return text;
}

inline double real(std::string_view text) {
  if (const std::optional<double> value = parse_number<double>(text)) return *value;
  throw Error(ErrorKind::bad_input,
              fmt::format("\"{}\" is not a number, such as 0.5 or 1e-8", text));
}

inline constexpr const char* matrix_input_help =
    "A .npy, .npz, Zarr, HDF5 or Matrix Market file, a table of numbers in text, or a converted "
    "folder";
inline constexpr const char* matrix_output_help = "A .npy, .zarr, .h5, .nc, .mtx or .mtx.gz file";

}  // namespace outcore::cli
