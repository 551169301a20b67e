/// In the cache, a chunk is a vector of real parts, one of imaginary parts, and so on. A gate on a
/// qubit within a vector takes shuffled copies of it, with a coefficient for each element. Highway
/// compiles the first part once for each instruction set.

#include <algorithm>
#include <atomic>
#include <cmath>

#include "workloads/quantum/kernels/host.h"
#include "workloads/quantum/staging/recipe.h"

// Vectors of unknown size cannot be kept in arrays.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workloads/quantum/kernels/host_sweep.cpp"
#include <hwy/foreach_target.h>  // Must precede the others.

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace outcore::quantum::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
class Chunk {
  using Tag = hn::CappedTag<T, bit(vector_qubits)>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag tag{};
  static constexpr Mask width = hn::MaxLanes(tag);
  static constexpr Mask in_vector = width - 1;
  static constexpr Mask unit = bit(vector_qubits);

  struct Vectors {
    Vector re;
    Vector im;
  };

 public:
  Chunk(const ChunkWork& work, Index number)
      : work_(work),
        chunks_(work.sweep.chunks),
        data_(reinterpret_cast<T*>(work.buffer)),
        qubits_(size_of(chunks_.inner)),
        first_(deposit(number, chunks_.outer)),
        word_(work.place.word_of(first_)) {}

  void run() const {
    gather();
    for (const Step& step : work_.sweep.steps) take(step);
    scatter();
  }

  void run_beside(const Chunk& image, FixedPoint* sums) const {
    const Sweep& sweep = work_.sweep;
    gather();
    image.gather();
    auto probe = sweep.probes.begin();
    for (std::size_t n = 0; n <= sweep.steps.size(); ++n) {
      for (; probe != sweep.probes.end() && probe->before == n; ++probe)
        add_sums(probe->sums, image.data_, sums);
      if (n == sweep.steps.size()) break;
      take(sweep.steps[n]);
      image.take(sweep.steps[n]);
    }
    scatter();
    image.scatter();
  }

 private:
  void take(const Step& step) const {
    if (!holds_outside(step.controls, step.ones)) return;
    step.targets == 0 ? apply_phases(step) : apply_matrices(step);
  }

  bool holds_outside(Mask mask, Mask ones) const {
    return ((word_ ^ ones) & mask & ~in_chunk) == 0;
  }

  static HWY_INLINE Vectors load(const T* at) {
    return {hn::Load(tag, at), hn::Load(tag, at + width)};
  }
  static HWY_INLINE void store(Vectors value, T* at) {
    hn::Store(value.re, tag, at);
    hn::Store(value.im, tag, at + width);
  }
  static HWY_INLINE Vectors times(Vectors a, Vectors b) {
    return {hn::NegMulAdd(a.im, b.im, hn::Mul(a.re, b.re)),
            hn::MulAdd(a.im, b.re, hn::Mul(a.re, b.im))};
  }
  static HWY_INLINE Vectors times_plus(Vectors a, Vectors b, Vectors sum) {
    return {hn::NegMulAdd(a.im, b.im, hn::MulAdd(a.re, b.re, sum.re)),
            hn::MulAdd(a.im, b.re, hn::MulAdd(a.re, b.im, sum.im))};
  }
  static HWY_INLINE Vectors spread(Pair<double> x) {
    return {hn::Set(tag, static_cast<T>(x.re)), hn::Set(tag, static_cast<T>(x.im))};
  }

  /// Calls `visit(index in the chunk, its place in a block)` for each unit.
  template <class Visit>
  HWY_INLINE void for_each_unit(const Visit& visit) const {
    const auto shift = static_cast<unsigned>(work_.place.block_qubits);
    const auto address = [shift, first = first_, blocks = work_.blocks](Mask offset) {
      const Mask index = first | offset;
      return reinterpret_cast<T*>(blocks[index >> shift].data) + 2 * (index & below(shift));
    };
    const Mask units = chunks_.inner & ~(unit - 1);
    // The processor's own prefetching stops at each page.
    Mask ahead = deposit(128 / sizeof(T), units);
    Mask offset = 0;
    for (Mask index = 0, end = bit(qubits_); index < end; index += unit) {
      const T* coming = address(ahead);
      for (Mask n = 0; n < 2 * unit; n += 64 / sizeof(T)) __builtin_prefetch(coming + n, 0, 2);
      visit(index, address(offset));
      offset = next_subset(offset, units);
      ahead = next_subset(ahead, units);
    }
  }

  HWY_NOINLINE void gather() const {
    for_each_unit([data = data_](Mask index, const T* from) {
      for (Mask n = 0; n < unit; n += width) {
        Vectors x;
        hn::LoadInterleaved2(tag, from + 2 * n, x.re, x.im);
        store(x, data + 2 * (index + n));
      }
    });
  }

  HWY_NOINLINE void scatter() const {
    constexpr int half = (most_chunk_qubits - vector_qubits) / 2;
    std::uint32_t sources[2][bit(half)] = {};
    for (int n = 0; n < qubits_ - vector_qubits; ++n) {
      std::uint32_t* table = sources[n / half];
      const Mask size = bit(n % half);
      for (Mask k = 0; k < size; ++k)
        table[size + k] = table[k] | bit(chunks_.source[vector_qubits + n]);
    }
    for_each_unit([&sources, data = data_](Mask index, T* to) {
      const Mask source =
          sources[0][index / unit % bit(half)] | sources[1][index / unit / bit(half)];
      for (Mask n = 0; n < unit; n += width) {
        const Vectors x = load(data + 2 * (source + n));
        hn::StoreInterleaved2(x.re, x.im, tag, to + 2 * n);
      }
    });
  }

  void apply_matrices(const Step& step) const {
    const int within = size_of(step.targets & in_vector);
    switch (10 * (size_of(step.targets) - within) + within) {
      case 10:
        return apply<1, 0>(step);
      case 20:
        return apply<2, 0>(step);
      case 30:
        return apply<3, 0>(step);
      case 1:
        return apply<0, 1>(step);
      case 11:
        return apply<1, 1>(step);
      case 21:
        return apply<2, 1>(step);
      case 2:
        return apply<0, 2>(step);
      case 12:
        return apply<1, 2>(step);
      default:
        return apply<0, 3>(step);
    }
  }

  /// Row by row, for the vectors at `word`. A column's low bits say which elements it exchanges.
  HWY_NOINLINE void find_coefficients(const Step& step, Mask word, T* to) const {
    const Mask side = bit(size_of(step.targets));
    const Mask copies = bit(size_of(step.targets & in_vector));
    const auto matrix_at = [&](Mask at) {
      return &work_.sweep.matrices[step.first + extract(at, step.selectors) * side * side];
    };
    if (((step.targets | step.selectors | step.controls) & in_vector) == 0) {
      const Pair<double>* matrix = matrix_at(word);
      for (Mask n = 0; n < side * side; ++n) store(spread(matrix[n]), to + 2 * width * n);
      return;
    }
    for (Mask element = 0; element < width; ++element) {
      const Pair<double>* matrix = matrix_at(word | element);
      const Mask own = extract(element, step.targets);
      const bool acts = ((element ^ step.ones) & step.controls & in_vector) == 0;
      T* next = to + element;
      for (Mask row = 0; row < side; row += copies) {
        for (Mask column = 0; column < side; ++column, next += 2 * width) {
          const Pair<double> x = acts ? matrix[(row | own) * side + (column ^ own)]
                                      : Pair<double>{row == column ? 1.0 : 0.0, 0};
          next[0] = static_cast<T>(x.re);
          next[width] = static_cast<T>(x.im);
        }
      }
    }
  }

  /// With so many targets across vectors, and so many within them.
  template <int Across, int Within>
  HWY_NOINLINE void apply(const Step& step) const {
    if constexpr (bit(Within) <= width) {
      constexpr Mask rows = bit(Across);
      constexpr Mask copies = bit(Within);
      Mask offsets[rows];
      for (Mask r = 0; r < rows; ++r) offsets[r] = 2 * deposit(r, step.targets & ~in_vector);
      const hn::RebindToSigned<Tag> numbers;
      decltype(hn::IndicesFromVec(tag, hn::Zero(numbers))) shuffles[copies];
      for (Mask c = 0; c < copies; ++c) {
        const auto flips = hn::Set(numbers, deposit(c, step.targets));
        shuffles[c] = hn::IndicesFromVec(tag, hn::Xor(hn::Iota(numbers, 0), flips));
      }
      HWY_ALIGN T coefficients[2 * width * rows * rows * copies];
      const Mask vectors = below(qubits_) & ~in_vector;
      const Mask free = vectors & ~(step.targets | step.selectors | step.controls);
      Mask selected = 0;
      do {
        find_coefficients(step, word_ | selected, coefficients);
        T* const first = data_ + 2 * (selected | (step.ones & vectors));
        Mask index = 0;
        do {
          multiply<rows, copies>(coefficients, shuffles, offsets, first + 2 * index);
        } while ((index = next_subset(index, free)) != 0);
      } while ((selected = next_subset(selected, step.selectors & vectors)) != 0);
    }
  }

  template <Mask Rows, Mask Copies, class Shuffle>
  static HWY_INLINE void multiply(const T* coefficients, const Shuffle* shuffles,
                                  const Mask* offsets, T* at) {
    constexpr Mask side = Rows * Copies;
    Vectors in[side];
#pragma GCC unroll 8
    for (Mask n = 0; n < side; ++n) {
      const Mask copy = n % Copies;
      in[n] = copy == 0 ? load(at + offsets[n / Copies])
                        : Vectors{hn::TableLookupLanes(in[n - copy].re, shuffles[copy]),
                                  hn::TableLookupLanes(in[n - copy].im, shuffles[copy])};
    }
#pragma GCC unroll 8
    for (Mask row = 0; row < Rows; ++row) {
      const T* line = coefficients + 2 * width * side * row;
      Vectors sum = times(load(line), in[0]);
#pragma GCC unroll 8
      for (Mask n = 1; n < side; ++n) sum = times_plus(load(line + 2 * width * n), in[n], sum);
      store(sum, at + offsets[row]);
    }
  }

  void add_sums(const Step& step, const T* image, FixedPoint* sums) const {
    if (!holds_outside(step.controls, step.ones)) return;
    const Mask side = bit(size_of(step.targets));
    const Mask copies = bit(size_of(step.targets & in_vector));
    const auto row_sums = side == 1   ? &Chunk::find_row_sums<1>
                          : side == 2 ? &Chunk::find_row_sums<2>
                          : side == 4 ? &Chunk::find_row_sums<4>
                                      : &Chunk::find_row_sums<8>;
    std::array<double, 2 * Recipe::most_values> found{};
    HWY_ALIGN T by_element[2 * width * bit(most_targets)];
    for_each_subset(step.selectors & below(qubits_) & ~in_vector, [&](Mask selected) {
      for (Mask row = 0; row < side; row += copies) {
        (this->*row_sums)(step, image, selected, row, by_element);
        for (Mask element = 0; element < width; ++element) {
          if (((element ^ step.ones) & step.controls & in_vector) != 0) continue;
          const Mask own = extract(element, step.targets);
          const Mask line =
              extract(word_ | selected | element, step.selectors) * side + (row | own);
          for (Mask n = 0; n < 2 * side; ++n)
            found[2 * line * side + (n ^ 2 * own)] += by_element[n * width + element];
        }
      }
    });
    for (Mask n = 0; n < 2 * Mask{step.count}; ++n) {
      std::atomic_ref(sums[2 * Mask{step.first} + n])
          .fetch_add(std::llround(found[n] * fixed_point_one), std::memory_order_relaxed);
    }
  }

  /// A vector of sums for each column, whose low bits say which elements it exchanges.
  template <Mask Side>
  HWY_NOINLINE void find_row_sums(const Step& step, const T* image, Mask selected, Mask row,
                                  T* to) const {
    const hn::RebindToSigned<Tag> numbers;
    decltype(hn::IndicesFromVec(tag, hn::Zero(numbers))) shuffles[Side];
    const T* columns[Side];
    Vectors sums[Side];
    const Mask vectors = below(qubits_) & ~in_vector;
    const Mask first = selected | (step.ones & vectors);
    for (Mask n = 0; n < Side; ++n) {
      const Mask place = deposit(n, step.targets);
      const auto flips = hn::Set(numbers, place & in_vector);
      shuffles[n] = hn::IndicesFromVec(tag, hn::Xor(hn::Iota(numbers, 0), flips));
      columns[n] = data_ + 2 * (first | (place & vectors));
      sums[n] = {hn::Zero(tag), hn::Zero(tag)};
    }
    image += 2 * (first | deposit(row, step.targets));
    const Mask free = vectors & ~(step.targets | step.selectors | step.controls);
    Mask index = 0;
    do {
      const Vectors left = load(image + 2 * index);
#pragma GCC unroll 8
      for (Mask n = 0; n < Side; ++n) {
        const Vectors x = load(columns[n] + 2 * index);
        const Vectors right{hn::TableLookupLanes(x.re, shuffles[n]),
                            hn::TableLookupLanes(x.im, shuffles[n])};
        sums[n] = times_plus({left.re, hn::Neg(left.im)}, right, sums[n]);
      }
    } while ((index = next_subset(index, free)) != 0);
#pragma GCC unroll 8
    for (Mask n = 0; n < Side; ++n) store(sums[n], to + 2 * width * n);
  }

  struct Factors {
    double re[bit(low_half_of(most_chunk_qubits))];
    double im[bit(low_half_of(most_chunk_qubits))];
  };

  /// The product of the step's phases for each value of `count` bits from `shift` up. The lowest
  /// half also takes those that look at neither.
  HWY_NOINLINE void find_factors(const Step& step, int shift, int count, Factors& factors) const {
    const auto each = [&](const auto& visit) {
      for (const Phase& phase : std::span(work_.sweep.phases).subspan(step.first, step.count)) {
        const Mask mask = (phase.mask >> shift) & below(count);
        if (mask << shift != (phase.mask & in_chunk) || (mask == 0 && shift != 0)) continue;
        if (holds_outside(phase.mask, phase.ones))
          visit(mask, (phase.ones >> shift) & mask, phase.factor);
      }
    };
    const auto scale = [&](Mask to, Mask from, Pair<double> by) {
      const Pair<double> x = Pair<double>{factors.re[from], factors.im[from]} * by;
      factors.re[to] = x.re;
      factors.im[to] = x.im;
    };
    std::array<Pair<double>, most_chunk_qubits> at_one;
    at_one.fill({1, 0});
    factors.re[0] = 1;
    factors.im[0] = 0;
    const auto is_simple = [](Mask mask, Mask ones) { return ones == mask && size_of(mask) <= 1; };
    each([&](Mask mask, Mask ones, Pair<double> factor) {
      if (!is_simple(mask, ones)) return;
      mask == 0 ? scale(0, 0, factor)
                : void(at_one[first_of(mask)] = at_one[first_of(mask)] * factor);
    });
    for (int n = 0; n < count; ++n) {
      for (Mask k = 0; k < bit(n); ++k) scale(bit(n) + k, k, at_one[n]);
    }
    each([&](Mask mask, Mask ones, Pair<double> factor) {
      if (is_simple(mask, ones)) return;
      for_each_subset(below(count) & ~mask, [&](Mask k) { scale(k | ones, k | ones, factor); });
    });
  }

  HWY_NOINLINE void apply_phases(const Step& step) const {
    const int half = low_half_of(qubits_);
    Factors factors;
    find_factors(step, 0, half, factors);
    HWY_ALIGN T low[2 * std::size(factors.re)];
    for (Mask n = 0; n < bit(half); n += width) {
      std::copy_n(factors.re + n, width, low + 2 * n);
      std::copy_n(factors.im + n, width, low + 2 * n + width);
    }
    find_factors(step, half, qubits_ - half, factors);

    const hn::RebindToSigned<Tag> numbers;
    const auto acts = hn::RebindMask(
        tag, hn::Eq(hn::And(hn::Iota(numbers, 0), hn::Set(numbers, step.controls & in_vector)),
                    hn::Set(numbers, step.ones & in_vector)));
    const Mask low_bits = below(half) & ~in_vector;
    const Mask high_bits = below(qubits_) & ~below(half);
    const Mask low_free = low_bits & ~step.controls;
    const Mask low_ones = low_bits & step.ones;
    Mask high = 0;
    do {
      const Mask row = high | (step.ones & high_bits);
      const Vectors of_row = spread({factors.re[row >> half], factors.im[row >> half]});
      T* const first = data_ + 2 * row;
      Mask index = 0;
      do {
        const Mask n = 2 * (index | low_ones);
        const Vectors x = load(first + n);
        const Vectors y = times(times(load(low + n), of_row), x);
        store({hn::IfThenElse(acts, y.re, x.re), hn::IfThenElse(acts, y.im, x.im)}, first + n);
      } while ((index = next_subset(index, low_free)) != 0);
    } while ((high = next_subset(high, high_bits & ~step.controls)) != 0);
  }

  const ChunkWork& work_;
  const Chunks& chunks_;
  T* data_;
  int qubits_;
  Mask first_;  ///< Within the group.
  Mask word_;
};

void sweep_either(Precision precision, const ChunkWork& work, Index number) {
  precision == Precision::float32 ? Chunk<float>(work, number).run()
                                  : Chunk<double>(work, number).run();
}

void sweep_either_pair(Precision precision, const ChunkWork& state, const ChunkWork& image,
                       Index number, FixedPoint* sums) {
  precision == Precision::float32 ? Chunk<float>(state, number).run_beside({image, number}, sums)
                                  : Chunk<double>(state, number).run_beside({image, number}, sums);
}

}  // namespace outcore::quantum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace outcore::quantum {

HWY_EXPORT(sweep_either);
HWY_EXPORT(sweep_either_pair);

void sweep_chunk(Precision precision, const ChunkWork& work, Index number) {
  HWY_DYNAMIC_DISPATCH(sweep_either)(precision, work, number);
}

void sweep_pair(Precision precision, const ChunkWork& state, const ChunkWork& image, Index number,
                FixedPoint* sums) {
  HWY_DYNAMIC_DISPATCH(sweep_either_pair)(precision, state, image, number, sums);
}

}  // namespace outcore::quantum
#endif
