/// TIFF files as inputs and as outputs.
#pragma once

#include "runtime/open_array.h"

namespace outcore::detail {

/// Whether the path is a folder that holds TIFF files, or a pattern such as `scan/view_*.tif`.
bool names_tiff_series(const std::filesystem::path& path);

OpenArray open_tiff(Engine& engine, const std::filesystem::path& series);
/// `is_tiff_file` must hold for the file.
OpenArray open_tiff(Engine& engine, const std::shared_ptr<File>& file);

/// As `sink_for`, for real images along a first axis. A name that has no extension or ends in a
/// slash is also a folder with a TIFF file for each image, and one image may be a `.tif` file.
std::shared_ptr<ArraySink> sink_for_images(Engine& engine, const Output& output,
                                           const ArrayInfo& info);

}  // namespace outcore::detail
