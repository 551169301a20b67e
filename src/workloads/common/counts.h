#pragma once

#include "outcore/circuit.h"
#include "runtime/internals.h"

namespace outcore {

/// Each of `rows` is `words` of bits, the highest first, and then its count.
inline Counts make_counts(std::vector<std::uint32_t> registers, std::size_t words,
                          std::vector<std::uint64_t> rows) {
  return detail::Internals::make_counts<Counts>(std::move(registers), words, std::move(rows));
}

}  // namespace outcore
