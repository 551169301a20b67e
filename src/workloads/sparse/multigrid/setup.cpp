/// Makes the levels, from the finest down. No choice that changes a bit follows from the budget.

#include "support/division.h"
#include "support/scalars.h"
#include "workloads/sparse/multigrid/conversion.h"
#include "workloads/sparse/multigrid/level.h"
#include "workloads/sparse/multigrid/modes.h"
#include "workloads/sparse/multigrid/multigrid.h"
#include "workloads/sparse/multigrid/products.h"

namespace outcore::sparse {
namespace {

/// For slabs of about `slab_entries`. It is a multiple of `unit`.
Index height_for(Index rows, std::uint64_t entries, std::uint64_t slab_entries, Index unit) {
  const auto slabs = static_cast<Index>(std::max<std::uint64_t>(entries, rows) / slab_entries + 1);
  return divide_up(divide_up(rows, slabs), unit) * unit;
}

/// The rows of a strip on a coarser level: whole slabs, and enough of them to be worth a task.
Index tile_for(const SlabMatrix& a, Index most_strips) {
  constexpr std::uint64_t least_entries = 1U << 15U;
  if (a.size.rows <= CoarsestFactors::largest) return a.size.rows;
  const Index strips =
      std::min<Index>(static_cast<Index>(a.entries() / least_entries) + 1, most_strips);
  return std::min(divide_up(a.count(), strips) * a.height, a.size.rows);
}

/// What a task of the set-up takes beside its sources, if no slab is much above the usual size.
std::uint64_t bytes_beside_sources(const Blocking& blocking) {
  return 6 * 12 * blocking.piece_entries;
}
/// Likewise, one source.
std::uint64_t bytes_of_source(const Blocking& blocking) { return 3 * 12 * blocking.piece_entries; }

}  // namespace

class Coarsener {
 public:
  Coarsener(Multigrid& result, const SparseMatrix& matrix, bool is_symmetric)
      : result_(result),
        kind_(result.kind_),
        given_(matrix),
        is_symmetric_(is_symmetric),
        context_{result.runtime_, matrix.blocking.piece_entries, 0, 0} {
    const std::uint64_t room = kind_.needs.host_room;
    context_.source_bytes = context_.runtime.pin(
        [&] { return (room - std::min(room, 2 * bytes_beside_sources(matrix.blocking))) / 2; });
    note_heap();
  }

  void run(const Multigrid::Knowledge& knowledge) {
    constexpr std::size_t most_levels = 24;
    const Index height = height_for(given_.blocking.size.rows, given_.entries,
                                    context_.slab_entries, Modes::height_unit);
    Modes modes = knowledge.modes ? load_modes(context_, *knowledge.modes, height) : Modes{};
    SlabMatrix a = slabs_of(context_, given_, kind_.scalar, height, knowledge.diagonal);
    const bool differs = knowledge.diagonal || is_complex(kind_.scalar);
    add_level(differs ? std::optional(pieces_of(context_, a, kind_.scalar, given_.blocking.tile))
                      : std::nullopt);
    while (a.size.rows > CoarsestFactors::largest) {
      const Smoother smoother = make_smoother(context_, a, last().matrix, kind_, is_symmetric_);
      install(smoother);
      if (result_.levels_.size() == most_levels || !coarsen(a, modes, smoother.radius)) return;
    }
    last().factors.emplace(context_, a, kind_.scalar, is_symmetric_);
  }

  /// Each level has an eighth of the rows of the one before. The first has half of its entries.
  void imagine() {
    add_level(std::nullopt);
    for (std::uint64_t entries = given_.entries / 2;; entries /= 16) {
      Level& fine = last();
      const Index rows = fine.matrix.blocking.size.rows;
      if (rows <= CoarsestFactors::largest) return;
      const Index side = fine.matrix.blocking.tile.rows;
      const Index coarse_side = std::min(std::max<Index>(side / 4, 1024), rows / 8);
      const auto imagined = [&](Extent size, Extent tile) {
        Blocking blocking = given_.blocking;
        blocking.size = size;
        blocking.tile = tile;
        return imagine_matrix(context_.runtime, blocking, entries);
      };
      fine.prolongator.emplace(context_.runtime, imagined({rows, rows / 8}, {side, coarse_side}),
                               kind_);
      fine.restrictor.emplace(context_.runtime, imagined({rows / 8, rows}, {coarse_side, side}),
                              kind_);
      add_level(imagined({rows / 8, rows / 8}, {coarse_side, coarse_side}));
    }
  }

  /// A level is visited twice as often as the one before wherever that costs little. That keeps the
  /// iterations from growing with the number of levels.
  void choose_visits() {
    constexpr std::uint64_t entries_worth_a_visit = 30'000;
    std::uint64_t visits = 1;
    for (std::size_t n = 1; n < result_.levels_.size(); ++n) {
      const Level& level = *result_.levels_[n];
      const std::uint64_t cost = 2 * visits * (level.matrix.entries + entries_worth_a_visit);
      if (!level.prolongator || cost > given_.entries / 4 || !is_symmetric_) continue;
      result_.levels_[n - 1]->visits_next_twice = true;
      visits *= 2;
    }
  }

 private:
  Level& last() { return *result_.levels_.back(); }

  void note_heap() {
    // Several matrices are in slabs at a time, and none has many more slabs than the finest.
    const std::uint64_t slabs = given_.entries / context_.slab_entries + given_.blocking.strips();
    context_.heap_bytes = given_.heap_bytes() + result_.heap_bytes() + 8 * sizeof(Slab) * slabs;
  }

  void add_level(std::optional<SparseMatrix> own) {
    result_.levels_.push_back(
        std::make_unique<Level>(context_.runtime, given_, std::move(own), kind_));
    note_heap();
  }

  void install(const Smoother& smoother) {
    Level& level = last();
    level.space[level.inverse_diagonal] = smoother.inverse_diagonal;
    context_.run([&](Graph& graph) {
      level.space.compute(graph, [&](Index, Scalars s) {
        s[Level::minus_one] = -1;
        s[Level::weight] = smoother.weight;
      });
    });
  }

  /// Adds the next level, and makes `a` and `modes` its own. Returns false if there is none to add.
  bool coarsen(SlabMatrix& a, Modes& modes, double radius) {
    constexpr double strong_share = 0.1;
    std::optional<Aggregates> aggregates = aggregate(context_, a, modes.node_size, strong_share);
    const Index rows = aggregates->count * modes.count();
    if (rows == 0 || rows > INT32_MAX) return false;
    const Index height = height_for(rows, a.entries() / 2, context_.slab_entries, modes.count());
    Tentative tentative = make_tentative(context_, a, *aggregates, modes, height);
    aggregates.reset();
    // Moving entries to the diagonal preserves no other mode than that of ones.
    const Damping damping{1.5 / radius, modes.columns ? 0 : strong_share / 2};
    modes = tentative.coarse_modes;
    SlabMatrix p = smoothed(context_, a, tentative.prolongator, damping);
    const std::uint64_t most_entries = 3 * a.entries() + (1U << 16U);
    std::optional<SlabMatrix> ap =
        product_of(context_, a, p, {.sorts = false, .most_entries = most_entries});
    if (!ap) {
      // Smoothing would fill the next level of a graph that is no mesh.
      p = tentative.prolongator;
      ap = product_of(context_, a, p, {.sorts = false});
    }
    // Each matrix is freed as soon as it can be, so that the next takes its space.
    a = {};
    tentative = {};
    const SlabMatrix r = transposed(context_, p, height);
    a = *product_of(context_, r, *ap);
    ap.reset();
    add_coarser_level(a, p, r);
    return true;
  }

  void add_coarser_level(const SlabMatrix& a, const SlabMatrix& p, const SlabMatrix& r) {
    Level& fine = last();
    const Index side = fine.matrix.blocking.tile.rows;
    const Index coarse_side = tile_for(a, std::max<Index>(given_.blocking.strips() / 2, 16));
    fine.prolongator.emplace(context_.runtime,
                             pieces_of(context_, p, kind_.scalar, {side, coarse_side}), kind_);
    fine.restrictor.emplace(context_.runtime,
                            pieces_of(context_, r, kind_.scalar, {coarse_side, side}), kind_);
    add_level(pieces_of(context_, a, kind_.scalar, {coarse_side, coarse_side}));
  }

  Multigrid& result_;
  const VectorKind& kind_;
  const SparseMatrix& given_;
  bool is_symmetric_;
  SetupContext context_;
};

std::unique_ptr<Multigrid> Multigrid::build(Runtime& runtime, const SparseMatrix& matrix,
                                            const VectorKind& kind, const Knowledge& knowledge) {
  auto result = std::make_unique<Multigrid>(runtime, kind);
  Coarsener coarsener(*result, matrix, knowledge.is_hermitian);
  coarsener.run(knowledge);
  coarsener.choose_visits();
  return result;
}

std::unique_ptr<Multigrid> Multigrid::imagine(Runtime& runtime, const SparseMatrix& matrix,
                                              const VectorKind& kind) {
  auto result = std::make_unique<Multigrid>(runtime, kind);
  Coarsener coarsener(*result, matrix, true);
  coarsener.imagine();
  coarsener.choose_visits();
  return result;
}

void Multigrid::add_needs(Requirements& wanted, const Blocking& blocking, std::uint64_t entries,
                          std::uint64_t cycles, const std::optional<MatrixFile>& modes) {
  // A cycle has two products on the finest level and two transfers. The rest is less than two more.
  const std::uint64_t sweeps = cycles * 6;
  const std::uint64_t pieces = blocking.most_pieces(entries);
  // A task has room for most of a vector, so few pieces take more than one.
  const std::uint64_t slots = std::min<std::uint64_t>(pieces * blocking.col_tiles(), entries);
  wanted.add_plan(2 * sweeps * pieces, pieces, sweeps * slots);
  wanted.add_plan(sweeps * (blocking.strips() + 100), 8 * (pieces + blocking.strips() + 20));
  wanted.plan_bytes += 8 * sizeof(Slab) * pieces;
  const std::uint64_t nodes = block_bytes(sizeof(Node) * blocking.size.rows);
  const std::uint64_t of_modes = modes ? 20 * modes->size().cols *
                                             height_for(blocking.size.rows, entries,
                                                        blocking.piece_entries, Modes::height_unit)
                                       : 0;
  const std::uint64_t usual = bytes_beside_sources(blocking) + 2 * of_modes;
  wanted.host_task = std::max({wanted.host_task, usual + nodes, usual + bytes_of_source(blocking)});
}

}  // namespace outcore::sparse
