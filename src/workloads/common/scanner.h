/// The tokens that the workloads' languages have in common.
#pragma once

#include <algorithm>
#include <string_view>

#include "workloads/common/program_text.h"
#include "workloads/common/spelling.h"

namespace outcore::workload {

constexpr std::string_view no_break_space = "\u00a0";

struct Token {
  enum class Kind : std::uint8_t { name, number, physical_qubit, text, symbol, line_end, file_end };

  Kind kind = Kind::file_end;
  Place place = {};
  std::string_view spelling;  ///< A text's is without its quotes.
  double number = 0;          ///< NaN where a double cannot hold it.

  /// Whether it is this symbol, or this lower-case word in any case.
  bool is(std::string_view word) const {
    return spelling.size() == word.size() && kind != Kind::text &&
           std::equal(word.begin(), word.end(), spelling.begin(), [](char wanted, char c) {
             return wanted == (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
           });
  }
};

/// Cuts tokens off the front of a text. A language's lexer says which kind comes next.
struct Scanner {
  explicit Scanner(const SourceText& whole) : source(&whole), rest(whole.text) {}

  Place here() const { return static_cast<Place>(rest.data() - source->text.data()); }
  [[noreturn]] void refuse(std::string_view cause) const { source->refuse(here(), cause); }
  /// Refuses the next character, with which no token starts.
  [[noreturn]] void refuse_character() const;

  /// Whether a digit comes after so many bytes.
  bool has_digit_at(std::size_t offset) const {
    return offset < rest.size() && is_digit(rest[offset]);
  }
  bool is_at_number() const { return has_digit_at(rest.starts_with('.') ? 1 : 0); }

  Token cut(Token::Kind kind, std::size_t length) {
    const Token token{kind, here(), rest.substr(0, length)};
    rest.remove_prefix(length);
    return token;
  }
  /// A symbol that was `typed` in place of the one that is `meant`.
  Token cut_symbol(std::string_view typed, std::string_view meant) {
    return {Token::Kind::symbol, cut({}, typed.size()).place, meant};
  }
  /// The number may follow a `prefix` of so many bytes.
  Token cut_number(Token::Kind kind = Token::Kind::number, std::size_t prefix = 0);
  Token cut_name(std::size_t most_bytes);
  /// The next character is the quote that also ends it.
  Token cut_text();

  const SourceText* source;
  std::string_view rest;
};

}  // namespace outcore::workload
