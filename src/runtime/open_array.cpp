#include "runtime/open_array.h"

#include "io/npy/header.h"
#include "io/tiff/tiff_file.h"
#include "runtime/internals.h"
#include "runtime/open_store.h"
#include "runtime/tiff_images.h"

namespace outcore::detail {

OpenArray open_npy(const std::shared_ptr<File>& file) { return as_open_array(npy_source(file)); }

OpenArray open_array(Engine& engine, const Input& input) {
  if (const Array* array = input.array()) {
    OpenArray opened{ArrayInfo{input.name(), array->shape(), array->scalar()}, nullptr,
                     engine.stand_in_for(*array)};
    Internals::of(opened.array).is_input = true;
    return opened;
  }
  if (const Input::Source* source = input.source()) {
    engine.input_sources.add(*source);
    return as_open_array(*source);
  }
  if (input.path() == nullptr)
    throw Error(ErrorKind::bad_input, input.name() + ": it is sparse, but a dense array is needed");
  if (is_array_store(*input.path())) return open_store(engine, *input.path());
  if (names_tiff_series(*input.path())) return open_tiff(engine, *input.path());
  const std::shared_ptr<File> file = engine.open_input(*input.path());
  if (starts_as_npy(*file)) return open_npy(file);
  if (is_tiff_file(*file)) return open_tiff(engine, file);
  throw Error(
      ErrorKind::bad_input,
      file->name() +
          ": it is not a .npy, Zarr or HDF5 file, nor a TIFF image; write one with numpy.save");
}

}  // namespace outcore::detail
