#include "workloads/common/spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace outcore::workload {
namespace {

/// Latin with accents, Greek and their neighbours; subscripts and letterlike symbols; the scripts
/// of East Asia; mathematical alphabets.
constexpr std::pair<char32_t, char32_t> letters[] = {
    {0xb5, 0xb5},     {0xc0, 0xd6},     {0xd8, 0xf6},      {0xf8, 0x1fff},
    {0x2070, 0x218f}, {0x3040, 0xd7ff}, {0x10000, 0x3ffff}};

}  // namespace

std::size_t wide_letter_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0xc2) return 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length > std::min<std::size_t>(4, text.size())) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6U | (byte & 0x3fU);
  }
  if (length != (code < 0x800 ? 2U : code < 0x10000 ? 3U : 4U)) return 0;
  const auto has_it = [&](const auto& range) {
    return code >= range.first && code <= range.second;
  };
  return std::any_of(std::begin(letters), std::end(letters), has_it) ? length : 0;
}

std::string decimal_comma_hint(std::string_view text) {
  for (std::size_t comma = 1; comma + 1 < text.size(); ++comma) {
    if (text[comma] != ',' || !is_digit(text[comma - 1]) || !is_digit(text[comma + 1])) continue;
    const auto* begin =
        std::find_if_not(std::reverse_iterator(&text[comma]), text.rend(), is_digit).base();
    const auto* end = std::find_if_not(&text[comma + 1], text.end(), is_digit);
    return fmt::format("; if {} is one number, write a decimal point, not a comma",
                       std::string_view(begin, end));
  }
  return {};
}

}  // namespace outcore::workload
