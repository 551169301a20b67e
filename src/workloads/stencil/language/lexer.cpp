#include "workloads/stencil/language/lexer.h"

#include <cmath>

namespace outcore::stencil {
namespace {

using TokenKind = Token::Kind;

constexpr std::size_t longest_name = 64;
constexpr std::string_view pairs[] = {"+=", "<=", ">=", "==", "!=", "&&", "||"};
constexpr std::string_view singles = "+-*/%^<>!?:,=()[]{}'";
/// What comes of pasting from a paper, or of writing Python.
constexpr std::pair<std::string_view, std::string_view> lookalikes[] = {
    {workload::minus_sign, "-"}, {"\u2019", "'"}, {"\u2032", "'"}, {"**", "^"}};

using workload::letter_length;
using workload::no_break_space;
using workload::Scanner;

void skip_blanks(std::string_view& rest) {
  for (std::size_t length = 1; length > 0; rest.remove_prefix(length)) {
    length = rest.starts_with('#')              ? rest.find_first_of("\r\n")
             : rest.starts_with(no_break_space) ? no_break_space.size()
                                                : rest.find_first_not_of(" \t");
    length = std::min(length, rest.size());
  }
}

Token scan_number(Scanner& scanner) {
  const Token token = scanner.cut_number();
  if (std::isnan(token.number)) scanner.source->refuse(token.place, "this number is out of range");
  if (letter_length(scanner.rest) > 0 || scanner.rest.starts_with('.'))
    scanner.refuse("a number ends here; to multiply, write *");
  return token;
}

Token scan_symbol(Scanner& scanner) {
  for (const auto& [typed, meant] : lookalikes) {
    if (scanner.rest.starts_with(typed)) return scanner.cut_symbol(typed, meant);
  }
  for (const std::string_view pair : pairs) {
    if (scanner.rest.starts_with(pair)) return scanner.cut(TokenKind::symbol, 2);
  }
  if (singles.find(scanner.rest.front()) == std::string_view::npos) scanner.refuse_character();
  return scanner.cut(TokenKind::symbol, 1);
}

Token scan_token(Scanner& scanner) {
  skip_blanks(scanner.rest);
  if (scanner.rest.empty()) return scanner.cut(TokenKind::file_end, 0);
  const char first = scanner.rest.front();
  if (first == '\n' || first == '\r' || first == ';') return scanner.cut(TokenKind::line_end, 1);
  if (scanner.is_at_number()) return scan_number(scanner);
  if (letter_length(scanner.rest) > 0) return scanner.cut_name(longest_name);
  return first == '"' ? scanner.cut_text() : scan_symbol(scanner);
}

}  // namespace

std::vector<Token> tokens_of(const SourceText& source) {
  Scanner scanner(source);
  std::vector<Token> tokens{scan_token(scanner)};
  while (tokens.back().kind != TokenKind::file_end) tokens.push_back(scan_token(scanner));
  return tokens;
}

}  // namespace outcore::stencil
