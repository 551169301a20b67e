#include "io/factors/directory.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/disk/checksum.h"
#include "support/parse.h"

namespace outcore {
namespace {

/// The start of the first page. The text follows it, and then the length of each block.
struct FactorHeader {
  std::array<char, factor_magic.size()> magic;
  std::uint64_t version;
  std::uint64_t seed;
  std::uint64_t text_bytes;
  std::uint64_t blocks;
};

constexpr std::uint64_t longest_factor_text = 64 * kib;
constexpr std::string_view section_word = "section";

/// Suits direct I/O.
struct alignas(page_bytes) DirectoryStaging {
  std::array<std::byte, 4 * page_bytes> bytes;
};

std::string format_factor_text(const FactorDirectory& directory) {
  std::string text;
  for (const auto& [name, value] : directory.facts) text += fmt::format("{} {}\n", name, value);
  for (const auto& [name, blocks] : directory.sections)
    text += fmt::format("{} {} {}\n", section_word, name, blocks.size());
  return text;
}

/// Takes what lies before the first `end` off `text`, with that character.
std::string_view take_until(std::string_view& text, char end) {
  const std::string_view front = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), front.size() + 1));
  return front;
}

/// The sections get their numbers of blocks, which add up to `blocks`, but no lengths.
FactorDirectory parse_factor_text(const std::string& name, std::string_view text,
                                  std::uint64_t blocks) {
  const auto is_printable = [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); };
  if (!std::ranges::all_of(text, is_printable))
    refuse_damaged_factors(name, "its directory is not text");
  FactorDirectory directory;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    const std::string word(take_until(line, ' '));
    if (word != section_word) {
      directory.facts[word] = line;
      continue;
    }
    const std::string section(take_until(line, ' '));
    const auto count = parse_number<std::uint64_t>(line);
    if (!count || *count > blocks || !directory.sections.try_emplace(section, *count).second)
      refuse_damaged_factors(name, fmt::format("the line of section {} is wrong", section));
    blocks -= *count;
  }
  if (blocks > 0) refuse_damaged_factors(name, "it has blocks that belong to no section");
  return directory;
}

FactorHeader read_factor_header(const File& file, DirectoryStaging& staging) {
  if (!starts_as_factor_file(file))
    throw Error(ErrorKind::bad_input, file.name() + ": it is not a factor file");
  if (file.read(0, std::span(staging.bytes).first(page_bytes)) < sizeof(FactorHeader))
    throw Error(ErrorKind::bad_input, file.name() + ": the factor file is cut short");
  FactorHeader header{};
  std::memcpy(&header, staging.bytes.data(), sizeof header);
  // Another version may have other checksums.
  if (header.version > factor_version) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: the factor file has version {} of the format, and this outcore "
                            "reads only version {}; use a newer outcore, or factor A again",
                            file.name(), header.version, factor_version));
  }
  read_pages(file, {header.seed, 0}, 0, std::as_writable_bytes(std::span(&header, 1)),
             staging.bytes);
  if (header.version != factor_version || header.text_bytes > longest_factor_text)
    refuse_damaged_factors(file.name(), "its header is wrong");
  if (header.blocks > file.size() / sizeof(std::uint64_t))
    throw Error(ErrorKind::bad_input, file.name() + ": the factor file is cut short");
  return header;
}

}  // namespace

FactorLayout::FactorLayout(FactorDirectory directory)
    : directory_(std::move(directory)),
      text_(format_factor_text(directory_)),
      seed_(checksum(std::as_bytes(std::span(text_)))) {
  for (const auto& [name, lengths] : directory_.sections) blocks_ += lengths.size();
  pages_ = pages_for(sizeof(FactorHeader) + text_.size() + blocks_ * sizeof(std::uint64_t));
  for (const auto& [name, lengths] : directory_.sections) {
    std::vector<std::uint64_t>& firsts = first_pages_[name];
    firsts.reserve(lengths.size());
    for (const std::uint64_t bytes : lengths) {
      firsts.push_back(pages_);
      // No file is so long, and the sum cannot wrap around.
      constexpr std::uint64_t most_pages = std::uint64_t{1} << 48U;
      pages_ = std::min(most_pages, pages_ + pages_for(std::min(bytes, most_pages * page_bytes)));
    }
  }
}

FactorLayout FactorLayout::read(const File& file) {
  DirectoryStaging staging;
  const FactorHeader header = read_factor_header(file, staging);
  std::uint64_t offset = sizeof header;
  const auto take = [&](auto& values) {
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(values));
    read_pages(file, {header.seed, 0}, offset, bytes, staging.bytes);
    offset += bytes.size();
  };
  std::string text(header.text_bytes, '\0');
  take(text);
  FactorDirectory directory = parse_factor_text(file.name(), text, header.blocks);
  for (auto& [name, lengths] : directory.sections) take(lengths);
  FactorLayout layout(std::move(directory));
  if (layout.text_ != text) refuse_damaged_factors(file.name(), "its directory is out of order");
  layout.seed_ = header.seed;
  if (file.size() != layout.file_bytes()) {
    throw Error(
        ErrorKind::bad_input,
        fmt::format("{}: the factor file is {}: it has {} bytes, and should have {}", file.name(),
                    file.size() < layout.file_bytes() ? "cut short" : "damaged", file.size(),
                    layout.file_bytes()));
  }
  return layout;
}

std::uint64_t FactorLayout::memory_bytes() const {
  return 2 * sizeof(std::uint64_t) * blocks_ + 8 * text_.size();
}

PageRun FactorLayout::place(std::string_view section, std::size_t block) const {
  return {seed_, first_pages_.find(section)->second.at(block)};
}

void FactorLayout::write_directory(const PageWriter::Write& write) const {
  FactorHeader header{{}, factor_version, seed_, text_.size(), blocks_};
  std::ranges::copy(factor_magic, header.magic.begin());
  DirectoryStaging staging;
  PageWriter writer({seed_, 0}, staging.bytes, write);
  writer.append(std::as_bytes(std::span(&header, 1)));
  writer.append(std::as_bytes(std::span(text_)));
  for (const auto& [name, lengths] : directory_.sections)
    writer.append(std::as_bytes(std::span(lengths)));
  writer.finish();
}

bool starts_as_factor_file(const File& file) {
  alignas(page_bytes) std::array<char, page_bytes> page;
  const std::size_t bytes = file.read(0, std::as_writable_bytes(std::span(page)));
  return std::string_view(page.data(), bytes).starts_with(factor_magic);
}

void refuse_damaged_factors(const std::string& name, std::string_view cause) {
  throw Error(ErrorKind::bad_input, fmt::format("{}: the factor file is damaged: {}", name, cause));
}

}  // namespace outcore
