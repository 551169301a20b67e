/// The CPU's kernels. Amplitudes are complex numbers of the given precision.
#pragma once

#include <cstddef>

#include "outcore/kernel.h"
#include "outcore/scalar.h"
#include "workloads/quantum/kernels/sweep.h"

namespace outcore::quantum {

struct ChunkWork {
  const Sweep& sweep;
  GroupPlace place;
  Views<std::byte> blocks;
  std::byte* buffer;  ///< For one chunk, aligned for any vector.
};

/// The chunk with this number, of `sweep.chunks.count()`.
void sweep_chunk(Precision precision, const ChunkWork& work, Index number);

/// Sums of these do not depend on their order. They hold magnitudes below 4.
using FixedPoint = std::int64_t;
inline constexpr double fixed_point_one = 0x1p61;

/// Sweeps that chunk of two states, and adds to the real and imaginary parts of the probes' `sums`.
/// Other threads may add to them meanwhile.
void sweep_pair(Precision precision, const ChunkWork& state, const ChunkWork& image, Index number,
                FixedPoint* sums);

struct Weight {
  double sum;
  double max;  ///< Within a rounding.
};

/// Of the squared magnitudes of at least 2^`vector_qubits` amplitudes.
Weight weigh(Precision precision, const std::byte* amplitudes, int qubits);

/// The sum over all n of ±a[n] b[n ^ flips], negative where `n & signs` has an odd count of ones.
/// Here n counts the real and imaginary parts of 2^`qubits` amplitudes.
double signed_overlap(Precision precision, const std::byte* a, const std::byte* b, int qubits,
                      Mask flips, Mask signs);

/// Likewise, adds ±`factor` b[n ^ flips] to each a[n].
void add_signed(Precision precision, std::byte* a, const std::byte* b, int qubits, Mask flips,
                Mask signs, double factor);

inline void set_to_one(Precision precision, std::byte* amplitude) {
  precision == Precision::float32 ? void(*reinterpret_cast<std::complex<float>*>(amplitude) = 1)
                                  : void(*reinterpret_cast<std::complex<double>*>(amplitude) = 1);
}

inline std::complex<double> amplitude_at(Precision precision, const std::byte* amplitudes, Mask n) {
  return precision == Precision::float32
             ? std::complex<double>(reinterpret_cast<const std::complex<float>*>(amplitudes)[n])
             : reinterpret_cast<const std::complex<double>*>(amplitudes)[n];
}

}  // namespace outcore::quantum
