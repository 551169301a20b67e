/// TIFF files: a single image, a stack of images in one file, or a file for each image.
#pragma once

#include "backends/disk/input_folder.h"
#include "io/chunks/store.h"
#include "io/tiff/library.h"
#include "support/units.h"

namespace outcore {

/// What the plug-in and its libraries add to a process. All calls below but the first load it.
constexpr std::uint64_t tiff_loading_bytes = 3 * mib;

bool is_tiff_file(const File& file);

/// It has two axes if the file has one image, and otherwise three.
StoredArray open_tiff_file(const std::shared_ptr<File>& file);
/// It has three axes. `name` is what messages call it. Every file's header is checked.
StoredArray open_tiff_series(const std::string& name, std::shared_ptr<const InputFolder> folder,
                             std::vector<std::string> files);

/// For an image of the last two axes.
TiffFrame make_tiff_frame(const ArrayInfo& info);

}  // namespace outcore
