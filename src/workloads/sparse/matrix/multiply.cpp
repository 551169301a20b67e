#include "workloads/sparse/matrix/multiply.h"

#include <array>

#include "runtime/needs.h"
#include "runtime/tasks.h"
#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/sparse/kernels.h"

namespace outcore::sparse {
namespace {

/// The CPU's product for a piece of V and vectors of T, summed in Y.
template <class V, class T, class Y>
class HostProduct {
 public:
  HostProduct(const Product& product, const std::byte* block, Views<const T> x, View<Y> y)
      : product_(product),
        piece_(product.shape, block),
        slots_(static_cast<std::uint32_t>(x.size())),
        width_(y.cols),
        y_(y.data + piece_.first_row * y.cols) {
    for (Index slot = 0; slot < x.size(); ++slot) x_[slot] = x[slot].data;
  }
  /// For one column of a `Panel`.
  HostProduct(const Product& product, const std::byte* block, Views<const T> x, View<Y> y,
              Index column)
      : HostProduct(product, block, x, {column_of(y, column), y.rows, 1, 1}) {
    for (Index slot = 0; slot < x.size(); ++slot) x_[slot] = column_of(x[slot], column);
  }

  void run(std::uint32_t begin, std::uint32_t end) const {
    if (piece_.diagonals > 0) {
      for (std::uint32_t row = begin; row < end; row += PieceShape::band_rows) {
        of_band(row, std::min(end, row + PieceShape::band_rows));
      }
    } else if (width_ > 1 || !product_.takes_all_slots) {
      of_any_rows(begin, end);
    } else if (std::is_same_v<V, One> && piece_.entries > 0) {
      of_edges(begin, end);
    } else if (slots_ == 1) {
      of_rows(begin, end, [x = x_[0]](std::uint32_t index) { return x[index]; });
    } else {
      of_rows(begin, end, [this, shift = piece_.shift, mask = piece_.mask()](std::uint32_t index) {
        return x_[index >> shift][index & mask];
      });
    }
  }

 private:
  static Y term(const V* values, std::size_t n, T x) {
    if constexpr (std::is_same_v<V, One>) {
      return x;
    } else {
      return times<Y>(values[n], x);
    }
  }

  void clear(std::uint32_t begin, std::uint32_t end) const {
    if (product_.first_slot > 0) return;
    if (begin == 0 && piece_.continues) begin = 1;
    std::fill(y_ + begin * width_, y_ + end * width_, Y{});
  }

  template <class Element>
  void of_rows(std::uint32_t begin, std::uint32_t end, Element element) const {
    const std::uint32_t* offsets = piece_.offsets();
    const std::uint32_t* indices = piece_.indices();
    const V* values = piece_.values;
    Y sum = begin == 0 && piece_.continues ? y_[0] : Y{};
    for (std::size_t row = begin, n = offsets[begin]; row < end; ++row) {
      for (const std::size_t last = offsets[row + 1]; n < last; ++n)
        sum += term(values, n, element(indices[n]));
      y_[row] = std::exchange(sum, Y{});
    }
  }

  /// A graph's neighbours lie all over x, so each is asked for long before it is added.
  void of_edges(std::uint32_t begin, std::uint32_t end) const {
    static constexpr std::ptrdiff_t lead = 160;
    const std::uint32_t* last = piece_.indices() + piece_.entries - 1;
    of_rows(begin, end, [x = x_[0], last](const std::uint32_t& index) {
      __builtin_prefetch(x + (&index)[std::min(lead, last - &index)]);
      return x[index];
    });
  }

  void of_any_rows(std::uint32_t begin, std::uint32_t end) const {
    clear(begin, end);
    for (std::size_t row = begin; row < end; ++row) {
      Y* __restrict y = y_ + row * width_;
      for (std::size_t n = piece_.offsets()[row]; n < piece_.offsets()[row + 1]; ++n) {
        const std::uint32_t index = piece_.indices()[n];
        const std::uint32_t slot = (index >> piece_.shift) - product_.first_slot;
        if (slot >= slots_) continue;
        const T* x = x_[slot] + (index & piece_.mask()) * width_;
        for (Index col = 0; col < width_; ++col) y[col] += term(piece_.values, n, x[col]);
      }
    }
  }

  void of_band(std::uint32_t top, std::uint32_t bottom) const {
    clear(top, bottom);
    for (const Run& run : std::span(piece_.run_list(), piece_.runs)) {
      const std::uint32_t begin = std::max(top, run.begin);
      const Index count = Index{std::min(bottom, run.end)} - begin;
      const std::uint32_t slot = (run.index >> piece_.shift) - product_.first_slot;
      if (count <= 0 || slot >= slots_) continue;
      const V* values = piece_.values + piece_.place_in_band(run.diagonal, begin);
      const T* x = x_[slot] + ((run.index & piece_.mask()) + begin - run.begin) * width_;
      Y* __restrict y = y_ + begin * width_;
      if (width_ == 1) {
        for (Index n = 0; n < count; ++n) y[n] += term(values, n, x[n]);
        continue;
      }
      for (Index n = 0; n < count; ++n, x += width_, y += width_) {
        for (Index col = 0; col < width_; ++col) y[col] += term(values, n, x[col]);
      }
    }
  }

  const Product& product_;
  PieceView<V> piece_;
  std::uint32_t slots_;
  Index width_;
  Y* y_;
  std::array<const T*, Product::most_slots> x_;
};

template <class V, class T, class Y>
void multiply(Workers& workers, Index parts, const Product& product, const Panel* panel,
              const std::byte* block, Views<const T> x, View<Y> y) {
  const auto run = [&](std::uint32_t begin, std::uint32_t end) {
    if (panel == nullptr) return HostProduct<V, T, Y>(product, block, x, y).run(begin, end);
    // These rows stay in a core's cache while all the columns pass.
    constexpr std::uint32_t stretch = 8 * PieceShape::band_rows;
    for (std::uint32_t row = begin; row < end; row += stretch) {
      panel->for_each_active([&](Index column) {
        HostProduct<V, T, Y>(product, block, x, y, column).run(row, std::min(end, row + stretch));
      });
    }
  };
  const std::uint32_t rows = product.shape.rows;
  if (parts == 1) return run(0, rows);
  const Index each = (rows / parts / PieceShape::band_rows + 1) * PieceShape::band_rows;
  workers.parallel_for((rows + each - 1) / each, [&](Index part) {
    run(part * each, std::min<Index>(rows, (part + 1) * each));
  });
}

}  // namespace

Multiplier::Multiplier(Runtime& runtime, const SparseMatrix& matrix, const Needs& needs,
                       std::uint64_t x_tile_bytes)
    : matrix_(matrix) {
  const std::uint64_t room = std::min(needs.task_room, needs.host_room) / 4 * 3;
  const std::uint64_t spare = room - std::min(room, 2 * matrix.blocking.most_piece_bytes());
  most_slots_ = runtime.pin([&] {
    return std::clamp<std::size_t>(spare / block_bytes(x_tile_bytes), least_slots,
                                   Product::most_slots);
  });
}

template <class T, class Y>
void Multiplier::record(Graph& graph, Index strip, const Matrix<T>& x, Index tile_column,
                        Block<Y> y, bool in_place, const Panel* panel) const {
  if (panel != nullptr && panel->width == 1) panel = nullptr;
  const bool has_values = matrix_.blocking.value_bytes > 0;
  // A strip's pieces run one after another, so those of a heavy one borrow idle workers.
  const bool heavy = matrix_.strip(strip).size() * 16 > matrix_.pieces.size();
  for (const Piece& piece : matrix_.strip(strip)) {
    const Index parts = heavy ? std::clamp<Index>(piece.entries * y.extent.cols >> 15U, 1, 16) : 1;
    for (std::size_t first = 0; first == 0 || first < piece.tiles.size(); first += most_slots_) {
      std::vector<Block<T>> tiles;
      for (std::size_t slot = first; slot < std::min(first + most_slots_, piece.tiles.size());
           ++slot) {
        tiles.push_back(x(piece.tiles[slot], tile_column));
      }
      const Product product{piece, static_cast<std::uint32_t>(first),
                            tiles.size() == piece.tiles.size(), has_values};
      const auto elements =
          0.5 * static_cast<double>((piece.rows * 6 + piece.entries) * y.extent.cols);
      auto task = graph.task(Multiply::name, read(matrix_.block(piece)), read(std::move(tiles)),
                             std::exchange(in_place, true) ? update(y) : write(y));
      task.touches(static_cast<double>(piece.bytes<One>() +
                                       piece.value_count() * matrix_.blocking.value_bytes) +
                   elements * sizeof(T))
          .near(matrix_.position_of(strip))
          .parallel([product, parts, panel](Workers& workers, View<const std::byte> block,
                                            auto from, auto to) {
            if constexpr (std::is_same_v<T, double>) {
              if (!product.has_values)
                return multiply<One>(workers, parts, product, panel, block.data, from, to);
            }
            multiply<T>(workers, parts, product, panel, block.data, from, to);
          });
      if constexpr (is_real<T> && std::is_same_v<T, Y>) {
        if (panel == nullptr) add_gpu_kernel(task, scalar_of<T>(), Multiply{product});
      }
    }
  }
}

#define OUTCORE_INSTANTIATE(T, Y)                                                          \
  template void Multiplier::record(Graph&, Index, const Matrix<T>&, Index, Block<Y>, bool, \
                                   const Panel*) const;
#define OUTCORE_INSTANTIATE_SAME(T) OUTCORE_INSTANTIATE(T, T)
OUTCORE_FOR_EACH_SCALAR(OUTCORE_INSTANTIATE_SAME)
OUTCORE_INSTANTIATE(float, double)
OUTCORE_INSTANTIATE(std::complex<float>, std::complex<double>)
#undef OUTCORE_INSTANTIATE

}  // namespace outcore::sparse
