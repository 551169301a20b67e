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

template <class T>
double overlap_as(const T* a, const T* b, Mask count, Mask flips, Mask signs) {
  constexpr Tag<T> tag;
  constexpr Mask width = hn::MaxLanes(tag);
  const Mask run = std::min(count, width * vectors_in_run);
  HWY_ALIGN T sign_at[width * vectors_in_run] = {1};
  for (Mask size = 1; size < run; size *= 2) {
    for (Mask n = 0; n < size; ++n)
      sign_at[size + n] = (signs & size) != 0 ? -sign_at[n] : sign_at[n];
  }
  const hn::RebindToSigned<Tag<T>> numbers;
  const auto shuffle =
      hn::IndicesFromVec(tag, hn::Xor(hn::Iota(numbers, 0), hn::Set(numbers, flips % width)));
  flips -= flips % width;
  double total = 0;
  for (Mask first = 0; first < count; first += run) {
    auto sum = hn::Zero(tag);
    for (Mask n = first; n < first + run; n += width) {
      const auto partner = hn::TableLookupLanes(hn::Load(tag, b + (n ^ flips)), shuffle);
      const auto sign = hn::Load(tag, sign_at + (n - first));
      sum = hn::MulAdd(hn::Mul(hn::Load(tag, a + n), partner), sign, sum);
    }
    const double part = hn::GetLane(hn::SumOfLanes(tag, sum));
    total += size_of(first & signs) % 2 == 0 ? part : -part;
  }
  return total;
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

}  // namespace outcore::quantum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace outcore::quantum {

HWY_EXPORT(weigh_either);
HWY_EXPORT(overlap_either);

Weight weigh(Precision precision, const std::byte* amplitudes, int qubits) {
  return HWY_DYNAMIC_DISPATCH(weigh_either)(precision, amplitudes, bit(qubits + 1));
}

double signed_overlap(Precision precision, const std::byte* a, const std::byte* b, int qubits,
                      Mask flips, Mask signs) {
  return HWY_DYNAMIC_DISPATCH(overlap_either)(precision, a, b, bit(qubits + 1), flips, signs);
}

}  // namespace outcore::quantum
#endif
