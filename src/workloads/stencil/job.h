/// A program with its tiles chosen: the passes that it takes, and the kernels for them.
#pragma once

#include <set>

#include "workloads/stencil/stepper.h"

namespace outcore::stencil {

/// Steps are counted from the run's first here.
struct Course {
  Index first_step = 0;
  Index steps = 0;
  std::optional<Index> every = {};

  /// The next count of steps after `done` at which fields are saved.
  Index next_stop(Index done) const {
    return every ? std::min(steps, done + *every - (first_step + done) % *every) : steps;
  }
  bool has_snapshot_at(Index done) const {
    return every && done > 0 && (first_step + done) % *every == 0;
  }
  Index snapshots() const {
    return every ? (first_step + steps) / *every - first_step / *every : 0;
  }
};

struct Job {
  Job(const Runtime& runtime, const Program& program, const Shape& shape, const Course& its_course);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  PassKind pass_after(Index done) const {
    return {done == 0, std::min(setting.shape.depth, course.next_stop(done) - done)};
  }
  /// A tile's tasks in one pass, in order.
  std::vector<Stretch> stretches_of(const Box& tile, PassKind kind, Index done) const;
  /// For `Task::near`, where there are ranks. A halo along the first axis is a whole slice, so
  /// neighbours along that one are kept together first.
  std::optional<double> position_of(const Tiles& all, Index tile) const {
    if (ranks == 1) return std::nullopt;
    const Index across = all.count() / all.counts()[0];
    const Index place = tile % across * all.counts()[0] + tile / across;
    return (static_cast<double>(place) + 0.5) / static_cast<double>(all.count());
  }
  bool may_stop() const { return course.steps > 0 && setting.program.has(Operation::Kind::stop); }
  /// Makes it ready for the pass after so many steps, once `course` has been cut short. Its stepper
  /// is then a new one.
  void add_pass_after(Index done);
  /// What the job holds outside the engine's blocks.
  std::uint64_t host_bytes() const;

  Setting setting;
  Course course;
  bool on_gpus;
  Index ranks;
  Tiles tiles;
  std::unique_ptr<Stepper> stepper;

 private:
  void make_stepper();

  std::set<PassKind> kinds_;
};

}  // namespace outcore::stencil
