/// The min-plus product, laid out as a fast matrix product is (Goto and van de Geijn, ACM TOMS 34,
/// 2008): a packed panel of b stays in the cache, and a patch of c in registers. Highway compiles
/// the first part once for each instruction set.

#include "workloads/paths/host_min_plus.h"

#include <algorithm>
#include <limits>

// As in the quantum kernels. An unoptimised build has one copy of Highway's dispatch for all files,
// which must not pick a target that some of them lack.
#define HWY_DISABLED_TARGETS HWY_SSSE3
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workloads/paths/host_min_plus.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace outcore::paths::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// With two vectors a row, that nearly fills 16 registers.
constexpr Index patch_rows = 5;
constexpr Index panel_depth = 128;
/// The panel is on the stack, well inside what the budget allows each worker for that.
constexpr Index panel_row_bytes = 1024;

template <class T>
using Lanes = hn::CappedTag<T, 64 / sizeof(T)>;

/// A whole patch. `strip` holds two vectors for each column of `a`.
template <class T>
HWY_INLINE void relax_patch(const T* a, Index a_stride, Index depth, const T* strip, View<T> c) {
  const Lanes<T> tag;
  const auto n = static_cast<Index>(hn::Lanes(tag));
  // Where additions and minima share their execution units, as on Zen, a fused x·1 + y gives the
  // same bits on other units, and so twice the speed. The compiler must not see that it is 1.
  const volatile T opaque_one = 1;
  const auto one = hn::Set(tag, T{opaque_one});
#define OUTCORE_ADD(x, y) (HWY_NATIVE_FMA ? hn::MulAdd(x, one, y) : hn::Add(x, y))
#define OUTCORE_EACH_ROW(X) X(0) X(1) X(2) X(3) X(4)
#define OUTCORE_LOAD(r)                    \
  auto left##r = hn::LoadU(tag, &c(r, 0)); \
  auto right##r = hn::LoadU(tag, &c(r, n));
#define OUTCORE_STEP(r)                                  \
  const auto a##r = hn::Set(tag, a[r * a_stride]);       \
  left##r = hn::Min(left##r, OUTCORE_ADD(a##r, b_left)); \
  right##r = hn::Min(right##r, OUTCORE_ADD(a##r, b_right));
#define OUTCORE_STORE(r)              \
  hn::StoreU(left##r, tag, &c(r, 0)); \
  hn::StoreU(right##r, tag, &c(r, n));
  // Vectors of a size unknown when compiling cannot be put in arrays.
  OUTCORE_EACH_ROW(OUTCORE_LOAD)

#pragma GCC unroll 4
  for (const T* end = a + depth; a != end; ++a, strip += 2 * n) {
    const auto b_left = hn::Load(tag, strip);
    const auto b_right = hn::Load(tag, strip + n);
    OUTCORE_EACH_ROW(OUTCORE_STEP)
  }
  OUTCORE_EACH_ROW(OUTCORE_STORE)
}

/// Copies `b` in strips of `width` columns, and pads the last with infinity.
template <class T>
HWY_INLINE void pack(In<T> b, Index width, T* panel) {
  for (Index k = 0; k < b.rows; ++k) {
    for (Index first = 0; first < b.cols; first += width) {
      T* to = panel + first * b.rows + k * width;
      if (first + width <= b.cols) {
        std::copy_n(&b(k, first), width, to);
      } else {
        std::fill(std::copy_n(&b(k, first), b.cols - first, to), to + width,
                  std::numeric_limits<T>::infinity());
      }
    }
  }
}

template <class T>
HWY_INLINE void copy_view(In<T> from, View<T> to) {
  for (Index i = 0; i < from.rows; ++i) std::copy_n(&from(i, 0), from.cols, &to(i, 0));
}

/// At most `patch_rows` rows of `a` and `c`, the first of `rows_left`, with a whole panel.
template <class T>
void relax_rows(In<T> a, const T* panel, View<T> c, Index rows_left) {
  const auto width = static_cast<Index>(2 * hn::Lanes(Lanes<T>()));
  T padded_rows[patch_rows * panel_depth];
  if (a.rows < patch_rows) {
    std::fill(std::begin(padded_rows), std::end(padded_rows), T{});
    copy_view<T>(a, {padded_rows, a.rows, a.cols, panel_depth});
    a = {padded_rows, a.rows, a.cols, panel_depth};
  }
  for (Index first = 0; first < c.cols; first += width) {
    const View<T> patch = c.part(0, first, c.rows, std::min(width, c.cols - first));
    const T* strip = panel + first * a.cols;
    if (patch.rows == patch_rows && patch.cols == width) {
      // The next rows lie a stride away, where the hardware does not look ahead.
      for (Index r = patch_rows; r < std::min(2 * patch_rows, rows_left); ++r) {
        __builtin_prefetch(&patch(r, 0), 0, 2);
        __builtin_prefetch(&a(r, std::min(first, a.cols - 1)), 0, 2);
      }
      relax_patch(a.data, a.stride, a.cols, strip, patch);
      continue;
    }
    T padded[patch_rows * 128 / sizeof(T)] = {};
    const View<T> whole{padded, patch.rows, patch.cols, width};
    copy_view<T>(patch, whole);
    relax_patch(a.data, a.stride, a.cols, strip, whole);
    copy_view<T>(whole, patch);
  }
}

template <class T>
void relax(In<T> a, In<T> b, View<T> c) {
  constexpr Index panel_cols = panel_row_bytes / sizeof(T);
  alignas(64) T panel[panel_depth * panel_cols];
  for (Index k = 0; k < a.cols; k += panel_depth) {
    const Index depth = std::min(panel_depth, a.cols - k);
    for (Index j = 0; j < c.cols; j += panel_cols) {
      const Index cols = std::min(panel_cols, c.cols - j);
      pack<T>(b.part(k, j, depth, cols), static_cast<Index>(2 * hn::Lanes(Lanes<T>())), panel);
      for (Index i = 0; i < c.rows; i += patch_rows) {
        const Index rows = std::min(patch_rows, c.rows - i);
        relax_rows<T>(a.part(i, k, rows, depth), panel, c.part(i, j, rows, cols), c.rows - i);
      }
    }
  }
}

void relax_floats(In<float> a, In<float> b, View<float> c) { relax<float>(a, b, c); }
void relax_doubles(In<double> a, In<double> b, View<double> c) { relax<double>(a, b, c); }

}  // namespace outcore::paths::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace outcore::paths {

HWY_EXPORT(relax_floats);
HWY_EXPORT(relax_doubles);

template <class T>
void HostMinPlus<T>::relax(In<T> a, In<T> b, View<T> c) const {
  if constexpr (std::is_same_v<T, float>) {
    HWY_DYNAMIC_DISPATCH(relax_floats)(a, b, c);
  } else {
    HWY_DYNAMIC_DISPATCH(relax_doubles)(a, b, c);
  }
}

template <class T>
void HostMinPlus<T>::close_leaf(View<T> d, Index first_vertex) const {
  for (Index k = 0; k < d.rows; ++k) {
    // A negative cycle shows here first at its highest vertex, before any length can run away.
    if (d(k, k) < 0) throw NegativeCycle(first_vertex + k);
    for (Index i = 0; i < d.rows; ++i) {
      const T to_pivot = d(i, k);
      for (Index j = 0; j < d.cols; ++j) d(i, j) = std::min(d(i, j), to_pivot + d(k, j));
    }
  }
}

template struct HostMinPlus<float>;
template struct HostMinPlus<double>;

}  // namespace outcore::paths
#endif
