/// Pauli strings on a state's blocks. A string pairs each block with one other. Strings share a
/// pass while the differences of their pairs span no more than a group, however many qubits they
/// act on.
#pragma once

#include "workloads/quantum/kernels/host.h"
#include "workloads/quantum/readout/questions.h"
#include "workloads/quantum/state.h"

namespace outcore::quantum {

/// One pass.
struct Round {
  Gathering gathering;
  std::vector<std::size_t> terms = {};
};

/// The strings are over positions. The first round's gathering starts as `first`.
std::vector<Round> rounds_for(const Shape& shape, std::span<const Pauli> paulis, Gathering first);

/// A group, cut into pieces that stay in the cache while all strings visit them.
template <class Byte>
class Pieces {
 public:
  Pieces(const Shape& shape, const Gathering& gathering, Mask first, Views<Byte> blocks)
      : shape_(shape), gathering_(gathering), first_(first), blocks_(blocks) {}

  int qubits() const { return std::min(shape_.block, 13); }
  Index count() const { return blocks_.size() << within(); }
  Byte* data(Mask piece) const {
    return blocks_[piece >> within()].data + shape_.bytes_of(qubits()) * (piece & below(within()));
  }
  /// Of its first amplitude, in the state.
  Mask index(Mask piece) const {
    return gathering_.member(first_, piece >> within()) << shape_.block | (piece & below(within()))
                                                                              << qubits();
  }
  Mask partner(Mask piece, Mask flips) const {
    return piece ^ (extract(flips >> shape_.block, gathering_.pivots) << within() |
                    (flips & below(shape_.block)) >> qubits());
  }

 private:
  int within() const { return shape_.block - qubits(); }

  const Shape& shape_;
  const Gathering& gathering_;
  Mask first_;
  Views<Byte> blocks_;
};

/// A string as the kernels take it, for 2^`qubits` amplitudes from `index` on. There, the product
/// of the string and a state ψ has ±`sign` ψ[n ^ `flips`] at n, where n counts real and imaginary
/// parts.
struct PauliOnParts {
  PauliOnParts(Pauli pauli, Mask index, int qubits) {
    const int ys = size_of(pauli.flips & pauli.signs);
    const Mask crossed = ys % 2;
    flips = 2 * (pauli.flips & below(qubits)) + crossed;
    signs = 2 * (pauli.signs & below(qubits)) + crossed;
    sign = (ys / 2 + size_of(index & pauli.signs)) % 2 == 0 ? 1 : -1;
  }

  Mask flips;
  Mask signs;
  double sign;
};

}  // namespace outcore::quantum
