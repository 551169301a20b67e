#include "io/foreign.h"

#include <algorithm>
#include <array>
#include <vector>

#include "io/factors/directory.h"
#include "io/npy/header.h"
#include "io/text/line_reader.h"
#include "support/text.h"
#include "support/units.h"

namespace outcore {
namespace {

using namespace std::string_view_literals;  // NOLINT(google-build-using-namespace)

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  const char* refusal;
};

constexpr const char* classic_netcdf =
    "it is a classic NetCDF file; make it NetCDF-4 with nccopy -k nc4, or open it in Python";

constexpr std::array signatures{
    Signature{0, npy_magic, "it is a gzipped .npy file; gunzip it first"},
    Signature{0, factor_magic,
              "it is a factor file, which can only stand for A in a solve, and not gzipped"},
    Signature{0, "PK\3\4", "it is a gzipped zip archive; gunzip it first"},
    Signature{257, "ustar", "it is a tar archive; extract it with tar -xf, and name a file in it"},
    Signature{4, "1AY&SY", "it is compressed with bzip2; unpack it with bunzip2"},
    Signature{0, "\xfd\x37zXZ", "it is compressed with xz; unpack it with unxz"},
    Signature{0, "\x28\xb5\x2f\xfd", "it is compressed with Zstandard; unpack it with unzstd"},
    Signature{0, "7z\xbc\xaf", "it is a 7-Zip archive; extract it, and name a file in it"},
    Signature{0, "\x89HDF", "it is an HDF5 file, which is read only by itself, and not gzipped"},
    Signature{0, "CDF\1", classic_netcdf},
    Signature{0, "CDF\2", classic_netcdf},
    Signature{0, "CDF\5", classic_netcdf},
    Signature{0, "PAR1\x15",
              "it is a Parquet file; save it as CSV, or give it to outcore.graph in Python"},
    Signature{0, "ARROW1\0"sv, "it is a Feather file; save it as CSV, or pass it as a DataFrame"},
    Signature{0, "\xd0\xcf\x11\xe0", "it is an Excel workbook; save the sheet as CSV"},
    Signature{0, "# Created by Octave",
              "it is in Octave's own text format; write the matrix with save -ascii or mmwrite"},
};

/// Pajek's `*Vertices 7`, for example, whatever its case and its blanks.
struct Opening {
  std::string_view text;
  const char* format;
};

constexpr std::array openings{
    Opening{"*vertices", "Pajek"},
    Opening{"*network", "Pajek"},
    Opening{"<?xml", "GraphML or GEXF"},
    Opening{"<graphml", "GraphML"},
    Opening{"<gexf", "GEXF"},
    Opening{"graph[", "GML"},
    Opening{"{\"", "JSON"},
    Opening{"[{", "JSON"},
};

/// The fourth line of a Harwell-Boeing or Rutherford-Boeing file lists Fortran formats, and its
/// third starts with the matrix's type, such as RSA.
bool is_harwell_boeing(const std::vector<std::string>& lines) {
  if (lines.size() < 4 || lines[2].size() < 3 || !lines[3].starts_with('(')) return false;
  const auto is_in = [](char c, std::string_view set) { return set.find(c) != set.npos; };
  return is_in(lines[2][0], "rcpiq") && is_in(lines[2][1], "suhzr") && is_in(lines[2][2], "ae");
}

/// The first lines that hold more than a comment, in lower case and without blanks.
std::vector<std::string> squeezed_lines(std::string_view text) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::vector<std::string> lines(1);
  for (const char c : lower_case(text)) {
    if (c != '\n' && c != '\r') {
      if (c != ' ' && c != '\t') lines.back() += c;
    } else if (lines.back().empty() || lines.back()[0] == '%' || lines.back()[0] == '#') {
      lines.back().clear();
    } else {
      lines.emplace_back();
    }
  }
  return lines;
}

const char* graph_format_of(const std::vector<std::string>& lines) {
  const std::string start = lines[0] + (lines.size() > 1 ? lines[1] : "");
  for (const auto& [text, format] : openings) {
    if (start.starts_with(text)) return format;
  }
  const bool opens_body = lines[0].ends_with('{') || (lines.size() > 1 && lines[1] == "{");
  for (const std::string_view keyword : {"digraph", "graph", "strict"}) {
    if (start.starts_with(keyword) && opens_body) return "Graphviz";
  }
  const bool is_gml = lines.size() > 2 && start.starts_with("creator\"") &&
                      (lines[1].starts_with("graph") || lines[2].starts_with("graph"));
  return is_gml ? "GML" : nullptr;
}

}  // namespace

void refuse_foreign_format(const File& file) {
  const auto refuse = [&](const std::string& cause) {
    throw Error(ErrorKind::bad_input, file.name() + ": " + cause);
  };
  LineReader reader(file);
  const std::string_view start = reader.peek().substr(0, page_bytes);
  for (const auto& [offset, bytes, refusal] : signatures) {
    if (start.substr(std::min(offset, start.size())).starts_with(bytes)) refuse(refusal);
  }
  const bool is_binary = start.find('\0') != std::string_view::npos;
  if (is_binary && (start.starts_with("MATLAB") || lower_case(file.name()).ends_with(".mat"))) {
    refuse(
        "it is a MATLAB file; load it with scipy.io.loadmat, and write the matrix with numpy.save "
        "or scipy.sparse.save_npz");
  }
  if (is_binary) refuse("it is neither a .npy or .npz file nor text in UTF-8");
  const std::vector<std::string> lines = squeezed_lines(start);
  if (is_harwell_boeing(lines)) {
    refuse(
        "it is a Harwell-Boeing or Rutherford-Boeing file; take the matrix in Matrix Market "
        "format, or load it with scipy.io.hb_read and write it with scipy.sparse.save_npz");
  }
  if (const char* format = graph_format_of(lines)) {
    refuse(fmt::format(
        "it is a {} file; load the graph with NetworkX, and write it with networkx.write_edgelist",
        format));
  }
}

}  // namespace outcore
