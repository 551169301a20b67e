#pragma once

#include <chrono>
#include <shared_mutex>

#include "checkpoint/block_files.h"
#include "checkpoint/logs.h"
#include "checkpoint/snapshot.h"
#include "runtime/graph_builder.h"

namespace outcore::detail {

/// Writes a job's checkpoints, and takes its host program through what an earlier run did. Every
/// rank makes all the calls but `witness` and those that are const.
class Checkpointer {
 public:
  using Fence = std::function<void(std::uint32_t)>;
  /// One run of one graph.
  struct Pass {
    Lineage lineage;
    /// If only a part of the graph is to run. The lineage is then this one's.
    std::optional<TaskGraph> remainder = {};
  };

  /// Refuses a checkpoint that is damaged, in use or another job's.
  explicit Checkpointer(Engine& engine);

  void note_input(const std::filesystem::path& path, const FileStamp& stamp);
  /// For one that is no file, and whose fingerprint has been taken.
  void note_input(const std::string& name, Manifest::Input fingerprint);
  /// The fingerprint that the next input had in the run that this one goes on from.
  std::optional<Manifest::Input> earlier_input() const;
  std::string pin(const std::function<std::string()>& choose);
  /// Pins a fact about the job that earlier releases did not pin. Returns false, and pins nothing,
  /// if the run goes on from a checkpoint that was begun without it.
  bool pin_if_begun_with(const std::string& fact);
  LogId open_output();
  bool was_published(LogId output) const;
  void close_output(LogId output);

  /// Gives the graph's blocks the versions that they will have after it. Throws what this pass
  /// threw in an earlier run.
  Pass begin_pass(const GraphBuilder& builder);
  /// The first pass, from here on, that no earlier run has begun.
  std::uint64_t first_new_pass() const {
    return std::max(next_pass_, resumed_pass_ ? *resumed_pass_ + 1 : 0);
  }
  void skip_to(std::uint64_t pass) { next_pass_ = pass; }
  void note_failure(const std::exception_ptr& failure, Statuses statuses);
  /// See `Witness`.
  void witness(const Problem& problem, const Lineage& lineage, TaskId task,
               std::span<const Buffer> buffers);

  /// Not while earlier passes are replayed, nor in a graph that is all for the host.
  bool can_write() const { return can_write_; }
  bool has_unsaved_work() const { return has_unsaved_work_; }
  /// `held_bytes` gives the cost of the first.
  bool is_due(std::uint64_t held_bytes) const;
  /// Tells `is_safe` of the step before which none overwrites what is still to be saved.
  void write(const Problem& problem, Snapshot snapshot, const Fence& is_safe);
  /// For a run that has stopped.
  Error suspension() const;
  void finish();

 private:
  using Clock = std::chrono::steady_clock;
  struct Offer;
  struct Opened {
    std::filesystem::path path;
    FileStamp stamp;
    std::optional<Manifest::Input> fingerprint = {};
  };

  Manifest take_over();
  void verify();
  /// Compares those that were opened since the last call with the checkpoint's.
  void check_inputs();
  Manifest::Input fingerprint(const Opened& opened);
  [[noreturn]] void refuse(const std::string& cause) const;

  Offer offer(const Problem& problem, const Snapshot& snapshot);
  std::vector<Record> write_blocks(const Problem& problem, const Snapshot& snapshot,
                                   std::span<const Offer> offers, const Fence& is_safe);
  void commit(std::span<const Offer> offers, const std::vector<Record>& written);

  Engine& engine_;
  Team& team_;
  const Checkpoints& options_;
  CheckpointFolder folder_;
  Staging staging_;
  std::optional<std::uint64_t> resumed_pass_;
  Manifest committed_;
  std::shared_mutex committing_;  ///< Restores go on while a checkpoint is written.
  /// What this run has come to. It has no logs, records or open outputs.
  Manifest present_;
  BlockFiles blocks_;
  Logs logs_;
  std::vector<Opened> inputs_;
  /// The blocks that the present pass only restores. A failure leaves them absent.
  std::vector<BlockState*> restored_;
  std::set<LogId> open_logs_{host_log};
  std::uint64_t next_pass_ = 0;
  bool can_write_ = false;
  std::atomic<bool> has_unsaved_work_ = false;
  Clock::time_point last_written_ = Clock::now();
  std::optional<double> last_seconds_;
};

}  // namespace outcore::detail
