#include "runtime/description.h"

#include <fmt/core.h>

#include <charconv>
#include <limits>

#include "support/text.h"

namespace outcore::detail {
namespace {

constexpr Index largest_side = std::numeric_limits<std::int32_t>::max();

/// Takes from `text` what precedes `separator`, and the separator.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

std::optional<Index> side_of(std::string_view text) {
  Index side = 0;
  const bool whole = std::from_chars(text.begin(), text.end(), side).ptr == text.end();
  return whole && side >= 1 && side <= largest_side ? std::optional(side) : std::nullopt;
}

std::optional<Scalar> scalar_named(std::string_view name) {
  if (name == "f32" || name == "float32") return Scalar::float32;
  if (name == "f64" || name == "float64" || name.empty()) return Scalar::float64;
  if (name == "c64" || name == "complex64") return Scalar::complex64;
  if (name == "c128" || name == "complex128") return Scalar::complex128;
  return std::nullopt;
}

}  // namespace

std::optional<Description> Description::parse(const std::string& text) {
  const std::string lower = lower_case(text);
  if (!lower.starts_with("spd:") && !lower.starts_with("general:")) return std::nullopt;
  const auto refuse = [&](const std::string& cause) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: there is no such file, and as a description (such as "
                            "general:100000:c128) {}",
                            text, cause));
  };
  std::string_view rest = lower;
  const bool spd = take_until(rest, ':') == "spd";
  std::string_view sizes = take_until(rest, ':');
  const bool square = sizes.find('x') == std::string_view::npos;
  const auto rows = side_of(take_until(sizes, 'x'));
  const auto cols = square ? rows : side_of(sizes);
  if (!rows || !cols) {
    refuse(fmt::format("its size must be N or ROWSxCOLUMNS, each from 1 to {}", largest_side));
  }
  if (spd && rows != cols) refuse("it must be square, being spd");
  const auto scalar = scalar_named(rest);
  if (!scalar) refuse(fmt::format("its type {} is not one of: f32, f64, c64, c128", quote(rest)));

  const std::vector shape{*rows, *cols};
  return Description{
      RawArray{element_type_of(*scalar), false, shape, format_npy_header(*scalar, shape).size()},
      spd};
}

}  // namespace outcore::detail
