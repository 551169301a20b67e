/// The arrays of a sparse matrix from SciPy, in a `.npz` file or anywhere else.
#pragma once

#include "io/entries/array_stream.h"
#include "outcore/operands.h"

namespace outcore::sources {

struct ScipyMatrix {
  using Format = SparseArrays::Format;
  enum class Member : std::uint8_t { data, minor, major };

  /// Opens the members that it needs, and checks that their shapes agree.
  ScipyMatrix(std::string of, Format stored_as, const std::vector<Index>& shape,
              const std::function<StoredArray(Member)>& open);
  explicit ScipyMatrix(const SparseArrays& arrays);

  /// Whether a place stands for several elements of `data`, whose zeros are padding.
  bool is_padded() const { return format == Format::bsr || format == Format::dia; }

  std::string name;
  Format format;
  bool is_vector;  ///< It counts as a column, and only `minor` gives its places.
  Extent size;
  Extent block{1, 1};  ///< What a place stands for. A diagonal counts as a row.
  StoredArray data;
  StoredArray minor;  ///< One for each place: `indices`, `col` or `offsets`.
  StoredArray major;  ///< `indptr` or `row`; nothing for diagonals or a vector.
};

}  // namespace outcore::sources
