#include "io/entries/scipy_matrix.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/entries/sources.h"

namespace outcore::sources {
namespace {

Extent block_of(const ScipyMatrix& matrix) {
  const std::vector<Index>& shape = matrix.data.shape;
  const Index places = matrix.minor.shape[0];
  const bool has_diagonals = matrix.format == ScipyMatrix::Format::dia;
  if (has_diagonals && shape.size() == 2 && shape[0] == places) return {1, shape[1]};
  if (!has_diagonals && shape.size() == 3 && shape[0] == places && shape[1] > 0 && shape[2] > 0 &&
      matrix.size.rows % shape[1] == 0 && matrix.size.cols % shape[2] == 0) {
    return {shape[1], shape[2]};
  }
  refuse(matrix.data.name,
         fmt::format("its shape ({}) does not suit {} {} of a matrix of {} x {}",
                     fmt::join(shape, ", "), places, has_diagonals ? "diagonals" : "blocks",
                     matrix.size.rows, matrix.size.cols));
}

}  // namespace

ScipyMatrix::ScipyMatrix(std::string of, Format stored_as, const std::vector<Index>& shape,
                         const std::function<StoredArray(Member)>& open)
    : name(std::move(of)),
      format(stored_as),
      is_vector(shape.size() == 1 && !is_padded()),
      size(checked_size(name, is_vector ? std::vector<Index>{shape[0], 1} : shape)),
      data(open(Member::data)),
      minor(open(Member::minor)) {
  minor.require_indices();
  if (is_padded()) {
    block = block_of(*this);
  } else {
    data.require_length(minor.elements(), "one for each index");
  }
  if (is_vector || format == Format::dia) return;
  major = open(Member::major);
  major.require_indices();
  if (format == Format::coo) {
    major.require_length(minor.elements(), "one for each value");
  } else if (format == Format::csc) {
    major.require_length(size.cols + 1, "one more than there are columns");
  } else {
    major.require_length(size.rows / block.rows + 1, "one more than there are rows");
  }
}

ScipyMatrix::ScipyMatrix(const SparseArrays& arrays)
    : ScipyMatrix(arrays.name, arrays.format, arrays.shape, [&](Member member) {
        const auto n = static_cast<std::size_t>(member);
        const auto source = std::array{arrays.data, arrays.minor, arrays.major}[n];
        if (source) return StoredArray::of(source);
        refuse(arrays.name,
               fmt::format("it lacks its array `{}`", std::array{"data", "minor", "major"}[n]));
      }) {}

}  // namespace outcore::sources
