#include <fmt/core.h>

#include "plan/cluster/division.h"
#include "plan/verifier.h"

namespace outcore {
namespace {

class DivisionVerifier {
 public:
  DivisionVerifier(const TaskGraph& graph, std::span<const RankId> holders,
                   const Division& division)
      : graph_(graph),
        division_(division),
        last_(graph.blocks.size()),
        runs_(graph.size()),
        next_(division.shares.size()),
        held_(division.shares.size(), std::vector<std::uint32_t>(holders.size())) {
    for (std::uint32_t task = 0; task < graph.size(); ++task) {
      for (const Operand& operand : graph.operands(TaskId{task})) {
        due_.push_back(last_[index(operand.block)]);
        if (changes_contents(operand.mode)) ++last_[index(operand.block)];
      }
    }
    for (std::size_t rank = 0; rank < held_.size(); ++rank) {
      for (std::size_t block = 0; block < holders.size(); ++block) {
        if (holders[block] != rank && holders[block] < everyone) held_[rank][block] = absent;
      }
    }
  }

  void run() {
    std::vector<std::size_t> awake;
    for (std::size_t rank = 0; rank < next_.size(); ++rank) awake.push_back(rank);
    while (!awake.empty()) {
      const std::size_t rank = awake.back();
      awake.pop_back();
      go_on(rank, awake);
    }
    for (std::size_t rank = 0; rank < next_.size(); ++rank) {
      if (!has_ended(rank)) reject(rank, "it waits for ever");
      check_blocks(rank);
    }
    for (std::uint32_t task = 0; task < graph_.size(); ++task) {
      const std::size_t due = graph_[TaskId{task}].role == Role::for_host ? next_.size() : 1;
      if (runs_[task] == due) continue;
      throw InvalidPlan(fmt::format("invalid plan: task {} runs {} times", task, runs_[task]));
    }
  }

 private:
  static constexpr std::uint32_t absent = UINT32_MAX;

  const TaskGraph& graph_of(std::size_t rank) const { return division_.shares[rank].graph; }
  bool has_ended(std::size_t rank) const { return next_[rank] == graph_of(rank).size(); }

  void go_on(std::size_t rank, std::vector<std::size_t>& awake) {
    for (; !has_ended(rank); ++next_[rank]) {
      const TaskId task{next_[rank]};
      if (!graph_of(rank)[task].is_message()) {
        launch(rank, division_.shares[rank].origins[index(task)]);
        continue;
      }
      const std::size_t peer = graph_of(rank).message(task).peer;
      if (!exchange(rank, peer)) return;
      ++next_[peer];
      awake.push_back(peer);
    }
  }

  /// False unless `peer` waits for `rank` too.
  bool exchange(std::size_t rank, std::size_t peer) {
    const TaskId here{next_[rank]};
    const TaskId there{next_[peer]};
    const TaskGraph& own = graph_of(rank);
    const TaskGraph& other = graph_of(peer);
    if (has_ended(peer) || !other[there].is_message() || other.message(there).peer != rank)
      return false;
    const BlockId block = own.operands(here)[0].block;
    if (own[here].role == other[there].role || block != other.operands(there)[0].block ||
        own.message(here).number != other.message(there).number) {
      reject(rank, "its message does not match the other end");
    }
    const bool sends = own[here].role == Role::send;
    held_[sends ? peer : rank][index(block)] = held_[sends ? rank : peer][index(block)];
    return true;
  }

  void launch(std::size_t rank, TaskId task) {
    ++runs_[index(task)];
    std::size_t at = graph_.first_operand(task);
    for (const Operand& operand : graph_.operands(task)) {
      std::uint32_t& held = held_[rank][index(operand.block)];
      if (needs_contents(operand.mode) && held != due_[at]) {
        reject(rank,
               fmt::format("it lacks version {} of block {}", due_[at], index(operand.block)));
      }
      if (changes_contents(operand.mode)) held = due_[at] + 1;
      ++at;
    }
  }

  void check_blocks(std::size_t rank) const {
    for (std::uint32_t block = 0; block < last_.size(); ++block) {
      if (graph_.blocks[BlockId{block}].discarded) continue;
      const RankId holder = division_.holders[block];
      const bool kept = !graph_of(rank).blocks[BlockId{block}].discarded;
      if (kept != (holder == rank || holder == everyone) ||
          ((kept || holder == nobody) && held_[rank][block] != last_[block])) {
        reject(rank, fmt::format("block {} is not left with its holder", block));
      }
    }
  }

  [[noreturn]] void reject(std::size_t rank, const std::string& cause) const {
    throw InvalidPlan(fmt::format("invalid plan: rank {}, task {}: {}", rank, next_[rank], cause));
  }

  const TaskGraph& graph_;
  const Division& division_;
  std::vector<std::uint32_t> due_;   ///< Per operand, the version that it is to see.
  std::vector<std::uint32_t> last_;  ///< Per block.
  std::vector<std::uint16_t> runs_;  ///< Per task.
  std::vector<std::uint32_t> next_;  ///< Per rank.
  std::vector<std::vector<std::uint32_t>> held_;
};

}  // namespace

void verify(const TaskGraph& graph, std::span<const RankId> holders, const Division& division) {
  DivisionVerifier(graph, holders, division).run();
}

}  // namespace outcore
