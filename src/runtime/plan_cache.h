/// What is kept of earlier plans, so that a graph that comes again is not planned again.
#pragma once

#include <array>
#include <list>
#include <memory>

#include "plan/arrange.h"
#include "run/plan_runner.h"

namespace outcore {

/// A hash of 128 bits, which stands for all that it was made from.
using PlanKey = std::array<std::uint64_t, 2>;

struct VerifiedPlan {
  Summary summary;
  /// All of its windows, or none if they do not fit. They are then planned again as they run.
  std::vector<Stage> stages;
};

/// It holds the most recently used arrangements and plans, in memory that nothing else needs.
class PlanCache {
 public:
  using Poll = std::function<void()>;
  /// The bytes that the cache may hold while a plan uses so much of the host's arena.
  using Room = std::function<std::uint64_t(std::uint64_t)>;

  /// A key that no other arrangement has.
  PlanKey name_arrangement() { return {++arrangements_, 0}; }
  /// The arrangement of an equal graph on an equal machine, or else a new one, and its key.
  std::pair<Arrangement, PlanKey> arrange(const Problem& problem, std::uint64_t room,
                                          const Poll& poll);

  /// `arrangement` is the key of the one that `problem` has.
  static PlanKey key_of(const Problem& problem, const PlanKey& arrangement);
  /// Null if that plan is not kept. Otherwise it becomes the current one.
  std::shared_ptr<const VerifiedPlan> find(const PlanKey& key);
  /// Plans, verifies and simulates a problem, and makes that the current plan.
  std::shared_ptr<const VerifiedPlan> verify(const Problem& problem, const PlanKey& key,
                                             const Room& room, const Poll& poll);

  /// A current plan of one window is left out: it lies in the budget's reserve for a window.
  std::uint64_t bytes() const { return bytes_ - (has_window_ ? entries_.front().bytes : 0); }
  /// Drops the entries that were used longest ago, until `bytes` fit.
  void trim(std::uint64_t room);
  /// After this no plan is current.
  void release_window() { has_window_ = false; }
  /// How many plans have been verified.
  std::uint64_t verified() const { return verified_; }

 private:
  /// It holds either a plan, or an arrangement and its name.
  struct Entry {
    PlanKey key;
    std::uint64_t bytes;
    std::shared_ptr<const VerifiedPlan> plan = {};
    Arrangement arrangement = {};
    PlanKey name = {};
  };

  const Entry* bring_to_front(const PlanKey& key);

  std::list<Entry> entries_;  ///< The most recently used comes first.
  std::uint64_t bytes_ = 0;   ///< Of all of them.
  bool has_window_ = false;   ///< Whether the first is a current plan of at most one window.
  std::uint64_t arrangements_ = 0;
  std::uint64_t verified_ = 0;
};

}  // namespace outcore
