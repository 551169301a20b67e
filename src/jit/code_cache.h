#pragma once

#include <functional>
#include <string>

namespace outcore {

/// The bytes cached under `key`, or else those that `build` returns, which are then cached if the
/// cache can be written.
///
/// An entry is a line with its format's version and a CRC-32 of the rest, then the whole key, then
/// the bytes. It appears by a rename, so processes may race; one that does not match is built anew.
std::string cached_or_built(const std::string& key, const std::function<std::string()>& build);

}  // namespace outcore
