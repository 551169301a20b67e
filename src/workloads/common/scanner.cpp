#include "workloads/common/scanner.h"

#include <fmt/core.h>

#include <charconv>
#include <limits>

namespace outcore::workload {

void Scanner::refuse_character() const {
  const auto byte = static_cast<unsigned char>(rest.front());
  if (byte >= ' ' && byte <= '~') refuse("this character has no meaning here");
  refuse(fmt::format(
      "unexpected byte 0x{:02x}: the file must be UTF-8 text, with only letters outside ASCII",
      byte));
}

Token Scanner::cut_number(Token::Kind kind, std::size_t prefix) {
  double value = std::numeric_limits<double>::quiet_NaN();
  const char* end = std::from_chars(rest.data() + prefix, rest.data() + rest.size(), value).ptr;
  Token token = cut(kind, static_cast<std::size_t>(end - rest.data()));
  token.number = value;
  return token;
}

Token Scanner::cut_name(std::size_t most_bytes) {
  std::size_t length = 0;
  while (const std::size_t more = letter_length(rest.substr(length))) length += more;
  if (length > most_bytes) refuse(fmt::format("a name has at most {} bytes", most_bytes));
  return cut(Token::Kind::name, length);
}

Token Scanner::cut_text() {
  // Messages repeat a text, so it holds nothing that a terminal would obey.
  const auto is_inside = [&](char c) { return c != rest[0] && (c == '\t' || (c & 0xe0) != 0); };
  const auto* end = std::find_if_not(rest.begin() + 1, rest.end(), is_inside);
  if (end == rest.end() || *end != rest[0]) refuse("this quote is not closed on its line");
  Token token = cut(Token::Kind::text, static_cast<std::size_t>(end - rest.begin()) + 1);
  token.spelling = token.spelling.substr(1, token.spelling.size() - 2);
  return token;
}

}  // namespace outcore::workload
