#include "workloads/multifrontal/numeric/factorisation.h"

#include "workloads/dense/submit.h"
#include "workloads/multifrontal/numeric/bundle.h"

namespace outcore::multifrontal {
namespace {

using dense::Op;
using workload::volume;

/// The rows of an update that one of its blocks holds. A bundle's are those of each of its roots.
struct UpdateRows {
  std::span<const Row> of(const Structure& structure, const Front& root) const {
    return count == none ? structure.border_of(root)
                         : structure.border_of(root).subspan(offset, count);
  }

  Row offset = 0;
  Row count = none;
};

template <class T>
class FactorRecorder {
  using Kernels = FrontKernels<T>;
  static constexpr double flop_factor = is_real<T> ? 1 : 4;

 public:
  FactorRecorder(Runtime& runtime, Graph& graph, const Analysis& analysis,
                 const FactorBlocks& factors,
                 const std::function<void(const FactorPlace&)>& finished)
      : runtime_(runtime),
        graph_(graph),
        analysis_(analysis),
        outline_(*analysis.outline),
        factors_(factors),
        form_(factors.form()),
        finished_(finished),
        bundle_updates_(runtime, outline_.for_units([](const Unit& unit) {
          return unit.is_tiled ? 0 : unit.update_size;
        })),
        updates_(outline_.units.size()),
        children_(outline_.units.size()) {
    graph.discard(bundle_updates_.array());
    for (Row n = 0; n < std::ssize(outline_.units); ++n) {
      if (outline_.units[n].parent != none) children_[outline_.units[n].parent].push_back(n);
    }
  }

  void record(Index box) {
    for (number_ = 0; number_ < std::ssize(outline_.units); ++number_) {
      unit_ = &outline_.units[number_];
      unit_->is_tiled ? record_front(box) : record_bundle();
    }
  }

 private:
  Block<T> update_of(Index unit, Index i = 0, Index j = 0) const {
    if (!updates_[unit]) return bundle_updates_[unit];
    return updates_[unit].template block<T>(i * outline_.units[unit].border_stretches + j);
  }

  Block<T> tile(Index i, Index j) const {
    const Index pivots = unit_->pivot_stretches;
    if (std::min(i, j) >= pivots) return update_of(number_, i - pivots, j - pivots);
    return factors_.at<T>({number_, i, j});
  }

  Block<T> weighted(Index i, Index k) const {
    return weights_.template block<T>(i * unit_->pivot_stretches + k);
  }

  template <class... Accesses>
  auto add_task(const char* name, Index column, const Accesses&... accesses) {
    auto task = graph_.task(name, accesses...);
    task.near(factors_.position_of({number_, 0, column}));
    return task;
  }

  void record_bundle() {
    std::vector<Row> children = std::move(children_[number_]);
    std::ranges::stable_sort(children, {}, [&](Row child) { return outline_.units[child].target; });
    std::vector<Block<Row>> structures;
    std::vector<Block<T>> updates;
    for (const Row child : children) {
      structures.push_back(analysis_.structures[child]);
      updates.push_back(update_of(child));
    }
    graph_.reserve(sizeof(Row) * children.size() + 32);
    const Unit& unit = *unit_;
    // Small fronts are bound by their calls and by memory, and not by their operations.
    const double overhead = 5e4 * unit.fronts + 100 * static_cast<double>(unit.factor_size);
    add_task("factor bundle", 0, read(analysis_.structures[number_]),
             read((*analysis_.entries)[unit.first_piece]), read(structures), read(updates),
             write(factors_.at<T>({number_})), write(factors_.pivots(unit.first_piece)),
             write(update_of(number_)), rounded_scratch<T>(unit.stack_size),
             rounded_scratch<T>(panel_workspace<T>(unit)), rounded_scratch<Row>(unit.largest))
        .flops(1.5 * unit.flops + flop_factor * overhead)
        .parallel([&outline = outline_, &unit, form = form_, children = std::move(children)](
                      Workers& workers, View<const Row> structure, View<const Word> entries,
                      auto child_structures, auto child_updates, View<T> block, View<Word> pivots,
                      View<T> update, auto stack, auto panel, auto places) {
          factor_bundle<T>({workers, form}, {outline,
                                             unit,
                                             {structure.data, unit.fronts},
                                             records_in<const PlacedEntry<T>>(entries),
                                             children,
                                             child_structures,
                                             child_updates,
                                             block.data,
                                             records_in<Pivot<T>>(pivots),
                                             update.data,
                                             stack,
                                             panel,
                                             places});
        });
    finished_({number_});
  }

  void record_front(Index box) {
    const std::span<const Stretch> all = outline_.stretches_of(*unit_);
    const std::span<const Stretch> border = all.subspan(unit_->pivot_stretches);
    if (!border.empty())
      graph_.discard(updates_[number_] = declare_tiles(runtime_, outline_, border, border));
    if (form_ == Form::hermitian || form_ == Form::symmetric) {
      weights_ = declare_tiles(runtime_, outline_, all, all.first(unit_->pivot_stretches));
      graph_.discard(weights_);
    }
    const Index side = std::ssize(all);
    const auto range = [&](Index first) { return std::pair(first, std::min(side, first + box)); };
    for (Index j = 0; j < side; j += box) {
      for (Index i = j; i < side; i += box) {
        record_box(range(i), range(j));
        if (i > j && form_ == Form::lu) record_box(range(j), range(i));
      }
    }
  }

  /// The boxes to its left and above it have been recorded.
  void record_box(std::pair<Index, Index> rows, std::pair<Index, Index> columns) {
    const auto for_tiles_from = [&](Index k, const auto& visit) {
      for (Index j = std::max(k, columns.first); j < columns.second; ++j) {
        for (Index i = std::max({k, rows.first, form_ == Form::lu ? 0 : j}); i < rows.second; ++i)
          visit(i, j);
      }
    };
    for_tiles_from(0, [&](Index i, Index j) { assemble(i, j); });
    for (Index k = 0; k < unit_->pivot_stretches; ++k) {
      for_tiles_from(k, [&](Index i, Index j) {
        if (i == k && j == k) return factor_diagonal(k);
        if (j == k) return eliminate_below(i, k);
        i == k ? eliminate_beside(k, j) : update_tile(i, j, k);
      });
    }
  }

  void assemble(Index i, Index j) {
    const TileRows rows(outline_, *unit_, i);
    const TileRows columns(outline_, *unit_, j);
    std::vector<Block<Word>> own;
    if (std::min(i, j) < unit_->pivot_stretches)
      own.push_back((*analysis_.entries)[unit_->first_piece + std::min(i, j)]);
    add_task("assemble", j, write(tile(i, j)), read(analysis_.structures[number_]), read(own))
        .cpu([rows, columns](View<T> target, View<const Row> structure, Views<const Word> pieces) {
          std::fill_n(target.data, target.rows * target.cols, T{});
          if (pieces.size() == 0) return;
          const Positions down = rows.in(structure);
          const Positions across = columns.in(structure);
          for (const auto& [row, column, value] : records_in<const PlacedEntry<T>>(pieces[0])) {
            if (down.spans(row) && across.spans(column))
              target(down.find(row), across.find(column)) = value;
          }
        });
    const std::span<const Stretch> stretches = outline_.stretches_of(*unit_);
    for (const Row child : children_[number_]) {
      const Unit& unit = outline_.units[child];
      const auto border = outline_.stretches_of(unit).subspan(unit.pivot_stretches);
      for (Index from_i = 0; from_i < std::ssize(border); ++from_i) {
        if (!border[from_i].overlaps(stretches[i])) continue;
        for (Index from_j = 0; from_j < (form_ == Form::lu ? std::ssize(border) : from_i + 1);
             ++from_j) {
          if (border[from_j].overlaps(stretches[j])) extend(i, j, child, from_i, from_j);
        }
      }
    }
  }

  /// Adds to a tile what one block of a child's update has for it.
  void extend(Index i, Index j, Row child, Index from_i, Index from_j) {
    const Unit& unit = outline_.units[child];
    const auto rows_of = [&](Index number) {
      const Stretch& stretch = outline_.stretches_of(unit)[unit.pivot_stretches + number];
      return unit.is_tiled ? UpdateRows{stretch.offset, stretch.count} : UpdateRows{};
    };
    const Block<T> source = update_of(child, from_i, from_j);
    add_task("extend", j, update(tile(i, j)), read(source), read(analysis_.structures[number_]),
             read(analysis_.structures[child]), rounded_scratch<Row>(2 * outline_.tile))
        .touches(sizeof(T) * std::min(volume(source.extent, 2), volume(tile(i, j).extent, 1)))
        .cpu([rows = TileRows(outline_, *unit_, i), columns = TileRows(outline_, *unit_, j),
              from_rows = rows_of(from_i), from_columns = rows_of(from_j), fronts = unit.fronts,
              is_triangle = form_ != Form::lu && from_i == from_j](
                 View<T> target, View<const T> updates, View<const Row> own, View<const Row> other,
                 std::span<Row> places) {
          const Structure structure(other.data, fronts);
          structure.for_each_root(fronts, fronts, [&](const Front& root) {
            const std::span<const Row> down = from_rows.of(structure, root);
            const std::span<const Row> across = from_columns.of(structure, root);
            add_update<T>({updates.data + root.update_at, std::ssize(down), std::ssize(across),
                           std::ssize(across)},
                          is_triangle, {down, rows.in(own), places.data()},
                          {across, columns.in(own), places.data() + down.size()}, target);
          });
        });
  }

  void factor_diagonal(Index k) {
    const Block<T> block = tile(k, k);
    const Block<Word> pivots = factors_.pivots(unit_->first_piece + k);
    add_task("factor pivots", k, update(block), write(pivots),
             rounded_scratch<T>(Kernels::workspace(block.extent.rows)))
        .flops(
            flop_factor * volume(block.extent, block.extent.rows) * (form_ == Form::lu ? 2 : 1) / 3,
            form_ == Form::cholesky ? Arithmetic::triangular : Arithmetic::pivoting)
        .parallel([form = form_](Workers& workers, View<T> a, View<Word> records, auto work) {
          Kernels(workers, form).factor(a, records_in<Pivot<T>>(records), work);
        });
    finished_({number_, k, k});
  }

  void eliminate_below(Index i, Index k) {
    const double flops = flop_factor * volume(tile(k, k).extent, tile(i, k).extent.rows);
    if (form_ == Form::cholesky) {
      auto task = add_task(dense::Trsm::name, k, read(tile(k, k)), update(tile(i, k)));
      task.flops(flops, Arithmetic::triangular).parallel([](Workers& workers, auto a, auto below) {
        Kernels(workers, Form::cholesky).eliminate_below(a, {}, below, {});
      });
      add_gpu_kernel(task, scalar_of<T>(), dense::Trsm{});
    } else {
      add_task("eliminate below", k, update(tile(i, k)), read(tile(k, k)),
               read(factors_.pivots(unit_->first_piece + k)),
               write(form_ == Form::lu ? std::vector<Block<T>>() : std::vector{weighted(i, k)}))
          .flops(flops, Arithmetic::triangular)
          .parallel([form = form_](Workers& workers, auto below, auto a, auto pivots, Views<T> w) {
            Kernels(workers, form)
                .eliminate_below(a, records_in<const Pivot<T>>(pivots), below,
                                 w.size() > 0 ? w[0] : View<T>());
          });
    }
    finished_({number_, i, k});
  }

  void eliminate_beside(Index k, Index j) {
    add_task("eliminate beside", j, update(tile(k, j)), read(tile(k, k)))
        .flops(flop_factor * volume(tile(k, k).extent, tile(k, j).extent.cols),
               Arithmetic::triangular)
        .parallel([](Workers& workers, auto beside, auto a) {
          Kernels(workers, Form::lu).eliminate_beside(a, beside);
        });
  }

  void update_tile(Index i, Index j, Index k) {
    const bool is_lu = form_ == Form::lu;
    const Block<T> other = is_lu                     ? tile(k, j)
                           : form_ == Form::cholesky ? tile(j, k)
                                                     : weighted(j, k);
    auto task = add_task(dense::Gemm::name, j, read(tile(i, k)), read(other), update(tile(i, j)));
    task.flops(flop_factor * volume(tile(i, j).extent, tile(i, k).extent.cols) *
               (is_lu || i != j ? 2 : 1))
        .parallel([form = form_, is_diagonal = i == j](Workers& workers, auto a, auto b, auto c) {
          Kernels(workers, form).update(a, b, c, is_diagonal);
        });
    add_gpu_kernel(task, scalar_of<T>(), dense::Gemm{.op_b = is_lu ? Op::none : Op::adjoint});
  }

  Runtime& runtime_;
  Graph& graph_;
  const Analysis& analysis_;
  const Outline& outline_;
  const FactorBlocks& factors_;
  Form form_;
  const std::function<void(const FactorPlace&)>& finished_;
  Ragged<T> bundle_updates_;
  std::vector<Array> updates_;  ///< Of the units in tiles.
  std::vector<std::vector<Row>> children_;
  /// The unit that is being recorded, and its W.
  Index number_ = 0;
  const Unit* unit_ = nullptr;
  Array weights_;
};

}  // namespace

template <class T>
void record_factorisation(Runtime& runtime, Graph& graph, const Analysis& analysis,
                          const FactorBlocks& factors, Index box,
                          const std::function<void(const FactorPlace&)>& finished) {
  graph.may_throw(&dense::Breakdown::column);
  FactorRecorder<T>(runtime, graph, analysis, factors, finished).record(box);
}

template <class T>
void record_tally(Runtime& runtime, Graph& graph, const FactorBlocks& factors, PivotTally& total) {
  const Matrix<PivotTally> product =
      workload::temporary<PivotTally>(runtime, graph, {1, 1}, {1, 1});
  graph.task("tally", write(product(0, 0))).cpu([](View<PivotTally> so_far) { *so_far.data = {}; });
  for (Index piece = 0; piece < factors.outline().pieces(); ++piece) {
    graph.task("tally", update(product(0, 0)), read(factors.pivots(piece)))
        .near(0)
        .parallel([form = factors.form()](Workers& workers, View<PivotTally> so_far, auto pivots) {
          FrontKernels<T>(workers, form).tally(records_in<const Pivot<T>>(pivots), *so_far.data);
        });
  }
  graph.fetch(product(0, 0), &total);
}

#define INSTANTIATE(T)                                                                          \
  template void record_factorisation<T>(Runtime&, Graph&, const Analysis&, const FactorBlocks&, \
                                        Index, const std::function<void(const FactorPlace&)>&); \
  template void record_tally<T>(Runtime&, Graph&, const FactorBlocks&, PivotTally&);
OUTCORE_FOR_EACH_WIDE_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::multifrontal
