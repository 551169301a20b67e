/// The entries of a sparse matrix, or the edges of a graph, as they pass to and from files.
#pragma once

#include <cstdint>

#include "outcore/view.h"

namespace outcore {

/// What a reader makes of the numbers beside the indices.
enum class EntryValues : std::uint8_t {
  ignored,  ///< Only the places count.
  numbers,  ///< Finite. An edge without one has 1, and so has an edge whose third field is text.
  lengths,  ///< Real, and finite or +∞. An edge without one has 1.
};

/// A few thousand entries at most, valid during the call that is given them.
struct Entries {
  Index count = 0;
  const std::uint64_t* rows = nullptr;
  const std::uint64_t* cols = nullptr;
  /// `width` for each entry: none, one, or a real and an imaginary part.
  const double* values = nullptr;
  int width = 0;
};

}  // namespace outcore
