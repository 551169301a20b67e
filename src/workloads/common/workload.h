/// What the commands share around their graphs.
#pragma once

#include <optional>
#include <vector>

#include "outcore/workload.h"
#include "workloads/common/tile_choice.h"

namespace outcore::workload {

/// Refuses a description unless this is a dry run.
MatrixFile open_input(Runtime& runtime, const std::filesystem::path& path,
                      const RunOptions& options);
/// Throws if `file` is only a description, and this is no dry run.
void require_contents(const MatrixFile& file, const RunOptions& options);

/// The type in which to compute with `files`.
Scalar working_scalar(const std::vector<MatrixFile>& files, std::optional<Precision> precision);

/// Real or complex as `scalar` is.
Scalar with_precision(Scalar scalar, Precision precision);

double bytes_of(Extent extent, Scalar scalar);

/// For messages: `3 x 4`, or `a vector of 3`.
std::string shape_of(const MatrixFile& file);

/// Throws unless the option, if given, is from `least` to 2^`most_bits`.
void require_range(std::string_view option, std::optional<Index> value, Index least, int most_bits);

/// Throws unless it is finite and not negative.
void require_tolerance(double tolerance);

void require_square(const MatrixFile& file);
/// Throws unless `b` has the `rows` that `a` asks of it.
void require_rows(const MatrixFile& b, Index rows, const MatrixFile& a);

using Runner = std::function<void(Plan&, Extent tile)>;

/// Records the graph with the chosen tile, plans it and, unless this is a dry run, runs it: through
/// `run`, if that is given.
RunReport carry_out(Runtime& runtime, const TileProblem& problem, const TileChoice& choice,
                    const RunOptions& options, Scalar scalar, Extent size, const Runner& run = {});

}  // namespace outcore::workload
