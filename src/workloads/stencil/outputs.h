#pragma once

#include <set>

#include "workloads/stencil/job_graph.h"

namespace outcore::stencil {

/// The fields and records that a run is to write.
class Outputs {
 public:
  /// Checks every name, the snapshots' too.
  Outputs(Runtime& runtime, const Program& program, const Course& course,
          const StencilOptions& options);

  /// Opens no file. The leg saves the fields under their own names if it is the `last`, and as
  /// snapshots if it has a `snapshot`. If the run may stop, only the last leg has the records.
  Leg leg(const Shape& shape, Index begin, Index end, bool snapshot, bool last) const;

  bool has_pictures() const;

 private:
  Output snapshot_of(const Output& output, Index done) const;
  std::vector<RecordOutput> records_of(Index steps) const;

  Runtime& runtime_;
  const Program& program_;
  Index first_step_;
  std::set<std::filesystem::path> taken_;  ///< By the outputs that are no snapshots.
  std::vector<std::pair<std::size_t, Output>> fields_;
  std::vector<std::pair<std::size_t, Output>> records_;
  std::optional<std::vector<RecordOutput>> of_all_steps_;  ///< None if the run may stop.
};

}  // namespace outcore::stencil
