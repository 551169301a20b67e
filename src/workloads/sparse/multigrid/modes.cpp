#include "workloads/sparse/multigrid/modes.h"

#include <cmath>

#include "workloads/common/tiles.h"
#include "workloads/sparse/multigrid/products.h"

namespace outcore::sparse {
namespace {

/// Whether most elements that are not zero come again `period` rows later. Those at a boundary may
/// have been set to zero.
bool repeats(View<const double> modes, Index column, Index period) {
  Index same = 0;
  Index all = 0;
  for (Index row = 0; row + period < modes.rows; ++row) {
    const double value = modes(row, column);
    if (value == 0) continue;
    ++all;
    same += std::abs(modes(row + period, column) - value) <= 1e-6 * std::abs(value) ? 1 : 0;
  }
  return 4 * same > 3 * all;
}

/// The longest of the columns' shortest periods, or 0 if none has one.
Index period_of(View<const double> modes) {
  Index longest = 0;
  for (Index column = 0; column < modes.cols; ++column) {
    for (Index period = 1; period <= std::min<Index>(modes.cols, 6); ++period) {
      if (!repeats(modes, column, period)) continue;
      longest = std::max(longest, period);
      break;
    }
  }
  return longest;
}

/// Each aggregate's part of the modes, as it is.
SlabMatrix split_modes(const SetupContext& context, const SlabMatrix& a,
                       const Aggregates& aggregates, const Modes& modes) {
  const Index count = modes.count();
  const auto inputs = [&](Index slab) {
    const Index rows = std::min(a.height, a.size.rows - slab * a.height);
    SlabInputs found{.own = {untyped(aggregates.nodes(0, 0))}, .weight = static_cast<double>(rows)};
    if (!modes.columns) return found;
    found.own.push_back(untyped((*modes.columns)(slab, 0)));
    found.own.push_back(a.slabs[slab].block);
    return found;
  };
  const auto fill = [&](const SlabViews& views, SlabWriter& writer) {
    const auto* nodes = reinterpret_cast<const Node*>(views.own[0].data);
    for (Index row = 0; row < writer.rows(); ++row) {
      const Index number = nodes[(writer.first() + row) / aggregates.node_size].aggregate;
      writer.go_to(row);
      if (number < 0) continue;
      if (!modes.columns) {
        writer.append(static_cast<std::uint32_t>(number), 1);
        continue;
      }
      if (is_pinned(SlabView(views.own[2]), row)) continue;
      const double* values = reinterpret_cast<const double*>(views.own[1].data) + row * count;
      for (Index n = 0; n < count; ++n) {
        if (values[n] != 0)
          writer.append(static_cast<std::uint32_t>(number * count + n), values[n]);
      }
    }
  };
  return make_slabs(
      context, {"split modes", {a.size.rows, aggregates.count * count}, a.height, inputs, fill});
}

/// The triangle R of Q·R = one aggregate's part of the modes, by Cholesky's method on their inner
/// products. A mode that depends on those before it gets a row of zeros.
class Triangle {
 public:
  Triangle(const SlabView& products, Index top, Index order) : order_(order) {
    constexpr double least_share = 1e-12;
    for (Index row = 0; row < order; ++row) {
      std::fill_n(r_[row].begin(), order, 0);
      products.for_each_in(top + row,
                           [&](std::uint32_t col, double value) { r_[row][col % order] = value; });
      const double whole = r_[row][row];
      for (Index above = 0; above < row; ++above) {
        for (Index col = row; col < order; ++col) r_[row][col] -= r_[above][row] * r_[above][col];
      }
      const double scale = r_[row][row] > least_share * whole ? 1 / std::sqrt(r_[row][row]) : 0;
      for (Index col = 0; col < order; ++col) r_[row][col] *= col < row ? 0 : scale;
    }
  }

  const double* row(Index number) const { return r_[number].data(); }

  /// Appends a row of R⁻¹, as if the rows of zeros and their columns were not there.
  void append_row_of_inverse(Index row, Index first_column, SlabWriter& writer) const {
    std::array<double, Modes::most> rest{};
    rest[row] = 1;
    for (Index col = row; col < order_; ++col) {
      if (r_[col][col] == 0 || rest[col] == 0) continue;
      const double value = rest[col] / r_[col][col];
      writer.append(static_cast<std::uint32_t>(first_column + col), value);
      for (Index later = col + 1; later < order_; ++later) rest[later] -= value * r_[col][later];
    }
  }

 private:
  Index order_;
  std::array<std::array<double, Modes::most>, Modes::most> r_;
};

SlabMatrix inverse_triangles(const SetupContext& context, const SlabMatrix& products, Index order) {
  const auto inputs = [&](Index slab) {
    return SlabInputs{.own = {products.slabs[slab].block},
                      .weight = static_cast<double>(products.slabs[slab].summary.entries)};
  };
  const auto fill = [order](const SlabViews& views, SlabWriter& writer) {
    const SlabView slab(views.own[0]);
    for (Index top = 0; top < slab.rows; top += order) {
      const Triangle triangle(slab, top, order);
      for (Index row = 0; row < order; ++row) {
        writer.go_to(top + row);
        triangle.append_row_of_inverse(row, slab.first + top, writer);
      }
    }
  };
  return make_slabs(context, {"invert triangles", products.size, products.height, inputs, fill});
}

/// One above the other, the triangles are the modes of the next level.
Matrix<double> stacked_triangles(const SetupContext& context, const SlabMatrix& products,
                                 Index order) {
  Matrix<double> stack =
      context.runtime.matrix<double>({products.size.rows, order}, {products.height, order});
  context.run([&](Graph& graph) {
    for (Index slab = 0; slab < products.count(); ++slab) {
      graph.task("coarse modes", read(products.slabs[slab].block), write(stack(slab, 0)))
          .near(products.position_of(slab))
          .cpu([order](View<const std::byte> block, View<double> to) {
            for (Index top = 0; top < to.rows; top += order) {
              const Triangle triangle(SlabView(block), top, order);
              for (Index row = 0; row < order; ++row)
                std::copy_n(triangle.row(row), order, &to(top + row, 0));
            }
          });
    }
  });
  return stack;
}

}  // namespace

Modes load_modes(const SetupContext& context, const MatrixFile& file, Index height) {
  const Matrix<double> columns =
      context.runtime.matrix<double>(file.size(), {height, file.size().cols});
  Index period = 0;
  context.run([&](Graph& graph) {
    const auto found = workload::temporary<Index>(context.runtime, graph, {1, 1}, {1, 1});
    graph.load(file, columns, [&](Index slab, Index) {
      graph.task("find nodes", read(columns(slab, 0)), update(found(0, 0)))
          .cpu([](View<const double> modes, View<Index> so_far) {
            if (*so_far.data == 0) *so_far.data = period_of(modes);
          });
    });
    graph.fetch(found(0, 0), &period);
  });
  return {columns, std::max<Index>(period, 1)};
}

Tentative make_tentative(const SetupContext& context, const SlabMatrix& a,
                         const Aggregates& aggregates, const Modes& modes, Index coarse_height) {
  SlabMatrix parts = split_modes(context, a, aggregates, modes);
  const Index count = modes.count();
  if (count == 1) return {std::move(parts), {}};
  const SlabMatrix products =
      *product_of(context, transposed(context, parts, coarse_height), parts);
  return {*product_of(context, parts, inverse_triangles(context, products, count)),
          {stacked_triangles(context, products, count), count}};
}

}  // namespace outcore::sparse
