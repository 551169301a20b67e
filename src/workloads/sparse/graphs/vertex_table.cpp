#include "workloads/sparse/graphs/vertex_table.h"

#include <algorithm>
#include <array>

#include "outcore/error.h"
#include "runtime/files.h"

namespace outcore::sparse {

char separator_for_table(const std::filesystem::path& path) {
  constexpr std::array other_formats{
      ".npy",  ".npz",   ".mtx",  ".mat",     ".parquet", ".pq",   ".feather", ".arrow",  ".orc",
      ".avro", ".xls",   ".xlsx", ".ods",     ".h5",      ".hdf5", ".hdf",     ".nc",     ".zarr",
      ".json", ".jsonl", ".pkl",  ".pickle",  ".pt",      ".rds",  ".db",      ".sqlite", ".xml",
      ".html", ".gml",   ".gexf", ".graphml", ".dot",     ".png",  ".pdf",     ".zip",    ".tar",
      ".tgz",  ".bz2",   ".xz",   ".zst",     ".7z"};
  const std::string extension = extension_of(extension_of(path) == ".gz" ? path.stem() : path);
  if (std::ranges::find(other_formats, extension) == other_formats.end())
    return extension == ".tsv" ? '\t' : ',';
  throw Error(ErrorKind::bad_input, path.string() + ": this output is a table of text, not " +
                                        extension + "; name it .csv, .tsv or .csv.gz");
}

std::string as_cell(std::string name) {
  const std::size_t start = name.find_first_not_of('\'');
  if (start != std::string::npos &&
      std::string_view("=+-@\t").find(name[start]) != std::string::npos)
    name.insert(0, 1, '\'');
  // Quotes also tell many readers that 007 is no number, and that #tag is no comment.
  if (name.find_first_of(",;\t\"#") == std::string::npos &&
      name.find_first_of("0123456789.%' ") != 0)
    return name;
  std::string cell = "\"";
  for (const char c : name) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace outcore::sparse
