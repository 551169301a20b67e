/// A sparse matrix for many products. The adjoint's product spreads each row over the result, so it
/// needs no transposed copy.

#include "workloads/sparse/held_matrix.h"

#include <array>

#include "support/duration.h"
#include "support/scalars.h"
#include "workloads/common/tiles.h"
#include "workloads/sparse/matrix/multiply.h"

namespace outcore::sparse {
namespace {

/// y += pieceᴴ · x, where y is the tiles of the piece's slots from `first_slot` on.
template <class T>
void spread(const PieceView<T>& piece, std::uint32_t first_slot, View<const T> x, Views<T> y) {
  std::array<T*, Product::most_slots> tiles{};
  for (Index slot = 0; slot < y.size(); ++slot) tiles[slot] = y[slot].data;
  const Index width = x.cols;
  const auto place_of = [&, slots = y.size()](std::uint32_t index) -> T* {
    const std::uint32_t slot = (index >> piece.shift) - first_slot;
    return slot < slots ? tiles[slot] + (index & piece.mask()) * width : nullptr;
  };
  const auto add = [width](T* __restrict to, T value, const T* from) {
    if (width == 1) return (void)(*to += times(conjugate(value), *from));
    for (Index col = 0; col < width; ++col) to[col] += times(conjugate(value), from[col]);
  };
  const T* own = &x(piece.first_row, 0);
  for (std::uint32_t top = 0; piece.diagonals > 0 && top < piece.rows; top += piece.band_rows) {
    for (const Run& run : std::span(piece.run_list(), piece.runs)) {
      T* to = place_of(run.index);
      const std::uint32_t begin = std::max(top, run.begin);
      const Index count = Index{std::min(top + piece.band_rows, run.end)} - begin;
      if (to == nullptr || count <= 0) continue;
      const T* values = piece.values + piece.place_in_band(run.diagonal, begin);
      to += (begin - run.begin) * width;
      for (Index n = 0; n < count; ++n) add(to + n * width, values[n], own + (begin + n) * width);
    }
  }
  for (std::uint32_t row = 0; piece.diagonals == 0 && row < piece.rows; ++row) {
    for (std::size_t n = piece.offsets()[row], end = piece.offsets()[row + 1]; n < end; ++n) {
      if (T* to = place_of(piece.indices()[n])) add(to, piece.values[n], own + row * width);
    }
  }
}

template <class T>
class HeldPieces final : public workload::HeldMatrix {
 public:
  HeldPieces(Runtime& runtime, SparseMatrix matrix, const Needs& needs)
      : runtime_(runtime), matrix_(std::move(matrix)) {
    const auto [rows, cols] = matrix_.blocking.size;
    choose_width(runtime, needs, sizeof(T) * (rows + cols));
    multiplier_.emplace(runtime, matrix_, needs,
                        sizeof(T) * matrix_.blocking.tile.rows * most_width);
  }

  void record(Graph& graph, const workload::Application& application) const override {
    graph.reserve(matrix_.heap_bytes());
    const Extent tile{matrix_.blocking.tile.rows, application.x.cols};
    const auto x = workload::temporary<T>(runtime_, graph, {application.x.rows, tile.cols}, tile);
    const auto y = workload::temporary<T>(runtime_, graph, {application.y.rows, tile.cols}, tile);
    application.adjoint ? record_adjoint(graph, application, x, y)
                        : record_product(graph, application, x, y);
  }

 private:
  /// A tile is taken when it is first needed, so that it is still in the cache.
  void record_product(Graph& graph, const workload::Application& application, const Matrix<T>& x,
                      const Matrix<T>& y) const {
    const Index side = matrix_.blocking.tile.rows;
    std::vector<bool> is_taken(x.grid().rows);
    for (Index strip = 0; strip < matrix_.blocking.strips(); ++strip) {
      for (const Piece& piece : matrix_.strip(strip)) {
        for (const std::uint32_t tile : piece.tiles) {
          if (!is_taken[tile])
            application.take(graph, x(tile, 0), tile * side, matrix_.position_of(strip));
          is_taken[tile] = true;
        }
      }
      multiplier_->record(graph, strip, x, 0, y(strip, 0), false);
      application.give(graph, y(strip, 0), strip * side);
    }
  }

  /// Neighbouring strips change the same tiles, so the workers get strips that lie far apart.
  std::vector<Index> strips_apart() const {
    constexpr Index stretches = 8;
    const Index length = matrix_.blocking.strips() / stretches + 1;
    std::vector<Index> order;
    for (Index first = 0; first < length; ++first) {
      for (Index strip = first; strip < matrix_.blocking.strips(); strip += length)
        order.push_back(strip);
    }
    return order;
  }

  void record_adjoint(Graph& graph, const workload::Application& application, const Matrix<T>& x,
                      const Matrix<T>& y) const {
    const Index side = matrix_.blocking.tile.rows;
    std::vector<Index> pieces_left(y.grid().rows);
    for (const Piece& piece : matrix_.pieces) {
      for (const std::uint32_t tile : piece.tiles) ++pieces_left[tile];
    }
    for (Index tile = 0; tile < y.grid().rows; ++tile) {
      if (pieces_left[tile] == 0) application.give(graph, y(tile, 0), tile * side);
    }
    for (const Index strip : strips_apart()) {
      application.take(graph, x(strip, 0), strip * side, matrix_.position_of(strip));
      for (const Piece& piece : matrix_.strip(strip)) {
        record_spreading(graph, piece, x(strip, 0), y);
        for (const std::uint32_t tile : piece.tiles) {
          if (--pieces_left[tile] == 0) application.give(graph, y(tile, 0), tile * side);
        }
      }
    }
  }

  void record_spreading(Graph& graph, const Piece& piece, Block<T> x, const Matrix<T>& y) const {
    const std::size_t at_once = multiplier_->most_slots();
    for (std::size_t first = 0; first < piece.tiles.size(); first += at_once) {
      std::vector<Block<T>> tiles;
      for (std::size_t slot = first; slot < std::min(first + at_once, piece.tiles.size()); ++slot)
        tiles.push_back(y(piece.tiles[slot], 0));
      graph.task("spread", read(matrix_.block(piece)), read(x), update(std::move(tiles)))
          .touches(
              static_cast<double>(piece.bytes<T>() + sizeof(T) * piece.entries * x.extent.cols))
          .near(matrix_.position_of(piece.strip))
          .cpu([&piece, first](View<const std::byte> block, View<const T> from, Views<T> to) {
            spread(PieceView<T>(piece, block.data), static_cast<std::uint32_t>(first), from, to);
          });
    }
  }

  mutable Runtime runtime_;
  SparseMatrix matrix_;
  std::optional<Multiplier> multiplier_;
};

}  // namespace

std::unique_ptr<workload::HeldMatrix> hold(Runtime& runtime, const Input& a, Scalar scalar,
                                           std::optional<Index> tile) {
  const Stopwatch watch;
  const SparseFile file(runtime, a, {});
  const Blocking blocking(runtime, file.header().size, bytes_of(scalar), tile);
  Requirements wanted(runtime, file);
  // The plans for the matrix and for its adjoint are both kept.
  wanted.add_products(blocking, file.outline().entries, 2);
  const std::uint64_t tiles = 2 * (blocking.strips() + blocking.col_tiles());
  wanted.add_plan(tiles, tiles + blocking.most_pieces(file.outline().entries));
  const std::uint64_t task = blocking.most_piece_bytes() +
                             (1 + least_slots) * block_bytes(bytes_of(scalar) * blocking.tile.rows);
  wanted.host_task = std::max(blocking.room_to_build(), task);
  wanted.device_task = is_complex(scalar) ? 0 : task;
  const Needs needs = require(wanted);
  return with_scalar(scalar, [&]<class T>(T) -> std::unique_ptr<workload::HeldMatrix> {
    SparseMatrix matrix = build_matrix<T>(runtime, file,
                                          file.sort(runtime, SparseFile::Direction::as_given,
                                                    wanted.plan_bytes + blocking.room_to_build()),
                                          blocking);
    const SparseReport report{matrix.entries, matrix.bytes, 0, watch.seconds()};
    auto held = std::make_unique<HeldPieces<T>>(runtime, std::move(matrix), needs);
    held->report = {
        scalar, blocking.size, blocking.tile, needs.least_memory, {}, needs.least_device_memory,
        report};
    return held;
  });
}

}  // namespace outcore::sparse
