/// `run_stencil`: checks the program, chooses its tiles, compiles it, and runs it leg by leg.

#include <fmt/core.h>

#include "runtime/needs.h"
#include "runtime/processors.h"
#include "support/scalars.h"
#include "workloads/common/inputs.h"
#include "workloads/stencil/arrangement.h"
#include "workloads/stencil/planning.h"

namespace outcore {
namespace stencil {
namespace {

Course course_of(const StencilOptions& options) {
  constexpr int most_bits = 40;
  workload::require_range("--steps", options.steps, 0, most_bits);
  workload::require_range("--first-step", options.first_step, 0, most_bits);
  workload::require_range("--every", options.every, 1, most_bits);
  workload::require_range("--tile", options.run.tile, 1, most_bits);
  return {options.first_step, options.steps, options.every};
}

double storage_of(const Program& program, const Variable& variable) {
  return static_cast<double>(Box{{}, variable.size}.cells()) *
         static_cast<double>(variable.members * program.element_bytes());
}

double storage_of(const Program& program) {
  double bytes = 0;
  for (const Variable& variable : program.variables) bytes += storage_of(program, variable);
  return bytes;
}

/// Runs the leg's plan, with the outputs that it opens and completes.
void run_leg(const Job& job, const Leg& leg, Plan& plan) {
  std::vector<ArrayOutput> complete;
  for (const FieldOutput& field : leg.fields) complete.emplace_back(field.file()).open();
  for (const RecordOutput& record : leg.records) {
    if (leg.begin == 0 || job.may_stop()) record.file.open();
    if (leg.end == job.course.steps) complete.push_back(record.file);
  }
  plan.run();
  ArrayOutput::publish(complete);
}

/// Returns the figures of the last leg's plan.
Statistics run_legs(Runtime& runtime, const Job& job, JobGraph& blocks, const Outputs& outputs,
                    bool dry_run) {
  const Course& course = job.course;
  const Shape& shape = job.setting.shape;
  for (Index done = 0;;) {
    const Index end = std::min(course.next_stop(done), done + shape.passes_at_once * shape.depth);
    Leg leg = outputs.leg(shape, done, end, course.has_snapshot_at(end), end == course.steps);
    // Each rank plans for all of them, which could take longer than the steps.
    leg.is_repeated = job.ranks > 1 && shape.passes_at_once % 2 == 0 && done > 0 &&
                      end < course.next_stop(done) && blocks.can_repeat(leg);
    Graph graph(runtime);
    blocks.record(graph, leg);
    Plan plan = graph.plan();
    if (dry_run) return plan.rehearse(), plan.statistics();

    run_leg(job, leg, plan);
    for (done = end; leg.is_repeated && done + end - leg.begin < course.next_stop(done);
         done += end - leg.begin) {
      blocks.repeat_from(done);
      plan.run();
    }
    if (done == course.steps) return plan.statistics();
  }
}

/// Each pass is a trial. If a condition holds before its end, it is taken again with fewer steps.
/// Returns whether one has held, and then the job's course ends there.
bool run_until_stop(Runtime& runtime, Job& job, JobGraph& blocks, const Outputs& outputs) {
  Course& course = job.course;
  const auto run = [&](const Leg& leg) {
    Graph graph(runtime);
    blocks.record(graph, leg);
    Plan plan = graph.plan();
    run_leg(job, leg, plan);
  };
  for (Index done = 0;;) {
    const Index end = done + job.pass_after(done).steps;
    run({.begin = done, .end = end, .is_trial = true});
    const Verdict verdict = blocks.verdict();
    const Index reached = done + verdict.steps;
    if (verdict.stops) course.steps = reached;
    // A pass that is no trial names the field that blows up.
    const bool again = reached < end || verdict.blows_up;
    if (again) {
      job.add_pass_after(done);
      job.stepper->compile(runtime);
      blocks.take_back();
    }
    if (again || reached == course.next_stop(done)) {
      run(outputs.leg(job.setting.shape, again ? done : reached, reached,
                      course.has_snapshot_at(reached), reached == course.steps));
    }
    if (reached == course.steps) return verdict.stops;
    done = reached;
  }
}

StencilResult take_steps(Runtime& runtime, const TextInput& text, const StencilOptions& options) {
  const bool dry_run = options.run.dry_run;
  const Course course = course_of(options);
  const Program written = check_program(runtime, read_source(runtime, text), options);
  Program program = arranged(written, options.run.tile, runtime.gpus() > 0);
  std::optional<Outputs> outputs(std::in_place, runtime, program, course, options);
  if (!dry_run) require_room(runtime, storage_of(program));

  StencilResult result;
  const Planning planning(runtime, program, course, options, *outputs);
  const Shape shape = planning.choose(result.run);
  if (shape.version == 0) {
    program = written;
    outputs.emplace(runtime, program, course, options);
  }
  Job job(runtime, program, shape, course);
  if (!dry_run) job.stepper->compile(runtime);
  job.setting.points = locate_points(runtime, program);
  if (!dry_run) check_requirements(runtime, program);

  const bool is_one_leg = planning.is_one_leg(shape);
  if (!is_one_leg) result.run.planned = planning.extrapolate(shape);
  JobGraph blocks(runtime, job);
  if (job.may_stop() && !dry_run) {
    result.stopped = run_until_stop(runtime, job, blocks, *outputs);
    if (!result.stopped) {
      runtime.warn(fmt::format("{}: the condition of stop did not hold in any of the {} steps",
                               program.source.name, course.steps));
    }
  } else if (is_one_leg || !dry_run) {
    const Statistics planned = run_legs(runtime, job, blocks, *outputs, dry_run);
    if (is_one_leg) result.run.planned = planned;
  }
  result.run.planned.peak_bytes =
      std::max(result.run.planned.peak_bytes, job.stepper->least_memory(runtime));
  result.run.planned.estimated |= outputs->has_pictures() || !program.requirements.empty();

  result.run.scalar = with_precision(Scalar::float64, program.precision);
  const auto [i, j, k] = program.order;
  result.run.size = {program.size[i] * program.size[j], program.size[k]};
  result.run.tile = {shape.tile[i] * shape.tile[j], shape.tile[k]};
  result.steps = job.course.steps;
  result.may_stop = job.may_stop();
  result.shape = program.in_file(program.size);
  result.tile = program.in_file(shape.tile);
  result.depth = shape.depth;
  result.cells = program.grid().cells();
  for (std::size_t n = 0; n < program.variables.size(); ++n) {
    const auto [any, min, max, sum] = blocks.extremes()[n];
    if (any) result.fields.push_back({program.variables[n].name, min, max, sum});
  }
  return result;
}

}  // namespace
}  // namespace stencil

StencilResult run_stencil(Runtime& runtime, const TextInput& text, const StencilOptions& options) {
  return run_where_faster(runtime, options, [&](Runtime& on, const StencilOptions& with) {
    return stencil::take_steps(on, text, with);
  });
}

StencilOutline outline_stencil(Runtime& runtime, const TextInput& text,
                               const StencilOptions& options) {
  const stencil::Course course = stencil::course_of(options);
  const stencil::Program program =
      stencil::check_program(runtime, stencil::read_source(runtime, text), options);
  StencilOutline outline{
      static_cast<double>(program.grid().cells()) * static_cast<double>(course.steps), {}};
  for (const stencil::Variable& variable : program.variables) {
    if (variable.is_input || variable.previous_of) continue;
    outline.fields.push_back(variable.name);
    outline.field_bytes += stencil::storage_of(program, variable);
  }
  return outline;
}

}  // namespace outcore
