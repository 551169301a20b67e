#include "workloads/stencil/planning.h"

#include <set>

#include "runtime/needs.h"
#include "workloads/stencil/shapes.h"

namespace outcore::stencil {
namespace {

using Recording = std::function<void(Graph&)>;

/// Adds `times` the difference between two plans.
void add_difference(Statistics& total, const Statistics& more, const Statistics& less,
                    double times) {
  const auto add = [times]<class T>(T& to, T larger, T smaller) {
    if (larger > smaller) to += static_cast<T>(times * static_cast<double>(larger - smaller));
  };
  for (const auto link :
       {&Traffic::disk_read, &Traffic::disk_write, &Traffic::to_device, &Traffic::from_device,
        &Traffic::between_devices, &Traffic::between_ranks}) {
    add(total.traffic.*link, more.traffic.*link, less.traffic.*link);
  }
  for (const auto seconds : {&Statistics::predicted_seconds, &Statistics::stall_seconds}) {
    add(total.*seconds, more.*seconds, less.*seconds);
  }
  add(total.tasks, more.tasks, less.tasks);
  total.scratch_bytes = std::max(total.scratch_bytes, more.scratch_bytes);
}

}  // namespace

template <class Use>
auto Planning::shortened(const Shape& shape, Index passes, bool snapshot, const Use& use) const {
  const Job job(runtime_, program_, shape,
                {course_.first_step, std::min(course_.steps, passes * shape.depth)});
  Leg leg = outputs_.leg(shape, 0, job.course.steps, snapshot, true);
  leg.is_trial = job.may_stop();
  JobGraph blocks(runtime_, job);
  return use([&](Graph& graph) { blocks.record(graph, leg); });
}

Needs Planning::measure(const Shape& shape) const {
  const bool snapshot = course_.snapshots() > 0;
  Needs needs = shortened(shape, shape.passes_at_once, snapshot,
                          [this](const Recording& record) { return needs_of(runtime_, record); });
  if (shape.passes_at_once > 1 || passes_of(shape) == 1) return needs;

  // The first pass does not read the fields that it initialises, so a later one has larger tasks.
  const Job job(runtime_, program_, shape,
                {course_.first_step, std::min(course_.steps, 2 * shape.depth)});
  Leg second = outputs_.leg(shape, shape.depth, job.course.steps, snapshot, true);
  second.is_trial = job.may_stop();
  JobGraph blocks(runtime_, job);
  const Needs later = needs_of(runtime_, [&](Graph& graph) { blocks.record(graph, second); });
  needs.least_memory = std::max(needs.least_memory, later.least_memory);
  needs.least_device_memory = std::max(needs.least_device_memory, later.least_device_memory);
  needs.fits_devices = needs.fits_devices && later.fits_devices;
  needs.fits = needs.fits && later.fits;
  return needs;
}

Index Planning::passes_of(const Shape& shape) const {
  return std::max<Index>(1, ceil_div(course_.steps, shape.depth));
}

double Planning::score(const Shape& shape) const {
  const auto score_of = [&](Index passes) {
    return shortened(shape, passes, false, [this](const Recording& record) {
      return forecast_of(runtime_, record).score;
    });
  };
  const Index passes = passes_of(shape);
  const Index few = std::min({passes, shape.passes_at_once, Index{4}});
  const double score = score_of(few);
  if (few == passes) return score;
  const double each =
      (score - (few > 1 ? score_of(few / 2) : 0)) / static_cast<double>(ceil_div(few, 2));
  return score + each * static_cast<double>(passes - few);
}

Shape Planning::choose(RunReport& report) const {
  const Shape frugal = frugal_shape(program_, course_, options_, runtime_);
  Needs least = measure(frugal);
  const std::uint64_t to_compile =
      Job(runtime_, program_, frugal, course_).stepper->least_memory(runtime_);
  least.least_memory = std::max(least.least_memory, to_compile);
  least.fits = least.fits && least.least_memory <= runtime_.budget();
  require_budget(runtime_, least,
                 least.least_memory == to_compile ? ", which the C++ compiler needs" : "");
  report.least_memory = least.least_memory;
  report.least_device_memory = least.least_device_memory;
  return runtime_.pin([&] { return fastest().value_or(frugal); });
}

std::optional<Shape> Planning::fastest() const {
  // The model ranks depths poorly, as it knows no speeds. A short run is not worth more, and each
  // rank simulates all of them.
  const double brief = 0.3 * runtime_.ranks();
  constexpr std::size_t first_rivals = 4;
  std::optional<std::pair<double, Shape>> best;
  std::set<Index> depths;
  for (const Shape& shape :
       likely_shapes(program_, course_, options_, runtime_, needs_of(runtime_))) {
    // After the first few, it only goes deeper, for as long as that pays.
    if (depths.size() >= first_rivals &&
        (best->second.depth < *depths.rbegin() || shape.depth < best->second.depth))
      continue;
    if (!measure(shape).fits) continue;
    depths.insert(shape.depth);
    const double own = score(shape);
    if (!best || 1.02 * own < best->first) best = {own, shape};
    if (best->first < brief) break;
  }
  return best ? std::optional(best->second) : std::nullopt;
}

bool Planning::is_one_leg(const Shape& shape) const {
  return course_.next_stop(0) == course_.steps && passes_of(shape) <= shape.passes_at_once &&
         (course_.steps == 0 || !program_.has(Operation::Kind::stop));
}

Statistics Planning::extrapolate(const Shape& shape) const {
  const auto plan_of = [&](Index passes, bool snapshot, bool rehearse) {
    return shortened(shape, passes, snapshot, [&](const Recording& record) {
      Graph graph(runtime_);
      record(graph);
      Plan plan = graph.plan();
      if (rehearse) plan.rehearse();
      return plan.statistics();
    });
  };
  const Index few = std::min({passes_of(shape), shape.passes_at_once, Index{16}});
  const Statistics sample = plan_of(few, false, options_.run.dry_run);
  Statistics total = sample;
  const double more =
      std::max(0.0, static_cast<double>(course_.steps) / static_cast<double>(shape.depth) -
                        static_cast<double>(few));
  add_difference(total, sample, few > 1 ? plan_of(few / 2, false, false) : Statistics{},
                 more / static_cast<double>(ceil_div(few, 2)));
  if (course_.snapshots() > 0) {
    add_difference(total, plan_of(few, true, false), sample,
                   static_cast<double>(course_.snapshots()));
  }
  // That was for the search and the first leg. The last and the repeated one take about as long.
  if (runtime_.ranks() > 1) total.predicted_setup_seconds *= 2;
  total.estimated = true;
  return total;
}

}  // namespace outcore::stencil
