/// What each CUDA thread does in a sweep. A block of threads holds a chunk in shared memory. The
/// tests run the same code on the host.
#pragma once

#include <cuda_runtime_api.h>

#include "workloads/quantum/kernels/sweep.h"

namespace outcore::quantum {

/// The pointers are the device's.
template <class T>
struct DeviceSweep {
  Chunks chunks;
  GroupPlace place;
  Pair<T>* const* blocks;
  const Step* steps;
  const Step* steps_end;
  const Pair<T>* matrices;
  const Phase* phases;
};

template <class T>
void launch_sweep(cudaStream_t stream, const DeviceSweep<T>& sweep);

template <class T>
class SweepThread {
 public:
  static constexpr int thread_bits = 8;
  static constexpr unsigned threads = 1U << thread_bits;
  static constexpr int chunk_bits = gpu_chunk_qubits - (sizeof(T) == sizeof(float) ? 0 : 1);
  static constexpr unsigned half_size = bit(low_half_of(chunk_bits));

  struct Shared {
    Pair<T> amplitudes[bit(chunk_bits)];
    Pair<T> factors[2 * half_size];
  };

  constexpr SweepThread(const DeviceSweep<T>& sweep, Shared& shared, Mask chunk, unsigned number)
      : sweep_(sweep),
        shared_(shared),
        number_(number),
        qubits_(size_of(sweep.chunks.inner)),
        first_(deposit(chunk, sweep.chunks.outer)),
        word_(sweep.place.word_of(first_)) {}

  /// `together(work)` calls `work(thread)` for all of the block's threads, and waits for them.
  template <class Together>
  constexpr void run(const Together& together) const {
    together([](const SweepThread& thread) { thread.gather(); });
    for (const Step* next = sweep_.steps; next != sweep_.steps_end; ++next) {
      const Step step = *next;
      if (((word_ ^ step.ones) & step.controls & ~in_chunk) != 0) continue;
      if (step.targets == 0) together([&](const SweepThread& thread) { thread.find_factor(step); });
      together([&](const SweepThread& thread) { thread.apply(step); });
    }
    together([](const SweepThread& thread) { thread.scatter(); });
  }

 private:
  /// Calls `visit(n, amplitude in its block)` for this thread's indices n within the chunk.
  template <class Visit>
  constexpr void for_each_own(const Visit& visit) const {
    const Mask inner = sweep_.chunks.inner;
    const Mask later = inner & ~deposit(threads - 1, inner);
    const Mask own = first_ | deposit(number_, inner);
    const int shift = sweep_.place.block_qubits;
    Mask rest = 0;
    for (unsigned round = 0; round < bit(chunk_bits - thread_bits); ++round) {
      const unsigned n = round * threads + number_;
      if (n < bit(qubits_))
        visit(n, sweep_.blocks[(own | rest) >> shift][(own | rest) & below(shift)]);
      rest = next_subset(rest, later);
    }
  }

  constexpr void gather() const {
    for_each_own([&](unsigned n, const Pair<T>& stored) { shared_.amplitudes[n] = stored; });
  }

  constexpr void scatter() const {
    const auto source_of = [&](unsigned n, int from, int to) {
      unsigned source = 0;
      for (int k = from; k < to; ++k) source |= (n >> k & 1U) << sweep_.chunks.source[k];
      return source;
    };
    const unsigned own = source_of(number_, 0, thread_bits);
    for_each_own([&](unsigned n, Pair<T>& stored) {
      stored = shared_.amplitudes[own | source_of(n, thread_bits, chunk_bits)];
    });
  }

  constexpr void find_factor(const Step& step) const {
    if (number_ >= 2 * half_size) return;
    const int half = low_half_of(qubits_);
    const bool high = number_ >= half_size;
    const Mask word = word_ | ((Mask{number_ % half_size} << (high ? half : 0)) & in_chunk);
    Pair<double> product{1, 0};
    for (unsigned n = step.first; n < step.first + step.count; ++n) {
      const Phase phase = sweep_.phases[n];
      const bool is_high = (phase.mask & in_chunk) >= bit(half);
      if (is_high == high && (word & phase.mask) == phase.ones) product = product * phase.factor;
    }
    shared_.factors[number_] = {static_cast<T>(product.re), static_cast<T>(product.im)};
  }

  /// Shares out the indices that have `ones` under `fixed`.
  template <class Visit>
  constexpr void for_each_index(Mask fixed, Mask ones, const Visit& visit) const {
    const auto free = static_cast<unsigned>(below(qubits_) & ~fixed);
    unsigned own = number_;
    unsigned later = threads;
    for (auto rest = static_cast<unsigned>(fixed & in_chunk); rest != 0; rest &= rest - 1) {
      const unsigned above = 0 - (rest & (0 - rest));
      own += own & above;
      later += later & above;
    }
    if (own >= bit(qubits_)) return;
    own |= static_cast<unsigned>(ones & in_chunk);
    const unsigned rounds = free & (0 - later);
    unsigned round = 0;
    do {
      visit(own | round);
    } while ((round = (round - rounds) & rounds) != 0);
  }

  constexpr void apply(const Step& step) const {
    const int targets = size_of(step.targets);
    if (targets == 1) return apply_matrices<2>(step);
    if (targets == 2) return apply_matrices<4>(step);
    if (targets == 3) return apply_matrices<8>(step);
    const int half = low_half_of(qubits_);
    for_each_index(step.controls, step.ones, [&](unsigned n) {
      const Pair<T> factor =
          shared_.factors[n & below(half)] * shared_.factors[half_size + (n >> half)];
      shared_.amplitudes[n] = shared_.amplitudes[n] * factor;
    });
  }

  template <unsigned Side>
  constexpr void apply_matrices(const Step& step) const {
    const auto targets = static_cast<unsigned>(step.targets);
    unsigned offsets[Side] = {};
    for (unsigned n = 1; n < Side; ++n) offsets[n] = (offsets[n - 1] - targets) & targets;
    const auto multiply = [&](const Pair<T>* matrix, unsigned first) {
      Pair<T> in[Side] = {};
      for (unsigned n = 0; n < Side; ++n) in[n] = shared_.amplitudes[first | offsets[n]];
      for (unsigned row = 0; row < Side; ++row) {
        Pair<T> sum = matrix[row * Side] * in[0];
        for (unsigned n = 1; n < Side; ++n) {
          const Pair<T> x = matrix[row * Side + n];
          sum = {sum.re + x.re * in[n].re - x.im * in[n].im,
                 sum.im + x.re * in[n].im + x.im * in[n].re};
        }
        shared_.amplitudes[first | offsets[row]] = sum;
      }
    };
    const auto inner = static_cast<unsigned>(step.selectors & in_chunk);
    const Pair<T>* matrices =
        sweep_.matrices + step.first + extract(word_, step.selectors) * Side * Side;
    if (inner != 0 || Side > 4) {
      for_each_index(step.targets | step.controls, step.ones, [&](unsigned first) {
        multiply(matrices + extract(first, inner) * Side * Side, first);
      });
    } else if constexpr (Side <= 4) {
      Pair<T> in_registers[Side * Side] = {};
      for (unsigned n = 0; n < Side * Side; ++n) in_registers[n] = matrices[n];
      for_each_index(step.targets | step.controls, step.ones,
                     [&](unsigned first) { multiply(in_registers, first); });
    }
  }

  const DeviceSweep<T>& sweep_;
  Shared& shared_;
  unsigned number_;
  int qubits_;
  Mask first_;
  Mask word_;
};

}  // namespace outcore::quantum
