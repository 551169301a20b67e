#include "workloads/dense/stored/write.h"

#include "workloads/common/kept_factors.h"
#include "workloads/dense/stored/layout.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {
namespace {

class SectionWriter {
 public:
  SectionWriter(Graph& graph, const FactorOutput& output, const TiledSection& section)
      : graph_(graph), output_(output), section_(section) {}

  void save_tile(Block<std::byte> tile) const {
    if (section_.block_bytes(tile.row, tile.col) == 0) return;
    output_.save(graph_, section_.name, section_.block_of(tile.row, tile.col), {tile},
                 [section = section_, extent = section_.tiling.extent_of(tile.row, tile.col)](
                     Views<const std::byte> views, PageWriter& writer) {
                   section.append(views[0].data, extent, writer);
                 });
  }

  template <class U>
  void save(const Matrix<U>& matrix) const {
    for_each_index(matrix.grid(), [&](Index i, Index j) { save_tile(untyped(matrix(i, j))); });
  }

 private:
  Graph& graph_;
  const FactorOutput& output_;
  TiledSection section_;
};

/// The pivots of all panels, as `Triangles::swaps`.
Matrix<int> swaps_of(Runtime& runtime, Graph& graph, const Tiling& tiling,
                     const Matrix<int>& pivots, int strip) {
  const Extent tile = tiling.tile;
  Matrix<int> swaps = temporary<int>(runtime, graph, {tiling.size.rows, 1}, tile);
  for (Index k = 0; k < pivots.grid().cols; ++k) {
    const DiagonalPlace at(tiling, k);
    graph.task("number pivots", read(pivots(0, k)), update(swaps(at.tile, 0)))
        .cpu([top = at.tile * tile.rows, offset = at.offset, strip](In<int> of, View<int> to) {
          for (Index n = 0; n < of.cols; ++n) {
            const auto [row, other] = Interchanges{offset, strip, 0, of.cols}.at(n, of.data);
            to.data[row] = narrow(top + other);
          }
        });
  }
  return swaps;
}

/// Each column of L gets the swaps of the later panels, so that the file does not depend on those.
template <class T>
void save_lu(Runtime& runtime, Graph& graph, const Lu<T>& lu, const DenseLayout& layout,
             const FactorOutput& output) {
  const Matrix<int> swaps = swaps_of(runtime, graph, layout.tiling, lu.pivots, lu.strip());
  SectionWriter(graph, output, layout.swaps()).save(swaps);
  const SectionWriter writer(graph, output, layout.factors());
  graph.discard(lu.a);
  for (Index k = 0; k < lu.a.grid().cols; ++k) {
    if (k + 1 < lu.a.grid().cols) {
      swap_rows(graph, swaps, lu.a.column(k, DiagonalPlace(layout.tiling, k + 1).tile),
                (k + 1) * layout.tiling.tile.cols);
    }
    for (const Block<T>& tile : lu.a.column(k)) writer.save_tile(untyped(tile));
  }
}

template <class T>
void save_triangles(Graph& graph, const Triangles<T>& factors, const DenseLayout& layout,
                    const FactorOutput& output) {
  graph.discard(*factors.a);
  SectionWriter(graph, output, layout.factors()).save(*factors.a);
  if (factors.method != Method::ldlt) return;
  SectionWriter(graph, output, layout.swaps()).save(*factors.swaps);
  SectionWriter(graph, output, layout.inverse_of_d()).save(*factors.inverse_of_d);
}

template <class T>
DenseLayout layout_of(const AnyFactors<T>& factors, const RefinedFactors<T>* refined,
                      const Findings& findings) {
  using Refining = DenseLayout::Refining;
  const auto* triangles = std::get_if<Triangles<T>>(&factors);
  DenseLayout layout{Method::lu, {}, scalar_of<T>()};
  if (triangles != nullptr) {
    layout = {triangles->method, triangles->tiling, scalar_of<T>(),
              triangles->mirror == Op::adjoint, triangles->is_rotated};
  } else {
    layout.tiling = std::get<Lu<T>>(factors).a.tiling();
  }
  if (refined != nullptr) {
    layout.refining = refined->goal.stops_early ? Refining::quick
                      : refined->is_rescaled    ? Refining::rescaled
                                                : Refining::full;
  }
  layout.norm = findings.norms.infinity;
  layout.doubt = findings.doubt;
  return layout;
}

}  // namespace

template <class T>
void write_factors(const AnyFactors<T>& factors, const Matrix<Wide<T>>& row_sums,
                   const RefinedFactors<T>* refined, const Steps& steps, const FactorOutput& output,
                   const SolveResult& result, const Findings& findings) {
  const DenseLayout layout = layout_of(factors, refined, findings);
  FactorDirectory directory;
  workload::note_result(directory, "dense", result);
  layout.describe(directory);
  output.describe(std::move(directory));
  if (!steps.is_rehearsal()) output.open();
  steps.run("writing", [&](Graph& graph) {
    graph.reserve(output.memory_bytes());
    if (!steps.is_rehearsal()) graph.keep_order();
    if (const auto* lu = std::get_if<Lu<T>>(&factors)) {
      save_lu(steps.runtime(), graph, *lu, layout, output);
    } else {
      save_triangles(graph, std::get<Triangles<T>>(factors), layout, output);
    }
    SectionWriter(graph, output, layout.row_sums()).save(row_sums);
    if (refined == nullptr) return;
    SectionWriter(graph, output, layout.scales()).save(refined->factors->scales);
    SectionWriter(graph, output, layout.gauge()).save(*refined->gauge);
    const SectionWriter writer(graph, output, layout.matrix());
    refined->pass(graph, [&](const Matrix<Wide<T>>& a, Index i, Index j) {
      writer.save_tile(untyped(a(i, j)));
    });
  });
  if (!steps.is_rehearsal()) output.publish();
}

#define INSTANTIATE(T)                                                                     \
  template void write_factors(const AnyFactors<T>&, const Matrix<Wide<T>>&,                \
                              const RefinedFactors<T>*, const Steps&, const FactorOutput&, \
                              const SolveResult&, const Findings&);
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
