/// Tells the formats apart.

#include "formats/sparse/entry_source.h"

#include "formats/sparse/sources.h"
#include "formats/sparse/zip_directory.h"

namespace outcore {
namespace {

enum class Format : std::uint8_t { npz, npy, market, dimacs, other_text };

Format format_of_text(const File& file) {
  LineReader lines(file);
  for (int above = 0; above <= most_lines_above_banner;) {
    const std::optional<std::string_view> line = lines.next();
    if (!line) break;
    if (line->starts_with(npy_magic)) lines.refuse("it is a gzipped .npy file; gunzip it first");
    if (line->find('\0') != std::string_view::npos) break;
    if (is_market_banner(*line)) return Format::market;
    if (sources::is_dimacs_problem(*line)) return Format::dimacs;
    if (!sources::is_dimacs_comment(*line)) ++above;
  }
  return Format::other_text;
}

Format format_of(const File& file, SparseRole role) {
  if (file.size() == 0 && role == SparseRole::graph) return Format::other_text;
  if (is_archive(file)) return Format::npz;
  return starts_as_npy(file) ? Format::npy : format_of_text(file);
}

/// Of a file on its own, which could also be a dense matrix.
bool lists_edges(const NpyArray& array, EntryValues values) {
  if (array.shape.size() != 2 || (array.shape[1] != 2 && array.shape[1] != 3)) return false;
  if (array.shape[0] != array.shape[1]) return true;
  return array.shape[1] == 2 && array.type.is_integer() && values != EntryValues::lengths;
}

sources::SourcePointer open_one(const std::filesystem::path& path, SparseRole role,
                                EntryValues values, const OpenFile& open) {
  if (is_folder(path)) return sources::open_csr_folder(path, values, open);
  std::shared_ptr<File> file = open(path);
  const Format format = format_of(*file, role);
  const bool graph = role == SparseRole::graph;
  if (format == Format::npz) return sources::open_npz(file, values);
  if (format == Format::dimacs) return sources::open_dimacs(std::move(file), values);
  if (format == Format::npy && !(graph && lists_edges(read_npy_array(*file), values))) {
    return sources::open_dense(file, role, values);
  }
  if (format == Format::market || !graph) {
    return sources::open_market(std::move(file), role, values);
  }
  return sources::open_edge_list({{file, format != Format::npy}}, values);
}

}  // namespace

std::unique_ptr<EntrySource> open_entry_source(std::span<const std::filesystem::path> paths,
                                               SparseRole role, EntryValues values,
                                               const OpenFile& open) {
  if (paths.empty()) throw Error(ErrorKind::bad_input, "no input file was given");
  if (paths.size() == 1) return open_one(paths[0], role, values, open);
  if (role == SparseRole::matrix) {
    sources::refuse(paths[1], "a matrix is one file; only edge lists come in several");
  }
  std::vector<sources::EdgeFile> files;
  for (const std::filesystem::path& path : paths) {
    const std::shared_ptr<File> file = is_folder(path) ? nullptr : open(path);
    const std::optional<Format> format =
        file ? std::optional(format_of(*file, role)) : std::nullopt;
    if (format != Format::npy && format != Format::other_text) {
      sources::refuse(path, "it holds a whole graph; only edge lists come in several files");
    }
    files.push_back({file, format != Format::npy});
  }
  return sources::open_edge_list(files, values);
}

bool is_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

bool is_archive(const File& file) { return sources::starts_as_zip(file); }

}  // namespace outcore
