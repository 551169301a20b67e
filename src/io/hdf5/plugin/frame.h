#pragma once

#include "io/hdf5/library.h"

namespace outcore::hdf5 {

/// See `Hdf5Library::make_frame`.
Hdf5Frame make_frame(const ArrayInfo& info, bool as_netcdf);

}  // namespace outcore::hdf5
