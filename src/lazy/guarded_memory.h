#pragma once

#include <optional>

#include "outcore/lazy.h"

namespace outcore::lazy {

/// A second base of an `ArraySource` whose owner could have changed its elements. Where those lie
/// in the program's memory, a pass reads them in place, and has each part checked just before.
class GuardedMemory {
 public:
  virtual ~GuardedMemory() = default;

  /// There are none if they may only be read as a source.
  virtual std::optional<Elements> elements() const = 0;
  /// Throws if the part has changed. Any thread may call it.
  virtual void require_unchanged(const ArrayPart& part) const = 0;
};

}  // namespace outcore::lazy
