/// A packed panel of b stays in the second-level cache, and a patch of c in registers (Goto and van
/// de Geijn, ACM TOMS 34, 2008). The rows of a are read where they lie.

#include "workloads/dense/tile_product.h"

#include <algorithm>
#include <array>

#include "support/division.h"

// As in the quantum kernels. An unoptimised build has one copy of Highway's dispatch for all files,
// which must not pick a target that some of them lack.
#define HWY_DISABLED_TARGETS HWY_SSSE3
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workloads/dense/tile_product.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace outcore::dense::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

namespace hn = hwy::HWY_NAMESPACE;

/// A patch takes 24 of the 32 registers.
constexpr Index patch_rows = 6;
constexpr Index patch_vectors = 4;
/// The elements of a vector, and so of a cache line.
template <class T>
constexpr Index lanes = 64 / sizeof(T);
template <class T>
constexpr Index strip_width = patch_vectors * 64 / sizeof(T);
template <class T>
constexpr Index most_depth = 2048 / sizeof(T);

/// The shortest multiple of `unit` that cuts `length` into as few pieces as `most` does.
HWY_INLINE Index even_step(Index length, Index most, Index unit) {
  return divide_up(even_length(length, most), unit) * unit;
}

/// Each column of `from`, which has at most a vector's rows and columns, becomes a vector in a row
/// of the strip at `to`.
template <class T>
HWY_INLINE void transpose_square(In<T> from, T* to) {
  const hn::ScalableTag<T> tag;
  const auto mask = hn::FirstN(tag, static_cast<std::size_t>(from.cols));
  std::array<hn::Vec<decltype(tag)>, lanes<T>> rows;
#pragma GCC unroll 16
  for (Index n = 0; n < lanes<T>; ++n)
    rows[n] = hn::MaskedLoad(mask, tag, &from(std::min(n, from.rows - 1), 0));
#pragma GCC unroll 4
  for (Index done = 1; done < lanes<T>; done *= 2) {
    const auto before = rows;
#pragma GCC unroll 8
    for (Index n = 0; n < lanes<T> / 2; ++n) {
      rows[n] = hn::ConcatEven(tag, before[2 * n + 1], before[2 * n]);
      rows[n + lanes<T> / 2] = hn::ConcatOdd(tag, before[2 * n + 1], before[2 * n]);
    }
  }
#pragma GCC unroll 16
  for (Index n = 0; n < lanes<T>; ++n) {
    if (n < from.cols) hn::Store(rows[n], tag, to + n * strip_width<T>);
  }
}

/// Copies op(b) in strips of a patch's width, and pads the last to whole vectors.
template <class T>
void pack(In<T> b, Op op, T* HWY_RESTRICT panel) {
  const hn::ScalableTag<T> tag;
  const auto place = [panel](Index depth, Index k, Index j) {
    return panel + (j / strip_width<T> * depth + k) * strip_width<T> + j % strip_width<T>;
  };
  if (op == Op::none) {
    const Index whole = b.cols / lanes<T> * lanes<T>;
    for (Index k = 0; k < b.rows; ++k) {
      for (Index j = 0; j < whole; j += lanes<T>)
        hn::Store(hn::LoadU(tag, &b(k, j)), tag, place(b.rows, k, j));
      if (whole == b.cols) continue;
      hn::Store(hn::Zero(tag), tag, place(b.rows, k, whole));
      std::copy_n(&b(k, whole), b.cols - whole, place(b.rows, k, whole));
    }
    return;
  }
  for (Index j = 0; j < b.rows; j += lanes<T>) {
    for (Index k = 0; k < b.cols; k += lanes<T>) {
      transpose_square<T>(
          b.part(j, k, std::min(lanes<T>, b.rows - j), std::min(lanes<T>, b.cols - k)),
          place(b.cols, k, j));
    }
  }
}

/// What a patch prefetches for the patches below it. It asks for a few lines at a time, because a
/// core stalls once about sixteen are under way.
template <class T>
struct Upcoming {
  const T* c;
  std::array<const T*, 2> rows_of_a;
};

/// `patch` has at most `patch_rows` rows, and needs that many `vectors` of the packed `strip`. Of
/// its first row, only the `first_width` leading elements change, and of each later row one more.
template <Index vectors, class T>
void multiply_patch(const TileProduct<T>& patch, const T* strip, Index first_width,
                    const Upcoming<T>& upcoming) {
  const hn::ScalableTag<T> tag;
  const In<T> a = patch.a;
  const View<T> c = patch.c;
  const T* rows[patch_rows];
  hn::Vec<decltype(tag)> sums[patch_rows][vectors];
#pragma GCC unroll 6
  for (Index r = 0; r < patch_rows; ++r) {
    rows[r] = &a(std::min(r, a.rows - 1), 0);
#pragma GCC unroll 4
    for (Index v = 0; v < vectors; ++v) sums[r][v] = hn::Zero(tag);
  }
  Index k = 0;
  Index line = 0;
  do {
    for (const T* row : upcoming.rows_of_a) __builtin_prefetch(row + k, 0, 2);
    if (line < patch_rows) {
#pragma GCC unroll 4
      for (Index v = 0; v < vectors; ++v)
        __builtin_prefetch(upcoming.c + line * c.stride + v * lanes<T>, 0, 2);
    }
    const Index end = std::min(++line * lanes<T>, a.cols);
    do {
#pragma GCC unroll 6
      for (Index r = 0; r < patch_rows; ++r) {
        const auto element = hn::Set(tag, rows[r][k]);
#pragma GCC unroll 4
        for (Index v = 0; v < vectors; ++v)
          sums[r][v] = hn::MulAdd(element, hn::Load(tag, strip + v * lanes<T>), sums[r][v]);
      }
      strip += strip_width<T>;
    } while (++k < end);
  } while (k < a.cols);
  const auto alpha = hn::Set(tag, patch.alpha);
  const auto beta = hn::Set(tag, patch.beta);
  const bool reads_c = patch.beta != 0;
#pragma GCC unroll 6
  for (Index r = 0; r < patch_rows; ++r) {
    const Index width = r < c.rows ? std::min(c.cols, first_width + r) : 0;
#pragma GCC unroll 4
    for (Index v = 0; v < vectors; ++v) {
      const Index count = width - v * lanes<T>;
      if (count <= 0) continue;
      T* to = &c(r, v * lanes<T>);
      const auto mask = hn::FirstN(tag, static_cast<std::size_t>(std::min(count, lanes<T>)));
      const auto kept = reads_c ? hn::Mul(beta, hn::MaskedLoad(mask, tag, to)) : hn::Zero(tag);
      hn::BlendedStore(hn::MulAdd(alpha, sums[r][v], kept), mask, tag, to);
    }
  }
}

/// `part` is the product's share for one packed `panel`, which starts at `first_column` of c.
template <class T>
void multiply_panel(const TileProduct<T>& part, const T* panel, Index first_column) {
  constexpr std::array kernels{multiply_patch<1, T>, multiply_patch<2, T>, multiply_patch<3, T>,
                               multiply_patch<4, T>};
  const View<T> c = part.c;
  TileProduct<T> patch = part;
  for (Index i = 0; i < c.rows; i += patch_rows) {
    const Index rows = std::min(patch_rows, c.rows - i);
    const auto below = [&](Index r) { return std::min(i + patch_rows + r, c.rows - 1); };
    const Index first_width = part.only_lower ? i + 1 - first_column : c.cols;
    const Index width = std::min(c.cols, first_width + rows - 1);
    patch.a = part.a.row_range(i, rows);
    for (Index j = 0; j < width; j += strip_width<T>) {
      patch.c = c.part(i, j, rows, std::min(strip_width<T>, width - j));
      const Index pair = j / strip_width<T> * 2 % patch_rows;
      kernels[(patch.c.cols - 1) / lanes<T>](
          patch, panel + j * part.a.cols, first_width - j,
          {&c(below(0), j), {&part.a(below(pair), 0), &part.a(below(pair + 1), 0)}});
    }
  }
}

template <class T>
void multiply(const TileProduct<T>& product, void* buffer) {
  const auto& [alpha, a, op_b, b, beta, c, only_lower] = product;
  T* panel = static_cast<T*>(buffer);
  const Index depth = even_step(a.cols, most_depth<T>, lanes<T>);
  const Index width =
      even_step(c.cols, tile_product_bytes / sizeof(T) / most_depth<T>, strip_width<T>);
  TileProduct<T> part = product;
  for (Index k = 0; k < a.cols; k += depth) {
    part.a = a.part(0, k, a.rows, std::min(depth, a.cols - k));
    part.beta = k == 0 ? beta : 1;
    for (Index j = 0; j < c.cols; j += width) {
      part.c = c.part(0, j, c.rows, std::min(width, c.cols - j));
      pack<T>(op_b == Op::none ? b.part(k, j, part.a.cols, part.c.cols)
                               : b.part(j, k, part.c.cols, part.a.cols),
              op_b, panel);
      multiply_panel(part, panel, j);
    }
  }
}

bool has_kernel() { return true; }

#else

template <class T>
void multiply(const TileProduct<T>& /*product*/, void* /*buffer*/) {
  HWY_ABORT("products of tiles need AVX-512");
}

bool has_kernel() { return false; }

#endif

void multiply_floats(const TileProduct<float>& product, void* buffer) { multiply(product, buffer); }
void multiply_doubles(const TileProduct<double>& product, void* buffer) {
  multiply(product, buffer);
}

}  // namespace outcore::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace outcore::dense {

HWY_EXPORT(has_kernel);
HWY_EXPORT(multiply_floats);
HWY_EXPORT(multiply_doubles);

bool can_multiply_tiles() { return HWY_DYNAMIC_DISPATCH(has_kernel)(); }

void multiply_tiles(const TileProduct<float>& product, void* buffer) {
  HWY_DYNAMIC_DISPATCH(multiply_floats)(product, buffer);
}

void multiply_tiles(const TileProduct<double>& product, void* buffer) {
  HWY_DYNAMIC_DISPATCH(multiply_doubles)(product, buffer);
}

}  // namespace outcore::dense
#endif
