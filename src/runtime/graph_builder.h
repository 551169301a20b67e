#pragma once

#include <array>
#include <map>
#include <memory>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/task_graph.h"
#include "runtime/engine.h"

namespace outcore::detail {

/// A file that a graph saves.
class PendingOutput {
 public:
  virtual ~PendingOutput() = default;
  /// Before the run: creates the file, unnamed, and takes its space.
  virtual void open() = 0;
  /// After the run: makes it complete on the disk.
  virtual void flush() = 0;
  virtual void publish() = 0;
  /// Removes it unless it was published.
  virtual void close() noexcept = 0;
};

struct Ingest;

/// The state behind a `Graph`. It counts every task, and stores them while they fit the budget.
class GraphBuilder {
 public:
  GraphBuilder(std::shared_ptr<Engine> owner, bool measure_only);
  ~GraphBuilder();
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;

  /// Throws once the graph has been planned.
  void require_open() const;
  void begin_task(std::string_view name);
  void add_block(Mode mode, const BlockRef& block);
  void add_workspace(Index bytes);
  void end_argument() { ++argument_; }
  std::size_t end_task();
  std::size_t last_task() const { return demand_.tasks - 1; }
  /// Null if tasks are not being stored. Only the last task may be described.
  TaskInfo* describe(std::size_t task);
  void* allocate_kernel(std::size_t task, Place place, std::size_t bytes, std::size_t alignment);
  void attach(std::size_t task, Place place, Kernel* kernel, void (*destroy)(Kernel*));
  void set_for_host(std::size_t task);
  /// The last task has been given a cost, or has been said to have none that is known.
  void note_cost(bool is_known) { last_->has_cost = is_known; }
  void set_repeatable(std::size_t task, const std::function<FileCost(Index)>& cost_of_block);
  /// `log` is asked once the output is open.
  void set_output(std::size_t task, std::shared_ptr<const LogId> log);
  std::vector<std::pair<TaskId, LogId>> logged_tasks() const;
  void add_file_work(const FileWork& work);
  void discard(ArrayState& array);
  void begin_phase(std::string_view name);

  void note_load(ArrayState& array);
  /// Throws if a task would read zeros from an array that another graph has yet to load, or from an
  /// input that another has yet to write. Tasks may start any other array from zeros. Returns the
  /// arrays that this graph is the first to change.
  std::vector<ArrayState*> require_contents() const;

  /// Ends the recording.
  void close();
  /// With the blocks and graphs that the runtime holds beside this one.
  Demand demand() const { return demand(engine->budget()); }
  /// The same, with the devices of that budget.
  Demand demand(const Budget& budget) const;

  /// How much a load or save task may take beyond a single tile of `array`.
  std::uint64_t io_spare(const ArrayState& array) const;
  bool storing() const { return storing_; }
  /// Whether a task could run on a device, and whether one could run nowhere else.
  bool can_use_devices() const { return can_use_devices_; }
  bool needs_gpus() const { return needs_gpus_; }
  /// Whether a task's cost is unknown, so that no time can be predicted.
  bool lacks_costs() const { return lacks_costs_; }

  const std::shared_ptr<Engine> engine;
  TaskGraph graph;
  std::vector<std::shared_ptr<ArrayState>> arrays;  ///< In the order of `graph.blocks`.
  std::uint64_t per_worker = 0;
  std::uint64_t io_task_bytes = 0;  ///< Where that is more than the budget's own.
  bool one_kind = false;            ///< The host takes none of the devices' tasks.
  bool has_true_costs = false;      ///< No task takes far longer than it says.
  std::string description;          ///< Of an input that does not exist, if the graph loads one.
  std::uint64_t buffer_bytes =
      0;  ///< What outputs and kernels hold outside the arena during a run.

  std::vector<std::shared_ptr<PendingOutput>> outputs;
  std::vector<std::shared_ptr<Ingest>> ingests;
  std::vector<Status> statuses;
  Traffic file_traffic;
  bool estimated = false;

 private:
  /// What is known of the last task.
  struct Last {
    std::string name;
    std::uint64_t bytes = 0;
    std::uint64_t workspace_bytes = 0;
    bool on_host = false;
    bool on_cpu = false;
    bool on_cuda = false;
    bool has_cuda_kernel = false;  ///< It is kept only if there may be GPUs.
    bool for_host = false;
    std::optional<bool> has_cost = {};
  };

  std::uint64_t first_block(ArrayState& array);
  /// Whether GPUs are in use, or `auto` may yet take them for this graph.
  bool may_have_gpus() const;
  void settle_last_task();
  void check_aliases();
  void charge();
  [[noreturn]] void refuse(std::string_view cause) const;

  bool measure_only_;
  bool storing_;
  bool closed_ = false;
  bool can_use_devices_ = false;
  bool needs_gpus_ = false;
  bool lacks_costs_ = false;
  Demand demand_;
  std::uint64_t charged_ = 0;  ///< This graph's part of `Memories::graph_bytes`.
  /// The other graphs' part when this one stopped being stored.
  std::uint64_t others_when_full_ = 0;
  std::unordered_map<const ArrayState*, std::uint64_t> first_blocks_;
  std::array<std::pair<const ArrayState*, std::uint64_t>, 3>
      recent_{};  ///< Of those, to spare a search.
  std::map<std::pair<std::uint8_t, Index>, std::shared_ptr<ArrayState>> workspaces_;
  std::map<std::string, std::uint32_t, std::less<>> names_;
  std::vector<std::pair<TaskId, std::shared_ptr<const LogId>>> output_tasks_;
  std::unordered_set<const ArrayState*> loaded_;
  std::vector<Operand> operands_;
  std::vector<Operand> sorted_;
  std::uint8_t argument_ = 0;
  std::optional<Last> last_;
  std::pmr::monotonic_buffer_resource kernels_;
  using Owner = std::unique_ptr<Kernel, void (*)(Kernel*)>;
  std::vector<Owner> owners_;  ///< Of the kernels that have destructors.
};

}  // namespace outcore::detail
