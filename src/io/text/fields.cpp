#include "io/text/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/element_type.h"
#include "support/text.h"

namespace outcore {
namespace {

std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

template <class Number>
std::errc parse(std::string_view text, Number& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return end == text.end() ? error : std::errc::invalid_argument;
}

std::errc parse_real(std::string_view text, double& value) {
  if (parse(text, value) == std::errc{}) return {};
  std::string in_c_notation(text);
  std::replace_if(
      in_c_notation.begin(), in_c_notation.end(), [](char c) { return c == 'd' || c == 'D'; }, 'e');
  const std::errc error = parse(in_c_notation, value);
  // The wider type tells underflow, which is harmless, from overflow.
  long double wide = 0;
  if (error == std::errc::result_out_of_range && parse(in_c_notation, wide) == std::errc{} &&
      std::abs(wide) < 1) {
    value = static_cast<double>(wide);
    return {};
  }
  return error;
}

}  // namespace

Fields::Fields(const LinePlace& place, std::string_view line) : place_(place), line_(line) {
  split(false);
}

void Fields::split(bool at_commas) {
  const auto separates = [at_commas](char c) {
    return c == ' ' || c == '\t' || c == ';' || (at_commas && c == ',');
  };
  size_ = 0;
  for (const char* end = line_.begin();; ++size_) {
    const char* begin = std::find_if_not(end, line_.end(), separates);
    if (begin == line_.end() || *begin == '%' || *begin == '#') return;
    end = std::find_if(begin, line_.end(), separates);
    if (size_ < fields_.size()) fields_[size_] = {begin, end};
  }
}

void Fields::expect(std::size_t count, std::string_view layout) {
  const bool comma_separated =
      size_ > 0 && (fields_[0].ends_with(',') || (size_ == 1 && count > 1));
  if (comma_separated) split(true);
  if (size_ == count) return;
  refuse(fmt::format("expected {}, but found {} field{} in {}{}", layout, size_,
                     size_ == 1 ? "" : "s", quote(line_),
                     comma_separated && size_ > count ? "; write a decimal comma as a point" : ""));
}

bool is_number(std::string_view text) {
  double value = 0;
  return parse_real(without_plus(text), value) != std::errc::invalid_argument;
}

double number_or_nan(std::string_view text) {
  double value = 0;
  return parse_real(without_plus(text), value) == std::errc{} ? value : NAN;
}

bool is_spreadsheet_error(std::string_view text) {
  constexpr std::array errors{"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"};
  return std::ranges::any_of(errors, [&](const char* error) { return text.starts_with(error); });
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t value = 0;
  if (parse(without_plus(text), value) == std::errc{}) return value;
  // Programs that keep a table in one type write 3 as 3.0 or 3.000e+00.
  double real = 0;
  if (parse(without_plus(text), real) == std::errc{} && std::abs(real) < 0x1p53 &&
      real == std::trunc(real)) {
    return static_cast<std::int64_t>(real);
  }
  return std::nullopt;
}

std::int64_t read_integer(const LinePlace& place, std::string_view text, std::string_view what) {
  if (const std::optional<std::int64_t> value = whole_number(text)) return *value;
  std::int64_t ignored = 0;
  const std::errc error = parse(without_plus(text), ignored);
  place.refuse(
      fmt::format("the {} {} is {}", what, quote(text),
                  error == std::errc::result_out_of_range ? "out of range" : "not a whole number"));
}

double read_real(const LinePlace& place, std::string_view text, bool length) {
  double value = 0;
  const std::errc error = parse_real(without_plus(text), value);
  if (error == std::errc{}) {
    if (std::isfinite(value) || (length && value > 0)) return value;
    place.refuse(fmt::format("the value {} is {}; {}", quote(text),
                             std::isnan(value) ? "NaN" : "infinite", rule_for_values(length)));
  }
  const char* cause =
      error == std::errc::result_out_of_range ? "is out of the range of double precision"
      : text.find(',') != std::string_view::npos
          ? "has a comma: write a decimal comma as a point, and no thousands separator"
          : "is not a number";
  place.refuse(fmt::format("the value {} {}", quote(text), cause));
}

}  // namespace outcore
