/// A serial program that is run as one task graph after another, so that the memory for its plans
/// does not grow with the scan.
#pragma once

#include <optional>
#include <string>

#include "outcore/graph.h"
#include "runtime/needs.h"

namespace outcore::tomography {

class GraphSeries {
 public:
  /// A graph ends once it has the size of about `most_tasks` tasks. `prepare` is called for each.
  GraphSeries(Runtime& runtime, Index most_tasks, bool is_dry, std::function<void(Graph&)> prepare)
      : runtime_(runtime), most_tasks_(most_tasks), is_dry_(is_dry), prepare_(std::move(prepare)) {}

  /// What such a graph and its plan take, if so many other blocks hold data.
  static std::uint64_t most_bytes(Runtime& runtime, Index most_tasks, double other_blocks);

  Runtime& runtime() const { return runtime_; }
  bool is_dry() const { return is_dry_; }

  /// The graph for the next task, which names about so many blocks. This may run the earlier tasks.
  Graph& next(Index operands = 4);
  /// An array of floats in blocks of `tile` elements.
  Array declare(Index elements, Index tile);
  /// Says that the tasks which have been added are the last to use `array`.
  void discard(const Array& array);
  void begin_phase(std::string name);
  /// Runs the tasks that have been added, or in a dry run plans them.
  void flush();

  /// The figures of the graphs since the last call.
  Statistics take_planned() { return std::exchange(planned_, {}); }

 private:
  Graph& current();

  Runtime& runtime_;
  Index most_tasks_;
  bool is_dry_;
  std::function<void(Graph&)> prepare_;
  std::optional<Graph> graph_;
  double size_ = 0;
  std::string phase_;
  Statistics planned_;
};

}  // namespace outcore::tomography
