#include "workloads/stencil/job.h"

namespace outcore::stencil {

Job::Job(const Runtime& runtime, const Program& program, const Shape& shape,
         const Course& its_course)
    : setting{runtime, program, shape},
      course(its_course),
      on_gpus(runtime.gpus() > 0),
      ranks(runtime.ranks()),
      tiles(program.size, shape.tile) {
  // The stops are evenly spaced but for the first and the last.
  const Index first = course.next_stop(0);
  const Index between = course.every.value_or(course.steps + 1);
  kinds_ = {pass_after(0), {false, shape.depth}};
  for (const Index length :
       {first, std::min(between, course.steps - first), (course.steps - first) % between}) {
    if (length % shape.depth > 0) kinds_.insert({false, length % shape.depth});
  }
  make_stepper();
  for (const Variable& variable : program.variables) {
    setting.partitions.emplace_back(program, variable, shape,
                                    setting.footprints.at({false, shape.depth}).margin);
  }
}

void Job::add_pass_after(Index done) {
  kinds_.insert(pass_after(done));
  make_stepper();
}

void Job::make_stepper() {
  const std::vector<PassKind> kinds(kinds_.begin(), kinds_.end());
  stepper = on_gpus ? gpu_stepper(setting, kinds) : cpu_stepper(setting, kinds);
  for (const PassKind kind : kinds) setting.footprints[kind] = stepper->footprint(kind);
}

std::vector<Stretch> Job::stretches_of(const Box& tile, PassKind kind, Index done) const {
  const Footprint& footprint = setting.footprints.at(kind);
  const Index slice = setting.shape.slice;
  const Index start = clipped(setting.program, tile.grown(footprint.margin)).begin[0];
  const Index last = tile.end[0] + footprint.lag;
  // Each ends where a slice of the tile is complete. The first few only fill the wavefront.
  Index end = tile.begin[0] + footprint.lag + slice;
  if (tile.length(0) > slice) end -= (end - start - 1) / slice * slice;
  std::vector<Stretch> stretches;
  for (Index begin = start; begin < last; begin = end, end += slice) {
    stretches.push_back(
        {kind, course.first_step + done, tile, begin, std::min(end, last), begin == start});
  }
  return stretches;
}

std::uint64_t Job::host_bytes() const {
  const Program& program = setting.program;
  constexpr std::size_t per_sweep = 512;  // While it is being scheduled.
  constexpr std::size_t for_text = std::size_t{1} << 20;
  std::size_t bytes = for_text + (sizeof(Point) + axes * sizeof(double)) * count_points(program);
  for (const Operation& operation : program.operations) {
    bytes += 2 * sizeof(Node) * operation.code.nodes().size() +
             (per_sweep + 64 * (operation.reads.size() + operation.written.size())) *
                 setting.shape.depth;
  }
  for (const Partition& partition : setting.partitions) {
    bytes +=
        6 * sizeof(Index) * (partition.segments(0) + partition.segments(1) + partition.segments(2));
  }
  return bytes;
}

}  // namespace outcore::stencil
