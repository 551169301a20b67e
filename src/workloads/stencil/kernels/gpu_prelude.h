#pragma once

#include <string_view>

namespace outcore::stencil {

/// What all generated CUDA code starts with, after `real`, `size(axis)`, `wraps(axis)`,
/// `gap(axis)`, `in_order(n)`, `slots` and `most_coefficients`. It works with any number of threads
/// and blocks.
constexpr std::string_view gpu_prelude = R"(
#define INLINE __device__ __forceinline__
typedef real reals;
struct Box { long begin[3], end[3]; };
struct Point { long cell, number; double shares[3]; };
struct Rule { int kind; real value; };
struct Rules { Rule sides[6]; };
struct Launch {
  real *workspace, *spill, *records;
  const real* series;
  const Point* points;
  Box held, cells, tile;
  long half, step, row;
  double coefficients[most_coefficients];
};
struct Copy {
  const real* from;
  real* to;
  long size[3], from_strides[3], to_strides[3];
  int* flag;
  int code;
};

INLINE double from_bits(unsigned long long bits) { return __longlong_as_double(bits); }
INLINE real splat(real x) { return x; }
INLINE real fused(real a, real b, real c) { return fma(a, b, c); }
#define UNARY(name) template <class T> INLINE T f_##name(T x) { return name(x); }
#define BINARY(name) template <class T> INLINE T f_##name(T x, T y) { return name(x, y); }
UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(sin) UNARY(cos) UNARY(exp) UNARY(log) UNARY(tanh)
BINARY(fmod) BINARY(pow) BINARY(atan2)

extern "C" __global__ void clear(double* at) {
  if (threadIdx.x == 0) *at = 0;
}

extern "C" __global__ void copy(Copy c) {
  const long count = c.size[0] * c.size[1] * c.size[2];
  for (long n = (long)blockIdx.x * blockDim.x + threadIdx.x; n < count; n += (long)gridDim.x * blockDim.x) {
    const long row = n / c.size[2], k = n - row * c.size[2], i = row / c.size[1], j = row - i * c.size[1];
    const real value = c.from[i * c.from_strides[0] + j * c.from_strides[1] + k * c.from_strides[2]];
    c.to[i * c.to_strides[0] + j * c.to_strides[1] + k * c.to_strides[2]] = value;
    if (c.flag && value - value != 0) *c.flag = c.code;
  }
}

INLINE long wrapped(int axis, long at) {
  return !wraps(axis) || (at >= 0 && at < size(axis)) ? at : (at % size(axis) + size(axis)) % size(axis);
}
INLINE bool holds(const Box& box, const long (&at)[3]) {
  return box.begin[0] <= at[0] && at[0] < box.end[0] && box.begin[1] <= at[1] && at[1] < box.end[1] &&
         box.begin[2] <= at[2] && at[2] < box.end[2];
}

// A cell of a brick: unrolled over periodic edges, in the grid, and in the ring.
struct Cell {
  long unrolled[3], index[3];
  int plane, at;
  INLINE bool near_edge() const {
    bool near = false;
    for (int a = 0; a < 3; ++a) near = near || index[a] < gap(a) || index[a] >= size(a) - gap(a);
    return near;
  }
  INLINE long key() const { return (index[0] * size(1) + index[1]) * size(2) + index[2]; }
};

INLINE real& in_workspace(const Launch& a, const Cell& c, long half, int slot) {
  long at = half * slots + slot;
  for (int n = 0; n < 3; ++n) at = at * (a.held.end[n] - a.held.begin[n]) + c.unrolled[n] - a.held.begin[n];
  return a.workspace[at];
}

struct Points { const Point *begin, *end; };
INLINE const Point* first_from(Points points, long key) {
  while (points.begin < points.end) {
    const Point* middle = points.begin + (points.end - points.begin) / 2;
    if (middle->cell < key) points.begin = middle + 1; else points.end = middle;
  }
  return points.begin;
}
INLINE Points within(Points points, long from, long to) {
  return {first_from(points, from), first_from(points, to)};
}
INLINE Points in_plane(const Point* first, long count, long plane) {
  const long key = wrapped(0, plane) * size(1) * size(2);
  return within({first, first + count}, key, key + size(1) * size(2));
}

template <int Planes, int Rows, int Columns>
struct Brick {
  real* ring;
  Box core;
  long origin[3];

  INLINE real& operator()(int buffer, const Cell& c, int di = 0, int dj = 0, int dk = 0) const {
    return ring[(buffer * Planes + (unsigned)(c.plane + di) % Planes) * (Rows * Columns) + c.at +
                dj * Columns + dk];
  }
  INLINE Cell moved(const Cell& c, int di, int dj, int dk) const {
    return {{c.unrolled[0] + di, c.unrolled[1] + dj, c.unrolled[2] + dk},
            {c.index[0] + di, c.index[1] + dj, c.index[2] + dk}, c.plane + di, c.at + dj * Columns + dk};
  }

  // The kinds are value, periodic, mirror and odd. Later axes extend what earlier ones have made.
  __device__ __noinline__ real past_edge(int buffer, Cell c, int di, int dj, int dk, Rules all) const {
    const Rule* rules = all.sides;
    int offset[3] = {di, dj, dk};
    real sign = 1;
    for (int n = 2; n >= 0; --n) {
      const int a = in_order(n);
      long at = c.index[a] + offset[a];
      while (rules[2 * a].kind != 1 && (at < 0 || at >= size(a))) {
        const Rule rule = rules[2 * a + (at >= 0)];
        if (rule.kind == 0) return sign * rule.value;
        if (rule.kind == 3) sign = -sign;
        at = (at < 0 ? rule.kind - 3 : 2 * size(a) + 1 - rule.kind) - at;
      }
      offset[a] = at - c.index[a];
    }
    return sign * (*this)(buffer, c, offset[0], offset[1], offset[2]);
  }

  // Visits one plane of the core and its margin.
  template <int Height, int Width, class Visit>
  INLINE void sweep(long plane, Box margin, const Visit& visit) const {
    const auto is_wanted = [&](int a, long at) {
      return at >= core.begin[a] - margin.begin[a] && at < core.end[a] + margin.end[a] &&
             (wraps(a) || (at >= 0 && at < size(a)));
    };
    if (!is_wanted(0, plane)) return;
    for (int n = threadIdx.x; n < Height * Width; n += blockDim.x) {
      const long j = core.begin[1] - margin.begin[1] + n / Width;
      const long k = core.begin[2] - margin.begin[2] + n % Width;
      if (!is_wanted(1, j) || !is_wanted(2, k)) continue;
      visit(Cell{{plane, j, k}, {wrapped(0, plane), wrapped(1, j), wrapped(2, k)},
                 (int)(plane - origin[0]), (int)(j - origin[1]) * Columns + (int)(k - origin[2])});
    }
    __syncthreads();
  }
};

// Sets the core of the n-th brick, unless there are fewer.
INLINE bool find_core(const Box& cells, const long (&brick)[3], long n, Box& core) {
  for (int a = 2; a >= 0; --a) {
    const long count = (cells.end[a] - cells.begin[a] + brick[a] - 1) / brick[a];
    core.begin[a] = cells.begin[a] + n % count * brick[a];
    core.end[a] = core.begin[a] + brick[a] < cells.end[a] ? core.begin[a] + brick[a] : cells.end[a];
    n /= count;
  }
  return n == 0;
}
)";

/// As `Tally` on the host. Each thread has a total of its own, and integers add up in any order.
constexpr std::string_view gpu_tally = R"(
typedef unsigned long long word;
struct Tally { word is_bad, greatest, digits[68]; };

extern "C" __global__ void tally(Copy c) {
  const double least = sizeof(real) == 4 ? 1.1754943508222875e-38 : 2.2250738585072014e-308;
  const long count = c.size[0] * c.size[1] * c.size[2];
  Tally* const total = (Tally*)c.to;
  long digits[68] = {};
  word greatest = 0;
  for (long n = (long)blockIdx.x * blockDim.x + threadIdx.x; n < count; n += (long)gridDim.x * blockDim.x) {
    const long row = n / c.size[2], k = n - row * c.size[2], i = row / c.size[1], j = row - i * c.size[1];
    const double term = c.from[i * c.from_strides[0] + j * c.from_strides[1] + k];
    const word bits = fabs(term) < least ? 0 : __double_as_longlong(term), exponent = bits << 1 >> 53;
    if (term != term || (c.code && exponent == 2047)) {
      atomicMax(&total->is_bad, 1ULL);
    } else if (!c.code) {
      const word key = bits >> 63 ? ~bits : bits | 1ULL << 63;
      greatest = greatest < key ? key : greatest;
    } else if (exponent > 0) {
      const word mantissa = bits << 12 >> 12 | 1ULL << 52, shift = (exponent - 1) % 32;
      const word above = mantissa >> (32 - shift);
      const long sign = bits >> 63 ? -1 : 1;
      long* const low = digits + (exponent - 1) / 32;
      low[0] += sign * (long)(unsigned)(mantissa << shift);
      low[1] += sign * (long)(unsigned)above;
      low[2] += sign * (long)(above >> 32);
    }
  }
  if (greatest) atomicMax(&total->greatest, greatest);
  long carried = 0;
  for (int n = 0; n < 68; ++n) {
    const long digit = digits[n] + carried;
    carried = digit / (1L << 32);
    if (digit % (1L << 32)) atomicAdd(total->digits + n, (word)(digit % (1L << 32)));
  }
}
)";

}  // namespace outcore::stencil
