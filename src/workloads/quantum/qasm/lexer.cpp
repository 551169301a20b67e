#include "workloads/quantum/qasm/lexer.h"

#include <fmt/core.h>

#include <charconv>
#include <limits>

#include "support/spelling.h"
#include "workloads/quantum/qasm/bounds.h"

namespace outcore::quantum::qasm {
namespace {

using TokenKind = Token::Kind;

constexpr std::string_view pairs[] = {"->", "**", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>"};
constexpr std::string_view never_paired = "[],;(){}@:+/%^~.";
constexpr std::string_view maybe_paired = "-*=!<>&|";
constexpr std::string_view no_break_space = "\u00a0";

using workload::is_digit;
using workload::letter_length;
using workload::minus_sign;

}  // namespace

Lexer::Lexer(const Source& source, std::string_view comment)
    : source_(&source), comment_(comment), rest_(source.text) {
  take();
}

Token Lexer::take() {
  const Token token = next_;
  end_of_last_ = here();
  skip_blanks();
  next_ = scan();
  return token;
}

void Lexer::expect(std::string_view word) {
  if (accept(word)) return;
  // The next token is usually on another line, which is not the one to mend.
  if (word == ";") refuse(end_of_last_, "expected \";\"");
  expected(fmt::format("\"{}\"", word));
}

Token Lexer::name(std::string_view what) {
  if (next_.kind != TokenKind::name) expected(what);
  return take();
}

void Lexer::skip_group(std::string_view open, std::string_view close) {
  expect(open);
  for (std::size_t depth = 1; depth > 0; take()) {
    if (next_.kind == TokenKind::file_end) expect(close);
    if (next_.is(open)) ++depth;
    if (next_.is(close)) --depth;
  }
}

void Lexer::expected(std::string_view what) const {
  const auto at = static_cast<std::size_t>(next_.place);
  const bool decimal_comma =
      next_.is(",") && at > 0 && is_digit(source_->text[at - 1]) && is_digit(source_->text[at + 1]);
  refuse(next_.place, fmt::format("expected {}{}", what,
                                  next_.kind == TokenKind::file_end ? ", but it ends"
                                  : decimal_comma ? "; write a decimal point, not a comma"
                                                  : ""));
}

std::string Lexer::comma_hint(Place start) const {
  return workload::decimal_comma_hint(
      {&source_->text[static_cast<std::size_t>(start)], std::to_address(rest_.begin())});
}

void Lexer::check_depth(int depth) const {
  if (depth <= most_depth) return;
  refuse(next_.place, fmt::format("this is nested more than {} deep", most_depth));
}

void Lexer::skip_blanks() {
  while (!rest_.empty()) {
    const char c = rest_.front();
    std::size_t length = 1;
    if (c == comment_.front() && rest_.starts_with(comment_)) {
      while (length < rest_.size() && rest_[length] != '\n' && rest_[length] != '\r') ++length;
    } else if (c == '/' && rest_.starts_with("/*")) {
      length = rest_.find("*/", 2);
      if (length == std::string_view::npos) refuse(here(), "this comment is not closed");
      length += 2;
    } else if (c == no_break_space.front() && rest_.starts_with(no_break_space)) {
      length = no_break_space.size();
    } else if (c != ' ' && (c < '\t' || c > '\r')) {
      return;
    }
    rest_.remove_prefix(length);
  }
}

Token Lexer::scan() {
  if (rest_.empty()) return cut(TokenKind::file_end, 0);
  const char first = rest_.front();
  const bool digit_follows = rest_.size() > 1 && is_digit(rest_[1]);
  if (is_digit(first) || (first == '.' && digit_follows)) return number(TokenKind::number);
  if (first == '$' && digit_follows) return number(TokenKind::physical_qubit);
  if (first == '"' || first == '\'') return text();
  std::size_t length = 0;
  while (const std::size_t more = letter_length(rest_.substr(length))) length += more;
  if (length > longest_name) {
    refuse(here(), fmt::format("a name has at most {} bytes", longest_name));
  }
  return length > 0 ? cut(TokenKind::name, length) : symbol();
}

Token Lexer::cut(TokenKind kind, std::size_t length) {
  const Token token{kind, here(), rest_.substr(0, length)};
  rest_.remove_prefix(length);
  return token;
}

Token Lexer::number(TokenKind kind) {
  const char* start = rest_.data() + (kind == TokenKind::physical_qubit ? 1 : 0);
  double value = std::numeric_limits<double>::quiet_NaN();
  const char* end = std::from_chars(start, rest_.data() + rest_.size(), value).ptr;
  Token token = cut(kind, static_cast<std::size_t>(end - rest_.data()));
  token.number = value;
  return token;
}

Token Lexer::text() {
  std::size_t end = 1;
  while (end < rest_.size() && rest_[end] != rest_[0] && (rest_[end] & 0xe0) != 0) ++end;
  if (end == rest_.size() || rest_[end] != rest_[0]) {
    refuse(here(), "this quote is not closed on its line");
  }
  Token token = cut(TokenKind::text, end + 1);
  token.spelling = token.spelling.substr(1, end - 1);
  return token;
}

Token Lexer::symbol() {
  const char first = rest_.front();
  if (std::count(never_paired.begin(), never_paired.end(), first) > 0)
    return cut(TokenKind::symbol, 1);
  for (const std::string_view pair : pairs) {
    if (rest_.starts_with(pair)) return cut(TokenKind::symbol, 2);
  }
  if (maybe_paired.find(first) != std::string_view::npos) return cut(TokenKind::symbol, 1);
  if (rest_.starts_with(minus_sign))
    return {TokenKind::symbol, cut({}, minus_sign.size()).place, "-"};
  if (constexpr std::string_view pragma = "#pragma"; rest_.starts_with(pragma)) {
    return cut(TokenKind::symbol, pragma.size());
  }
  const auto byte = static_cast<unsigned char>(first);
  refuse(here(), byte >= ' ' && byte <= '~'
                     ? "this character has no meaning here"
                     : fmt::format("unexpected byte 0x{:02x}: the file must be UTF-8 text, with "
                                   "only letters outside ASCII",
                                   byte));
}

}  // namespace outcore::quantum::qasm
