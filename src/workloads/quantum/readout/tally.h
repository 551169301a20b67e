#pragma once

#include "outcore/circuit.h"

namespace outcore::quantum {

/// Adds up the shots' classical bits.
class Tally {
 public:
  /// Of at most `shots`, which differ in at most `varying` of the registers' bits.
  Tally(std::vector<std::uint32_t> registers, Index shots, Index varying);

  /// The most memory that it takes.
  std::uint64_t bytes() const;
  /// The registers are the last of `bits`.
  void add(const std::vector<bool>& bits, Index count);
  Counts finish();

 private:
  void merge();
  std::size_t size() const { return rows_.size() / (words_ + 1); }

  /// As in `Counts`.
  std::vector<std::uint32_t> registers_;
  std::size_t bits_;
  std::size_t words_;
  std::vector<std::uint64_t> rows_;
  std::size_t most_rows_;
};

}  // namespace outcore::quantum
