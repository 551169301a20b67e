/// QR of a tall matrix by a tree of small ones (TSQR: Demmel, Grigori, Hoemmen and Langou, SIAM J.
/// Sci. Comput. 34, 2012). Each leaf factors some rows, and each other node factors the stacked
/// triangles of its children. A row's part of Q is the product along its path from the root.
#include <algorithm>

#include "lazy/node.h"
#include "outcore/lazy_linalg.h"
#include "support/division.h"
#include "workloads/dense/submit.h"

namespace outcore::lazy {
namespace {

/// Factors the stack of `parts`, which are of one height. `q` is empty where it is not wanted.
template <class T>
void factor_stack(Workers& workers, Views<const std::byte> parts, Index rows, View<T> r, Views<T> q,
                  std::span<T> workspace) {
  const dense::HostBlas<T> blas(workers);
  const Index n = r.cols;
  const Index height = rows / parts.size();
  const View<T> columns{workspace.data(), n, rows, rows};
  for (Index part = 0; part < parts.size(); ++part) {
    const View<const T> own{reinterpret_cast<const T*>(parts[part].data), height, n, n};
    blas.transpose(own, columns.part(0, part * height, n, height));
  }
  const std::span<T> rest = workspace.subspan(n * rows);
  blas.factor_qr(dense::narrow(rows), dense::narrow(n), dense::transposed(columns), rest);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) r(i, j) = j < i ? T{} : columns(j, i);
  }
  if (q.size() == 0) return;
  blas.form_q(dense::narrow(rows), dense::narrow(n), dense::transposed(columns), rest);
  blas.transpose(columns, {q[0].data, rows, n, n});
}

template <class T>
class QrTree {
 public:
  QrTree(Lowering& lowering, const Expression& a, bool has_q)
      : lowering_(lowering), n_(a.shape()[1]), has_q_(has_q), leaves_(cut_rows(a)) {
    for (Index count = leaves_.cuts().blocks();; count = divide_up(count, fan_)) {
      const Cuts squares({count * n_, n_}, {n_, n_});
      Level& level = levels_.emplace_back(Level{count, temporary(squares)});
      if (has_q) {
        const Cuts stacks({levels_.size() > 1 ? levels_.rbegin()[1].count * n_ : 0, n_},
                          {fan_ * n_, n_});
        level.q = temporary(levels_.size() == 1 ? leaves_.cuts() : stacks);
        level.share = temporary(squares);
        level.has_share.resize(count);
      }
      if (count == 1) break;
    }
    if (has_q) q_ = temporary(leaves_.cuts());
    lowering.use_blas({leaves_.cuts().tile()[0], n_});
  }

  const Cuts& cuts_of_q() const { return leaves_.cuts(); }

  Block<T> r() {
    if (!std::exchange(is_factored_, true)) add_node(levels_.size() - 1, 0);
    return levels_.back().r.template block<T>(0);
  }

  Block<T> q(Index leaf) {
    r();
    const Block<T> own = levels_[0].q.template block<T>(leaf);
    if (levels_.size() == 1) return own;
    dense::submit<T>(lowering_.graph(), dense::Gemm{.alpha = 1, .beta = 0}, read(own),
                     read(share(0, leaf)), write(q_.block<T>(leaf)));
    return q_.block<T>(leaf);
  }

 private:
  struct Level {
    Index count;
    Array r;
    Array q = {};      ///< Of each node's own stack.
    Array share = {};  ///< What that is multiplied by, to give the node's rows of the whole Q.
    std::vector<bool> has_share = {};
  };

  Array temporary(const Cuts& cuts) { return lowering_.temporary(scalar_of<T>(), cuts); }

  /// Taller leaves leave less work for the tree. None has fewer rows than columns.
  Blocks cut_rows(const Expression& a) {
    const Grain& grain = lowering_.grain();
    const Index row_bytes = n_ * Index{sizeof(T)};
    const Index tall = std::min(8 * n_, 2 * grain.tile_bytes / row_bytes);
    const Index height =
        std::min<Index>(std::max({2 * n_, tall, grain.tile_bytes / row_bytes}), 1 << 24);
    fan_ = std::clamp<Index>(height / n_, 2, 64);
    Shape heights(a.shape()[0] / height, height);
    const Index rest = a.shape()[0] % height;
    if (rest >= n_) {
      heights.push_back(rest);
    } else {
      heights.back() += rest;
    }
    return lowering_.cut(a, Cuts::of_lengths({heights, {n_}}));
  }

  void add_node(std::size_t depth, Index number) {
    std::vector<Block<std::byte>> parts;
    if (depth == 0) parts.push_back(leaves_[number]);
    for (Index child = number * fan_;
         depth > 0 && child < std::min((number + 1) * fan_, levels_[depth - 1].count); ++child) {
      add_node(depth - 1, child);
      parts.push_back(levels_[depth - 1].r.block(child));
    }
    const Level& level = levels_[depth];
    const Index rows = depth == 0 ? leaves_.cuts().part(number).size[0] : std::ssize(parts) * n_;
    std::vector<Block<T>> q;
    if (has_q_) q.push_back(level.q.template block<T>(number));
    // Householder's panels run at about half the speed of a product.
    const double flops = workload::volume({rows, n_}, n_) * (has_q_ ? 8 : 4) * (is_real<T> ? 1 : 4);
    lowering_.graph()
        .task("qr", read(parts), write(level.r.template block<T>(number)), write(q),
              scratch<T>(rows * n_ + dense::HostBlas<T>::qr_workspace(n_)))
        .flops(flops)
        .parallel([rows](Workers& workers, Views<const std::byte> stack, View<T> triangle,
                         Views<T> basis, std::span<T> workspace) {
          factor_stack(workers, stack, rows, triangle, basis, workspace);
        });
  }

  /// For a node that is not the root.
  Block<T> share(std::size_t depth, Index number) {
    Level& level = levels_[depth];
    const Block<T> own = level.share.template block<T>(number);
    if (level.has_share[number]) return own;
    level.has_share[number] = true;
    std::vector<Block<T>> above;
    if (depth + 2 < levels_.size()) above.push_back(share(depth + 1, number / fan_));
    lowering_.graph()
        .task("spread q", read(levels_[depth + 1].q.template block<T>(number / fan_)), read(above),
              write(own))
        .flops(2 * workload::volume({n_, n_}, n_))
        .parallel([first = number % fan_ * n_](Workers& workers, View<const T> stack,
                                               Views<const T> factor, View<T> to) {
          const View<const T> rows = stack.row_range(first, to.rows);
          if (factor.size() == 0) return (void)std::copy_n(rows.data, to.rows * to.cols, to.data);
          dense::gemm(dense::HostBlas<T>(workers), 1, dense::Op::none, rows, dense::Op::none,
                      factor[0], 0, to);
        });
    return own;
  }

  Lowering& lowering_;
  Index n_;
  bool has_q_;
  Index fan_ = 2;  ///< The most children of a node.
  Blocks leaves_;
  std::vector<Level> levels_;  ///< The leaves first.
  Array q_;
  bool is_factored_ = false;
};

class TallQr final : public Operation {
 public:
  explicit TallQr(bool has_q) : has_q_(has_q) {}

  std::string identity() const override { return has_q_ ? "qr" : "triangular factor"; }

  std::vector<Blocks> lower(Lowering& lowering,
                            const std::vector<Expression>& operands) const override {
    return is_complex(operands[0].scalar()) ? lower_as<std::complex<double>>(lowering, operands[0])
                                            : lower_as<double>(lowering, operands[0]);
  }

 private:
  template <class T>
  std::vector<Blocks> lower_as(Lowering& lowering, const Expression& a) const {
    const auto tree = std::make_shared<QrTree<T>>(lowering, a, has_q_);
    const Shape square(2, a.shape()[1]);
    std::vector<Blocks> results;
    results.emplace_back(a.scalar(), Cuts(square, square),
                         [tree](Index /*number*/) { return Block<std::byte>{tree->r()}; });
    if (!has_q_) return results;
    results.emplace_back(a.scalar(), tree->cuts_of_q(),
                         [tree](Index leaf) { return Block<std::byte>{tree->q(leaf)}; });
    return results;
  }

  bool has_q_;
};

/// R, and then Q. As in NumPy, single precision is factored in double.
std::vector<Expression> factors_of(const Expression& a, bool has_q) {
  if (a.axes() != 2 || a.shape()[0] < a.shape()[1])
    refuse("a tall QR takes a matrix that is no wider than high, and not " +
           format_shape(a.shape()));
  const Scalar working = with_precision(a.scalar(), Precision::float64);
  std::vector<ArrayType> types{{working, Shape(2, a.shape()[1])}};
  if (has_q) types.push_back({working, a.shape()});
  std::vector<Expression> factors =
      apply(std::make_shared<const TallQr>(has_q), {cast(a, working)}, types);
  for (Expression& each : factors)
    each = cast(each, is_computed_in(a.scalar()) ? a.scalar() : working);
  return factors;
}

}  // namespace

Qr qr(const Expression& a) {
  const std::vector<Expression> factors = factors_of(a, true);
  return {factors[1], factors[0]};
}

Expression triangular_factor(const Expression& a) { return factors_of(a, false)[0]; }

}  // namespace outcore::lazy
