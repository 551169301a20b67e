#include "runtime/open_store.h"

#include "io/chunks/packing.h"
#include "io/hdf5/hdf5_file.h"
#include "io/zarr/zarr_source.h"
#include "runtime/files.h"
#include "runtime/open_array.h"

namespace outcore::detail {
namespace {

struct StorePath {
  explicit StorePath(std::filesystem::path path) : outer(std::move(path)) {
    std::error_code ignored;
    for (; outer.has_relative_path(); outer = outer.parent_path()) {
      if (!outer.has_filename()) continue;
      const std::filesystem::file_status status = std::filesystem::status(outer, ignored);
      is_file = is_regular_file(status);
      is_folder = is_directory(status);
      if (exists(status)) return;
      inner = outer.filename().string() + (inner.empty() ? "" : "/") + inner;
    }
  }

  std::filesystem::path outer;  ///< As much of the path as the file system has.
  std::string inner;            ///< The rest.
  bool is_file = false;
  bool is_folder = false;
};

}  // namespace

bool is_array_store(const std::filesystem::path& path) {
  const StorePath split(path);
  if (split.is_folder) return is_zarr_folder(split.outer);
  if (!split.is_file || extension_of(split.outer) == ".npy") return false;
  try {
    return is_hdf5_file(File::open(split.outer, std::make_shared<DiskMeter>()));
  } catch (const Error& error) {
    // The reader of other files says better why this one cannot be opened.
    if (error.kind() == ErrorKind::bad_input && split.inner.empty()) return false;
    throw;
  }
}

void reserve_for_hdf5(Engine& engine) {
  // A budget for the whole process has measured it if it is loaded. Any other budget counts it even
  // then, since this job's first look at its inputs may have loaded it. Ranks must all count alike.
  const bool is_counted = engine.options.whole_process && is_hdf5_loaded() &&
                          engine.team->size() == 1 && !engine.is_elsewhere();
  engine.input_sources.reserve_for_library(
      "hdf5", hdf5_working_bytes + (is_counted ? 0 : hdf5_loading_bytes), 0);
}

bool has_store_array(Engine& engine, const std::filesystem::path& path) {
  if (!is_array_store(path)) return false;
  const StorePath split(path);
  if (split.is_folder) {
    const auto role = split.inner.empty() ? role_of_zarr_folder(split.outer) : std::nullopt;
    return role && role != StoreMember::Role::no_array;
  }
  reserve_for_hdf5(engine);
  return has_hdf5_dataset(engine.files.open(split.outer), split.inner);
}

OpenArray open_store(Engine& engine, const std::filesystem::path& path, StoreValues values) {
  const StorePath split(path);
  InputSources& inputs = engine.input_sources;
  if (split.is_file) reserve_for_hdf5(engine);
  const StoredArray array = split.is_file
                                ? open_hdf5_array(engine.open_input(split.outer), split.inner)
                                : open_zarr_array(inputs.open_folder(
                                      find_zarr_array(split.outer, split.inner), split.outer));
  inputs.reserve_for_library("codecs", 0, array.heap_bytes);
  const auto source = values == StoreValues::raw ? as_stored(array.source) : array.source;
  inputs.add_stored(source, array.member);
  OpenArray opened = as_open_array(source);
  opened.info.axes = array.axes;
  return opened;
}

}  // namespace outcore::detail
