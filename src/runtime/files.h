/// What built-in workloads ask of their files, beyond `MatrixFile` and `ArrayOutput`.
#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/entries.h"
#include "outcore/graph_input.h"
#include "outcore/matrix_file.h"
#include "outcore/runtime.h"
#include "outcore/text_input.h"
#include "support/text.h"

namespace outcore {

class File;

/// As `Runtime::open`, for a job that needs a certain shape.
MatrixFile open_matrix(Runtime& runtime, const Input& input, const ExpectedShape& shape);

/// A graph as the matrix of its edges' lengths, for `load_lengths`.
struct GraphMatrix {
  MatrixFile file;
  GraphReading reading;
};
/// A list of edges is read through, and its distinct ids, in rising order, are its vertices.
GraphMatrix open_graph(Runtime& runtime, const Inputs& inputs, const GraphInput& input,
                       bool undirected, bool zero_edges);
/// For a reader of the workload's own. While it is open, no graph of this runtime overwrites it.
std::shared_ptr<File> open_input_file(Runtime& runtime, const std::filesystem::path& path);
/// All of a small input, such as a program. No graph of this runtime will overwrite it.
std::string read_text(Runtime& runtime, const TextInput& input, std::uint64_t most_bytes);

/// The same one-dimensional file, counted as a row.
MatrixFile as_row(const MatrixFile& file);
/// Whether the header itself says that the matrix equals its conjugate transpose.
bool declared_hermitian(const MatrixFile& file);
/// Whether it is only a description, which can be planned with but not read.
bool is_description(const MatrixFile& file);

/// The number of the first row in the file's own convention: 1 for Matrix Market and DIMACS.
Index first_index(const MatrixFile& file);
/// The labels that a table in text gives its rows, for axis 0, or its columns.
LabelDigest labels_of(const MatrixFile& file, int axis);
/// What a dense input says of itself, or else null.
const ArrayInfo* info_of(const MatrixFile& file);
/// Whether it is a graph whose vertices have ids of their own.
bool has_ids(const MatrixFile& file);
/// What the file calls a row: its id, or its number.
std::string name_of_row(const MatrixFile& file, Index row);

/// Whether `read_corner` reads little. It must read all of a sparse file.
bool is_corner_at_hand(const MatrixFile& file);
/// The leading `side` by `side` elements, row by row. There are none if only a task could read them
/// within the budget, as from an `Array` or a large chunk.
std::vector<std::complex<double>> read_corner(const MatrixFile& file, Index side);

/// The largest magnitude that the file's type allows, or 0 unless it holds integers. Booleans and
/// patterns count as integers. Repeated entries of a sparse file add up, so there it is infinite.
double bound_of_integers(const MatrixFile& file);

/// The type in which to compute with all of `files`: NumPy's promotion, and double precision where
/// all hold integers.
Scalar common_scalar(const std::vector<MatrixFile>& files);

/// Whether it takes an array of any shape: it is a sink, an `Array`, or a file whose name tells
/// such a format. Throws if such a file could not be written.
bool takes_any_array(Runtime& runtime, const Output& output);

/// The same for all names of one file, whether or not it exists yet.
inline std::filesystem::path identity_of(const std::filesystem::path& path) {
  return weakly_canonical(absolute(path));
}

/// In lower case, and with its dot.
inline std::string extension_of(const std::filesystem::path& path) {
  return lower_case(path.extension().native());
}

/// Whether an output of this name takes an array of any shape, with any values.
bool names_array_format(const std::filesystem::path& path);

/// Whether an `ArrayOutput` of this name is a picture.
inline bool is_picture(const std::filesystem::path& path) { return extension_of(path) == ".png"; }

}  // namespace outcore
