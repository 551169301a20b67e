#pragma once

#include <gmock/gmock.h>

#include "outcore/error.h"

namespace outcore::testing {

/// Matches a callable that throws an `Error` of this kind, with `words` in its message.
inline auto fails_with(ErrorKind kind, const std::string& words) {
  using namespace ::testing;  // NOLINT(google-build-using-namespace)
  return Throws<Error>(
      AllOf(Property(&Error::kind, kind), Property(&Error::what, HasSubstr(words))));
}

}  // namespace outcore::testing
