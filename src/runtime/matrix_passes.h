/// Choices for a job that passes over a whole matrix file, with no arithmetic to hide the reading.
#pragma once

#include <cstdint>

#include "outcore/graph.h"
#include "runtime/needs.h"

namespace outcore {

/// Where the room that `needs` found allows it, each later load or save takes a whole row of tiles,
/// of `row_bytes`, and so one long stretch of its file. `per_worker` is what the graph reserves for
/// each worker.
void let_files_take_rows(Graph& graph, const Needs& needs, double row_bytes,
                         std::uint64_t per_worker = 0);

/// Whether reading a large file a second time is quicker than touching the fresh memory that would
/// keep it, as it is in some virtual machines.
bool is_quicker_to_read_again(const MatrixFile& file, double kept_bytes);

}  // namespace outcore
