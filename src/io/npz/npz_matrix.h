/// The arrays of a `.npz` file: a sparse matrix from SciPy, or one dense array.
#pragma once

#include "io/entries/array_stream.h"

namespace outcore::sources {

struct NpzMatrix {
  enum class Format : std::uint8_t { csr, csc, coo, bsr, dia, vector };

  /// Checks that the arrays' shapes agree, and turns to direct I/O.
  static NpzMatrix open(const std::shared_ptr<File>& file);

  /// Whether a place stands for several elements of `data`, whose zeros are padding.
  bool is_padded() const { return format == Format::bsr || format == Format::dia; }

  Format format = Format::csr;
  Extent size;
  Extent block{1, 1};  ///< What a place stands for. A diagonal counts as a row.
  StoredArray major;   ///< `indptr` or `row`; nothing for diagonals or a vector.
  StoredArray minor;   ///< One for each place: `indices`, `col` or `offsets`.
  StoredArray data;
};

/// The array of a file that holds only one. It then turns to direct I/O. Throws if the file is some
/// other ZIP archive.
std::optional<StoredArray> only_array_in(const std::shared_ptr<File>& file);

}  // namespace outcore::sources
