#include "outcore/array.h"

#include <fmt/ranges.h>

#include "outcore/runtime.h"
#include "runtime/array_state.h"
#include "support/parts.h"

namespace outcore {
namespace {

Cuts cuts_of_matrix(const ArrayShape& matrix, int axes) {
  if (matrix.is_swept())
    throw Error(ErrorKind::bad_input,
                "swept blocks are no tiles of an array: tasks must fill them");
  const auto [size, tile] = matrix.tiling;
  if (axes == 2) return {{size.rows, size.cols}, {tile.rows, tile.cols}};
  if (axes == 0) return {};
  return size.cols == 1 ? Cuts({size.rows}, {tile.rows}) : Cuts({size.cols}, {tile.cols});
}

/// The engine's grid has the first axis as its rows, and all the others as its columns.
ArrayShape shape_in_engine(const Cuts& cuts, Scalar scalar) {
  const auto fold = [](std::span<const Index> sizes) {
    return sizes.empty() ? Extent{1, 1} : Extent{sizes[0], product_of(sizes.subspan(1))};
  };
  const Extent tile = fold(cuts.tile());
  if (cuts.is_even() && cuts.axes() <= 2) return {{fold(cuts.shape()), tile}, bytes_of(scalar)};
  const Extent grid = fold(cuts.grid());
  return {.tiling = {{grid.rows * tile.rows, grid.cols * tile.cols}, tile},
          .element_bytes = bytes_of(scalar),
          .cuts = std::make_shared<const Cuts>(cuts)};
}

}  // namespace

Array Runtime::array(Scalar scalar, Cuts cuts) {
  auto bytes = static_cast<double>(bytes_of(scalar));
  for (std::size_t axis = 0; axis < cuts.axes(); ++axis) {
    bytes *= std::max(1.0, static_cast<double>(cuts.grid()[axis])) *
             static_cast<double>(cuts.tile()[axis]);
  }
  if (bytes > 0x1p60) {
    throw Error(ErrorKind::bad_input,
                fmt::format("an array of ({}) is out of range: its blocks take up to 2^60 bytes",
                            fmt::join(cuts.shape(), ", ")));
  }
  auto state = std::make_shared<detail::ArrayState>(engine_, shape_in_engine(cuts, scalar));
  return {std::move(state), scalar, std::move(cuts)};
}

Array::Array(std::shared_ptr<detail::ArrayState> state, Scalar scalar, Cuts cuts)
    : state_(std::move(state)),
      scalar_(scalar),
      cuts_(std::make_shared<const Cuts>(std::move(cuts))) {}

Array::Array(const std::shared_ptr<detail::ArrayState>& matrix, Scalar scalar, int axes)
    : Array(matrix, scalar, cuts_of_matrix(matrix->shape, axes)) {}

const Cuts& Array::cuts() const {
  if (!cuts_) throw Error(ErrorKind::bad_input, "an Array that refers to no array is used");
  return *cuts_;
}

Block<std::byte> Array::untyped_block(Index number) const {
  if (number < 0 || number >= cuts().blocks()) {
    throw Error(ErrorKind::bad_input,
                fmt::format("an array of {} blocks has no block {}", cuts().blocks(), number));
  }
  const Index columns = state_->shape.tiling.grid().cols;
  const Index row = number / columns;
  return {{state_.get(), row, number % columns}, state_->shape.extent_of(row, number % columns)};
}

Tiling Array::tiling() const {
  if (cuts().axes() <= 2 && cuts().is_even()) return state_->shape.tiling;
  throw Error(ErrorKind::bad_input,
              "only an array of at most two axes, in equal tiles, is a matrix");
}

void Array::require_scalar(Scalar wanted) const {
  if (scalar_ == wanted) return;
  throw Error(ErrorKind::bad_input, fmt::format("an array of {} is used as one of {}",
                                                name_of(scalar_), name_of(wanted)));
}

}  // namespace outcore
