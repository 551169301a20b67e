#pragma once

#include <memory>
#include <optional>

#include "outcore/sweep.h"
#include "report/page.h"
#include "report/trace.h"
#include "runtime/engine.h"
#include "support/duration.h"

namespace outcore::detail {

/// The state behind a `Recording`.
class Tracer {
 public:
  Tracer(std::shared_ptr<Engine> engine, std::filesystem::path trace, std::filesystem::path report);
  ~Tracer();
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  /// Whether one of its files will take the place of `path`.
  bool replaces(const std::filesystem::path& path) const;
  bool writes_in(const std::filesystem::path& folder) const;

  /// Simulates a plan for the page. The trace gets that too, unless the plan is about to run.
  void rehearse(const Problem& problem, const Statistics& planned, bool will_run);
  /// For a plan that starts now. `problem` must outlive the result.
  Watcher watch(const Problem& problem);
  /// After that plan has ended. One that failed leaves nothing to compare with its prediction.
  void note_end(bool succeeded);

  void publish(std::string_view title, const Sweep& curve);

 private:
  void detach();
  /// The other ranks' events go to the end of the first one's file.
  void join_traces();

  std::shared_ptr<Engine> engine_;
  std::filesystem::path trace_path_;
  std::filesystem::path report_path_;
  std::uint64_t charged_ = 0;
  Stopwatch watch_;
  std::optional<Trace> trace_;
  Page page_;
};

}  // namespace outcore::detail
