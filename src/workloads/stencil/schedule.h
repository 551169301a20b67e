/// Several steps of a program, unrolled into sweeps over a few buffers.
///
/// The sweeps advance together as a wavefront, each some cells behind those that it depends on
/// (time skewing: Wonnacott, IPDPS 2000). Each also covers a margin around its tile, so that a tile
/// needs nothing from its neighbours until the last step is done.
#pragma once

#include <cstdint>
#include <vector>

#include "workloads/stencil/language/program.h"

namespace outcore::stencil {

struct Buffer {
  std::uint16_t number;
  /// How far from its cell each value is stored, after streaming in place.
  std::array<std::int16_t, axes> drift{};
  /// On the CPU, `RingLayout::place` sets where its ring starts, and the planes in it.
  Index first = 0;
  Index planes = 0;
};

struct Sweep {
  /// `frame` gathers one step's values of an input that varies with the step.
  enum class Kind : std::uint8_t { gather, frame, operation, scatter };

  Kind kind;
  std::size_t subject;  ///< An operation; else a variable, whose members are read or written.
  Index step = 0;       ///< From the schedule's first.
  Reach margin = {};
  Cell lag = {};
  /// One for each of the operation's `reads`, and then for each of its `written`.
  std::vector<Buffer> buffers = {};
};

struct Schedule {
  std::vector<Sweep> sweeps;
  std::size_t buffers = 0;
  Reach margin;  ///< Holds all the sweeps'.
  Reach drift;   ///< Holds all the buffers'.
  /// Along the first axis, how far the scatters are behind the gathers. No sweep is further.
  Index lag = 0;
};

/// With `initial`, the fields that no file gives get their initial values first.
Schedule schedule_of(const Program& program, bool initial, Index steps);

/// For each buffer, how far its values have drifted along the first axis in the end.
std::vector<Index> final_drifts(const Schedule& schedule);

/// How far any one read looks along each axis.
Cell widest_read(const Program& program);

}  // namespace outcore::stencil
