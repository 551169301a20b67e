/// The choices of a solve that follow from the budget.
#pragma once

#include "workloads/dense/solve_graph.h"
#include "workloads/dense/tile_choice.h"

namespace outcore::dense {

TileChoice choose_solve_tile(Runtime& runtime, const System& system, Method method,
                             std::optional<Index> pinned);

/// For `Strategy::keep_input`, which changes no bit of the result.
bool has_room_for_input(const System& system, Method method, const TileChoice& choice);

}  // namespace outcore::dense
