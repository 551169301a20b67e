#include "runtime/tracer.h"

#include <numeric>

#include "outcore/recording.h"
#include "runtime/shared_output.h"
#include "support/totals.h"

namespace outcore {
namespace detail {

namespace fs = std::filesystem;

Tracer::Tracer(std::shared_ptr<Engine> engine, fs::path trace, fs::path report)
    : engine_(std::move(engine)), trace_path_(std::move(trace)) {
  if (engine_->tracer != nullptr) {
    throw Error(ErrorKind::bad_input, "a runtime has one recording at a time");
  }
  for (const fs::path& path : {trace_path_, report}) {
    if (!path.empty()) engine_->check_output(path);
  }
  if (!report.empty() && replaces(report)) {
    throw Error(ErrorKind::bad_input, report.string() + ": it cannot be both trace and report");
  }
  report_path_ = std::move(report);
  const Budget& budget = engine_->budget();
  if (!trace_path_.empty()) trace_.emplace(trace_path_, engine_->team->rank());
  page_.budget = engine_->memory;
  page_.machine = engine_->origin_of_speeds();
  charged_ = Trace::buffer_bytes + 2 * Timeline::bytes_for(budget.machine);
  engine_->graph_bytes += charged_;
  engine_->tracer = this;
}

Tracer::~Tracer() { detach(); }

void Tracer::detach() {
  if (engine_->tracer == this) engine_->tracer = nullptr;
  engine_->graph_bytes -= std::exchange(charged_, 0);
}

bool Tracer::replaces(const fs::path& path) const {
  return is_same_output(trace_path_, path) || is_same_output(report_path_, path);
}

bool Tracer::writes_in(const fs::path& folder) const {
  return lies_in(trace_path_, folder) || lies_in(report_path_, folder);
}

void Tracer::rehearse(const Problem& problem, const Statistics& planned, bool will_run) {
  const double start = page_.planned.predicted_total() + planned.predicted_setup_seconds;
  add_plan_to(page_.planned, planned);
  const bool traced = trace_ && !will_run;
  if (report_path_.empty() && !traced) return;
  summarise(problem, [&](const Window& window, std::span<const Timing> timings) {
    engine_->check_stop();
    page_.predicted.add(problem, window, timings, start);
    if (traced) trace_->add(problem, window, timings, start, Trace::Source::simulated);
  });
}

Watcher Tracer::watch(const Problem& problem) {
  return [this, &problem, start = watch_.seconds()](const Window& window,
                                                    std::span<const Timing> timings) {
    if (!report_path_.empty()) page_.measured.add(problem, window, timings, start);
    if (trace_) trace_->add(problem, window, timings, start, Trace::Source::measured);
  };
}

void Tracer::note_end(bool succeeded) {
  page_.totals = engine_->statistics();
  page_.seconds = watch_.seconds();
  if (succeeded) return;
  page_.planned = {};
  page_.predicted = {};
}

void Tracer::join_traces() try {
  Team& team = *engine_->team;
  const std::vector<std::uint64_t> lengths = team.gather_each(trace_->drain());
  const auto sum_to = [&](int rank) {
    return std::accumulate(lengths.begin(), lengths.begin() + rank, std::uint64_t{0});
  };
  const auto first =
      open_on_other_ranks(*engine_, team.leads() ? &trace_->output() : nullptr, trace_path_);
  first ? trace_->copy_to(*first, sum_to(team.rank())) : trace_->skip_to(sum_to(team.size()));
  team.gather();
} catch (...) {
  std::rethrow_exception(engine_->team->settle(std::current_exception()));
}

void Tracer::publish(std::string_view title, const Sweep& curve) {
  if (engine_->tracer != this) throw Error(ErrorKind::bad_input, "a recording is published once");
  detach();
  std::optional<OutputFile> page;
  page_.totals = total_of(*engine_->team, page_.totals);
  if (trace_) join_traces();
  if (!engine_->team->leads()) return;
  if (!report_path_.empty()) {
    page_.title = title;
    page_.curve = curve;
    page_.warnings = engine_->warnings;
    page_.device_budget = engine_->options.device_memory;
    page.emplace(report_path_, std::make_shared<DiskMeter>());
    const std::string html = format_page(page_);
    page->file().write(0, std::as_bytes(std::span(html)));
    page->flush();
  }
  if (trace_) trace_->publish();
  if (page) page->publish();
}

}  // namespace detail

Recording::Recording(Runtime& runtime, const std::filesystem::path& trace,
                     const std::filesystem::path& report)
    : tracer_(std::make_shared<detail::Tracer>(detail::Engine::of(runtime), trace, report)) {}

void Recording::publish(std::string_view title, const Sweep& curve) {
  tracer_->publish(title, curve);
}

}  // namespace outcore
