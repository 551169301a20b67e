/// `reconstruct`: opens the scan, surveys it, chooses a layout, and runs a method.

#include "outcore/reconstruct.h"

#include <fmt/core.h>

#include "runtime/files.h"
#include "runtime/processors.h"
#include "runtime/tasks.h"
#include "support/totals.h"
#include "workloads/common/inputs.h"
#include "workloads/tomography/methods.h"
#include "workloads/tomography/survey.h"

namespace outcore {
namespace tomography {
namespace {

void check_options(const ReconstructOptions& options) {
  const auto refuse = [](const char* cause) { throw Error(ErrorKind::bad_input, cause); };
  const bool is_direct = options.method == ReconstructMethod::fbp;
  if (is_direct && options.iterations) refuse("--iterations is for the methods sirt and cgls");
  if (!is_direct && (options.filter || options.truncated))
    refuse("--filter and --truncated are for the method fbp");
  if (options.run.precision == Precision::float64)
    refuse("a volume is reconstructed in single precision; leave out --precision");
  workload::require_range("--iterations", options.iterations, 1, 20);
  workload::require_range("--size", options.size, 1, 16);
  workload::require_range("--tile", options.run.tile, 1, 16);
}

class Reconstruction {
 public:
  Reconstruction(Runtime& runtime, const Input& input, const Output& output,
                 const ReconstructOptions& options)
      : runtime_(runtime),
        output_(output),
        options_(options),
        scan_(open_scan(runtime, input, options)),
        angles_(
            read_angles(runtime, scan_.geometry, scan_.views(), scan_.name(), options.run.dry_run)),
        survey_(scan_, options, angles_) {}

  ReconstructResult run() {
    // The options and the budget are checked before the survey, with the centre in the middle.
    const double middle = static_cast<double>(scan_.columns() - 1) / 2;
    const Problem provisional = pose(scan_.geometry.center.value_or(middle));
    const Layout layout = choose(provisional).layout;
    GraphSeries series = series_for(provisional, layout);
    const std::optional<double> found = survey_.run(series, layout);
    if (!found && !scan_.geometry.center && !options_.run.dry_run) {
      runtime_.warn(fmt::format(
          "{}: the centre of rotation cannot be found, so the middle column {:g} is taken; give "
          "--center if it is another",
          scan_.name(), middle));
    }
    ReconstructResult result = solve(pose(found.value_or(provisional.center)));
    add_plan_to(result.run.planned, series.take_planned());
    result.is_center_found = found.has_value();
    return result;
  }

 private:
  Problem pose(double center) const {
    const bool to_picture = output_.path() != nullptr && is_picture(*output_.path());
    return pose_problem(scan_, options_, angles_, center, to_picture);
  }

  LayoutChoice choose(const Problem& problem) const {
    const auto saving_bytes = [&](const Layout& layout) {
      return VolumeOutput(runtime_, output_, problem, layout).task_bytes();
    };
    return choose_layout(runtime_, problem, saving_bytes, survey_.held_bytes());
  }

  GraphSeries series_for(const Problem& problem, const Layout& layout) const {
    return {runtime_, layout.graph_tasks, options_.run.dry_run, [&problem](Graph& graph) {
              reserve_for_kernels(graph, problem);
              if (problem.options.run.tile) keep_to_one_kind_of_processor(graph);
            }};
  }

  ReconstructResult solve(const Problem& problem) const {
    const auto [layout, least_memory, least_device_memory] = choose(problem);
    const Index side = problem.geometry.side;
    VolumeOutput output(runtime_, output_, problem, layout);
    if (!options_.run.dry_run) output.open();
    GraphSeries series = series_for(problem, layout);
    const Work work(series, problem, layout);
    const std::string doubt = work.filter.warning_about_views();
    if (!doubt.empty()) runtime_.warn(doubt);

    Iterated done;
    if (problem.is_direct()) {
      filtered_back_projection(work, output);
    } else {
      done = options_.method == ReconstructMethod::sirt ? sirt(work, output) : cgls(work, output);
    }
    series.next().discard(work.directions);
    output.publish(series);
    if (const std::string rows = work.filter.warning_about_rows(); !rows.empty())
      runtime_.warn(rows);
    add_plan_to(done.planned, series.take_planned());
    return {.run = RunReport{Scalar::float32,
                             {problem.written.size() * side, side},
                             {layout.tile, side},
                             least_memory,
                             done.planned,
                             least_device_memory},
            .shape = {problem.written.size(), side, side},
            .tile = {std::min(layout.slab_slices, problem.solved.size()), layout.tile, side},
            .first_slice = problem.written.begin,
            .views = scan_.views(),
            .center = problem.center,
            .voxel = problem.geometry.voxel * problem.geometry.unit,
            .iterations = done.iterations,
            .residual = done.residual};
  }

  Runtime& runtime_;
  const Output& output_;
  const ReconstructOptions& options_;
  Scan scan_;
  std::vector<double> angles_;
  Survey survey_;
};

}  // namespace
}  // namespace tomography

ReconstructResult reconstruct(Runtime& runtime, const Input& scan, const Output& volume,
                              const ReconstructOptions& options) {
  tomography::check_options(options);
  return run_where_faster(runtime, options, [&](Runtime& on, const ReconstructOptions& with) {
    return tomography::Reconstruction(on, scan, volume, with).run();
  });
}

}  // namespace outcore
