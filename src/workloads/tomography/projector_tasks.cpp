#include "workloads/tomography/projector_tasks.h"

#include "runtime/tasks.h"
#include "workloads/tomography/back_projection.h"
#include "workloads/tomography/projector.h"

namespace outcore::tomography {
namespace {

Direction direction_of(double angle) { return {std::cos(angle), std::sin(angle)}; }

/// What a task between a brick and a group needs.
struct Pairing {
  Pairing(const Work& work, Projections& projections, Index group, const Box& box) {
    const Problem& problem = work.problem;
    const Span seen = bands_seen_by(work, box, work.group(group));
    for (Index band = seen.begin; band < seen.end; ++band)
      bands.push_back(projections.block(group, band));
    const Span rows{problem.rows.piece(seen.begin, band_rows).begin,
                    problem.rows.piece(seen.end - 1, band_rows).end};
    projection = {problem.geometry, problem.weights(), box, work.group(group), rows};
    // These are the operations that a core could do in the time of one update of a voxel.
    const double each = (problem.geometry.is_aligned() ? 4 : 10) * (problem.is_direct() ? 1 : 3);
    flops = each * double(box.z.size() * box.y.size() * box.x.size() * projection.views.size());
  }

  Projection projection{};
  std::vector<Block<float>> bands;
  double flops;
};

}  // namespace

Work::Work(GraphSeries& graphs, const Problem& posed, const Layout& chosen)
    : series(graphs),
      problem(posed),
      layout(chosen),
      filter(posed),
      directions(
          series.runtime().matrix<Direction>({1, posed.scan.views()}, {1, posed.scan.views()})) {
  series.next().task("list directions", write(directions(0, 0))).cpu([this](View<Direction> to) {
    std::ranges::transform(problem.angles, to.data, direction_of);
  });
}

Block<float> Projections::block(Index group, Index band) {
  Array& array = bands_[band];
  const Index view_floats = work_->problem.geometry.columns * band_rows;
  if (!array) {
    array = work_->series.declare(work_->all_views().size() * view_floats,
                                  work_->layout.group_views * view_floats);
  }
  return array.block<float>(group);
}

std::vector<Block<float>> Projections::all_blocks() {
  std::vector<Block<float>> blocks;
  for (Index band = 0; band < work_->count_bands(); ++band) {
    for (Index group = 0; group < work_->count_groups(); ++group)
      blocks.push_back(block(group, band));
  }
  return blocks;
}

void Projections::discard_before(Index band) {
  for (; !bands_.empty() && bands_.begin()->first < band; bands_.erase(bands_.begin()))
    work_->series.discard(bands_.begin()->second);
}

void Loader::load(Index group, Span bands) {
  const Span all{0, work_.count_bands()};
  const Span stripes = all.pieces_holding(bands, work_.layout.stripe_rows / band_rows);
  for (Index n = stripes.begin; n < stripes.end; ++n) load_stripe(group, n);
}

void Loader::load_stripe(Index group, Index stripe_number) {
  const auto& [series, problem, layout, filter, directions] = work_;
  const Span rows = problem.rows.piece(stripe_number, layout.stripe_rows);
  if (!stripes_.contains(stripe_number)) {
    CalibrationBlocks calibration(series, problem.scan, rows);
    if (problem.options.remove_rings) calibration.find_rings(layout.read_views);
    stripes_.emplace(stripe_number, Stripe{std::move(calibration)});
  }
  Stripe& stripe = stripes_.at(stripe_number);
  if (group < stripe.loaded_groups) return;
  stripe.loaded_groups = group + 1;

  const Span views = work_.group(group);
  const Span read_views =
      work_.all_views().piece(views.begin / layout.read_views, layout.read_views);
  if (views.begin == read_views.begin)
    stripe.images = read_images(series, problem.scan, read_views, rows);
  std::vector<Block<float>> bands;
  const Span numbers = problem.rows.pieces_holding(rows, band_rows);
  for (Index n = numbers.begin; n < numbers.end; ++n) bands.push_back(projections_.block(group, n));
  series.next(numbers.size() + 4)
      .task("filter", write(bands), read(stripe.images.block<float>(0)),
            read(stripe.calibration.blocks()))
      .flops(filter.flops() * double(views.size() * rows.size()), Arithmetic::vector,
             Precision::float32)
      .parallel([&work = work_, views, rows, first = read_views.begin,
                 planes = stripe.calibration.planes()](Workers& workers, Views<float> to,
                                                       View<const float> images,
                                                       Views<const float> calibration) {
        const Index pixels = rows.size() * work.problem.scan.columns();
        workers.parallel_for(views.size(), [&](Index n) {
          const float* image = images.data + (views.begin + n - first) * pixels;
          work.filter.fill_bands(views.begin + n, rows, image, planes(calibration), to, n);
        });
      });
  if (views.end == read_views.end) series.discard(std::exchange(stripe.images, {}));
  if (views.end == problem.scan.views()) stripe.calibration.discard();
}

void for_each_batch(const Work& work, const std::function<void(const Batch&)>& visit) {
  const Layout& layout = work.layout;
  const Span side{0, work.problem.geometry.side};
  for (Index n = 0; n < work.problem.solved.count_pieces(layout.slab_slices); ++n) {
    const Span slab = layout.slab(work.problem, n);
    const Index batch_length = layout.batch_bricks(work.problem, slab) * layout.tile;
    for (Index k = 0; k < side.count_pieces(batch_length); ++k) {
      const Span ys = side.piece(k, batch_length);
      const Index floats = slab.size() * side.size();
      Batch batch{work.series.declare(ys.size() * floats, layout.tile * floats), {}};
      for (Index brick = 0; brick < ys.count_pieces(layout.tile); ++brick) {
        batch.bricks.push_back(
            {{slab, ys.piece(brick, layout.tile), side}, batch.array.block<float>(brick)});
      }
      visit(batch);
    }
  }
}

Span bands_seen_by(const Work& work, const Box& box, Span views) {
  const Problem& problem = work.problem;
  Span rows{problem.rows.end, problem.rows.begin};
  for (Index view = views.begin; view < views.end; ++view) {
    const Span seen =
        shadow_of(problem.geometry, problem.weights(), box, direction_of(problem.angles[view]))
            .rows;
    rows = {std::min(rows.begin, seen.begin), std::max(rows.end, seen.end)};
  }
  return problem.rows.pieces_holding(rows, band_rows);
}

void add_back_projection(const Work& work, Projections& projections, Index group,
                         const Brick& brick) {
  const Pairing pairing(work, projections, group, brick.box);
  if (pairing.bands.empty()) return;
  const BackProjection kernel{pairing.projection};
  auto task = work.series.next(std::ssize(pairing.bands) + 2)
                  .task(BackProjection::name, read(work.directions(0, 0)), read(pairing.bands),
                        update(brick.block));
  task.flops(pairing.flops, Arithmetic::vector, Precision::float32)
      .parallel([kernel](Workers& workers, View<const Direction> directions,
                         Views<const float> bands, View<float> voxels) {
        back_project(kernel.projection, workers, directions.data, bands, voxels.data);
      });
  if (work.problem.is_direct()) add_gpu_kernel(task, Scalar::float32, kernel);
}

void add_forward_projection(const Work& work, const Brick& brick, Projections& projections,
                            Index group) {
  const Pairing pairing(work, projections, group, brick.box);
  if (pairing.bands.empty()) return;
  work.series.next(std::ssize(pairing.bands) + 2)
      .task("forward_project", read(work.directions(0, 0)), read(brick.block),
            update(pairing.bands))
      .flops(pairing.flops, Arithmetic::vector, Precision::float32)
      .parallel([projection = pairing.projection](Workers& workers,
                                                  View<const Direction> directions,
                                                  View<const float> voxels, Views<float> bands) {
        forward_project(projection, workers, directions.data, voxels.data, bands);
      });
}

}  // namespace outcore::tomography
