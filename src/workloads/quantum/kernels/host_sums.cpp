/// Sums over amplitudes. Short runs are added in their own precision, and those sums in double.

#include <algorithm>

#include "workloads/quantum/kernels/host.h"

#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workloads/quantum/kernels/host_sums.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace outcore::quantum::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::CappedTag<T, bit(vector_qubits)>;

constexpr Mask vectors_in_run = 32;

template <class T>
Weight weigh_as(const T* parts, Mask count) {
  constexpr Tag<T> tag;
  constexpr Mask width = hn::MaxLanes(tag);
  const Mask run = std::min(count, 2 * width * vectors_in_run);
  auto max = hn::Zero(tag);
  double total = 0;
  for (Mask first = 0; first < count; first += run) {
    auto sum = hn::Zero(tag);
    for (Mask n = first; n < first + run; n += 2 * width) {
      hn::Vec<Tag<T>> re;
      hn::Vec<Tag<T>> im;
      hn::LoadInterleaved2(tag, parts + n, re, im);
      const auto square = hn::MulAdd(re, re, hn::Mul(im, im));
      sum = hn::Add(sum, square);
      max = hn::Max(max, square);
    }
    total += hn::GetLane(hn::SumOfLanes(tag, sum));
  }
  return {total, hn::GetLane(hn::MaxOfLanes(tag, max))};
}

/// Gives ±`factor` b[n ^ flips] as two factors, for a run of vectors at a time.
template <class T>
class SignedPartners {
 public:
  static constexpr Tag<T> tag{};
  static constexpr Mask width = hn::MaxLanes(tag);

  SignedPartners(const T* b, Mask count, Mask flips, Mask signs, double factor)
      : run(std::min(count, width * vectors_in_run)), b_(b), flips_(flips), signs_(signs) {
    factors_[0] = static_cast<T>(factor);
    for (Mask size = 1; size < run; size *= 2) {
      const T sign = (signs & size) != 0 ? -1 : 1;
      for (Mask n = 0; n < size; ++n) factors_[size + n] = sign * factors_[n];
    }
  }

  /// Whether the run from `first` on has the opposite signs.
  bool is_negated(Mask first) const { return size_of(first & signs_) % 2 != 0; }

  /// Calls `visit(k, n, partner, factor)` for each vector of that run. `k` counts up to `Step`.
  template <Mask Step, class Visit>
  HWY_INLINE void for_each(Mask first, const Visit& visit) const {
    const hn::RebindToSigned<Tag<T>> numbers;
    const auto shuffle =
        hn::IndicesFromVec(tag, hn::Xor(hn::Iota(numbers, 0), hn::Set(numbers, flips_ % width)));
    const Mask across = flips_ - flips_ % width;
    const T* const b = b_;
    for (Mask start = 0, end = run; start < end; start += Step * width) {
#pragma GCC unroll 4
      for (Mask k = 0; k < Step; ++k) {
        const Mask n = first + start + k * width;
        visit(k, n, hn::TableLookupLanes(hn::Load(tag, b + (n ^ across)), shuffle),
              hn::Load(tag, factors_ + start + k * width));
      }
    }
  }

  const Mask run;

 private:
  HWY_ALIGN T factors_[width * vectors_in_run];
  const T* b_;
  Mask flips_;
  Mask signs_;
};

template <class T>
double overlap_as(const T* a, const T* b, Mask count, Mask flips, Mask signs) {
  constexpr Tag<T> tag;
  using Vector = hn::Vec<Tag<T>>;
  const SignedPartners<T> partners(b, count, flips, signs, 1);
  double total = 0;
  for (Mask first = 0; first < count; first += partners.run) {
    Vector sums[2] = {hn::Zero(tag), hn::Zero(tag)};
    partners.template for_each<2>(first, [&](Mask k, Mask n, Vector partner, Vector sign) {
      sums[k] = hn::MulAdd(hn::Mul(hn::Load(tag, a + n), partner), sign, sums[k]);
    });
    const double part = hn::GetLane(hn::SumOfLanes(tag, hn::Add(sums[0], sums[1])));
    total += partners.is_negated(first) ? -part : part;
  }
  return total;
}

template <class T>
void add_signed_as(T* a, const T* b, Mask count, Mask flips, Mask signs, double factor) {
  constexpr Tag<T> tag;
  using Vector = hn::Vec<Tag<T>>;
  const SignedPartners<T> partners(b, count, flips, signs, factor);
  for (Mask first = 0; first < count; first += partners.run) {
    const Vector sign = hn::Set(tag, partners.is_negated(first) ? T{-1} : T{1});
    partners.template for_each<2>(first, [=](Mask /*k*/, Mask n, Vector partner, Vector by) {
      hn::Store(hn::MulAdd(partner, hn::Mul(by, sign), hn::Load(tag, a + n)), tag, a + n);
    });
  }
}

template <class T>
const T* as(const std::byte* bytes) {
  return reinterpret_cast<const T*>(bytes);
}

Weight weigh_either(Precision precision, const std::byte* amplitudes, Mask count) {
  return precision == Precision::float32 ? weigh_as(as<float>(amplitudes), count)
                                         : weigh_as(as<double>(amplitudes), count);
}

double overlap_either(Precision precision, const std::byte* a, const std::byte* b, Mask count,
                      Mask flips, Mask signs) {
  return precision == Precision::float32
             ? overlap_as(as<float>(a), as<float>(b), count, flips, signs)
             : overlap_as(as<double>(a), as<double>(b), count, flips, signs);
}

void add_signed_either(Precision precision, std::byte* a, const std::byte* b, Mask count,
                       Mask flips, Mask signs, double factor) {
  precision == Precision::float32
      ? add_signed_as(reinterpret_cast<float*>(a), as<float>(b), count, flips, signs, factor)
      : add_signed_as(reinterpret_cast<double*>(a), as<double>(b), count, flips, signs, factor);
}

}  // namespace outcore::quantum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace outcore::quantum {

HWY_EXPORT(weigh_either);
HWY_EXPORT(overlap_either);
HWY_EXPORT(add_signed_either);

Weight weigh(Precision precision, const std::byte* amplitudes, int qubits) {
  return HWY_DYNAMIC_DISPATCH(weigh_either)(precision, amplitudes, bit(qubits + 1));
}

double signed_overlap(Precision precision, const std::byte* a, const std::byte* b, int qubits,
                      Mask flips, Mask signs) {
  return HWY_DYNAMIC_DISPATCH(overlap_either)(precision, a, b, bit(qubits + 1), flips, signs);
}

void add_signed(Precision precision, std::byte* a, const std::byte* b, int qubits, Mask flips,
                Mask signs, double factor) {
  HWY_DYNAMIC_DISPATCH(add_signed_either)(precision, a, b, bit(qubits + 1), flips, signs, factor);
}

}  // namespace outcore::quantum
#endif
