#include "outcore/recording.h"

#include <numeric>

#include "report/tracer.h"
#include "runtime/engine.h"
#include "runtime/shared_output.h"

namespace outcore {
namespace {

/// A tracer that its runtime shows each plan to, until it is published or gone.
class AttachedTracer final : public detail::Tracer {
 public:
  AttachedTracer(std::shared_ptr<detail::Engine> engine, const std::filesystem::path& trace,
                 const std::filesystem::path& report, bool is_charged)
      : Tracer(trace, report, engine->team->rank()), engine_(std::move(engine)), name_(trace) {
    const std::uint64_t bytes = bytes_for(engine_->budget().machine);
    page().budget = engine_->resources.memory;
    page().device_budget = engine_->options.device_memory;
    page().machine = engine_->origin_of_speeds();
    engine_->files.set_recording(trace, report);
    engine_->memories.charge_graph(charged_, is_charged ? bytes : 0);
    engine_->tracer = this;
  }
  ~AttachedTracer() override { detach(); }
  AttachedTracer(const AttachedTracer&) = delete;
  AttachedTracer& operator=(const AttachedTracer&) = delete;

  void finish(std::string_view title, const Sweep& curve) {
    if (engine_->tracer != this) throw Error(ErrorKind::bad_input, "a recording is published once");
    detach();
    page().totals = total_of(*engine_->team, page().totals);
    if (trace() != nullptr) join_traces(*trace());
    if (!engine_->team->leads()) return;
    page().title = title;
    page().curve = curve;
    page().warnings = engine_->warnings();
    publish();
  }

 private:
  void detach() {
    if (engine_->tracer != this) return;
    engine_->tracer = nullptr;
    engine_->files.set_recording({}, {});
    engine_->memories.charge_graph(charged_, 0);
  }

  /// The other ranks' events go to the end of the first one's file.
  void join_traces(Trace& own) try {
    Team& team = *engine_->team;
    const std::vector<std::uint64_t> lengths = team.gather_each(own.drain());
    const auto sum_to = [&](int rank) {
      return std::accumulate(lengths.begin(), lengths.begin() + rank, std::uint64_t{0});
    };
    const auto first = open_on_other_ranks(*engine_, team.leads() ? &own.output() : nullptr, name_);
    first ? own.copy_to(*first, sum_to(team.rank())) : own.skip_to(sum_to(team.size()));
    team.gather();
  } catch (...) {
    std::rethrow_exception(engine_->team->settle(std::current_exception()));
  }

  std::shared_ptr<detail::Engine> engine_;
  std::string name_;  ///< Of the trace.
  std::uint64_t charged_ = 0;
};

}  // namespace

Recording::Recording(Runtime& runtime, const std::filesystem::path& trace,
                     const std::filesystem::path& report, bool is_charged) {
  const auto& engine = detail::Engine::of(runtime);
  if (engine->tracer != nullptr)
    throw Error(ErrorKind::bad_input, "a runtime has one recording at a time");
  for (const std::filesystem::path& path : {trace, report}) {
    if (!path.empty()) engine->check_output(path);
  }
  if (!report.empty() && is_same_output(trace, report))
    throw Error(ErrorKind::bad_input, report.string() + ": it cannot be both trace and report");
  engine->budget();  // It measures the process, which must not hold the tracer's buffers yet.
  tracer_ = std::make_shared<AttachedTracer>(engine, trace, report, is_charged);
}

void Recording::publish(std::string_view title, const Sweep& curve) {
  static_cast<AttachedTracer&>(*tracer_).finish(title, curve);
}

}  // namespace outcore
