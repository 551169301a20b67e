/// Cutting a number of things into parts.
#pragma once

#include "outcore/view.h"

namespace outcore {

/// How many parts of `length` it takes to hold `count` things.
constexpr Index divide_up(Index count, Index length) { return (count + length - 1) / length; }

/// The length of the fewest parts of at most `longest`, if they are made nearly equal. `count` is
/// positive.
constexpr Index even_length(Index count, Index longest) {
  return divide_up(count, divide_up(count, longest));
}

}  // namespace outcore
