#include "workloads/sparse/multigrid/level.h"
#include "workloads/sparse/multigrid/multigrid.h"

namespace outcore::sparse {
namespace {

using EachStrip = std::function<void(Index)>;

/// A step of the smoother. It needs the old values of a row's neighbours, so it writes to another
/// vector. `before(strip)` finishes that strip of `from`.
void relax(Graph& graph, Level& level, VectorId from, VectorId to, const EachStrip& before) {
  level.space.sweep(graph, from, to, before, [&](Index strip) {
    level.space.combine(
        graph, strip,
        {assign(to, one, level.b, Level::minus_one),
         assign(to, Level::weight, to, zero, level.inverse_diagonal), add(to, one, from)});
  });
}

std::vector<const SparseMatrix*> added_matrices(std::span<const std::unique_ptr<Level>> levels) {
  std::vector<const SparseMatrix*> matrices;
  for (const auto& level : levels) {
    if (level->own) matrices.push_back(&*level->own);
    if (!level->prolongator) continue;
    matrices.push_back(&level->prolongator->matrix);
    matrices.push_back(&level->restrictor->matrix);
  }
  return matrices;
}

}  // namespace

Multigrid::Multigrid(Runtime& runtime, const VectorKind& kind) : runtime_(runtime), kind_(kind) {}
Multigrid::~Multigrid() = default;

void Multigrid::record_cycle(Graph& graph, const Vector& from, const Vector& to,
                             const std::function<void(Index)>& before) {
  Level& finest = *levels_[0];
  const Vector own_b = std::exchange(finest.space[finest.b], from);
  const Vector own_x = std::exchange(finest.space[finest.x], to);
  visit(graph, 0, false, before);
  finest.space[finest.b] = own_b;
  finest.space[finest.x] = own_x;
}

void Multigrid::visit(Graph& graph, std::size_t number, bool improves,
                      const std::function<void(Index)>& before) {
  Level& level = *levels_[number];
  Space& space = level.space;
  if (level.factors) {
    space.for_each_strip(before);
    return level.factors->record_solve(graph, space[level.b], space[level.x], kind_);
  }
  // The iterate is in the spare vector from the first step of the smoother to the last, and x is
  // free meanwhile. From zero, the first step needs no product.
  const EachStrip nothing = [](Index) {};
  const EachStrip relax_from_zero = [&](Index strip) {
    before(strip);
    space.combine(graph, strip,
                  {assign(level.spare, Level::weight, level.b, zero, level.inverse_diagonal)});
  };
  if (improves) relax(graph, level, level.x, level.spare, before);
  const EachStrip& finish_first_step = improves ? nothing : relax_from_zero;
  if (!level.prolongator) return relax(graph, level, level.spare, level.x, finish_first_step);

  Level& next = *levels_[number + 1];
  space.sweep(graph, level.spare, level.x, finish_first_step, [&](Index strip) {
    space.combine(graph, strip, {assign(level.x, one, level.b, Level::minus_one)});
  });
  visit(graph, number + 1, false, [&](Index strip) {
    next.space.multiply(graph, strip, level.restrictor->multiplier, space[level.x], next.b);
  });
  if (level.visits_next_twice) visit(graph, number + 1, true, nothing);
  relax(graph, level, level.spare, level.x, [&](Index strip) {
    space.multiply(graph, strip, level.prolongator->multiplier, next.space[next.x], level.x);
    space.combine(graph, strip, {add(level.spare, one, level.x)});
  });
}

MultigridReport Multigrid::report() const {
  double entries = 0;
  for (const auto& level : levels_) entries += static_cast<double>(level->matrix.entries);
  return {std::ssize(levels_),
          entries / std::max(1.0, static_cast<double>(levels_[0]->matrix.entries))};
}

std::uint64_t Multigrid::matrix_bytes() const {
  std::uint64_t sum = 0;
  for (const SparseMatrix* matrix : added_matrices(levels_)) sum += matrix->bytes;
  return sum;
}

std::uint64_t Multigrid::heap_bytes() const {
  std::uint64_t sum = levels_.size() * sizeof(Level);
  for (const SparseMatrix* matrix : added_matrices(levels_)) sum += matrix->heap_bytes();
  return sum;
}

}  // namespace outcore::sparse
