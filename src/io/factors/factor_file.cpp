#include "io/factors/factor_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/parse.h"

namespace outcore {

const std::string& FactorFile::text(std::string_view fact) const {
  const auto found = layout_.directory().facts.find(fact);
  if (found == layout_.directory().facts.end()) refuse(fmt::format("it gives no {}", fact));
  return found->second;
}

Index FactorFile::integer(std::string_view fact, Index least, Index most) const {
  const auto value = parse_number<Index>(text(fact));
  if (!value || *value < least || *value > most)
    refuse(fmt::format("its {} is not a whole number from {} to {}", fact, least, most));
  return *value;
}

double FactorFile::real(std::string_view fact) const {
  const auto value = parse_number<double>(text(fact));
  if (!value) refuse(fmt::format("its {} is not a number", fact));
  return *value;
}

std::size_t FactorFile::choice(std::string_view fact,
                               std::initializer_list<std::string_view> words) const {
  const auto* found = std::ranges::find(words, text(fact));
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: the factor file's {} is \"{}\", which this outcore does not know; "
                          "use a newer outcore, or factor A again",
                          name(), fact, text(fact).substr(0, 40)));
}

const std::vector<std::uint64_t>& FactorFile::lengths(std::string_view section) const {
  const auto found = layout_.directory().sections.find(section);
  if (found == layout_.directory().sections.end())
    refuse(fmt::format("it has no section {}", section));
  return found->second;
}

void FactorFile::read(std::string_view section, std::size_t block, std::uint64_t offset,
                      std::span<std::byte> to, std::span<std::byte> staging) const {
  const std::vector<std::uint64_t>& all = lengths(section);
  if (block >= all.size() || offset > all[block] || to.size() > all[block] - offset)
    refuse(fmt::format("block {} of section {} is missing or too short", block, section));
  read_pages(*file_, layout_.place(section, block), offset, to, staging);
}

void FactorFile::read(std::string_view section, std::size_t block, std::uint64_t offset,
                      std::span<std::byte> to) const {
  alignas(page_bytes) std::array<std::byte, 16 * page_bytes> staging;
  read(section, block, offset, to, staging);
}

FileCost FactorFile::cost(std::uint64_t offset, std::uint64_t bytes, std::uint64_t staging_bytes) {
  const std::uint64_t pages = bytes == 0 ? 0 : pages_for(offset % page_contents + bytes);
  const std::uint64_t at_once = staging_bytes / page_bytes;
  return {pages * page_bytes, (pages + at_once - 1) / at_once};
}

}  // namespace outcore
