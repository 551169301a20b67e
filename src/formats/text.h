#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "toolkit/text.h"

namespace outcore {

/// Users' text for a message: quoted, cut short, and with any byte that is not printable ASCII
/// spelt out, so that an invisible cause shows and a terminal obeys nothing in it.
inline std::string quote(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string quoted = "\"";
  for (const char c : text.substr(0, longest)) {
    quoted += c >= ' ' && c <= '~' ? std::string(1, c)
                                   : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return quoted + (text.size() > longest ? "...\"" : "\"");
}

}  // namespace outcore
