#include "workloads/multifrontal/numeric/bundle.h"

namespace outcore::multifrontal {
namespace {

template <class T>
View<T> update_of(const Front& front, const BundleWork<T>& work) {
  T* base = front.is_root          ? work.update
            : front.update_at >= 0 ? work.stack.data()
                                   : work.stack.data() + work.stack.size();
  return {base + front.update_at, front.border, front.border, front.border};
}

/// A small front, which is assembled where its factors and its update are to lie.
template <class T>
class SmallFront : FrontPanels<T> {
  using FrontPanels<T>::square, FrontPanels<T>::below, FrontPanels<T>::beside;

 public:
  SmallFront(const Front& front, const BundleWork<T>& work)
      : FrontPanels<T>(work.factors, front),
        work_(work),
        is_symmetric_(work.outline.is_symmetric()),
        pivots_(Positions::of_range(front.first, front.width)),
        border_(Positions::of_list(work.structure.border_of(front))),
        update_(update_of(front, work)) {
    std::fill_n(square.data, factor_size_of(front.width, front.border, is_symmetric_), T{});
    std::fill_n(update_.data, update_.rows * update_.cols, T{});
  }

  /// Takes its own from the start of `entries`.
  void take_entries(std::span<const PlacedEntry<T>>& entries) const {
    std::size_t taken = 0;
    for (const auto& [row, column, value] : entries) {
      if (pivots_.spans(column)) {
        const Row j = pivots_.find(column);
        (pivots_.spans(row) ? square(pivots_.find(row), j) : below(border_.find(row), j)) = value;
      } else if (pivots_.spans(row)) {
        beside(pivots_.find(row), border_.find(column)) = value;
      } else {
        break;
      }
      ++taken;
    }
    entries = entries.subspan(taken);
  }

  void add_child(std::span<const Row> rows, const T* elements) const {
    const Index side = std::ssize(rows);
    const View<const T> update{elements, side, side, side};
    const Overlap in_pivots(rows, pivots_, work_.places.data());
    const Overlap in_border(rows, border_, work_.places.data() + in_pivots.count);
    add_update(update, is_symmetric_, in_pivots, in_pivots, square);
    add_update(update, false, in_border, in_pivots, below);
    if (!is_symmetric_) add_update(update, false, in_pivots, in_border, beside);
    add_update(update, is_symmetric_, in_border, in_border, update_);
  }

  void eliminate(const FrontKernels<T>& kernels) const {
    const std::span<Pivot<T>> own =
        work_.pivots.subspan(pivots_.first - work_.unit.first, pivots_.count);
    kernels.factor(square, own, work_.panel);
    if (border_.count == 0) return;
    const View<T> weighted{work_.panel.data(), below.rows, below.cols, below.cols};
    kernels.eliminate_below(square, own, below, weighted);
    if (!is_symmetric_) kernels.eliminate_beside(square, beside);
    kernels.update(below,
                   !is_symmetric_          ? beside
                   : kernels.has_weights() ? weighted
                                           : below,
                   update_, true);
  }

 private:
  const BundleWork<T>& work_;
  bool is_symmetric_;
  Positions pivots_;
  Positions border_;
  View<T> update_;
};

}  // namespace

template <class T>
void factor_bundle(const FrontKernels<T>& kernels, const BundleWork<T>& work) {
  const Structure& structure = work.structure;
  std::span<const PlacedEntry<T>> entries = work.entries;
  Index next = 0;
  for (Index number = 0; number < work.unit.fronts; ++number) {
    const Front& record = structure.fronts[number];
    const SmallFront<T> front(record, work);
    front.take_entries(entries);
    for (; next < std::ssize(work.children); ++next) {
      const Unit& unit = work.outline.units[work.children[next]];
      if (unit.target != record.first) break;
      const Structure other(work.child_structures[next].data, unit.fronts);
      other.for_each_root(unit.fronts, unit.fronts, [&](const Front& root) {
        front.add_child(other.border_of(root), work.child_updates[next].data + root.update_at);
      });
    }
    structure.for_each_root(number, record.descendants, [&](const Front& child) {
      front.add_child(structure.border_of(child), update_of(child, work).data);
    });
    front.eliminate(kernels);
  }
}

#define INSTANTIATE(T) template void factor_bundle(const FrontKernels<T>&, const BundleWork<T>&);
OUTCORE_FOR_EACH_WIDE_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::multifrontal
