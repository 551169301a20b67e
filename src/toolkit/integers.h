/// Files of integers, for workloads that must not round them.
#pragma once

#include <cstdint>
#include <filesystem>

#include "outcore/graph.h"

namespace outcore {

/// The largest magnitude that the file's type allows, or 0 unless it holds integers. Booleans and
/// patterns count as integers. Repeated entries of a sparse file add up, so there it is infinite.
double bound_of_integers(const MatrixFile& file);

/// As `Graph::save`.
void save_integers(Graph& graph, const Matrix<std::int64_t>& matrix,
                   const std::filesystem::path& path, int dimensions);

}  // namespace outcore
