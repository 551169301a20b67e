/// How people write names and numbers, in all of the workloads' languages.
#pragma once

#include <string>
#include <string_view>

namespace outcore::workload {

/// What comes of pasting from a paper.
constexpr std::string_view minus_sign = "\u2212";

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// `letter_length` for text that starts outside ASCII.
std::size_t wide_letter_length(std::string_view text);

/// The bytes of the UTF-8 character that starts `text`, if a name may have it. Otherwise 0.
inline std::size_t letter_length(std::string_view text) {
  if (text.empty()) return 0;
  const char c = text.front();
  if ((c & 0x80) != 0) return wide_letter_length(text);
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c) ? 1 : 0;
}

/// For a message about a list that is too long: `; if 0,5 is one number, ...`, where `text` has a
/// comma between digits. Otherwise nothing.
std::string decimal_comma_hint(std::string_view text);

}  // namespace outcore::workload
