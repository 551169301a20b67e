#pragma once

namespace outcore::testing {

/// How many seeds a random test tries, or a count that grows with them. A sanitized build is
/// some thirty times slower.
constexpr int seeds(int usual) {
#ifdef NDEBUG
  return usual;
#else
  return usual / 10;
#endif
}

}  // namespace outcore::testing
