/// A matrix that does not exist yet, named as in `general:100000:c128`.
#pragma once

#include <optional>
#include <string>

#include "io/npy/header.h"

namespace outcore::detail {

struct Description {
  RawArray array;  ///< Of the file that would hold it.
  bool positive_definite = false;

  /// None unless `text` starts with `spd:` or `general:`. Then it throws if the rest is wrong.
  static std::optional<Description> parse(const std::string& text);
};

}  // namespace outcore::detail
