/// What the graph needs of the kernels, on the CPU or on GPUs.
#pragma once

#include <map>
#include <memory>

#include "outcore/graph.h"
#include "workloads/stencil/partition.h"
#include "workloads/stencil/points.h"
#include "workloads/stencil/schedule.h"

namespace outcore::stencil {

/// A pass takes every tile some steps further.
struct PassKind {
  bool initial;
  Index steps;
  bool operator<(const PassKind& other) const {
    return std::pair(initial, steps) < std::pair(other.initial, other.steps);
  }
};

/// The sweep that reads a variable's frame, or that makes a record's.
struct FrameUse {
  std::size_t subject;
  Index step;
  Reach margin;
  Index lag;
};

/// What a pass reads and writes around a tile.
struct Footprint {
  std::vector<std::pair<std::size_t, Reach>> gathered;  ///< Variables.
  std::vector<std::size_t> scattered;
  Reach margin;
  Index lag = 0;
  std::vector<FrameUse> played = {};  ///< This and the next rise with the step.
  std::vector<FrameUse> filmed = {};
};
Footprint footprint_of(const Program& program, const Schedule& schedule);

/// One task: it gathers a tile's planes from `begin` to `end`, and scatters those `lag` below.
struct Stretch {
  PassKind kind;
  Index first_step;
  Box tile;
  Index begin;
  Index end;
  bool is_first;  ///< Of its tile in its pass.
  /// The pass may go past the step at which the run stops, so NaN is only noted, in the tallies.
  bool is_trial = false;
};

/// The part of one step's frame that is in one image of the grid.
struct Clip {
  Index step;
  Box cells;
  Cell shift;
  Box stored;  ///< One cell along an axis that broadcasts.
  Cell strides;
  Index offset = 0;  ///< Of its first cell, in elements of its reel.
};

/// One block, with all that a stretch plays of a variable's frames or films of a record's. Later
/// steps trail behind earlier ones, so each has other planes. They lie in the order of the file.
struct Reel {
  std::size_t subject;
  std::vector<Clip> clips = {};  ///< By rising step.
  Index elements = 0;

  std::span<const Clip> clips_of(Index step) const;
};
using Reels = std::vector<Reel>;
/// Where the subject's reel is, or else their count.
Index position_among(const Reels& reels, std::size_t subject);

/// The blocks of some variables, one variable after another.
struct Patches {
  struct Entry {
    std::size_t variable;
    Patch patch;
    Index first_block;
  };
  std::vector<Entry> entries;

  void add(std::size_t variable, const Partition& partition, const Box& box);
  const Entry& of(std::size_t variable) const;
};

/// A stretch's blocks.
struct Operands {
  View<std::byte> workspace;
  Views<std::byte> records;  ///< The pass's rows, if the tile has receivers.
  Views<std::byte> scattered;
  Views<const std::byte> gathered;
  /// The pass's rows of each series, and on a GPU the points, where there are any.
  Views<const std::byte> tables;
  Views<std::byte> tallies;  ///< The tile's, if the program has formulas. See `tally_index`.
  Views<std::byte> filmed;
  Views<const std::byte> played;
};

/// The first of a pass's tallies is no total's. It is bad if a field is not finite after a trial.
inline Index tally_index(const Program& program, Index step, Index total) {
  return 1 + step * program.totals + total;
}

/// What the kernels know of a job.
struct Setting {
  const Runtime& runtime;
  const Program& program;
  Shape shape;
  std::vector<Partition> partitions = {};  ///< Of each variable.
  std::map<PassKind, Footprint> footprints = {};
  std::vector<Point> points = {};

  Patches gathered_by(const Stretch& stretch) const;
  Patches scattered_by(const Stretch& stretch) const;
  /// None of these is empty.
  Reels played_by(const Stretch& stretch) const;
  Reels filmed_by(const Stretch& stretch) const;
  /// The cells that it scatters.
  Box result_of(const Stretch& stretch) const;
  /// Throws the error for a value that is not finite.
  [[noreturn]] void blow_up(const Stretch& stretch, std::size_t variable) const;
};

class Stepper {
 public:
  virtual ~Stepper() = default;

  virtual Footprint footprint(PassKind kind) const = 0;
  virtual Index workspace_bytes() const = 0;
  /// The least budget in which `compile` works.
  virtual std::uint64_t least_memory(Runtime& runtime) const = 0;
  virtual void compile(Runtime& runtime) = 0;
  /// Only one for GPUs uses `stream`.
  virtual void advance(const Stretch& stretch, const Operands& operands,
                       const Stream& stream) const = 0;
};

/// `setting` must outlive it, and needs only its program and its shape so far.
std::unique_ptr<Stepper> cpu_stepper(const Setting& setting, const std::vector<PassKind>& kinds);
std::unique_ptr<Stepper> gpu_stepper(const Setting& setting, const std::vector<PassKind>& kinds);

[[noreturn]] void throw_not_finite(const Program& program, const std::string& what, Index step);
/// For a record's values in so many `steps`, each of which has `count`.
void require_finite(const Program& program, const Operation& record, const std::byte* values,
                    Index first_step, Index steps, Index count);

/// Calls `function(T{})` with the grid's type.
template <class Function>
void with_real(const Program& program, const Function& function) {
  program.precision == Precision::float32 ? function(float{}) : function(double{});
}

}  // namespace outcore::stencil
