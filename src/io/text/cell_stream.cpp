#include "io/text/cell_stream.h"

#include <algorithm>

#include "io/text/fields.h"

namespace outcore {

std::optional<std::string_view> CellStream::next_part() {
  return lines_.next_part(separator_ == ' ' ? " \t" : std::string_view(&separator_, 1));
}

bool CellStream::next_line() {
  for (;;) {
    while (lines_.is_inside_line()) next_part();
    const std::optional<std::string_view> part = next_part();
    has_ended_ = !part;
    if (!part) return false;
    rest_ = *part;
    const std::size_t start = rest_.find_first_not_of(" \t");
    if (start == std::string_view::npos) return true;
    if ((rest_[start] != '#' && rest_[start] != '%') || is_spreadsheet_error(rest_.substr(start)))
      return true;
  }
}

bool CellStream::next_filled_line() {
  while (next_line()) {
    if (lines_.is_inside_line() || rest_.find_first_not_of(" \t,;\"") != std::string_view::npos)
      return true;
  }
  return false;
}

std::optional<std::string_view> CellStream::next_cell() {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto pads = [&](char c) { return c == ' ' || (c == '\t' && separator_ != '\t'); };
  const auto separates = [&](char c) { return separator_ == ' ' ? is_blank(c) : c == separator_; };
  if (has_ended_) return std::nullopt;
  const char* begin = std::find_if_not(rest_.begin(), rest_.end(), pads);
  while (begin == rest_.end() && lines_.is_inside_line()) {
    rest_ = next_part().value_or("");
    begin = std::find_if_not(rest_.begin(), rest_.end(), pads);
  }
  const char* const last = rest_.end();
  const auto starts_comment = [&](const char* at) {
    return (*at == '#' || *at == '%') && (at == begin ? separator_ == ' ' : is_blank(at[-1])) &&
           !is_spreadsheet_error({at, last});
  };
  has_ended_ = begin == last || starts_comment(begin);
  if (has_ended_) return std::nullopt;
  const char* end = *begin == '"' ? std::find(begin + 1, last, '"') : begin;
  while (end != last && !separates(*end) && !starts_comment(end)) ++end;
  has_ended_ = end != last && !separates(*end);
  rest_ = {end == last ? last : end + 1, last};
  while (end != begin && is_blank(end[-1])) --end;
  const bool is_quoted = end - begin > 1 && *begin == '"' && end[-1] == '"';
  return is_quoted ? std::string_view(begin + 1, end - 1) : std::string_view(begin, end);
}

}  // namespace outcore
