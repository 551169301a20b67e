#include "io/text/cells.h"

#include <algorithm>

#include "io/text/scan.h"

namespace outcore::sources {
namespace {

using scan::is_blank;

bool is_comment_sign(char c) { return c == '#' || c == '%'; }

/// Returns the closing quote of the cell at `at`, or null if it is not quoted.
const char* closing_quote(const char* at, const char* end) {
  if (at == end || (*at != '"' && *at != '\'')) return nullptr;
  for (const char* next = at + 1; next != end; ++next) {
    if (*next != *at) continue;
    if (next + 1 == end || next[1] != *at) return next;
    ++next;
  }
  return nullptr;
}

}  // namespace

Cells::Cells(std::string_view line, char separator, std::size_t wanted) {
  const auto separates = [separator](char c) {
    return separator == blanks ? is_blank(c) : c == separator;
  };
  const auto pads = [separator](char c) { return is_blank(c) && (c == ' ' || c != separator); };
  const char* const end = line.end();
  const auto starts_comment = [&](const char* at) {
    return is_comment_sign(*at) && at != line.begin() && pads(at[-1]);
  };
  const char* at = line.begin();
  for (std::size_t i = 0; i < most && (i < wanted || size_ == 0); ++i) {
    at = std::find_if_not(at, end, pads);
    const char* closing = closing_quote(at, end);
    const char* stop = closing != nullptr ? closing : at;
    while (stop != end && !separates(*stop) && !starts_comment(stop)) ++stop;
    Cell cell{at, stop};
    const auto trim = [&cell] {
      while (cell.begin != cell.end && is_blank(*cell.begin)) ++cell.begin;
      while (cell.begin != cell.end && is_blank(cell.end[-1])) --cell.end;
    };
    trim();
    if (closing != nullptr && closing + 1 == cell.end) {
      cell = {at + 1, closing};
      trim();
    }
    if (cell.begin != cell.end && i == 0 && closing == nullptr && is_comment_sign(*cell.begin))
      return;
    cells_[i] = cell;
    if (cell.begin != cell.end) size_ = i + 1;
    if (stop == end || !separates(*stop)) return;
    at = stop + 1;
  }
  rest_ = {at, end};
}

char Cells::separator_of(std::string_view line) {
  const char* at = std::find_if(line.begin(), line.end(), [](char c) { return c != ' '; });
  if (const char* closing = closing_quote(at, line.end())) at = closing;
  const std::string_view rest(at, line.end());
  const std::size_t first = std::min(rest.find_first_of(",; \t"), rest.size());
  const std::size_t after = std::min(rest.find_first_not_of(" \t", first), rest.size());
  if (after < rest.size() && (rest[after] == ',' || rest[after] == ';')) return rest[after];
  if (rest.substr(first, after - first).find('\t') != std::string_view::npos) return '\t';
  // A first cell of text may have blanks in it.
  const bool numeric = rest.find_first_of("+-0123456789") == 0;
  const std::size_t later = numeric ? std::string_view::npos : rest.find_first_of(",;\t");
  return later == std::string_view::npos ? blanks : rest[later];
}

std::string undoubled(std::string_view cell) {
  std::string text(cell);
  for (std::size_t at = 0; (at = text.find("\"\"", at)) != std::string::npos;) text.erase(at++, 1);
  return text;
}

}  // namespace outcore::sources
