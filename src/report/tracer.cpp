#include "report/tracer.h"

#include <cmath>

#include "plan/summary.h"
#include "support/totals.h"

namespace outcore::detail {

Tracer::Tracer(const std::filesystem::path& trace, std::filesystem::path report, int rank)
    : report_path_(std::move(report)) {
  if (!trace.empty()) trace_.emplace(trace, rank);
}

std::uint64_t Tracer::bytes_for(const Machine& machine) {
  return Trace::buffer_bytes + 2 * Timeline::bytes_for(machine);
}

void Tracer::rehearse(const Problem& problem, const Statistics& planned, bool will_run,
                      const std::function<void()>& poll) {
  // After tasks of unknown cost, a trace goes on from where their simulation ended.
  const double before = page_.planned.predicted_total();
  const double start =
      (std::isnan(before) ? page_.predicted.end : before) + planned.predicted_setup_seconds;
  add_plan_to(page_.planned, planned);
  const bool traced = trace_ && !will_run;
  if (report_path_.empty() && !traced) return;
  summarise(problem, [&](const Window& window, std::span<const Timing> timings) {
    poll();
    page_.predicted.add(problem, window, timings, start);
    if (traced) trace_->add(problem, window, timings, start, Trace::Source::simulated);
  });
}

void Tracer::note_start(const Problem& problem) {
  running_ = &problem;
  start_ = watch_.seconds();
}

void Tracer::note_window(const Window& window, std::span<const Timing> timings) {
  if (!report_path_.empty()) page_.measured.add(*running_, window, timings, start_);
  if (trace_) trace_->add(*running_, window, timings, start_, Trace::Source::measured);
}

void Tracer::note_totals(const Statistics& totals, bool succeeded) {
  page_.totals = totals;
  page_.seconds = watch_.seconds();
  if (succeeded) return;
  page_.planned = {};
  page_.predicted = {};
}

void Tracer::publish() {
  std::optional<OutputFile> report;
  if (!report_path_.empty()) {
    report.emplace(report_path_, std::make_shared<DiskMeter>());
    const std::string html = format_page(page_);
    report->file().write(0, std::as_bytes(std::span(html)));
    report->flush();
  }
  if (trace_) trace_->publish();
  if (report) report->publish();
}

}  // namespace outcore::detail
