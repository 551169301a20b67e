#pragma once

#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

/// Where the surfer of PageRank starts again.
class Personalization {
 public:
  /// Opens the options' file, if they name one.
  Personalization(Runtime& runtime, const GraphOptions& options);

  bool is_given() const { return !options_.restarts.empty() || options_.personalization; }
  /// What the options' own list takes.
  std::uint64_t heap_bytes() const;
  /// In one block: each vertex's share, which add up to 1. The job has sorted its edges.
  Matrix<double> load(const GraphJob& job) const;

 private:
  void add_listed(const VertexNames& names, std::span<double> weights) const;
  void normalise(const VertexNames& names, std::span<double> weights) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  Runtime& runtime_;
  const GraphOptions& options_;
  std::shared_ptr<File> table_;
  std::optional<MatrixFile> vector_;
};

}  // namespace outcore::sparse
