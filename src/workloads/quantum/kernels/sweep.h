/// What the kernels are given. CUDA device code includes it too.
///
/// A sweep takes each chunk of a group into fast memory, applies its steps there, and puts it back.
/// A step's masks are over a *word*: an index within the chunk and, above that, the index in the
/// state of the chunk's first amplitude.
#pragma once

#include <array>
#include <vector>

#include "outcore/view.h"
#include "workloads/quantum/bits.h"

namespace outcore::quantum {

/// The lowest positions never change their qubits, so that amplitudes move as whole vectors.
inline constexpr int vector_qubits = 4;
/// A wider gate costs more than the narrow ones that it could replace.
inline constexpr int most_targets = 3;
/// In single precision: 512 KiB of a core's cache, and 32 KiB of a GPU's shared memory.
inline constexpr int most_chunk_qubits = 16;
inline constexpr int gpu_chunk_qubits = 12;
inline constexpr int most_qubits = 64 - most_chunk_qubits;
inline constexpr Mask in_chunk = below(most_chunk_qubits);

template <class T>
struct alignas(2 * sizeof(T)) Pair {
  T re;
  T im;

  constexpr Pair operator*(Pair b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
};

/// Multiplies the amplitudes whose word has `ones` under `mask`.
struct Phase {
  Mask mask;
  Mask ones;
  Pair<double> factor;
};

/// It acts where the word has `ones` under `controls`. With targets, it is one of the matrices from
/// `first` on, chosen by the `selectors`. Without, it is `count` phases from `first` on, each of
/// which looks at only one half of the index within the chunk.
struct Step {
  Mask targets;
  Mask selectors;
  Mask controls;
  Mask ones;
  std::uint32_t first;
  std::uint32_t count;
};

constexpr int low_half_of(int chunk_qubits) {
  return chunk_qubits < 2 * vector_qubits ? vector_qubits : (chunk_qubits + 1) / 2;
}

/// Its masks are over the index within a group.
struct Chunks {
  Mask inner = 0;
  /// The others, less those of qubits that are still 0: chunks where they are 1 hold only zeros.
  Mask outer = 0;
  /// Bit `n` of the index within a chunk was bit `source[n]` before the sweep.
  std::array<std::uint8_t, most_chunk_qubits> source = {};

  constexpr Index count() const { return Index{1} << size_of(outer); }
};

/// For two states ψ and λ: the sums of conj(λ[row]) ψ[column], laid out as a gate's values.
struct Probe {
  Step sums;           ///< `count` of them, from `first` on.
  std::size_t before;  ///< The number of the step that follows it.
};

struct Sweep {
  Chunks chunks;
  std::vector<Step> steps = {};
  std::vector<Pair<double>> matrices = {};
  std::vector<Phase> phases = {};
  std::vector<Probe> probes = {};
};

/// Where a group lies in the state.
struct GroupPlace {
  int block_qubits;
  Mask local;  ///< Positions.
  Mask first;  ///< The index of its first amplitude.

  constexpr Mask word_of(Mask in_group) const {
    return (first | deposit(in_group, local)) << static_cast<unsigned>(most_chunk_qubits);
  }
};

}  // namespace outcore::quantum
