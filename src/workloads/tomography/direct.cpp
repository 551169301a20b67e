#include <fmt/core.h>

#include "workloads/tomography/methods.h"

namespace outcore::tomography {

void filtered_back_projection(const Work& work, const VolumeOutput& output) {
  const Problem& problem = work.problem;
  Projections filtered(work);
  Loader loader(work, filtered);
  for_each_batch(work, [&](const Batch& batch) {
    const Span slab = batch.bricks[0].box.z;
    const Span bands = problem.rows.pieces_holding(
        rows_seen_by(problem.geometry, problem.weights(), slab), band_rows);
    filtered.discard_before(bands.begin);
    work.series.begin_phase(
        fmt::format("slices {} to {}", slab.begin, std::min(slab.end, problem.solved.end) - 1));
    for (Index group = 0; group < work.count_groups(); ++group) {
      loader.load(group, bands);
      for (const Brick& brick : batch.bricks) {
        add_back_projection(work, filtered, group, brick);
        if (group + 1 == work.count_groups()) output.save(work.series, brick);
      }
    }
    work.series.discard(batch.array);
  });
  filtered.discard();
}

}  // namespace outcore::tomography
