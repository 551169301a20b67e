#pragma once

#include <optional>

#include "report/page.h"
#include "report/trace.h"
#include "run/observer.h"
#include "support/duration.h"

namespace outcore::detail {

/// Gathers the trace and the page of a `Recording` from the plans that it is shown.
class Tracer : public Observer {
 public:
  /// Either path may be empty.
  Tracer(const std::filesystem::path& trace, std::filesystem::path report, int rank);
  /// What it holds, however many tasks there are.
  static std::uint64_t bytes_for(const Machine& machine);

  /// Simulates a plan for the page. The trace gets that too, unless the plan is about to run.
  /// `poll` may throw to give up.
  void rehearse(const Problem& problem, const Statistics& planned, bool will_run,
                const std::function<void()>& poll);
  void note_start(const Problem& problem) override;
  void note_window(const Window& window, std::span<const Timing> timings) override;
  /// After a plan has ended. One that failed leaves nothing to compare with its prediction.
  void note_totals(const Statistics& totals, bool succeeded);

  /// Null if none was asked for.
  Trace* trace() { return trace_ ? &*trace_ : nullptr; }
  Page& page() { return page_; }
  /// Makes both files appear.
  void publish();

 private:
  std::filesystem::path report_path_;
  Stopwatch watch_;
  std::optional<Trace> trace_;
  Page page_;
  const Problem* running_ = nullptr;
  double start_ = 0;  ///< Of that plan.
};

}  // namespace outcore::detail
