#include "workloads/common/workload.h"

#include <fmt/core.h>

#include <cmath>

#include "outcore/error.h"

namespace outcore::workload {

MatrixFile open_input(Runtime& runtime, const std::filesystem::path& path,
                      const RunOptions& options) {
  MatrixFile file = runtime.open(path);
  require_contents(file, options);
  return file;
}

void require_contents(const MatrixFile& file, const RunOptions& options) {
  if (options.dry_run || !file.is_description()) return;
  throw Error(ErrorKind::bad_input,
              file.path().string() +
                  ": there is no such file, and only a dry run takes a description; add --dry-run");
}

Scalar working_scalar(const std::vector<MatrixFile>& files, std::optional<Precision> precision) {
  const Scalar common = MatrixFile::common_scalar(files);
  return precision ? with_precision(common, *precision) : common;
}

Scalar with_precision(Scalar scalar, Precision precision) {
  return scalar_of(precision, is_complex(scalar));
}

double bytes_of(Extent extent, Scalar scalar) {
  return static_cast<double>(extent.rows) * static_cast<double>(extent.cols) *
         with_scalar(scalar, [](auto value) { return static_cast<double>(sizeof value); });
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

void require_rows(const MatrixFile& b, Index rows, const MatrixFile& a) {
  if (b.size().rows == rows) return;
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: the shapes do not fit: it is {}, but needs {} rows, as {} is {}",
                          b.path().string(), shape_of(b), rows, a.path().string(), shape_of(a)));
}

RunReport carry_out(Runtime& runtime, const TileProblem& problem, const TileChoice& choice,
                    const RunOptions& options, Scalar scalar, Extent size, const Runner& run) {
  Graph graph(runtime);
  if (options.tile) graph.keep_to_one_kind_of_processor();
  problem.record(graph, choice);
  Plan plan = graph.plan();
  if (options.dry_run) {
    plan.rehearse();
  } else if (run) {
    run(plan, choice.tile);
  } else {
    plan.run();
  }
  return {scalar,
          size,
          choice.tile,
          choice.least_memory,
          plan.statistics(),
          choice.least_device_memory};
}

}  // namespace outcore::workload
