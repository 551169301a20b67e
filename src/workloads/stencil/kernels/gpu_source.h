/// CUDA kernels that take several steps in one launch.
///
/// A block of threads streams through a *brick* of the tile, plane by plane, and holds the planes
/// of all its steps in shared memory (3.5D blocking: Nguyen et al., SC 2010).
#pragma once

#include <string>

#include "workloads/stencil/stepper.h"

namespace outcore::stencil {

// The generated code declares `Launch` and `Copy` again, and `Point` and `Tally`.

/// Each slot has two copies in `workspace`, over the box `held`. Those that never change use the
/// first.
struct Launch {
  void* workspace;
  void* spill;  ///< For the blocks' rings, if they are too large for shared memory.
  void* records;
  const void* series;
  const void* points;
  Box held;
  Box cells;
  Box tile;
  Index half;  ///< The copy to read.
  Index step;
  Index row;
  std::array<double, most_coefficients> coefficients = {};
};

/// The variables with frames, and then the taps. After the slots' copies, `workspace` has a copy of
/// `held` for each of these, for each step of a launch.
struct Strips {
  explicit Strips(const Program& program);

  Index count() const { return std::ssize(variables) + std::ssize(taps); }
  Index of_variable(std::size_t variable, Index step) const;
  Index of_tap(std::size_t operation, Index step) const;

  std::vector<std::size_t> variables;
  std::vector<std::size_t> taps;
};

struct Copy {
  const void* from;
  void* to;
  Cell size;
  Cell from_strides;
  Cell to_strides;
  int* flag;  ///< Unless it is null, a value that is not finite sets it to `code`.
  int code;
};

/// How one kernel works through its bricks.
struct Bricking {
  Schedule schedule;
  Cell brick;  ///< Without the margin.
  Cell ring;   ///< Planes, rows and columns of each buffer.
  bool is_shared;

  Index ring_elements() const {
    return Box{{}, ring}.cells() * static_cast<Index>(schedule.buffers);
  }
};

Bricking bricking_of(const Program& program, PassKind kind);
/// The steps in a launch that move the least data for each cell and step.
Index steps_per_launch(const Program& program, Index depth);
/// The time of a step in such launches, in sweeps of the grid through the device's memory.
double sweeps_per_step(const Program& program, Index depth);

std::string kernel_name(PassKind kind);
/// Defines `clear`, which zeroes eight bytes, `copy`, and a kernel for each bricking. If there are
/// totals, `tally` takes a `Copy` whose `to` is a `Tally`, and whose `code` is 1 for a sum.
std::string gpu_source(const Program& program, const std::map<PassKind, Bricking>& brickings,
                       Index depth);

}  // namespace outcore::stencil
