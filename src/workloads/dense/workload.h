/// What the dense commands share around their graphs.
#pragma once

#include <optional>
#include <vector>

#include "outcore/dense.h"
#include "workloads/dense/tile_choice.h"

namespace outcore::dense {

/// The type in which to compute with `files`.
Scalar working_scalar(const std::vector<MatrixFile>& files, std::optional<Precision> precision);

/// Real or complex as `scalar` is.
Scalar with_precision(Scalar scalar, Precision precision);

double bytes_of(Extent extent, Scalar scalar);

/// For messages: `3 x 4`, or `a vector of 3`.
std::string shape_of(const MatrixFile& file);

/// Throws unless `b` has the `rows` that `a` asks of it.
void require_rows(const MatrixFile& b, Index rows, const MatrixFile& a);

/// Records the graph with the chosen tile, plans it and, unless this is a dry run, runs it. A
/// choice that does not fit is refused.
RunReport carry_out(Runtime& runtime, const std::function<void(Graph&, Extent)>& record,
                    const RunOptions& options, const TileChoice& choice, Scalar scalar,
                    Extent size);

}  // namespace outcore::dense
