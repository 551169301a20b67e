/// How workloads open their inputs and check their options, so that all refuse alike.
#pragma once

#include <optional>
#include <vector>

#include "io/entries.h"
#include "outcore/solve.h"
#include "outcore/workload.h"

namespace outcore::workload {

/// Refuses a description unless this is a dry run.
MatrixFile open_input(Runtime& runtime, const Input& input, const RunOptions& options,
                      const ExpectedShape& shape = {});
/// Throws if `file` is only a description, and this is no dry run.
void require_contents(const MatrixFile& file, const RunOptions& options);

/// The type in which to compute with `files`.
Scalar working_scalar(const std::vector<MatrixFile>& files, std::optional<Precision> precision);

/// For messages: `3 x 4`, or `a vector of 3`.
std::string shape_of(const MatrixFile& file);

/// Throws unless the option, if given, is from `least` to 2^`most_bits`.
void require_range(std::string_view option, std::optional<Index> value, Index least, int most_bits);

/// Throws unless it is finite and not negative.
void require_tolerance(double tolerance);

void require_square(const MatrixFile& file);
/// Throws unless `b` has the rows that this axis of `a` asks of it: as many, and in the same order
/// if both have the same labels.
void require_rows(const MatrixFile& b, const MatrixFile& a, int axis);

/// The files of A·X = B, whose shapes fit, and the type in which to solve it.
struct SystemInputs {
  MatrixFile a;
  std::optional<MatrixFile> b;
  Scalar scalar;
};

SystemInputs open_system(Runtime& runtime, const Input& a, const SolveOptions& options);

/// For the lengths of a graph's edges. `edge` is like `FILE: the edge from 1 to 2`.
void require_one_meaning_of_zeros(bool zero_edges, bool no_zero_edges);
[[noreturn]] void refuse_zeros_beside_infinities(const std::string& file);
[[noreturn]] void refuse_long_edge(const std::string& edge);

[[noreturn]] void refuse_overflow_of_product(const std::string& a, const std::string& b);

}  // namespace outcore::workload
