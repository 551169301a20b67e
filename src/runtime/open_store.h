/// Zarr and HDF5 as inputs. An array in one is named by going on with the path, as in
/// `scan.h5/exchange/data`.
#pragma once

#include "runtime/open_array.h"

namespace outcore::detail {

enum class StoreValues : std::uint8_t {
  unpacked,
  raw,  ///< The stored numbers, for a caller that applies the attributes by rules of its own.
};

/// `is_array_store` must hold for the path.
OpenArray open_store(Engine& engine, const std::filesystem::path& path,
                     StoreValues values = StoreValues::unpacked);

/// Whether the path goes on from a store with the name of an array that is in it.
bool has_store_array(Engine& engine, const std::filesystem::path& path);

/// Takes what libhdf5 needs out of the budget. It is called before that is loaded.
void reserve_for_hdf5(Engine& engine);

}  // namespace outcore::detail
