#include "workloads/sparse/krylov/requirements.h"

#include <algorithm>

#include "support/scalars.h"
#include "workloads/sparse/krylov/method.h"

namespace outcore::sparse {

Index vectors_of(Method method, const IterationOptions& iteration) {
  if (method == Method::cg) return iteration.preconditioner == Preconditioner::ilu ? 4 : 3;
  return method == Method::bicgstab ? 6 : iteration.restart + 2;
}

Requirements requirements_of(Runtime& runtime, const SystemFiles& files, const Blocking& blocking,
                             const SparseFile& a, Method method,
                             const IterationOptions& iteration) {
  const bool factors = iteration.preconditioner == Preconditioner::ilu;
  const bool has_basis = method == Method::gmres || method == Method::automatic;
  const std::uint64_t groups = has_basis ? iteration.restart / basis_group + 1 : 1;
  const std::uint64_t sweeps = method == Method::cg ? 1 : 2;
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
  const std::uint64_t combination = (has_basis ? basis_group + 1 : 6) * tile +
                                    block_bytes(16 * scalars_for(iteration.restart)) +
                                    block_bytes(0);
  wanted.device_task = is_complex(files.scalar) ? 0 : std::max(product, combination);
  wanted.host_task = std::max(
      {blocking.room_to_build(), product, combination, factors ? 2 * piece + 4 * tile : 0});
  wanted.record_files = [&runtime, &files, rows = blocking.tile.rows](Graph& graph) {
    files.record(runtime, graph, rows);
  };
  return wanted;
}

}  // namespace outcore::sparse
