#pragma once

#include <string>
#include <string_view>

namespace outcore {

/// ASCII letters only, whatever the locale.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// A name for people to read, in which a terminal obeys nothing.
inline std::string without_controls(std::string_view name) {
  std::string shown(name);
  for (char& c : shown) c = static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
  return shown;
}

}  // namespace outcore
