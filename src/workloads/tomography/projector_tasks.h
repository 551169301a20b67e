/// Volumes and projections in blocks, and the tasks that project between them.
#pragma once

#include <map>

#include "workloads/tomography/filter.h"
#include "workloads/tomography/layout.h"
#include "workloads/tomography/reading.h"

namespace outcore::tomography {

/// What all tasks of a reconstruction share. It outlives their graphs.
struct Work {
  /// Adds the task that lists the views' directions.
  Work(GraphSeries& graphs, const Problem& posed, const Layout& chosen);

  Index count_groups() const { return all_views().count_pieces(layout.group_views); }
  Span group(Index n) const { return all_views().piece(n, layout.group_views); }
  Span all_views() const { return {0, problem.scan.views()}; }
  Index count_bands() const { return problem.rows.count_pieces(band_rows); }

  GraphSeries& series;
  const Problem& problem;
  const Layout& layout;
  RowFilter filter;
  Matrix<Direction> directions;
};

/// The bands of all groups. They hold zeros at first.
class Projections {
 public:
  explicit Projections(const Work& work) : work_(&work) {}

  Block<float> block(Index group, Index band);
  std::vector<Block<float>> all_blocks();
  /// Says that no later task needs the bands before that one.
  void discard_before(Index band);
  void discard() { discard_before(work_->count_bands()); }

 private:
  const Work* work_;
  std::map<Index, Array> bands_;
};

/// Fills projections from the scan, each stripe of each group when it is first asked for.
class Loader {
 public:
  Loader(const Work& work, Projections& projections) : work_(work), projections_(projections) {}

  /// The groups must be asked for in turn, and the bands in rising order.
  void load(Index group, Span bands);

 private:
  struct Stripe {
    CalibrationBlocks calibration;
    Array images = {};
    Index loaded_groups = 0;
  };

  void load_stripe(Index group, Index stripe_number);

  const Work& work_;
  Projections& projections_;
  std::map<Index, Stripe> stripes_;
};

struct Brick {
  Box box;
  Block<float> block;
};

/// Bricks that stay in memory together. They hold zeros at first.
struct Batch {
  Array array;
  std::vector<Brick> bricks;
};

/// Declares each batch of the solved slices in turn, from the lowest slab up.
void for_each_batch(const Work& work, const std::function<void(const Batch&)>& visit);

/// The bands that a box touches in those views.
Span bands_seen_by(const Work& work, const Box& box, Span views);

/// Each adds the task for one brick and one group.
void add_back_projection(const Work& work, Projections& projections, Index group,
                         const Brick& brick);
void add_forward_projection(const Work& work, const Brick& brick, Projections& projections,
                            Index group);

}  // namespace outcore::tomography
