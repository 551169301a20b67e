#pragma once

#include <initializer_list>
#include <memory>

#include "io/factors/directory.h"
#include "outcore/source.h"

namespace outcore {

/// An open factor file: some facts, and named sections of numbered blocks, which are plain bytes.
/// Any number of threads may read it. Whatever it lacks or cannot vouch for is an error that names
/// the file.
class FactorFile {
 public:
  explicit FactorFile(std::shared_ptr<const File> file)
      : file_(std::move(file)), layout_(FactorLayout::read(*file_)) {}

  const std::string& name() const { return file_->name(); }
  std::uint64_t file_bytes() const { return layout_.file_bytes(); }
  /// For `Graph::reserve`.
  std::uint64_t memory_bytes() const { return layout_.memory_bytes(); }

  bool has_fact(std::string_view fact) const { return layout_.directory().facts.contains(fact); }
  const std::string& text(std::string_view fact) const;
  Index integer(std::string_view fact, Index least, Index most) const;
  double real(std::string_view fact) const;
  /// The place of its value among `words`. Any other value is taken to come from a newer release.
  std::size_t choice(std::string_view fact, std::initializer_list<std::string_view> words) const;

  bool has_section(std::string_view section) const {
    return layout_.directory().sections.contains(section);
  }
  /// The bytes in each of its blocks.
  const std::vector<std::uint64_t>& lengths(std::string_view section) const;

  /// Fills `to` from `offset` of a block on. `staging` is aligned to a page, as a task's workspace
  /// is, and holds at least one.
  void read(std::string_view section, std::size_t block, std::uint64_t offset,
            std::span<std::byte> to, std::span<std::byte> staging) const;
  /// The same for the host program, with a small buffer of its own.
  void read(std::string_view section, std::size_t block, std::uint64_t offset,
            std::span<std::byte> to) const;
  /// What reading such a range of a block costs.
  static FileCost cost(std::uint64_t offset, std::uint64_t bytes, std::uint64_t staging_bytes);

  [[noreturn]] void refuse(std::string_view cause) const { refuse_damaged_factors(name(), cause); }

 private:
  std::shared_ptr<const File> file_;
  FactorLayout layout_;
};

}  // namespace outcore
