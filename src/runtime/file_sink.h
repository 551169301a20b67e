/// Sinks that are one file, of which any rank may write parts. The file's name is `info.name`.
#pragma once

#include "io/raw/raw_writer.h"
#include "outcore/store_options.h"
#include "runtime/engine.h"

namespace outcore::detail {

std::shared_ptr<ArraySink> raw_file_sink(Engine& engine, ArrayInfo info, RawFrame frame);

/// The array is the dataset `data`. An older file may hold no other. If the dataset has chunks, the
/// first rank writes all of them.
std::shared_ptr<ArraySink> hdf5_file_sink(Engine& engine, ArrayInfo info,
                                          const StoreOptions& options, bool as_netcdf);

/// Its parts are stretches of bytes, each in one piece. When it opens, one rank calls `start`,
/// which takes the file's space and writes what no task does.
std::shared_ptr<ArraySink> byte_file_sink(Engine& engine, const std::string& name,
                                          std::function<void(const File&)> start);

/// It takes a real array of two axes, in one piece.
std::shared_ptr<ArraySink> picture_sink(Engine& engine, ArrayInfo info);

}  // namespace outcore::detail
