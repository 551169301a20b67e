/// The two kinds of task that run on GPUs too, as the plug-in receives them.
#pragma once

#include "workloads/sparse/krylov/program.h"
#include "workloads/sparse/matrix/piece.h"

namespace outcore::sparse {

/// Its operands: the piece, the tiles of x, and the tile of y.
struct Multiply {
  static constexpr const char* name = "multiply";
  Product product;
};

/// Its operands: the scalars, the vectors that it reads, those that it changes, and its sums.
struct Combine {
  static constexpr const char* name = "combine";
  Program program;
};

}  // namespace outcore::sparse
