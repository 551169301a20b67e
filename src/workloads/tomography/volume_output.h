/// Takes finished bricks to the output, in the order (z, y, x).
#pragma once

#include "runtime/sink_output.h"
#include "workloads/tomography/projector_tasks.h"

namespace outcore::tomography {

class VolumeOutput {
 public:
  /// Checks the output, and creates nothing.
  VolumeOutput(Runtime& runtime, const Output& output, const Problem& problem,
               const Layout& layout);

  /// What its tasks hold beside a brick.
  std::uint64_t task_bytes() const;
  void open();
  void save(GraphSeries& series, const Brick& brick) const;
  /// Runs what is left of the series, and makes the output appear.
  void publish(GraphSeries& series);

 private:
  void draw(GraphSeries& series) const;

  const Problem& problem_;
  std::vector<Index> shape_;
  std::vector<Index> piece_;  ///< What one task writes.
  /// A piece goes straight to a sink if it consists of whole chunks. Otherwise it is collected.
  std::optional<detail::SinkOutput> direct_;
  std::optional<ArrayOutput> collected_;
  std::uint64_t collecting_bytes_ = 0;
  std::optional<ArrayOutput> picture_;
  Array slice_;  ///< For the picture.
};

}  // namespace outcore::tomography
