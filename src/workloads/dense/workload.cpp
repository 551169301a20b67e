#include "workloads/dense/workload.h"

#include <fmt/core.h>

#include "outcore/error.h"
#include "workloads/dense/host_blas.h"

namespace outcore::dense {

Scalar working_scalar(const std::vector<MatrixFile>& files, std::optional<Precision> precision) {
  const Scalar common = MatrixFile::common_scalar(files);
  return precision ? with_precision(common, *precision) : common;
}

Scalar with_precision(Scalar scalar, Precision precision) {
  const bool complex = scalar == Scalar::complex64 || scalar == Scalar::complex128;
  if (precision == Precision::float32) return complex ? Scalar::complex64 : Scalar::float32;
  return complex ? Scalar::complex128 : Scalar::float64;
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

void require_rows(const MatrixFile& b, Index rows, const MatrixFile& a) {
  if (b.size().rows == rows) return;
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: the shapes do not fit: it is {}, but needs {} rows, as {} is {}",
                          b.path().string(), shape_of(b), rows, a.path().string(), shape_of(a)));
}

RunReport carry_out(Runtime& runtime, const std::function<void(Graph&, Extent)>& record,
                    const RunOptions& options, const TileChoice& choice, Scalar scalar,
                    Extent size) {
  if (!choice.needs.fits) Graph::refuse(runtime, choice.needs);
  Graph graph(runtime);
  record(graph, choice.tile);
  Plan plan = graph.plan();
  if (!options.dry_run) {
    require_address_space(runtime.budget(), plan.statistics().workers);
    const BlasSession session(plan.statistics().workers, choice.tile);
    plan.run();
  }
  return {scalar, size, choice.tile, choice.least_memory, plan.statistics()};
}

}  // namespace outcore::dense
