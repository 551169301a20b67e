#include "workloads/sparse/krylov/requirements.h"

#include <algorithm>

#include "support/division.h"
#include "support/scalars.h"
#include "workloads/sparse/krylov/method.h"

namespace outcore::sparse {

Index vectors_of(Method method, const IterationOptions& iteration) {
  const Preconditioner preconditioner = iteration.preconditioner;
  // The coarser levels together have less than one vector of the finest.
  const Index of_cycle = preconditioner == Preconditioner::amg ? 2 : 0;
  const bool stores_z = preconditioner == Preconditioner::ilu || of_cycle > 0;
  if (method == Method::cg) return of_cycle + (stores_z ? 4 : 3);
  if (method == Method::minres) return of_cycle + 7;
  return of_cycle + (method == Method::bicgstab ? 6 : iteration.restart + 2);
}

Index panel_width(const Needs& needs, const SystemFiles& files, Index vectors,
                  std::uint64_t matrix_bytes) {
  // The devices' kernels take one column.
  if (needs.least_device_memory > 0) return 1;
  // Beside the method's vectors there are B, X and a residual in double precision.
  const double bytes = bytes_of({std::max<Index>(files.size.rows, 1), vectors + 4}, files.scalar);
  const auto fitting = static_cast<Index>(static_cast<double>(needs.host_room) / 2 / bytes);
  // If the matrix stays in memory, more than a few columns only push each other out of the cache.
  constexpr double cache_bytes = 8 << 20;
  const Index cached = std::max<Index>(static_cast<Index>(cache_bytes / bytes), 8);
  const bool is_resident = matrix_bytes < needs.host_room / 2;
  const Index most =
      std::clamp<Index>(is_resident ? std::min(fitting, cached) : fitting, 1, Panel::widest);
  return even_length(files.size.cols, most);
}

Requirements requirements_of(Runtime& runtime, const SystemFiles& files, const Blocking& blocking,
                             const SparseFile& a, Method method,
                             const IterationOptions& iteration) {
  const bool factors = iteration.preconditioner == Preconditioner::ilu;
  const bool has_basis = method == Method::gmres || method == Method::automatic;
  const std::uint64_t groups = has_basis ? iteration.restart / basis_group + 1 : 1;
  const std::uint64_t sweeps = method == Method::cg || method == Method::minres ? 1 : 2;
  const std::uint64_t entries = a.outline().entries;
  Requirements wanted(runtime, a);
  wanted.add_products(blocking, entries, sweeps);
  wanted.add_plan(factors ? sweeps * blocking.most_pieces(entries) : 0,
                  (factors ? 2 : 1) * blocking.most_pieces(entries));
  const std::uint64_t strips = blocking.strips();
  const Index vectors = std::max(vectors_of(method, iteration), vectors_of(Method::cg, iteration));
  wanted.add_plan(strips * (4 * groups + 4), strips * (vectors + groups + 2 * files.size.cols + 4),
                  strips * groups * 4 * basis_group);
  if (has_basis) wanted.plan_bytes += 8 * iteration.restart * iteration.restart;

  const std::uint64_t tile = block_bytes(blocking.value_bytes * blocking.tile.rows);
  const std::uint64_t piece = blocking.most_piece_bytes();
  const std::uint64_t product =
      piece + (2 + std::min<Index>(least_slots, blocking.col_tiles())) * tile;
  const std::uint64_t combination = (has_basis                  ? basis_group + 1
                                     : method == Method::minres ? 8
                                                                : 6) *
                                        tile +
                                    block_bytes(16 * scalars_for(iteration.restart)) +
                                    block_bytes(0);
  wanted.device_task = is_complex(files.scalar) ? 0 : std::max(product, combination);
  wanted.host_task = std::max(
      {blocking.room_to_build(), product, combination, factors ? 2 * piece + 4 * tile : 0});
  if (iteration.preconditioner == Preconditioner::amg)
    Multigrid::add_needs(wanted, blocking, entries,
                         method == Method::bicgstab || method == Method::automatic ? 2 : 1,
                         files.modes);
  wanted.record_files = [&runtime, &files, rows = blocking.tile.rows](Graph& graph) {
    files.record(runtime, graph, rows);
  };
  return wanted;
}

}  // namespace outcore::sparse
