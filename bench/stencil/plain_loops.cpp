/// The stencils beside this file as plain OpenMP loops, with their sizes compiled in.
///
/// Usage: plain_loops heat2d|sine2d|heat3d|wave3d STEPS, built with -DN=SIDE. It prints the seconds
/// that the steps alone took, and the sum of the field.

#include <sys/mman.h>
#include <xmmintrin.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numbers>
#include <string>
#include <vector>

namespace {

constexpr long n = N;
constexpr long plane = n * n;

/// On huge pages, as outcore's arena is. `skew` keeps two arrays out of each other's cache sets.
template <class Value>
float* filled(long cells, long skew, const Value& value) {
  constexpr long huge_page = 1 << 21;
  const long bytes = ((cells + skew) * 4 / huge_page + 1) * huge_page;
  auto* data = static_cast<float*>(std::aligned_alloc(huge_page, bytes));
  madvise(data, bytes, MADV_HUGEPAGE);
  data += skew;
#pragma omp parallel for
  for (long at = 0; at < cells; ++at) data[at] = static_cast<float>(value(at));
  return data;
}

template <bool HasSine>
void heat2d(const float* __restrict u, float* __restrict v) {
#pragma omp parallel for
  for (long i = 1; i < n - 1; ++i) {
    for (long x = i * n + 1; x < i * n + n - 1; ++x) {
      v[x] = u[x] + 0.2F * (u[x - n] + u[x + n] + u[x - 1] + u[x + 1] - 4 * u[x]);
      if (HasSine) v[x] += 0.01F * std::sin(u[x]) * std::exp(-u[x]);
    }
  }
}

void heat3d(const float* __restrict u, float* __restrict v) {
#pragma omp parallel for
  for (long i = 1; i < n - 1; ++i) {
    for (long j = 1; j < n - 1; ++j) {
#pragma omp simd
      for (long k = 1; k < n - 1; ++k) {
        const long x = i * plane + j * n + k;
        v[x] = u[x] + 0.1F * (u[x - plane] + u[x + plane] + u[x - n] + u[x + n] + u[x - 1] +
                              u[x + 1] - 6 * u[x]);
      }
    }
  }
}

/// `v` holds the step before, and gets the next.
void wave3d(const float* __restrict u, float* __restrict v, const float* __restrict c) {
#pragma omp parallel for
  for (long i = 4; i < n - 4; ++i) {
    for (long j = 4; j < n - 4; ++j) {
#pragma omp simd
      for (long k = 4; k < n - 4; ++k) {
        const long x = i * plane + j * n + k;
        const auto ring = [&](long d) {
          return u[x - d * plane] + u[x + d * plane] + u[x - d * n] + u[x + d * n] + u[x - d] +
                 u[x + d];
        };
        v[x] = 2 * u[x] - v[x] +
               c[x] * (-3 * 205.0F / 72 * u[x] + 1.6F * ring(1) - 0.2F * ring(2) +
                       8.0F / 315 * ring(3) - 1.0F / 560 * ring(4));
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string name = argv[1];
  const long steps = std::strtol(argv[2], nullptr, 10);
  const long cells = name.ends_with("2d") ? plane : n * plane;
#pragma omp parallel
  _mm_setcsr(_mm_getcsr() | 0x8040U);  // Flushes subnormals.

  std::vector<double> sine(n);
  for (long at = 0; at < n; ++at)
    sine[at] = std::sin(std::numbers::pi * static_cast<double>(at) / (n - 1));
  const auto start = [&](long at) {
    return (cells > plane ? sine[at / plane] : 1) * sine[at / n % n] * sine[at % n];
  };
  float* u = filled(cells, 0, start);
  float* v = filled(cells, 272, start);
  const float* c = filled(name == "wave3d" ? cells : 0, 544, [](long at) {
    const long i = at / plane;
    return 0.04 + 0.04 * static_cast<double>(i) / n;
  });

  const auto began = std::chrono::steady_clock::now();
  for (long step = 0; step < steps; ++step, std::swap(u, v)) {
    if (name == "heat2d") heat2d<false>(u, v);
    if (name == "sine2d") heat2d<true>(u, v);
    if (name == "heat3d") heat3d(u, v);
    if (name == "wave3d") wave3d(u, v, c);
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - began;
  double sum = 0;
  for (long at = 0; at < cells; ++at) sum += u[at];
  std::printf("{\"steps_s\": %.4f, \"sum\": %.10g}\n", seconds.count(), sum);
}
