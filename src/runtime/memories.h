#pragma once

#include <list>
#include <optional>

#include "backends/cpu/arena.h"
#include "backends/disk/block_store.h"
#include "runtime/array_state.h"
#include "runtime/device_choice.h"
#include "runtime/plan_cache.h"

namespace outcore::detail {

/// The arenas, the devices and the scratch file of a runtime, the arrays that lie in them, and the
/// threads that work on them. It keeps all of that, and the graphs and plans, inside the budget.
class Memories {
 public:
  struct Setup {
    std::uint64_t budget;
    std::filesystem::path scratch_folder;
    int neighbours;  ///< The ranks on this host.
    std::shared_ptr<DiskMeter> meter;
    const Stress& stress;
    Statistics& totals;
    std::function<void()> check_stop;
    std::function<void(std::string)> warn;
  };
  /// What `run` needs beside the problem.
  struct Run {
    std::span<ArrayState* const> arrays;  ///< Those of the problem's blocks.
    std::span<Observer* const> observers;
    std::span<const Stage> stages = {};  ///< See `PlanRunner::run`.
    Team* team = nullptr;                ///< If the plan is one rank's share.
    bool is_brief = false;               ///< See `Executor`.
  };

  explicit Memories(Setup setup);

  Devices& devices() { return devices_; }
  const Devices& devices() const { return devices_; }
  /// Vacates, goes on with `devices`, and leaves the present ones in their place.
  void swap_devices(Devices& devices);
  /// These two are null until a plan needs them.
  const Arena* arena() const { return arena_ ? &*arena_ : nullptr; }
  BlockStore* scratch() { return scratch_ ? &*scratch_ : nullptr; }
  const Layout& layout() const { return layout_; }
  /// How much of the host's arena is resident. With GPUs, that part is pinned.
  std::uint64_t touched_bytes() const { return touched_bytes_; }
  /// Changes whenever the layout does or blocks move, which outdates the plans made before.
  std::uint64_t epoch() const { return epoch_; }

  /// How often a device has had less free memory than was thought.
  std::uint64_t shortages() const { return shortages_; }
  /// The bytes of the blocks that lie in the arenas.
  std::uint64_t resident_block_bytes() const;
  /// What another runtime's plans may take while the arena stays as it is.
  std::uint64_t room_beside_arena() const;

  const std::list<ArrayState*>& arrays() const { return arrays_; }
  std::list<ArrayState*>::iterator add_array(ArrayState* array);
  void remove_array(std::list<ArrayState*>::iterator array);

  /// The planning memory of all live graphs.
  std::uint64_t graph_bytes() const { return graph_bytes_; }
  /// Changes one graph's part of it.
  void charge_graph(std::uint64_t& charged, std::uint64_t bytes);
  /// Keeps the budget as `graph_bytes` grows, by emptying the arenas if it must.
  void make_room_for_graphs();

  PlanCache& plans() { return plans_; }
  /// Says that a plan has been made, so that the memory which that took is now free.
  void note_planning() { most_heap_bytes_ = std::max(most_heap_bytes_, graph_bytes_); }
  /// Says what the next plan needs of the layout's reserve, beside `graph_bytes`: its buffers, and
  /// the records of the blocks that other graphs have left.
  void set_buffer_bytes(std::uint64_t bytes) { buffer_bytes_ = bytes; }
  /// What `plans` may hold, while a plan uses so much of the host's arena.
  std::uint64_t room_for_plans(std::uint64_t host_bytes = 0) const;

  /// Makes the layout suit a graph that fits the budget, keeping resident blocks if it can.
  void adapt_layout(const Budget& budget, const Demand& demand);
  /// Takes as much of each device as a plan needs. It returns false if the plan is now outdated:
  /// blocks had to leave an arena that grew, which adds to `moved`, or a device has too little free
  /// memory. In that case `devices().limits` and the layout say what it has.
  bool provide_devices(const std::vector<std::uint64_t>& high_water, Traffic& moved);
  /// Takes the disk space and the host's arena that a plan needs.
  void provide(const std::vector<std::uint64_t>& high_water);
  /// Runs a verified plan that has been provided for. The arrays then know where their blocks are,
  /// whether it throws or not.
  void run(const Problem& problem, const Run& how);
  /// Moves every block to the disk, and gives back the memory of arenas, plans and threads.
  void vacate();
  /// Makes `bytes` of the budget free for something else: from the part of the arena that no block
  /// lies in, or else by `vacate`.
  void make_room(std::uint64_t bytes);
  /// Does that for good, because the budget's base has grown by so much.
  void give_up(std::uint64_t bytes);

 private:
  bool holds_data() const;
  bool holds_data_in(MemoryId memory) const;
  /// Moves every block off the devices, and with `to_disk` out of the host's arena too.
  Traffic move_blocks_down(bool to_disk);
  /// Replaces a device's empty arena, or lowers its limit and returns false.
  bool reserve(std::size_t device, std::uint64_t bytes);
  /// The part of the host's arena that stays out of memory while a plan uses so much of it.
  std::uint64_t untouched_bytes(std::uint64_t host_bytes = 0) const;
  /// What the graphs leave of that part now.
  std::uint64_t room_beside_graphs() const;
  /// Whether all that has been touched lies within the arenas of `wanted`.
  bool can_resize_in_place(const Layout& wanted) const;
  /// Gives back the pages of the host's arena that lie above its last block.
  void release_tail();
  void leave_parent();
  void provide_scratch(std::uint64_t bytes);
  void return_freed_memory(std::uint64_t host_bytes);
  void release_arenas();

  Setup setup_;
  pid_t process_;
  std::list<ArrayState*> arrays_;
  std::uint64_t graph_bytes_ = 0;
  std::uint64_t buffer_bytes_ = 0;
  /// The most that graphs and plans have held since the allocator last gave memory back.
  std::uint64_t most_heap_bytes_ = 0;
  Layout layout_;
  std::uint64_t epoch_ = 0;
  std::uint64_t touched_bytes_ = 0;
  std::optional<Arena> arena_;  ///< Declared before the devices, which may have pinned it.
  Devices devices_;
  std::vector<std::uint64_t> reserved_;  ///< The size of each device's arena.
  std::uint64_t shortages_ = 0;
  std::optional<BlockStore> scratch_;
  PlanCache plans_;
  ThreadPool::Owner threads_;
};

}  // namespace outcore::detail
