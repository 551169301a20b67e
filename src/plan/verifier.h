#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "plan/steps.h"

namespace outcore {

class InvalidPlan : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// Proves that a plan equals serial execution in any topological order. It shares no logic with the
/// planner: it replays the steps on a model of each memory, and throws `InvalidPlan` unless
///  - every task runs once, where it has a kernel, and sees the version of each block that the
///    program gives it;
///  - only a repeatable task is repeated, and it gives a block the version that it first gave it;
///  - every access is aligned and within its memory's capacity, and every move follows a link;
///  - steps wait only for earlier steps, so there is no cycle;
///  - any two steps that touch the same bytes, one of them writing, are joined by a path;
///  - the last version of every block that is kept lies where the plan says.
class Verifier {
 public:
  Verifier(const TaskGraph& graph, const BlockTable& blocks, const Machine& machine,
           std::span<const Location> start);

  void check(const Window& window);
  void finish(std::span<const Location> end);

 private:
  struct Span {
    std::uint64_t end = 0;
    BlockId block{};
    std::uint32_t version = 0;
    bool whole = true;                 ///< False for what is left of an overwritten block.
    std::vector<std::uint32_t> users;  ///< In this window: the writer, if any, then the readers.
    bool written = false;
  };
  using Model = std::map<std::uint64_t, Span>;

  void check_launch(const Step& step, std::span<const std::uint64_t> addresses);
  void check_repeat(const Step& step, std::span<const std::uint64_t> addresses);
  Span& holder(const Location& at);
  std::uint32_t read(const Location& at);
  void write(const Location& at, std::uint32_t version);
  /// Forgets what a range held, and returns the span that follows it.
  Model::iterator clear(MemoryId memory, std::uint64_t begin, std::uint64_t end);
  Model::value_type*& last_seen(BlockId block, MemoryId memory) {
    return last_seen_[index(block) * models_.size() + index(memory)];
  }
  void require_paths_from_users(const Span& span);
  bool waits_for(std::uint32_t earlier) const;
  void require_path_from(std::uint32_t earlier);
  [[noreturn]] void reject(const std::string& cause) const;

  const TaskGraph& graph_;
  const BlockTable& blocks_;
  const Machine& machine_;
  std::vector<std::uint32_t> version_before_;  ///< Per operand, in program order.
  std::vector<std::uint32_t> last_version_;    ///< Per block.
  std::vector<bool> starts_as_zeros_;
  std::vector<bool> launched_;
  std::vector<Model> models_;
  std::vector<Model::value_type*> last_seen_;  ///< Null, or a whole span of the block.
  const Window* window_ = nullptr;
  std::uint32_t step_ = 0;
};

}  // namespace outcore
