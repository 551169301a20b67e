#pragma once

#include "backends/disk/file.h"
#include "outcore/view.h"

namespace outcore {

/// Draws finite values as a PNG, a pixel for each: from dark to light, or where they have both
/// signs, from blue through white at zero to red. A single row is drawn as a curve.
template <class T>
void write_picture(const File& file, View<const T> values);

}  // namespace outcore
