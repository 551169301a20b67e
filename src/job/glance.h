#pragma once

#include <optional>

#include "io/entries.h"
#include "outcore/workload.h"

namespace outcore::job {

/// A look at a job's inputs before its runtime exists, to tell whether the job is large.
class Glance {
 public:
  /// From this many elements on, dense work is large.
  static constexpr double many_elements = 4096.0 * 4096.0;
  /// From this many bytes on, sparse work is large.
  static constexpr std::uint64_t many_bytes = std::uint64_t{256} << 20U;

  Glance(const Options& options, const RunOptions& run) : given_(options), run_(run) {}

  const RunOptions& run_options() const { return run_; }

  /// A runtime for reading headers. It is made at the first call.
  Runtime& runtime();
  /// Whether a solve or a product is large. A sparse `a` counts by its bytes if `stays_sparse`.
  bool is_large_pair(const Input& a, const std::optional<Input>& b, const ExpectedShape& of_a,
                     const std::function<bool(const MatrixFile&)>& stays_sparse);

 private:
  const Options& given_;
  const RunOptions& run_;
  std::optional<Runtime> runtime_;
};

/// The size of a file, of the indices in a converted folder, or of what is in memory. It is 0 if
/// that cannot be told at a glance.
std::uint64_t count_bytes(const Input& input);

inline double elements_of(Extent size) {
  return static_cast<double>(size.rows) * static_cast<double>(size.cols);
}

}  // namespace outcore::job
