/// Tokens, one at a time: a file's text is the only copy of it that is held.
#pragma once

#include <algorithm>
#include <string_view>

#include "workloads/common/program_text.h"

namespace outcore::quantum::qasm {

using workload::Place;
using workload::Source;

struct Token {
  enum class Kind : std::uint8_t { name, number, physical_qubit, text, symbol, file_end };

  Kind kind = Kind::file_end;
  Place place = {};
  std::string_view spelling;
  double number = 0;  ///< NaN where a double cannot hold it.

  /// Whether it is this symbol, or this lower-case word in any case.
  bool is(std::string_view word) const {
    return spelling.size() == word.size() && kind != Kind::text &&
           std::equal(word.begin(), word.end(), spelling.begin(), [](char wanted, char c) {
             return wanted == (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
           });
  }
};

/// A position in a source. A copy goes on by itself, which is how loops read their body again.
class Lexer {
 public:
  /// `comment` starts a comment that ends with its line.
  explicit Lexer(const Source& source, std::string_view comment = "//");

  const Source& source() const { return *source_; }
  const Token& peek() const { return next_; }
  Token take();
  /// What stands between the last token and the next.
  std::string_view gap() const {
    const auto start = static_cast<std::size_t>(end_of_last_);
    return {&source_->text[start], static_cast<std::size_t>(next_.place) - start};
  }
  /// Whether the last token was the last of its line.
  bool at_line_end() const {
    return next_.kind == Token::Kind::file_end || gap().find_first_of("\r\n") < gap().size();
  }
  bool accept(std::string_view word) {
    if (!next_.is(word)) return false;
    take();
    return true;
  }
  void expect(std::string_view word);
  /// Takes a name. `what` says in an error what it was to be.
  Token name(std::string_view what);
  /// Goes past the next `open` and the `close` that matches it.
  void skip_group(std::string_view open, std::string_view close);

  [[noreturn]] void refuse(Place place, std::string_view cause) const {
    source_->refuse(place, cause);
  }
  /// Refuses the next token.
  [[noreturn]] void expected(std::string_view what) const;
  /// `decimal_comma_hint` for the text from `start` to the end of the next token.
  std::string comma_hint(Place start) const;
  /// Refuses a depth over the limit.
  void check_depth(int depth) const;

 private:
  Place here() const { return static_cast<Place>(source_->text.size() - rest_.size()); }
  void skip_blanks();
  Token scan();
  Token cut(Token::Kind kind, std::size_t length);
  Token number(Token::Kind kind);
  Token text();
  Token symbol();

  const Source* source_;
  std::string_view comment_;
  std::string_view rest_;
  Token next_;
  Place end_of_last_ = {};
};

}  // namespace outcore::quantum::qasm
