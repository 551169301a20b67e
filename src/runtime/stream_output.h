/// Files that `.io` tasks write from start to end. Each appears whole in `publish`, or not at all.
/// One thread at a time may use one, in tasks that are `for_host`. Only the first rank writes.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/csr/csr_writer.h"
#include "io/npz/numpy_writer.h"
#include "outcore/runtime.h"

namespace outcore {

/// Text, gzipped if the name ends in `.gz`.
class TextOutput {
 public:
  /// What it holds once it is written to, for `Graph::reserve`.
  static constexpr std::uint64_t buffer_bytes = std::uint64_t{1} << 20;

  /// Checks the name and the folder, and creates nothing.
  TextOutput(Runtime& runtime, const std::filesystem::path& path);

  /// Throws unless its disk has `bytes` free, so that a full one is found before the work.
  void require_space(std::uint64_t bytes) const;
  void append(std::string_view text) const;
  void publish() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A `.npy` file of one array, or a `.npz` file of several. It has no buffer: give it large pieces.
class NumpyOutput {
 public:
  /// Checks the name and the folder, and creates nothing.
  NumpyOutput(Runtime& runtime, const std::filesystem::path& path,
              const std::vector<NumpyMember>& arrays);

  std::uint64_t file_bytes() const;
  /// Takes the file's space.
  void open() const;
  /// The next elements of one array, in C order. The arrays may take turns.
  void append(std::size_t array, std::span<const std::byte> bytes) const;
  void publish() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A CSR folder: see docs/formats.md.
class CsrOutput {
 public:
  static constexpr std::uint64_t buffer_bytes = std::uint64_t{2} << 20;

  /// Checks that the folder is new, empty or an older one of its kind, and creates nothing.
  CsrOutput(Runtime& runtime, const std::filesystem::path& folder);

  /// Takes the files' space.
  void open(const CsrContents& contents) const;
  /// All entries, by row and then by column. Those without values are 1. With `has_lengths`,
  /// all then come a second time, with their lengths.
  void append(const Entries& entries) const;
  /// One for each row, in order. With `has_names`, the whole list of names at once.
  void append_ids(std::span<const std::uint64_t> ids) const;
  void publish() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace outcore
