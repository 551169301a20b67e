/// The batched matrix product, as the i-j-k loop nest over boxes of the result that fit in memory.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/loops.h"
#include "lazy/index_map.h"
#include "lazy/kernels/kinds.h"
#include "lazy/node.h"
#include "lazy/tiles.h"
#include "outcore/lazy_linalg.h"
#include "support/division.h"
#include "support/parts.h"
#include "workloads/dense/submit.h"

namespace outcore::lazy {
namespace {

using dense::Op;
using dense::SizedGemm;

class NoWorkers final : public Workers {
  void share(Index count, const void* body, void (*call)(const void*, Index)) override {
    for (Index n = 0; n < count; ++n) call(body, n);
  }
};

/// For integers, and for matrices so small that a call of the BLAS would take longer.
template <class T>
void multiply_plainly(const SizedGemm& size, const T* a, const T* b, T* c) {
  const bool a_is_plain = size.op_a == Op::none;
  const Index b_step = size.op_b == Op::none ? 1 : size.inner;
  if (size.beta == 0) std::fill_n(c, Index{size.rows} * size.cols, T{});
  for (Index i = 0; i < size.rows; ++i, c += size.cols) {
    for (Index k = 0; k < size.inner; ++k) {
      const T factor = a[a_is_plain ? i * size.inner + k : k * size.rows + i];
      const T* row = b + (size.op_b == Op::none ? k * size.cols : k);
      for (Index j = 0; j < size.cols; ++j) c[j] += factor * row[j * b_step];
    }
  }
}

/// The products of one task. The strides count elements, and are 0 where an operand is broadcast.
struct Batch {
  Scalar scalar;
  SizedGemm size;
  std::vector<Loop> loops;  ///< Over the matrices of a and b, in the order of those of c.

  template <class T>
  void multiply(const T* a, const T* b, T* c) const {
    constexpr double least_for_blas = 512;
    for_each_turn(loops, 0, 0, [&](Index in_a, Index in_b) {
      T* own = std::exchange(c, c + Index{size.rows} * size.cols);
      if constexpr (!std::is_integral_v<T>) {
        NoWorkers workers;
        if (size.terms() >= least_for_blas)
          return size.run<T>(dense::HostBlas<T>(workers), {a + in_a}, {b + in_b}, {own});
      }
      multiply_plainly(size, a + in_a, b + in_b, own);
    });
  }

  void run(const std::byte* a, const std::byte* b, std::byte* c) const {
    const auto typed = [&]<class T>(T) {
      multiply(reinterpret_cast<const T*>(a), reinterpret_cast<const T*>(b),
               reinterpret_cast<T*>(c));
    };
    scalar == Scalar::uint64 ? typed(std::uint64_t{}) : with_scalar(scalar, typed);
  }
};

/// `a` and `b` are the sizes of the operands as they lie, which is transposed where an op says so.
Batch batch_of(Scalar scalar, const Shape& a, Op op_a, const Shape& b, Op op_b, bool adds) {
  const std::size_t last = a.size() - 1;
  const std::size_t a_rows = op_a == Op::none ? last - 1 : last;
  Batch batch{scalar,
              {op_a, op_b, static_cast<std::int8_t>(adds), dense::narrow(a[a_rows]),
               dense::narrow(a[2 * last - 1 - a_rows]),
               dense::narrow(b[op_b == Op::none ? last : last - 1])},
              {}};
  const Shape in_a = strides_of(a, 1);
  const Shape in_b = strides_of(b, 1);
  for (std::size_t axis = last - 1; axis-- > 0;) {
    if (a[axis] == 1 && b[axis] == 1) continue;
    batch.loops.push_back(
        {std::max(a[axis], b[axis]), a[axis] > 1 ? in_a[axis] : 0, b[axis] > 1 ? in_b[axis] : 0});
  }
  return batch;
}

Expression with_last_axes_swapped(const Expression& x) {
  Axes order = inner_first(x.axes());
  std::reverse(order.begin(), order.end());
  std::swap(order[x.axes() - 2], order[x.axes() - 1]);
  return transpose(x, order);
}

/// Whether it is a transposed view of real numbers, which the BLAS reads as they lie.
bool lies_transposed(const Expression& x) {
  const auto definition = definition_of(x);
  const std::size_t last = x.axes() - 1;
  Shape strides;
  if (const auto* known = definition->as<Elements>()) strides = known->strides;
  if (const auto* viewing = definition->as<Viewing>()) {
    const Shape own = strides_of(definition->operands[0].shape(), 1);
    strides =
        view_of({nullptr, own}, {Shape(own.size()), viewing->indices.steps}, x.axes()).strides;
  }
  return !is_complex(x.scalar()) && !strides.empty() && strides[last - 1] != 0 &&
         std::abs(strides[last - 1]) < std::abs(strides[last]);
}

/// The axes of the work are those of the batch, and then the rows, the inner axis and the columns.
class TiledProduct {
 public:
  TiledProduct(Lowering& lowering, const Expression& a, const Expression& b)
      : lowering_(lowering),
        scalar_(a.scalar()),
        batch_(a.axes() - 2),
        a_(a.shape()),
        b_(b.shape()) {
    Shape space = a_;
    for (std::size_t axis = 0; axis < batch_; ++axis) space[axis] = std::max(a_[axis], b_[axis]);
    space.push_back(b_.back());
    work_ = Cuts(space, choose_tile(a, b, space));
    left_.emplace(operand_of(a, of_a(work_.tile())));
    right_.emplace(operand_of(b, of_b(work_.tile())));
    result_ = lowering.temporary(scalar_, {of_c(space), of_c(work_.tile())});
    const Index tile_bytes = product_of(result_.cuts().tile()) * element_bytes(scalar_);
    const Index held = std::max<Index>(lowering.grain().group_bytes / tile_bytes, 1);
    // A box reads each tile of its operands once. With one tile to a row, that is one by one.
    const Shape& grid = result_.cuts().grid();
    Shape box(grid.size(), 1);
    if (work_.grid()[batch_ + 1] > 1) {
      box[batch_] = std::min(grid[batch_], static_cast<Index>(std::sqrt(held)));
      box[batch_ + 1] = std::min(grid[batch_ + 1], held / box[batch_]);
      box[batch_] = std::min(grid[batch_], held / box[batch_ + 1]);
    }
    boxes_ = Cuts(grid, box);
    is_added_.resize(boxes_.blocks());
    // With few tiles in the result, the inner axis is shared out so that all workers have a task.
    const Index wanted = divide_up(lowering.grain().workers, product_of(box));
    lanes_ = std::max<Index>(
        std::min({wanted, held / product_of(box), work_.grid()[batch_ + 1] / 2}), 1);
    for (Index lane = 1; lane < lanes_; ++lane)
      partial_.push_back(lowering.temporary(scalar_, result_.cuts()));
    lowering.use_blas({work_.tile()[batch_], work_.tile()[batch_ + 2]});
  }

  const Cuts& cuts() const { return result_.cuts(); }

  Block<std::byte> block(Index number) {
    const Cuts tiles(cuts().grid(), Shape(cuts().axes(), 1));
    const Index box = boxes_.numbers_in(tiles.part(number))[0];
    if (!is_added_[box]) add_box(boxes_.part(box));
    is_added_[box] = true;
    return result_.block(number);
  }

 private:
  struct Factor {
    Blocks blocks;
    Op op;

    /// `position` is in the grid of the operand as it is meant, and may reach beyond a broadcast.
    Index number(Shape position) const {
      if (op != Op::none) std::swap(position.back(), position[position.size() - 2]);
      for (std::size_t axis = 0; axis < position.size(); ++axis)
        position[axis] = std::min(position[axis], blocks.cuts().grid()[axis] - 1);
      return blocks.cuts().number(position);
    }
  };

  static Shape without(Shape of_work, std::size_t axis) {
    of_work.erase(of_work.begin() + static_cast<std::ptrdiff_t>(axis));
    return of_work;
  }
  Shape of_a(const Shape& of_work) const { return without(of_work, batch_ + 2); }
  Shape of_b(const Shape& of_work) const { return without(of_work, batch_); }
  Shape of_c(const Shape& of_work) const { return without(of_work, batch_ + 1); }

  Shape choose_tile(const Expression& a, const Expression& b, const Shape& space) const {
    // Below this width a product is bound by memory, and takes its large operand as that comes.
    constexpr Index thin = 64;
    const Index most =
        std::clamp<Index>(lowering_.grain().tile_bytes / element_bytes(scalar_), 1, 1 << 28);
    const Fill fill = [&](const Shape& tile) {
      return fill_of(std::max<Index>(most, 1))(
          {std::max({product_of(clipped(of_a(tile), a_)), product_of(clipped(of_b(tile), b_)),
                     product_of(of_c(tile))})});
    };
    const std::size_t inner = batch_ + 1;
    Shape tile(space.size(), 1);
    std::fill_n(&tile[batch_], 3, static_cast<Index>(std::sqrt(most)));
    if (space.back() <= thin && a.size() >= b.size()) {
      tile = lowering_.natural_tile(a);
      tile.push_back(space.back());
    } else if (space[batch_] <= thin) {
      tile = lowering_.natural_tile(b);
      tile.insert(tile.begin() + static_cast<std::ptrdiff_t>(batch_), space[batch_]);
    } else {
      // Tiles of nearly equal lengths keep the BLAS at its speed.
      for (std::size_t axis = batch_; axis < tile.size(); ++axis)
        tile[axis] = even_length(space[axis], tile[axis]);
    }
    Axes order{inner, inner + 1, batch_};
    for (const std::size_t axis : inner_first(batch_)) order.push_back(axis);
    tile = clipped(tile, space);
    return fill(tile) > 2 ? shrink(tile, order, fill) : grow(tile, space, order, fill);
  }

  Factor operand_of(const Expression& x, Shape tile) const {
    if (!lies_transposed(x)) return {lowering_.cut(x, {x.shape(), tile}), Op::none};
    const Expression lying = with_last_axes_swapped(x);
    std::swap(tile.back(), tile[tile.size() - 2]);
    return {lowering_.cut(lying, {lying.shape(), tile}), Op::adjoint};
  }

  void add_box(const ArrayPart& box) {
    const Shape one(box.size.size(), 1);
    for (Index k = 0; k < work_.grid()[batch_ + 1]; ++k) {
      for_each_part(box, one, [&](const ArrayPart& tile) { add_term(tile.begin, k); });
    }
    for_each_part(box, one, [&](const ArrayPart& tile) {
      for (const Array& partial : partial_) add_partial_sum(partial, cuts().number(tile.begin));
    });
  }

  void add_term(const Shape& position, Index k) {
    Shape at = position;
    at.insert(at.end() - 1, k);
    const Index in_a = left_->number(of_a(at));
    const Index in_b = right_->number(of_b(at));
    const Block<std::byte> a = left_->blocks[in_a];
    const Block<std::byte> b = right_->blocks[in_b];
    const Index lane = k % lanes_;
    const Block<std::byte> c =
        (lane == 0 ? result_ : partial_[lane - 1]).block(cuts().number(position));
    const Batch batch = batch_of(scalar_, left_->blocks.cuts().part(in_a).size, left_->op,
                                 right_->blocks.cuts().part(in_b).size, right_->op, k >= lanes_);
    double terms = batch.size.terms();
    for (const Loop& loop : batch.loops) terms *= static_cast<double>(loop.count);
    auto task =
        lowering_.graph().task("matmul", read(a), read(b), k < lanes_ ? write(c) : update(c));
    // No BLAS multiplies integers, and a term then takes as long as twenty of its flops.
    const double flops = scalar_ == Scalar::uint64 ? 20 : is_complex(scalar_) ? 8 : 2;
    task.flops(flops * terms, Arithmetic::product, precision_of(scalar_))
        .cpu([batch](View<const std::byte> left, View<const std::byte> right,
                     View<std::byte> sums) { batch.run(left.data, right.data, sums.data); });
    if (batch.loops.empty() && scalar_ != Scalar::uint64) add_gpu_kernel(task, scalar_, batch.size);
    if (!batch.loops.empty()) lowering_.graph().reserve(32 * (1 + batch.loops.size()));
  }

  void add_partial_sum(const Array& partial, Index number) {
    const Index count = product_of(cuts().part(number).size);
    lowering_.graph()
        .task("add", read(partial.block(number)), update(result_.block(number)))
        .cpu([scalar = scalar_, count](View<const std::byte> part, View<std::byte> sum) {
          const auto add = [&]<class T>(T) {
            T* to = reinterpret_cast<T*>(sum.data);
            std::transform(to, to + count, reinterpret_cast<const T*>(part.data), to, std::plus());
          };
          scalar == Scalar::uint64 ? add(std::uint64_t{}) : with_scalar(scalar, add);
        });
  }

  Lowering& lowering_;
  Scalar scalar_;
  std::size_t batch_;  ///< The number of its axes.
  Shape a_;
  Shape b_;
  Cuts work_;
  std::optional<Factor> left_;
  std::optional<Factor> right_;
  Array result_;
  Cuts boxes_;  ///< Of the result's grid.
  std::vector<bool> is_added_;
  Index lanes_ = 1;
  std::vector<Array> partial_;  ///< The sums of the lanes after the first.
};

class MatrixProduct final : public Operation {
 public:
  MatrixProduct(const Expression& a, const Expression& b)
      : scalar_(a.scalar()), a_(a.shape()), b_(b.shape()) {}

  std::string identity() const override { return "matmul"; }

  std::vector<Blocks> lower(Lowering& lowering,
                            const std::vector<Expression>& operands) const override {
    const auto product = std::make_shared<TiledProduct>(lowering, operands[0], operands[1]);
    return {{scalar_, product->cuts(), [product](Index number) { return product->block(number); }}};
  }

  bool compute_small(const std::vector<const std::byte*>& operands,
                     const std::vector<std::byte*>& results) const override {
    batch_of(scalar_, a_, Op::none, b_, Op::none, false).run(operands[0], operands[1], results[0]);
    return true;
  }

 private:
  Scalar scalar_;
  Shape a_;
  Shape b_;
};

}  // namespace

Expression matmul(const Expression& a, const Expression& b) {
  if (a.axes() < 2 || b.axes() < 2 || a.shape().back() != b.shape()[b.axes() - 2]) {
    refuse(fmt::format("matrices of shapes {} and {} cannot be multiplied", format_shape(a.shape()),
                       format_shape(b.shape())));
  }
  const Scalar scalar = promote(a.scalar(), b.scalar());
  const Scalar working = is_computed_in(scalar) ? scalar
                         : is_half(scalar)      ? Scalar::float32
                                                : Scalar::uint64;
  const auto batch_in = [](const Shape& shape) { return Shape(shape.begin(), shape.end() - 2); };
  Shape shape = broadcast_shapes({batch_in(a.shape()), batch_in(b.shape())});
  shape.insert(shape.end(), {a.shape()[a.axes() - 2], b.shape().back()});
  if (a.shape().back() == 0) return broadcast_to(cast(constant(0.0), scalar), shape);
  const auto prepared = [&](const Expression& x) {
    Shape own = x.shape();
    own.insert(own.begin(), shape.size() - own.size(), 1);
    // The cast goes below a transposition, so that X and its transpose are converted once.
    if (!lies_transposed(x)) return reshape(cast(x, working), own);
    return reshape(with_last_axes_swapped(cast(with_last_axes_swapped(x), working)), own);
  };
  const std::vector operands{prepared(a), prepared(b)};
  const auto product = std::make_shared<const MatrixProduct>(operands[0], operands[1]);
  return cast(apply(product, operands, {{working, shape}})[0], scalar);
}

}  // namespace outcore::lazy
