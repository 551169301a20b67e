/// Files that `.io` tasks write from start to end. Each appears whole in `publish`, or not at all.
/// One thread at a time may use one.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "outcore/entries.h"
#include "outcore/runtime.h"

namespace outcore {

/// Text, gzipped if the name ends in `.gz`.
class TextOutput {
 public:
  /// What it holds once it is written to, for `Graph::reserve`.
  static constexpr std::uint64_t buffer_bytes = std::uint64_t{1} << 20;

  /// Checks the name and the folder, and creates nothing.
  TextOutput(Runtime& runtime, const std::filesystem::path& path);

  void append(std::string_view text) const;
  void publish() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A folder of `indptr.npy`, `indices.npy`, `data.npy` and perhaps `ids.npy`.
class CsrOutput {
 public:
  static constexpr std::uint64_t buffer_bytes = std::uint64_t{2} << 20;

  struct Contents {
    Extent size;
    std::uint64_t entries = 0;
    Scalar scalar = Scalar::float64;
    bool has_ids = false;
    bool signed_ids = true;
  };

  /// Checks that the folder is new, empty or an older one of its kind, and creates nothing.
  CsrOutput(Runtime& runtime, const std::filesystem::path& folder);

  /// Takes the files' space.
  void open(const Contents& contents) const;
  /// All entries, by row and then by column. Those without values are 1.
  void append(const Entries& entries) const;
  /// One for each row, in order.
  void append_ids(std::span<const std::uint64_t> ids) const;
  void publish() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace outcore
