#include "workloads/multifrontal/numeric/substitution.h"

#include "support/numbers.h"
#include "workloads/multifrontal/numeric/assembly.h"

namespace outcore::multifrontal {
namespace {

/// The operands of one step, and what it does with them.
template <class T>
struct Sweep {
  using In = View<const T>;

  /// Calls `change` with the rows of some pivots as one matrix.
  template <class Change>
  void with_rows(const Positions& own, const Change& change) const {
    const Index columns = rows.columns();
    if (rows.is_in_one_segment(own.first, own.count))
      return change(View<T>{rows[own.first], own.count, columns, columns});
    const View<T> x = gather(own, room.data());
    change(x);
    for (Index n = 0; n < own.count; ++n) std::copy_n(&x(n, 0), columns, rows[own[n]]);
  }

  /// Takes `below`·x from some later rows.
  void push(In below, In x, const Positions& later) const {
    const View<T> product{second_room(), later.count, x.cols, x.cols};
    kernels.multiply_below(below, x, product);
    for (Index n = 0; n < later.count; ++n) {
      T* target = rows[later[n]];
      for (Index j = 0; j < x.cols; ++j) target[j] -= product(n, j);
    }
  }

  /// Takes from x what some later unknowns add to its equations.
  void pull(In coupling, const Positions& later, View<T> x) const {
    kernels.subtract_later(coupling, gather(later, second_room()), x);
  }

  View<T> gather(const Positions& some, T* to) const {
    const View<T> x{to, some.count, rows.columns(), rows.columns()};
    for (Index n = 0; n < some.count; ++n) {
      const T* from = rows[some[n]];
      for (Index j = 0; j < x.cols; ++j) x(n, j) = from[j];
    }
    return x;
  }

  T* second_room() const { return room.data() + room.size() / 2; }

  FrontKernels<T> kernels;
  In block;
  std::span<const Pivot<T>> pivots;
  View<const Row> structure;
  SegmentRows<T> rows;
  std::span<T> room;
};

template <class T>
void sweep_bundle_forward(const Sweep<T>& sweep, const Unit& unit) {
  const Structure structure(sweep.structure.data, unit.fronts);
  for (const Front& front : structure.fronts) {
    const FrontPanels<const T> panels(sweep.block.data, front);
    sweep.with_rows(Positions::of_range(front.first, front.width), [&](View<T> x) {
      sweep.kernels.solve_lower(panels.square, sweep.pivots.subspan(front.first - unit.first), x);
      sweep.push(panels.below, x, Positions::of_list(structure.border_of(front)));
    });
  }
}

template <class T>
void sweep_bundle_backward(const Sweep<T>& sweep, const Unit& unit, bool is_lu) {
  const Structure structure(sweep.structure.data, unit.fronts);
  for (Index n = unit.fronts; n-- > 0;) {
    const Front& front = structure.fronts[n];
    const FrontPanels<const T> panels(sweep.block.data, front);
    const auto pivots = sweep.pivots.subspan(front.first - unit.first);
    sweep.with_rows(Positions::of_range(front.first, front.width), [&](View<T> x) {
      if (sweep.kernels.has_weights()) sweep.kernels.divide(pivots, x);
      sweep.pull(is_lu ? panels.beside : panels.below,
                 Positions::of_list(structure.border_of(front)), x);
      sweep.kernels.solve_upper(panels.square, pivots, x);
    });
  }
}

template <class T>
std::vector<Block<T>> blocks_of(const Matrix<T>& vector, Segments segments) {
  std::vector<Block<T>> blocks;
  for (; segments != 0; segments &= segments - 1)
    blocks.push_back(vector(std::countr_zero(segments), 0));
  return blocks;
}

Segments border_segments(const Outline& outline, const Unit& bundle) {
  return bundle.border_stretches > 0 ? outline.stretches_of(bundle)[1].segments : 0;
}

}  // namespace

template <class T>
template <class Step>
void Substitution<T>::add_step(const char* name, const FactorPlace& place, Segments changed,
                               Segments seen, const Step& step) const {
  const Outline& outline = factors_.outline();
  const Unit& unit = outline.units[place.unit];
  const Block<T> block = factors_.at<T>(place);
  const auto elements = static_cast<double>(block.extent.rows * block.extent.cols);
  const Index rows = unit.is_tiled ? std::max(block.extent.rows, block.extent.cols) : unit.largest;
  seen &= ~changed;
  for (const Matrix<T>& vector : vectors_) {
    const Index columns = vector.size().cols;
    graph_
        .task(name, read(block),
              read(factors_.pivots(unit.first_piece + std::min(place.row, place.column))),
              read(structures_[place.unit]), update(blocks_of(vector, changed)),
              read(blocks_of(vector, seen)), rounded_scratch<T>(2 * rows * columns))
        .flops((is_real<T> ? 2 : 8) * elements * static_cast<double>(columns) + 3e4 * unit.fronts)
        .touches(2 * sizeof(T) * elements)
        .near(factors_.position_of(place))
        .parallel([step, changed, seen, form = factors_.form(), shift = outline.segment_shift](
                      Workers& workers, View<const T> factor, View<const Word> pivots,
                      View<const Row> structure, Views<T> own, Views<const T> others, auto room) {
          Sweep<T> sweep{
              {workers, form},      factor, records_in<const Pivot<T>>(pivots), structure,
              {shift, own[0].cols}, room};
          sweep.rows.add(changed, own);
          sweep.rows.add(seen, others);
          step(sweep);
        });
  }
}

template <class T>
void Substitution<T>::forward(const FactorPlace& place) const {
  const Outline& outline = factors_.outline();
  const Unit& unit = outline.units[place.unit];
  const std::span<const Stretch> stretches = outline.stretches_of(unit);
  const Segments own = stretches[place.column].segments;
  if (!unit.is_tiled) {
    return add_step("forward", place, own | border_segments(outline, unit), 0,
                    [&unit](const Sweep<T>& sweep) { sweep_bundle_forward(sweep, unit); });
  }
  const TileRows pivots(outline, unit, place.column);
  if (place.row == place.column) {
    return add_step("forward", place, own, 0, [pivots](const Sweep<T>& sweep) {
      sweep.with_rows(pivots.in(sweep.structure),
                      [&](View<T> x) { sweep.kernels.solve_lower(sweep.block, sweep.pivots, x); });
    });
  }
  add_step("forward", place, stretches[place.row].segments, own,
           [pivots, later = TileRows(outline, unit, place.row)](const Sweep<T>& sweep) {
             sweep.push(sweep.block, sweep.gather(pivots.in(sweep.structure), sweep.room.data()),
                        later.in(sweep.structure));
           });
}

template <class T>
void Substitution<T>::forward() const {
  factors_.for_each_place([&](const FactorPlace& place) {
    if (place.row < place.column) return;
    if (factors_.load) factors_.load(graph_, place);
    forward(place);
  });
}

template <class T>
void Substitution<T>::backward() const {
  const Outline& outline = factors_.outline();
  for (Index number = std::ssize(outline.units); number-- > 0;) {
    const Unit& unit = outline.units[number];
    if (unit.is_tiled) {
      backward_in_tiles(number);
      continue;
    }
    add_step("backward", {number}, outline.stretches_of(unit)[0].segments,
             border_segments(outline, unit),
             [&unit, is_lu = factors_.form() == Form::lu](const Sweep<T>& sweep) {
               sweep_bundle_backward(sweep, unit, is_lu);
             });
  }
}

template <class T>
void Substitution<T>::backward_in_tiles(Index number) const {
  const Outline& outline = factors_.outline();
  const Unit& unit = outline.units[number];
  const std::span<const Stretch> stretches = outline.stretches_of(unit);
  const bool is_lu = factors_.form() == Form::lu;
  for (Index k = unit.pivot_stretches; k-- > 0;) {
    const TileRows pivots(outline, unit, k);
    // The first task of these pivots divides them by D.
    for (Index i = std::ssize(stretches) - 1; i >= k; --i) {
      const FactorPlace place{number, is_lu ? k : i, is_lu ? i : k};
      if (factors_.load && place.row < place.column) factors_.load(graph_, place);
      add_step("backward", place, stretches[k].segments, stretches[i].segments,
               [pivots, later = TileRows(outline, unit, i), is_last = i == k,
                is_first = i + 1 == std::ssize(stretches)](const Sweep<T>& sweep) {
                 sweep.with_rows(pivots.in(sweep.structure), [&](View<T> x) {
                   if (is_first && sweep.kernels.has_weights())
                     sweep.kernels.divide(sweep.pivots, x);
                   if (is_last) return sweep.kernels.solve_upper(sweep.block, sweep.pivots, x);
                   sweep.pull(sweep.block, later.in(sweep.structure), x);
                 });
               });
    }
  }
}

#define INSTANTIATE(T) template class Substitution<T>;
OUTCORE_FOR_EACH_WIDE_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::multifrontal
