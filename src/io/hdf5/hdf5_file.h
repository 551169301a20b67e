/// HDF5 files, among which are those of NetCDF-4.
#pragma once

#include "backends/disk/file.h"
#include "io/hdf5/library.h"
#include "outcore/store_options.h"
#include "support/units.h"

namespace outcore {

/// What the plug-in and its libraries add to a process when they are loaded, and when they work.
constexpr std::uint64_t hdf5_loading_bytes = 9 * mib;
constexpr std::uint64_t hdf5_working_bytes = 4 * mib;
/// All calls below but `is_hdf5_file` and `hdf5_filter_for` load it.
bool is_hdf5_loaded();

/// MATLAB's files do not count, as their matrices would be read transposed.
bool is_hdf5_file(const File& file);

bool has_hdf5_dataset(const File& file, const std::string& member);

/// `member` is the path of a dataset, or of a group that holds only one. The root's is empty.
StoredArray open_hdf5_array(const std::shared_ptr<File>& file, const std::string& member);

/// The filter that decodes the chunks of a dataset, unless they have no compressor.
std::optional<Hdf5Dataset::Filter> hdf5_filter_for(const Compressor& compressor,
                                                   const ArrayInfo& info);

Hdf5Frame make_hdf5_frame(const Hdf5Layout& layout);
/// `file` is new, and must outlive the result.
std::unique_ptr<Hdf5ChunkIndex> make_hdf5_index(const Hdf5Layout& layout, const File& file);

/// Throws if there is a file at `path` which holds other arrays than the one that would replace it.
void require_no_other_datasets(const std::filesystem::path& path);

}  // namespace outcore
