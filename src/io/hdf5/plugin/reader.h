#pragma once

#include "io/hdf5/library.h"

namespace outcore::hdf5 {

/// See `Hdf5Library::open`.
std::unique_ptr<Hdf5File> open_reader(const std::string& name, std::uint64_t bytes,
                                      Hdf5Library::Read read);

}  // namespace outcore::hdf5
