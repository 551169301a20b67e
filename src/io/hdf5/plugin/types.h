/// Element types as HDF5 describes them. Booleans and complex numbers are as h5py has them.
#pragma once

#include <optional>

#include "io/element_type.h"
#include "io/hdf5/plugin/handle.h"

namespace outcore::hdf5 {

Handle make_type(ElementType type, const Checker& check);

/// None for text, records, and numbers of unusual widths.
std::optional<ElementType> recognise_type(hid_t type, const Checker& check);

}  // namespace outcore::hdf5
