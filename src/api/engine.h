#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "api/array.h"
#include "api/budget.h"
#include "api/device_choice.h"
#include "backends/cpu/arena.h"
#include "backends/disk/scratch_file.h"
#include "outcore/runtime.h"
#include "run/executor.h"

namespace outcore::detail {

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
  /// Keeps the budget as `graph_bytes` grows, by emptying the arenas if it must.
  void make_room_for_graphs();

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

  std::vector<std::weak_ptr<const File>> input_files;
  std::list<Array*> live_arrays;
  std::uint64_t graph_bytes = 0;  ///< The planning memory of all live graphs.

  /// How much more the next run may measure the process at. A refusal adds it to what it asks for.
  std::uint64_t base_drift = 0;

  Layout layout;
  /// Changes whenever the layout does or blocks move, which outdates the plans made before.
  std::uint64_t epoch = 0;
  std::optional<Arena> arena;  ///< Declared before the devices, which may have pinned it.
  Devices devices;
  std::optional<ScratchFile> scratch;

  Statistics totals;
  std::vector<std::string> warnings;

 private:
  /// Moves every block to the disk and gives the arenas' memory back.
  void vacate();
  void release_arenas();
  /// Whether all that has been touched lies within the arenas of `wanted`.
  bool can_resize_in_place(const Layout& wanted) const;

  std::optional<Budget> budget_;
  std::uint64_t touched_bytes_ = 0;  ///< Of the host's arena. With devices, they are pinned.
};

}  // namespace outcore::detail
