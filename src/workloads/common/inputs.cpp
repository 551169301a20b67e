#include "workloads/common/inputs.h"

#include <fmt/core.h>

#include <cmath>

#include "outcore/error.h"
#include "runtime/files.h"
#include "support/scalars.h"
#include "workloads/common/axes.h"

namespace outcore::workload {

MatrixFile open_input(Runtime& runtime, const Input& input, const RunOptions& options,
                      const ExpectedShape& shape) {
  MatrixFile file = open_matrix(runtime, input, shape);
  require_contents(file, options);
  return file;
}

void require_contents(const MatrixFile& file, const RunOptions& options) {
  if (options.dry_run || !is_description(file)) return;
  throw Error(ErrorKind::bad_input,
              file.path().string() +
                  ": there is no such file, and only a dry run takes a description; add --dry-run");
}

Scalar working_scalar(const std::vector<MatrixFile>& files, std::optional<Precision> precision) {
  const Scalar common = common_scalar(files);
  return precision ? with_precision(common, *precision) : common;
}

std::string shape_of(const MatrixFile& file) {
  const auto [rows, cols] = file.size();
  return file.dimensions() == 1 ? fmt::format("a vector of {}", rows * cols)
                                : fmt::format("{} x {}", rows, cols);
}

void require_range(std::string_view option, std::optional<Index> value, Index least,
                   int most_bits) {
  if (!value || (*value >= least && *value <= Index{1} << most_bits)) return;
  throw Error(ErrorKind::bad_input, fmt::format("{} {} is out of range: use {} to 2^{}", option,
                                                *value, least, most_bits));
}

void require_tolerance(double tolerance) {
  if (tolerance >= 0 && std::isfinite(tolerance)) return;
  throw Error(ErrorKind::bad_input,
              fmt::format("--tol {} is not a finite number from 0 up", tolerance));
}

void require_square(const MatrixFile& file) {
  if (file.size().rows == file.size().cols && file.dimensions() == 2) return;
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: the matrix must be square, but its shape is {}",
                          file.path().string(), shape_of(file)));
}

void require_rows(const MatrixFile& b, const MatrixFile& a, int axis) {
  if (labels_of(b, 0).is_reordering_of(labels_of(a, axis))) {
    throw Error(
        ErrorKind::bad_input,
        fmt::format("{}: its rows have the same labels as the {} of {}, but in another order; "
                    "put them in one order, or remove the labels to pair them by position",
                    b.path().string(), axis == 0 ? "rows" : "columns", a.path().string()));
  }
  const Index rows = axis == 0 ? a.size().rows : a.size().cols;
  if (b.size().rows == rows) {
    if (info_of(a) != nullptr && info_of(b) != nullptr)
      require_paired_axis(*info_of(b), *info_of(a), axis);
    return;
  }
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: the shapes do not fit: it is {}, but needs {} rows, as {} is {}",
                          b.path().string(), shape_of(b), rows, a.path().string(), shape_of(a)));
}

SystemInputs open_system(Runtime& runtime, const Input& a, const SolveOptions& options) {
  std::vector files{open_input(runtime, a, options.run, {.square = true})};
  require_square(files[0]);
  std::optional<MatrixFile> b;
  if (options.b)
    b = files.emplace_back(
        open_input(runtime, *options.b, options.run, {.rows = files[0].size().rows}));
  if (b) require_rows(*b, files[0], 0);
  return {files[0], b, working_scalar(files, options.run.precision)};
}

void require_one_meaning_of_zeros(bool zero_edges, bool no_zero_edges) {
  if (zero_edges && no_zero_edges)
    throw Error(ErrorKind::bad_input, "--zero-edges and --no-zero-edges contradict each other");
}

void refuse_zeros_beside_infinities(const std::string& file) {
  throw Error(ErrorKind::bad_input,
              file +
                  ": it has infinities and also zeros off its diagonal, so a zero may be an edge "
                  "of no length or no edge; give --zero-edges or --no-zero-edges");
}

void refuse_long_edge(const std::string& edge) {
  throw Error(ErrorKind::bad_input, edge +
                                        " is so long that a path could overflow the working "
                                        "precision; write inf for no edge");
}

void refuse_overflow_of_product(const std::string& a, const std::string& b) {
  throw Error(ErrorKind::failed,
              fmt::format("the product of {} and {} overflows the working precision", a, b));
}

}  // namespace outcore::workload
