/// Below, A is the forward projector, b holds the line integrals, and x is the volume.

#include <fmt/core.h>

#include "support/totals.h"
#include "workloads/tomography/methods.h"

namespace outcore::tomography {
namespace {

class Volume {
 public:
  explicit Volume(const Work& work) : series_(&work.series) {
    for_each_batch(work, [&](const Batch& batch) { batches_.push_back(batch); });
  }

  const std::vector<Batch>& batches() const { return batches_; }
  std::vector<Block<float>> all_blocks() const {
    std::vector<Block<float>> blocks;
    for (const Batch& batch : batches_) {
      for (const Brick& brick : batch.bricks) blocks.push_back(brick.block);
    }
    return blocks;
  }
  void discard() const {
    for (const Batch& batch : batches_) series_->discard(batch.array);
  }

 private:
  GraphSeries* series_;
  std::vector<Batch> batches_;
};

/// The linear algebra that both methods are written in.
class Algebra {
 public:
  explicit Algebra(const Work& work) : work_(work) {}

  Projections load() const {
    work_.series.begin_phase("reading");
    Projections b(work_);
    Loader loader(work_, b);
    for (Index band = 0; band < work_.count_bands(); ++band) {
      for (Index group = 0; group < work_.count_groups(); ++group)
        loader.load(group, {band, band + 1});
    }
    return b;
  }

  /// A x
  Projections project(const Volume& x) const {
    Projections y(work_);
    for_each_pair(x, [&](const Brick& brick, Index group) {
      add_forward_projection(work_, brick, y, group);
    });
    return y;
  }

  /// Aᵀ y
  Volume back_project(Projections& y) const {
    Volume x(work_);
    for_each_pair(
        x, [&](const Brick& brick, Index group) { add_back_projection(work_, y, group, brick); });
    return x;
  }

  /// Sets each element of `target` to `change` of itself and of those of one or two `others`.
  template <class Vector, class Change, class... Others>
  void combine(const char* name, const Change& change, Vector& target, Others&... others) const {
    const std::vector<Block<float>> targets = target.all_blocks();
    const std::array<std::vector<Block<float>>, sizeof...(others)> sources{others.all_blocks()...};
    for (std::size_t n = 0; n < targets.size(); ++n) {
      std::vector<Block<float>> operands;
      for (const auto& source : sources) operands.push_back(source[n]);
      work_.series.next()
          .task(name, update(targets[n]), read(operands))
          .cpu([change](View<float> to, Views<const float> from) {
            const float* first = from.size() > 0 ? from[0].data : to.data;
            const float* second = from.size() > 1 ? from[1].data : first;
            for (Index k = 0; k < to.rows * to.cols; ++k)
              to.data[k] = change(to.data[k], first[k], second[k]);
          });
    }
  }

  /// The sum of the squares. It runs all tasks that have been added.
  double square(const std::vector<Block<float>>& blocks) const {
    const auto sum = work_.series.runtime().matrix<double>({1, 1}, {1, 1});
    for (const Block<float>& block : blocks) {
      work_.series.next()
          .task("add squares", update(sum(0, 0)), read(block))
          .cpu([](View<double> total, View<const float> values) {
            std::array<double, 4> parts{};
            for (Index k = 0; k < values.rows * values.cols; k += 4) {
              for (Index lane = 0; lane < 4; ++lane)
                parts[lane] += double{values.data[k + lane]} * values.data[k + lane];
            }
            total(0, 0) += (parts[0] + parts[1]) + (parts[2] + parts[3]);
          });
    }
    double result = 0;
    Graph& graph = work_.series.next();
    graph.fetch(sum(0, 0), &result);
    graph.discard(sum);
    work_.series.flush();
    return result;
  }

  /// Calls `step` for each iteration. It returns the square of the residual's norm.
  Iterated iterate(Index usual_count, double square_of_b,
                   const std::function<double()>& step) const {
    const ReconstructOptions& options = work_.problem.options;
    GraphSeries& series = work_.series;
    Iterated done{options.iterations.value_or(usual_count), 0, {}};
    for (Index n = 1; n <= done.iterations; ++n) {
      series.begin_phase(fmt::format("iteration {}", n));
      const Statistics before = series.take_planned();
      const double square = step();
      const Statistics one = series.take_planned();
      add_plan_to(done.planned, before);
      for (Index k = 0; k < (series.is_dry() ? done.iterations : 1); ++k)
        add_plan_to(done.planned, one);
      if (series.is_dry()) break;
      done.residual = square_of_b > 0 ? std::sqrt(square / square_of_b) : 0;
      if (options.log) options.log(n, done.residual);
    }
    return done;
  }

  void save(const Volume& x, const VolumeOutput& output) const {
    work_.series.begin_phase("saving");
    for (const Batch& batch : x.batches()) {
      for (const Brick& brick : batch.bricks) output.save(work_.series, brick);
      work_.series.discard(batch.array);
    }
  }

 private:
  template <class Visit>
  void for_each_pair(const Volume& x, const Visit& visit) const {
    for (const Batch& batch : x.batches()) {
      for (Index group = 0; group < work_.count_groups(); ++group) {
        for (const Brick& brick : batch.bricks) visit(brick, group);
      }
    }
  }

  const Work& work_;
};

/// A ray that meets no voxel, and a voxel that meets no ray, have no say.
float divide_or_zero(float value, float weight) { return weight > 0 ? value / weight : 0; }

}  // namespace

Iterated sirt(const Work& work, const VolumeOutput& output) {
  const Algebra algebra(work);
  Projections b = algebra.load();
  work.series.begin_phase("weighing");
  Volume ones(work);
  algebra.combine(
      "fill", [](float, float, float) { return 1.0F; }, ones);
  Projections row_sums = algebra.project(ones);
  ones.discard();
  Projections rays(work);
  algebra.combine(
      "fill", [](float, float sum, float) { return sum > 0 ? 1.0F : 0.0F; }, rays, row_sums);
  Volume column_sums = algebra.back_project(rays);
  rays.discard();

  Volume x(work);
  const Iterated done = algebra.iterate(100, algebra.square(b.all_blocks()), [&] {
    Projections r = algebra.project(x);
    algebra.combine(
        "subtract", [](float ax, float own, float) { return own - ax; }, r, b);
    const double square = algebra.square(r.all_blocks());
    algebra.combine(
        "weigh", [](float own, float sum, float) { return divide_or_zero(own, sum); }, r, row_sums);
    Volume change = algebra.back_project(r);
    r.discard();
    algebra.combine(
        "step", [](float own, float by, float sum) { return own + divide_or_zero(by, sum); }, x,
        change, column_sums);
    change.discard();
    work.series.flush();
    return square;
  });
  b.discard();
  row_sums.discard();
  column_sums.discard();
  algebra.save(x, output);
  return done;
}

Iterated cgls(const Work& work, const VolumeOutput& output) {
  const Algebra algebra(work);
  const auto add_multiple = [](double factor) {
    return [by = static_cast<float>(factor)](float own, float other, float) {
      return own + by * other;
    };
  };
  Projections r = algebra.load();
  Volume x(work);
  Volume p(work);
  double gamma = 0;
  const Iterated done = algebra.iterate(20, algebra.square(r.all_blocks()), [&] {
    Volume s = algebra.back_project(r);
    const double last_gamma = std::exchange(gamma, algebra.square(s.all_blocks()));
    algebra.combine("turn", add_multiple(last_gamma > 0 ? gamma / last_gamma : 0), s, p);
    std::exchange(p, s).discard();
    Projections q = algebra.project(p);
    const double square_of_q = algebra.square(q.all_blocks());
    const double alpha = square_of_q > 0 ? gamma / square_of_q : 0;
    algebra.combine("step", add_multiple(alpha), x, p);
    algebra.combine("step", add_multiple(-alpha), r, q);
    q.discard();
    return algebra.square(r.all_blocks());
  });
  r.discard();
  p.discard();
  algebra.save(x, output);
  return done;
}

}  // namespace outcore::tomography
