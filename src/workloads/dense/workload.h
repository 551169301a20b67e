/// What the dense commands share around their graphs.
#pragma once

#include <optional>
#include <vector>

#include "outcore/dense.h"
#include "workloads/dense/tile_choice.h"

namespace outcore::dense {

/// The type in which to compute with `files`.
Scalar working_scalar(const std::vector<MatrixFile>& files, std::optional<Precision> precision);

double bytes_of(Extent extent, Scalar scalar);

/// For messages: `3 x 4`, or `a vector of 3`.
std::string shape_of(const MatrixFile& file);

/// Plans the graph and, unless this is a dry run, runs it.
RunReport carry_out(const Runtime& runtime, Graph& graph, const RunOptions& options,
                    const TileChoice& choice, Scalar scalar, Extent size);

}  // namespace outcore::dense
