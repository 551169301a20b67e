/// The TIFF files of a folder whose names differ only in their numbers. A pattern such as
/// `view_*.tif` names such a series, with a star for each number.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace outcore {

bool has_tiff_extension(const std::filesystem::path& path);

/// Those of the series in a folder, each with its number of files. There are none if `folder` is
/// something else.
std::map<std::string, std::size_t> tiff_patterns_in(const std::filesystem::path& folder);

/// Those of `names` that match `pattern`, in the order of their numbers. A star matches any text.
/// Without a pattern, there must be only one series. It throws if the numbers have a gap.
std::vector<std::string> choose_tiff_series(const std::filesystem::path& folder,
                                            std::vector<std::string> names,
                                            const std::string& pattern);

}  // namespace outcore
