#pragma once

#include "outcore/operands.h"
#include "runtime/engine.h"

namespace outcore::detail {

/// An input that is ready to be read: a source, or an array of the runtime.
struct OpenArray {
  ArrayInfo info;
  std::shared_ptr<const ArraySource> source = {};
  Array array = {};
};

/// For one that is known to be a source.
inline OpenArray as_open_array(std::shared_ptr<const ArraySource> source) {
  return {source->info(), std::move(source)};
}

/// For a `.npy` file, as `starts_as_npy` tells.
OpenArray open_npy(const std::shared_ptr<File>& file);

/// Whether the path is that of a Zarr array or group, or of an HDF5 file, or goes on from one with
/// the name of an array in it.
bool is_array_store(const std::filesystem::path& path);

/// Throws if the input is a file of another kind than those that hold an array of any shape.
OpenArray open_array(Engine& engine, const Input& input);

}  // namespace outcore::detail
