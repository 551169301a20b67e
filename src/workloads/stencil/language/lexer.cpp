#include "workloads/stencil/language/lexer.h"

#include <fmt/core.h>

#include <charconv>

namespace outcore::stencil {
namespace {

using TokenKind = Token::Kind;

constexpr std::size_t longest_name = 64;
constexpr std::string_view pairs[] = {"+=", "<=", ">=", "==", "!=", "&&", "||"};
constexpr std::string_view singles = "+-*/%^<>!?:,=()[]{}'";
/// What comes of pasting from a paper, or of writing Python.
constexpr std::pair<std::string_view, std::string_view> lookalikes[] = {
    {workload::minus_sign, "-"}, {"\u2019", "'"}, {"\u2032", "'"}, {"**", "^"}};
constexpr std::string_view no_break_space = "\u00a0";

using workload::is_digit;
using workload::letter_length;

class Lexer {
 public:
  explicit Lexer(const Source& source) : source_(source), rest_(source.text) {}

  Token next() {
    skip_blanks();
    if (rest_.empty()) return take(TokenKind::file_end, 0);
    const char first = rest_.front();
    if (first == '\n' || first == '\r' || first == ';') return take(TokenKind::line_end, 1);
    if (is_digit(first) || (first == '.' && rest_.size() > 1 && is_digit(rest_[1])))
      return number();
    if (letter_length(rest_) > 0) return name();
    return first == '"' ? text() : symbol();
  }

 private:
  Place here() const { return static_cast<Place>(source_.text.size() - rest_.size()); }

  Token take(TokenKind kind, std::size_t length) {
    const Token token{kind, here(), rest_.substr(0, length)};
    rest_.remove_prefix(length);
    return token;
  }

  void skip_blanks() {
    for (std::size_t length = 1; length > 0; rest_.remove_prefix(length)) {
      length = rest_.starts_with('#')              ? rest_.find_first_of("\r\n")
               : rest_.starts_with(no_break_space) ? no_break_space.size()
                                                   : rest_.find_first_not_of(" \t");
      length = std::min(length, rest_.size());
    }
  }

  Token number() {
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc{}) source_.refuse(here(), "this number is out of range");
    Token token = take(TokenKind::number, static_cast<std::size_t>(end - rest_.begin()));
    if (letter_length(rest_) > 0 || rest_.starts_with('.')) {
      source_.refuse(here(), "a number ends here; to multiply, write *");
    }
    token.number = value;
    return token;
  }

  Token name() {
    std::size_t length = 0;
    while (const std::size_t more = letter_length(rest_.substr(length))) length += more;
    if (length > longest_name) {
      source_.refuse(here(), fmt::format("a name has at most {} bytes", longest_name));
    }
    return take(TokenKind::name, length);
  }

  Token text() {
    const std::size_t end = rest_.find_first_of("\"\r\n", 1);
    if (end == std::string_view::npos || rest_[end] != '"') {
      source_.refuse(here(), "this quote is not closed on its line");
    }
    Token token = take(TokenKind::text, end + 1);
    token.spelling = token.spelling.substr(1, end - 1);
    return token;
  }

  Token symbol() {
    for (const auto& [typed, meant] : lookalikes) {
      if (rest_.starts_with(typed)) return {TokenKind::symbol, take({}, typed.size()).place, meant};
    }
    for (const std::string_view pair : pairs) {
      if (rest_.starts_with(pair)) return take(TokenKind::symbol, 2);
    }
    if (singles.find(rest_.front()) != std::string_view::npos) return take(TokenKind::symbol, 1);
    const auto byte = static_cast<unsigned char>(rest_.front());
    source_.refuse(here(),
                   byte >= ' ' && byte <= '~'
                       ? "this character has no meaning here"
                       : fmt::format("unexpected byte 0x{:02x}: the file must be UTF-8 text, "
                                     "with only letters outside ASCII",
                                     byte));
  }

  const Source& source_;
  std::string_view rest_;
};

}  // namespace

std::vector<Token> tokens_of(const Source& source) {
  Lexer lexer(source);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().kind != TokenKind::file_end) tokens.push_back(lexer.next());
  return tokens;
}

}  // namespace outcore::stencil
