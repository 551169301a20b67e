#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "api/budget.h"
#include "api/device_choice.h"
#include "backends/cpu/arena.h"
#include "backends/disk/scratch_file.h"
#include "outcore/runtime.h"
#include "run/executor.h"

namespace outcore::detail {

/// What a `Matrix` refers to. Its space in every memory is free once it is gone.
struct Array : std::enable_shared_from_this<Array> {
  Array(std::shared_ptr<Engine> owner, const ArrayShape& array_shape);
  ~Array();
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  std::shared_ptr<Engine> engine;
  std::list<Array*>::iterator in_engine;
  ArrayShape shape;
  std::vector<Location> copies;  ///< Blocks are numbered within the array.
  std::vector<bool> lost;        ///< Per block, after a failed run; else empty.
};

/// The state behind a `Runtime`: the back ends, and where the last plan left each block.
struct Engine {
  explicit Engine(Options runtime_options);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  static const std::shared_ptr<Engine>& of(Runtime& runtime) { return runtime.engine_; }

  /// The first call opens the devices and measures the process.
  const Budget& budget();
  void check_stop() const;
  void warn(std::string message);

  /// Makes `layout` suit a graph that fits the budget, keeping resident blocks if it can.
  void adapt_layout(const Demand& demand);
  /// Moves every block to the disk and gives the arenas' memory back.
  void vacate();

  /// Numbers the blocks of `arrays`, then those of all other arrays that hold data, which it
  /// appends. Returns where they are.
  std::vector<Location> locate(std::vector<Array*>& arrays, BlockTable& blocks) const;
  /// Takes the disk space and the arenas that a plan needs.
  void provide(const std::vector<std::uint64_t>& high_water);
  /// Runs a plan and records where it leaves the blocks of `arrays`.
  void execute(const Problem& problem, const std::vector<Array*>& arrays, Executor::Poll poll);

  Options options;
  std::uint64_t memory;
  int threads;
  DeviceChoice device_choice;
  std::shared_ptr<DiskMeter> meter = std::make_shared<DiskMeter>();
  Stress stress;

  std::vector<std::pair<std::uint64_t, std::uint64_t>> input_files;
  double input_elements = 0;
  std::list<Array*> live_arrays;
  std::uint64_t graph_bytes = 0;  ///< The planning memory of all live graphs.

  Layout layout;
  /// Changes whenever the layout does or blocks move, which outdates the plans made before.
  std::uint64_t epoch = 0;
  std::optional<Arena> arena;  ///< Declared before the devices, which may have pinned it.
  Devices devices;
  std::optional<ScratchFile> scratch;

  Statistics totals;
  std::vector<std::string> warnings;

 private:
  void release_arenas();

  std::optional<Budget> budget_;
  std::uint64_t pinned_bytes_ = 0;
};

}  // namespace outcore::detail
