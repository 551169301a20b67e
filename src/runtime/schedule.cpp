#include "runtime/schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "report/tracer.h"
#include "runtime/ingest.h"
#include "runtime/processors.h"

namespace outcore::detail {
namespace {

std::string in_mib(std::uint64_t bytes) { return fmt::format("{}M", round_up(bytes, mib) / mib); }

void require_fit(Engine& engine, const Budget& budget, const Demand& demand) {
  const Needs needs = budget.needs(demand);
  if (!needs.fits) throw_budget_error(engine, needs, {});
}

Machine machine_for(const GraphBuilder& builder, const Layout& layout) {
  Machine machine = layout.machine;
  // Emulated devices give the host's bits.
  const bool one_kind = builder.one_kind || builder.engine->options.checkpoints;
  if ((one_kind && !machine.emulated) || machine.ranks() > 1) machine.host_helps = false;
  return machine;
}

Watcher stopping(const Engine& engine) {
  return [&engine](const Window&, std::span<const Timing>) { engine.check_stop(); };
}

/// All ranks make it alike, from the layout that an empty engine would take.
std::pair<Division, Summary> divide_and_simulate(const GraphBuilder& builder, const Budget& budget,
                                                 const TaskGraph& graph,
                                                 std::span<const RankId> holders, Effort effort,
                                                 bool later_pass = false) {
  Engine& engine = *builder.engine;
  const Layout layout = budget.layout(builder.demand(budget));
  const Machine machine = machine_for(builder, layout);
  const auto poll = [&] { engine.check_stop(); };
  Division division = divide({graph, graph.blocks, machine, {}, {}, {}, layout.window_entries},
                             holders, effort, poll);
  const Summary summary = summarise(division, machine, layout.window_entries, later_pass, poll);
  return {std::move(division), summary};
}

/// Each of several ranks plans for all of them.
double planning_seconds(const TaskGraph& graph, const Machine& machine) {
  return outcore::planning_seconds(graph) * (machine.ranks() > 1 ? 2 : 1);
}

double pinning_seconds(const Machine& machine, const Summary& summary, std::uint64_t pinned) {
  const std::uint64_t bytes = summary.high_water[index(MemoryId::host)];
  if (machine.devices() == 0 || machine.emulated || bytes <= pinned) return 0;
  return static_cast<double>(bytes) / machine.hardware.gpus[0].pin_rate;
}

}  // namespace

void throw_budget_error(Engine& engine, const Needs& needs, std::string_view advice) {
  std::vector<std::string> causes;
  const auto too_small = [&](std::string_view what, std::uint64_t given, std::uint64_t least) {
    if (given >= least) return;
    // Such sizes are shown in whole MiB, and one that was rounded up could equal the least.
    if (given >= 100 * mib) given = round_down(given, mib);
    causes.push_back(fmt::format("a {} budget of {} is too small: the least that works is {}", what,
                                 format_size(given), in_mib(least)));
  };
  const std::uint64_t memory = engine.resources.memory;
  const std::uint64_t least_memory =
      needs.least_memory + (needs.least_memory > memory ? engine.budget().base_drift : 0);
  too_small("memory", memory, least_memory);
  if (const auto given = engine.options.device_memory)
    too_small("device memory", *given, needs.least_device_memory);
  if (causes.empty() && needs.fits_devices) {
    causes.emplace_back("this computer has too little free memory even to hold the plan");
  }
  if (causes.empty()) {
    causes.push_back("a GPU has too little free memory: the least that works is " +
                     in_mib(needs.least_device_memory));
  }
  throw BudgetError(fmt::format("{}{}{}", fmt::join(causes, "; and "),
                                engine.input_sources.advice_on_chunks(least_memory), advice),
                    least_memory, needs.least_device_memory);
}

Forecast forecast_of(const GraphBuilder& builder, const Budget& budget) {
  Engine& engine = *builder.engine;
  const Demand demand = builder.demand(budget);
  require_fit(engine, budget, demand);
  const Layout layout = budget.layout(demand);
  const Machine machine = machine_for(builder, layout);
  const TaskGraph& graph = builder.graph;
  const Summary summary = [&] {
    if (machine.ranks() > 1) {
      return divide_and_simulate(builder, budget, graph, std::vector(graph.blocks.size(), nobody),
                                 Effort::glance)
          .second;
    }
    const Problem problem{graph, graph.blocks, machine, {}, {}, {}, layout.window_entries};
    const Arrangement arrangement = arrange(problem, Effort::glance, [&] { engine.check_stop(); });
    return summarise(arrangement.applied_to(problem), stopping(engine));
  }();
  engine.search_seconds += planning_seconds(graph, machine);
  const double beside = planning_seconds(graph, machine) + pinning_seconds(machine, summary, 0);
  return {beside + summary.seconds, summary.stall_seconds, beside + summary.score()};
}

Schedule::Schedule(std::shared_ptr<GraphBuilder> builder)
    : builder_(std::move(builder)),
      engine_(*builder_->engine),
      memories_(engine_.memories),
      check_stop_([this] { engine_.check_stop(); }) {
  builder_->close();
  if (may_gain_by_gpus() && !engine_.budget().needs(builder_->demand()).fits) weigh_gpus();
  prepare();
  if (!may_gain_by_gpus() || simulated_seconds() < AutoDevice::least_start_seconds) return;
  weigh_gpus();
  prepare_if_outdated();
}

bool Schedule::may_gain_by_gpus() const {
  return builder_->can_use_devices() && builder_->storing() && may_change_processors(engine_) &&
         !engine_.budget().has_gpus();
}

void Schedule::weigh_gpus() {
  choose_processors(
      engine_, [this](const Budget& budget) { return forecast_of(*builder_, budget).seconds; },
      engine_.auto_device.seconds_on_cpu);
}

void Schedule::provide_devices() {
  Traffic making_room;
  for (std::uint64_t shortages = memories_.shortages();
       !memories_.provide_devices(summary_.high_water, making_room);
       prepare_if_outdated(is_loop_)) {
    if (std::exchange(shortages, memories_.shortages()) == memories_.shortages()) continue;
    Budget own = engine_.budget();
    for (std::size_t n = 0; n < own.devices.size(); ++n)
      own.devices[n].free = std::min(own.devices[n].free, memories_.devices().limits[n].free);
    // Ranks must go on planning alike, so theirs stays as they have agreed.
    if (engine_.team->size() == 1) engine_.budget() = own;
    require_fit(engine_, own, builder_->demand());
  }
  if (making_room == Traffic{}) return;
  // That is a cost of this run, and of no later one.
  statistics_.traffic += making_room;
  epoch_.reset();
}

void Schedule::prepare() {
  const Stopwatch watch;
  const Demand demand = builder_->demand();
  require_fit(engine_, engine_.budget(), demand);
  const std::uint64_t planning = engine_.budget().planning(demand);
  buffer_bytes_ = planning - std::min(planning, memories_.graph_bytes());
  memories_.set_buffer_bytes(buffer_bytes_);
  memories_.adapt_layout(engine_.budget(), demand);
  const Machine machine = machine_for(*builder_, memories_.layout());
  // The places and the order suit the sizes of the devices. A task that the host took from one may
  // not even fit in a smaller arena.
  if (machine.devices() != machine_.devices()) share_.reset();
  if (!share_ && machine.devices() + machine_.devices() > 0 && machine != machine_)
    arrangement_key_ = {};
  machine_ = machine;
  if (machine_.ranks() > 1 && (!share_ || holders() != holders_)) take_share();

  arrays_.clear();
  for (const auto& array : builder_->arrays) arrays_.push_back(array.get());
  blocks_ = own().blocks;
  start_ = locate(memories_.arrays(), arrays_, blocks_);
  // The memory of a budget that is only imagined cannot hold anything.
  const auto room = [this](std::uint64_t host_bytes) {
    return engine_.resources.plans_only ? 0 : memories_.room_for_plans(host_bytes);
  };
  PlanCache& plans = memories_.plans();
  if (arrangement_key_ == PlanKey{})
    std::tie(arrangement_, arrangement_key_) = plans.arrange(problem(), room(0), check_stop_);
  refuse_lost_blocks(problem(), arrays_);
  key_ = PlanCache::key_of(problem(), arrangement_key_);
  const auto known = plans.find(key_);
  summary_ = (known ? known : plans.verify(problem(), key_, room, check_stop_))->summary;
  if (!known) memories_.note_planning();
  plans.trim(room(summary_.high_water[index(MemoryId::host)]));
  epoch_ = memories_.epoch();

  statistics_ = planned_statistics(share_ ? of_all_ranks_ : summary_);
  statistics_.predicted_setup_seconds += std::exchange(engine_.search_seconds, 0);
  statistics_.plan_seconds = watch.seconds();
  engine_.totals.plan_seconds += statistics_.plan_seconds;
}

void Schedule::prepare_if_outdated(bool is_loop) {
  if (epoch_ == memories_.epoch() && is_loop_ == is_loop &&
      memories_.graph_bytes() <= memories_.layout().planning && (!share_ || holders() == holders_))
    return;
  // If `prepare` throws, the plan stays outdated.
  epoch_.reset();
  is_loop_ = is_loop;
  prepare();
}

std::vector<RankId> Schedule::holders() const {
  std::vector<RankId> holders;
  for_each_state(builder_->arrays,
                 [&](const BlockState& state, std::size_t) { holders.push_back(state.holder); });
  return holders;
}

void Schedule::take_share() {
  share_.reset();
  holders_ = holders();
  std::tie(division_, of_all_ranks_) =
      divide_and_simulate(*builder_, engine_.budget(), whole(), holders_, Effort::full);
  verify(whole(), holders_, division_);
  share_ = std::move(std::exchange(division_.shares, {})[engine_.team->rank()]);
  arrangement_ = std::move(share_->arrangement);
  arrangement_key_ = memories_.plans().name_arrangement();
  has_joined_ = false;
}

Problem Schedule::problem() const {
  return arrangement_.applied_to({own(),
                                  blocks_,
                                  machine_,
                                  {},
                                  {},
                                  start_,
                                  memories_.layout().window_entries,
                                  false,
                                  memories_.touched_bytes(),
                                  is_loop_});
}

Statistics Schedule::planned_statistics(const Summary& summary) const {
  Statistics planned{.tasks = whole().size(),
                     .traffic = summary.traffic,
                     .scratch_bytes = summary.high_water[index(MemoryId::disk)],
                     .peak_bytes = memories_.layout().outside_arenas,
                     .workers = machine_[MemoryId::host].workers,
                     .stall_seconds = summary.stall_seconds,
                     .estimated = builder_->estimated};
  planned.traffic.disk_read += builder_->file_traffic.disk_read;
  planned.traffic.disk_write += builder_->file_traffic.disk_write;
  for (const auto& ingest : builder_->ingests)
    planned.scratch_bytes += ingest->sizes.expected_spill;
  // The plans that are kept lie in what the graphs leave of their reserve, and then in the arena.
  const std::uint64_t planning =
      memories_.graph_bytes() + buffer_bytes_ + memories_.plans().bytes();
  planned.peak_bytes += planning - std::min(planning, memories_.layout().planning);
  const Budget& budget = engine_.budget();
  for (std::size_t n = index(MemoryId::host); n < machine_.memories.size(); ++n) {
    const auto memory = static_cast<MemoryId>(n);
    const std::uint64_t used =
        std::min(machine_[memory].capacity, round_up(summary.high_water[n], huge_page_bytes));
    if (!is_device(memory) || machine_.emulated) planned.peak_bytes += used;
    if (!is_device(memory)) continue;
    planned.device_peak_bytes =
        std::max(planned.device_peak_bytes, budget.devices[device_number(memory)].taken + used);
  }
  planned.predicted_seconds =
      summary.seconds + pinning_seconds(machine_, summary, memories_.touched_bytes());
  if (builder_->lacks_costs()) planned.predicted_seconds = planned.stall_seconds = NAN;
  planned.predicted_setup_seconds = planning_seconds(builder_->graph, machine_);
  if (budget.has_gpus() && engine_.totals.tasks == 0) {
    for (const Gpu& gpu : machine_.hardware.gpus)
      planned.predicted_setup_seconds += gpu.start_seconds;
  }
  return planned;
}

void Schedule::rehearse() {
  prepare_if_outdated();
  if (engine_.tracer != nullptr)
    engine_.tracer->rehearse(problem(), statistics_, false, check_stop_);
  warn_of_scratch(statistics_.scratch_bytes);
}

Statistics Schedule::rehearse_repeat(bool shown) {
  prepare_if_outdated();
  Problem later = problem();
  const std::vector<Location> start = start_of_a_later_pass(later);
  later.start = start;
  later.touched_host_bytes = machine_[MemoryId::host].capacity;
  const Summary summary = share_ ? divide_and_simulate(*builder_, engine_.budget(), whole(),
                                                       division_.holders, Effort::full, true)
                                       .second
                                 : summarise(later, stopping(engine_));
  Statistics planned = planned_statistics(summary);
  if (!builder_->lacks_costs()) planned.predicted_seconds = summary.seconds;
  if (summary.traffic.disk_read == 0) {
    planned.scratch_bytes = 0;
    planned.predicted_setup_seconds = 0;
  }
  if (!shown) return planned;
  if (engine_.tracer != nullptr) engine_.tracer->rehearse(later, planned, false, check_stop_);
  warn_of_scratch(planned.scratch_bytes);
  return planned;
}

void Schedule::warn_of_scratch(std::uint64_t bytes) {
  if (engine_.resources.plans_only || bytes == 0) return;
  try {
    ScratchFile(engine_.options.scratch, engine_.meter).file().require_space(bytes);
  } catch (const Error& error) {
    engine_.warn(fmt::format("a run would fail: {}", error.what()));
  }
}

void Schedule::run(const std::function<bool()>& again) {
  if (engine_.resources.plans_only) {
    throw Error(ErrorKind::bad_input, "a plan for another machine or budget cannot run");
  }
  if (!builder_->description.empty()) {
    throw Error(ErrorKind::bad_input,
                builder_->description + ": it only describes a matrix, so the plan cannot run");
  }
  try {
    has_joined_ = false;
    for (bool is_first = true; is_first || (again && again()); is_first = false)
      run_pass(is_first, !again);
  } catch (...) {
    const std::exception_ptr failure =
        engine_.team->settle(std::current_exception(), builder_->statuses);
    for (const auto& output : builder_->outputs) output->close();
    if (engine_.tracer != nullptr) engine_.tracer->note_totals(engine_.statistics(), false);
    if (std::exchange(is_in_pass_, false))
      engine_.checkpointer->note_failure(failure, builder_->statuses);
    std::rethrow_exception(failure);
  }
}

void Schedule::choose_for_pass() {
  engine_.settle_processors();
  if (builder_->needs_gpus()) ask_for_gpus(engine_);
  if (!may_gain_by_gpus()) return;
  // No one of many short runs pays for starting the GPUs, but together they may.
  AutoDevice& state = engine_.auto_device;
  if (state.seconds_on_cpu >= state.next_review) {
    state.next_review = 2 * state.seconds_on_cpu;
    weigh_gpus();
  }
  state.seconds_on_cpu += simulated_seconds();
}

void Schedule::run_pass(bool is_first, bool reports_progress) {
  const auto for_outputs = [this](void (PendingOutput::*action)()) {
    for (const auto& output : builder_->outputs) ((*output).*action)();
  };
  const std::vector<ArrayState*> new_arrays = builder_->require_contents();
  choose_for_pass();
  // A kernel may call `Runtime::gpus`.
  const KeepProcessors keep(engine_);
  for_outputs(&PendingOutput::open);
  Lineage lineage = begin_pass();
  prepare_if_outdated(!is_first);
  provide_devices();
  Tracer* tracer = engine_.tracer;
  if (tracer != nullptr) tracer->rehearse(problem(), statistics_, true, check_stop_);
  engine_.files.take_inputs_read();
  for (ArrayState* array : new_arrays) array->contents = ArrayState::Contents::computed;
  execute(std::move(lineage), reports_progress);
  for_outputs(&PendingOutput::flush);
  // Each read was checked. This finds a change since, which would make the result stale.
  for (const auto& input : engine_.files.take_inputs_read()) input->require_unchanged();
  engine_.files.require_folders_unchanged();
  if (!builder_->outputs.empty()) engine_.team->gather();
  engine_.check_stop();
  for_outputs(&PendingOutput::publish);
  for_outputs(&PendingOutput::close);
  if (tracer != nullptr) tracer->note_totals(engine_.statistics(), true);
}

Lineage Schedule::begin_pass() {
  if (!engine_.checkpointer) return {};
  std::vector<BlockState*> states;
  for_each_state(builder_->arrays,
                 [&](BlockState& state, std::size_t) { states.push_back(&state); });
  Checkpointer::Pass pass = engine_.checkpointer->begin_pass(
      builder_->graph, states, builder_->logged_tasks(), builder_->statuses);
  is_in_pass_ = true;
  if (remainder_ || pass.remainder) {
    remainder_ = std::move(pass.remainder);
    share_.reset();
    epoch_.reset();
    arrangement_key_ = {};
  }
  return std::move(pass.lineage);
}

CheckpointObserver Schedule::observer_for(Lineage lineage) {
  if (share_) lineage = lineage_of_share(whole(), lineage, own(), share_->origins);
  for_each_state(std::span(arrays_).subspan(builder_->arrays.size()),
                 [&](const BlockState& state, std::size_t) {
                   lineage.start.push_back(state.absent ? unnamed : state.version);
                 });
  Checkpointer::Holdings holdings{memories_.arena()->data(), memories_.scratch(),
                                  memories_.devices().all,
                                  memories_.touched_bytes() + engine_.totals.scratch_bytes};
  for (const ArrayState* array : memories_.arrays()) {
    for (const BlockState& state : array->states) {
      if (state.absent) holdings.absent.push_back(state.version);
    }
  }
  return {*engine_.checkpointer, *engine_.team, std::move(lineage), std::move(holdings)};
}

void Schedule::join_ranks() {
  if (!share_ || has_joined_) return;
  for (const std::uint64_t other : engine_.team->gather_each(division_.fingerprint)) {
    if (other == division_.fingerprint) continue;
    throw Error(ErrorKind::bad_input,
                "the ranks have made different plans: all must run one program on the same inputs");
  }
  for_each_state(builder_->arrays, [this](BlockState& state, std::size_t block) {
    state.holder = division_.holders[block];
  });
  has_joined_ = true;
}

void Schedule::execute(Lineage lineage, bool reports_progress) {
  // Providing may evict any plan from the cache, but spares the current one's single window.
  memories_.plans().find(key_);
  memories_.set_buffer_bytes(buffer_bytes_);
  memories_.provide(summary_.high_water);
  const std::shared_ptr<const VerifiedPlan> kept = memories_.plans().find(key_);
  join_ranks();

  engine_.task_progress = 0;
  const Stopwatch watch;
  ProgressObserver progress([&](const Tally& tally) {
    engine_.check_stop();
    if (!engine_.options.progress || !reports_progress) return;
    engine_.options.progress(
        {own().phases()[tally.phase].name,
         std::max<double>(tally.weight / summary_.weight, engine_.task_progress), watch.seconds()});
  });
  std::vector<Observer*> observers{&progress};
  if (engine_.tracer != nullptr) observers.push_back(engine_.tracer);
  std::optional<CheckpointObserver> checkpoints;
  if (engine_.checkpointer)
    observers.push_back(&checkpoints.emplace(observer_for(std::move(lineage))));

  constexpr double brief_seconds = 1e-3;
  const double seconds_on_one_thread = summary_.weight * machine_[MemoryId::host].workers;
  memories_.run(problem(),
                {.arrays = arrays_,
                 .observers = observers,
                 .stages = kept ? kept->stages : std::span<const Stage>(),
                 .team = share_ ? engine_.team : nullptr,
                 .is_brief = builder_->has_true_costs && seconds_on_one_thread < brief_seconds});
  is_in_pass_ = false;

  engine_.totals.tasks += statistics_.tasks;
  std::uint64_t scratch = summary_.high_water[index(MemoryId::disk)];
  for (const auto& ingest : builder_->ingests) {
    scratch += ingest->store ? ingest->store->scratch_bytes() : 0;
  }
  engine_.totals.scratch_bytes = std::max(engine_.totals.scratch_bytes, scratch);
}

}  // namespace outcore::detail
