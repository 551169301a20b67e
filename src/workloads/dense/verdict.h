/// When a direct solve's result can be trusted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>

#include "outcore/view.h"

namespace outcore::dense {

/// A solve refuses its own result.
struct Distrust : std::exception {
  enum class Cause : std::uint8_t {
    unstable,  ///< The backward error is far above rounding.
    singular,  ///< It is small, but the matrix magnifies it.
  };

  explicit Distrust(Cause why) : cause(why) {}
  Cause cause;
};

/// The largest backward error that the rounding of a stable solve explains.
constexpr double stable_backward_error(double epsilon, Index order) {
  return epsilon * std::max(100.0, static_cast<double>(order));
}

}  // namespace outcore::dense
