/// A sum or a maximum whose result does not depend on the order of its terms.
///
/// A sum is held exactly, in one long fixed-point number (Kulisch and Miranker, SIAM Review 28,
/// 1986). Subnormal terms count as zero.
#pragma once

#include <array>
#include <cstdint>

namespace outcore::stencil {

/// All zeros is that of no terms. The generated CUDA code declares it again.
struct Tally {
  std::uint64_t is_bad;  ///< A term was NaN, or a term of a sum was infinite.
  /// The greatest term's bits, mapped so that they rise with it.
  std::uint64_t greatest;
  /// Of 32 bits each, the lowest first, in units of 2^-1074. They are signed, and may hold carries.
  std::array<std::int64_t, 68> digits;

  void add(double term);
  void raise_to(double term);
  void include(const Tally& other);

  /// Correctly rounded. These two are NaN if it is bad.
  double sum() const;
  double max() const;

 private:
  void carry();
};

}  // namespace outcore::stencil
