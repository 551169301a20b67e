/// The arrays of a `.npz` file: a sparse matrix from SciPy, or one dense array.
#pragma once

#include "io/entries/scipy_matrix.h"

namespace outcore::sources {

/// It then turns to direct I/O.
ScipyMatrix sparse_matrix_in(const std::shared_ptr<File>& file);

/// The array of a file that holds only one. It then turns to direct I/O. Throws if the file is some
/// other ZIP archive.
std::optional<StoredArray> only_array_in(const std::shared_ptr<File>& file);

}  // namespace outcore::sources
