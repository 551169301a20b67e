#include "io/chunks/store.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "outcore/error.h"
#include "support/text.h"

namespace outcore {
namespace {

std::vector<std::string> arrays_among(const std::vector<StoreMember>& members) {
  std::vector<std::string> names;
  for (const auto role : {StoreMember::Role::data, StoreMember::Role::auxiliary}) {
    for (const StoreMember& member : members) {
      if (member.role == role) names.push_back(member.name);
    }
    if (!names.empty()) break;
  }
  std::ranges::sort(names);
  return names;
}

std::string listing_of(const std::vector<std::string>& names) {
  constexpr std::size_t most = 20;
  if (names.empty()) return "it holds no array";
  const auto shown = std::span(names).first(std::min(most, names.size()));
  return without_controls(
      fmt::format("it holds {}{}", fmt::join(shown, ", "),
                  names.size() > most ? fmt::format(" and {} more", names.size() - most) : ""));
}

}  // namespace

std::string only_array_in(const std::filesystem::path& group,
                          const std::vector<StoreMember>& members) {
  const std::vector<std::string> names = arrays_among(members);
  if (names.size() == 1) return names[0];
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: {}{}", group.string(), listing_of(names),
                          names.empty() ? ""
                                        : "; name one of them, as in " +
                                              without_controls((group / names[0]).native())));
}

void refuse_member(const std::filesystem::path& group, const std::string& name,
                   const std::vector<StoreMember>& members) {
  throw Error(ErrorKind::bad_input, fmt::format("{}: it has no array {}; {}", group.string(),
                                                quote(name), listing_of(arrays_among(members))));
}

}  // namespace outcore
