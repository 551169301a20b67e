/// Real products of tiles, for processors with AVX-512.
///
/// A BLAS copies both operands before it multiplies them. A small budget needs narrow tiles, and on
/// these processors the copies then take as long as the arithmetic. This kernel copies only b, and
/// fetches the rows of a and c while it computes.
#pragma once

#include <cstddef>

#include "workloads/dense/blas.h"

namespace outcore::dense {

/// c = alpha·a·op_b(b) + beta·c. With a `beta` of 0, c is not read.
template <class T>
struct TileProduct {
  T alpha;
  In<T> a;
  Op op_b;
  In<T> b;
  T beta;
  View<T> c;
  bool only_lower = false;  ///< The elements of c above its diagonal stay as they are.
};

/// The most that `multiply_tiles` uses of its buffer.
constexpr std::size_t tile_product_bytes = std::size_t{512} << 10;

bool can_multiply_tiles();
/// These need `can_multiply_tiles()`, an `a` with columns, and a buffer aligned to 64 bytes.
void multiply_tiles(const TileProduct<float>& product, void* buffer);
void multiply_tiles(const TileProduct<double>& product, void* buffer);

}  // namespace outcore::dense
