#pragma once

#include <array>
#include <vector>

#include "workloads/quantum/kernels/sweep.h"

namespace outcore::quantum {

/// `moved`, by tables.
class BitMove {
 public:
  explicit BitMove(const std::vector<int>& places) {
    for (auto& table : tables_) table[0] = 0;
    for (int n = 0; n < std::ssize(places); ++n) {
      auto& table = tables_[n / 8];
      for (Mask k = 0; k < bit(n % 8); ++k) table[bit(n % 8) + k] = table[k] | bit(places[n]);
    }
  }

  Mask operator()(Mask word) const {
    Mask result = 0;
    for (const auto* table = tables_.data(); word != 0; ++table, word >>= 8U)
      result |= (*table)[word % 256];
    return result;
  }

 private:
  std::array<std::array<Mask, 256>, most_qubits / 8> tables_;
};

}  // namespace outcore::quantum
