#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "backends/cpu/arena.h"
#include "backends/disk/block_store.h"
#include "outcore/runtime.h"
#include "plan/summary.h"
#include "run/executor.h"
#include "runtime/agreement.h"
#include "runtime/array_state.h"
#include "runtime/budget.h"
#include "runtime/device_choice.h"
#include "runtime/input_sources.h"

namespace outcore::detail {

class Tracer;
class Checkpointer;

/// The state behind a `Runtime`: the back ends, and where the last plan left each block.
struct Engine {
  explicit Engine(Options runtime_options);
  /// See `what_if`.
  Engine(Engine& real, const Budget& imagined);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  static const std::shared_ptr<Engine>& of(const Runtime& runtime) { return runtime.engine_; }

  /// A runtime that plans as this one would with other budgets, and cannot run.
  Runtime what_if(std::uint64_t other_memory, std::optional<std::uint64_t> other_device_memory);
  bool is_elsewhere() const { return !options.machine.empty(); }
  std::string origin_of_speeds() const;
  /// What this rank has measured so far.
  Statistics statistics() const;
  /// Reading it throws once its contents have changed.
  File open_file(const std::filesystem::path& path) const;
  /// While the file is open, no output may replace it. Every rank calls it, and all must find the
  /// same contents.
  std::shared_ptr<File> open_input(const std::filesystem::path& path);
  /// The open inputs that have been read since the last call.
  std::vector<std::shared_ptr<const File>> take_inputs_read() const;
  /// Throws unless a file can be written at `path` without replacing an input or a recording.
  void check_output(const std::filesystem::path& path) const;
  /// The part of that which holds for a folder too.
  void protect_inputs(const std::filesystem::path& path) const;

  /// The first call opens the devices and measures the process.
  Budget& budget();
  bool is_told_to_stop() const { return options.stop != nullptr && options.stop->load(); }
  /// With work that no checkpoint holds yet, it leaves stopping to the next pass.
  void check_stop() const;
  void warn(std::string message);

  /// Makes `layout` suit a graph that fits the budget, keeping resident blocks if it can.
  void adapt_layout(const Demand& demand);
  /// Keeps the budget as `graph_bytes` grows, by emptying the arenas if it must.
  void make_room_for_graphs();

  /// Takes the disk space and the arenas that a plan needs.
  void provide(const std::vector<std::uint64_t>& high_water);
  /// Moves every block to the disk and gives the arenas' memory back.
  void vacate();
  /// How much of the host's arena is resident. With GPUs, that part is pinned.
  std::uint64_t touched_bytes() const { return touched_bytes_; }

  Options options;
  Team alone;
  Team* team = &alone;    ///< Of one, also where the plans are for a described cluster.
  bool measured = false;  ///< Whether `hardware` is more than nominal.
  Hardware hardware;
  bool plans_only = false;
  std::uint64_t memory = 0;
  int threads = 1;
  DeviceChoice device_choice;
  std::shared_ptr<DiskMeter> meter = std::make_shared<DiskMeter>();
  Stress stress;

  std::vector<std::weak_ptr<const File>> input_files;
  std::vector<std::shared_ptr<const File>> texts_read;  ///< They stay among the inputs.
  InputSources input_sources{*this};
  std::list<ArrayState*> live_arrays;
  std::uint64_t graph_bytes = 0;  ///< The planning memory of all live graphs.

  /// How much more the next run may measure the process at. A refusal adds it to what it asks for.
  std::uint64_t base_drift = 0;

  Layout layout;
  /// Changes whenever the layout does or blocks move, which outdates the plans made before.
  std::uint64_t epoch = 0;
  std::optional<Arena> arena;  ///< Declared before the devices, which may have pinned it.
  Devices devices;
  std::optional<BlockStore> scratch;

  /// What the graphs measured and forecast since the last plan took, by the planner's own estimate.
  double search_seconds = 0;
  /// How far a graph of one long task has come, from 0 to 1.
  std::atomic<double> task_progress = 0;
  Tracer* tracer = nullptr;
  Statistics totals;
  std::vector<std::string> warnings;
  std::unique_ptr<Checkpointer> checkpointer;

 private:
  void join_team();
  Budget real_budget();
  Budget described_budget();
  void release_arenas();
  void check_scratch_in_ram(std::uint64_t bytes);
  /// Whether all that has been touched lies within the arenas of `wanted`.
  bool can_resize_in_place(const Layout& wanted) const;

  InputComparer comparer_;
  std::optional<Budget> budget_;
  std::uint64_t touched_bytes_ = 0;
};

}  // namespace outcore::detail
