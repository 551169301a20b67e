#include "workloads/quantum/simulation.h"

#include <numeric>

#include "runtime/needs.h"
#include "runtime/tasks.h"
#include "support/totals.h"
#include "workloads/quantum/readout/readout.h"

namespace outcore::quantum {
namespace {

constexpr std::uint64_t table_bytes = 128 << 10;

/// A longer course is cut into several graphs, so that no plan grows with the circuit.
Index passes_in_a_graph(const Shape& shape) {
  return shape.groups() == 1 ? 1 : std::clamp<Index>((Index{1} << 16) / shape.blocks(), 8, 256);
}

/// The readouts declare no arithmetic, so the prediction is only true of a few of them.
bool is_quick_to_answer(const Questions& questions) {
  return questions.shots <= Index{1} << 16 && questions.paulis.size() <= 64;
}

/// The passes of some gates, and then those of the questions.
class Course {
 public:
  Course(Runtime& runtime, State& state, std::span<const Pass> passes, const Questions& questions,
         const std::vector<int>& qubit_of, const std::optional<ArrayOutput>& file)
      : state_(state),
        passes_(passes),
        reading_{runtime,
                 state,
                 Gathering::over(passes_.back().local >> state.shape.block),
                 BitMove(state.layout.wires(qubit_of).positions()),
                 BitMove(state.layout.wires(qubit_of).qubit_at),
                 questions,
                 answers} {
    if (questions.top > 0 || questions.shots > 0 || !questions.paulis.empty()) {
      readouts_.push_back(read_probabilities(reading_));
    }
    if (!questions.paulis.empty()) readouts_.push_back(read_expectations(reading_));
    if (!questions.amplitudes.empty()) readouts_.push_back(read_amplitudes(reading_));
    if (questions.state != nullptr) readouts_.push_back(save_state(reading_, *file));
  }

  Index passes() const {
    Index count = std::ssize(passes_);
    for (const auto& readout : readouts_) count += readout->passes();
    return count;
  }

  void add_pass(Graph& graph, Index number) {
    const auto read_out = [&](Mask first) {
      if (number + 1 < std::ssize(passes_)) return;
      for (const auto& readout : readouts_) readout->visit(graph, first);
    };
    if (number < std::ssize(passes_)) return state_.add_pass(graph, passes_[number], read_out);
    number -= std::ssize(passes_);
    for (const auto& readout : readouts_) {
      if (number < readout->passes()) return readout->add_pass(graph, number);
      number -= readout->passes();
    }
  }

  void finish(Graph& graph) {
    for (const auto& readout : readouts_) readout->finish(graph);
  }

  Answers answers;

 private:
  State& state_;
  std::span<const Pass> passes_;
  Reading reading_;
  std::vector<std::unique_ptr<Readout>> readouts_;
};

}  // namespace

class Simulation::BlockPath final : public Path {
 public:
  BlockPath(Simulation& simulation, State state)
      : simulation_(simulation), state_(std::move(state)) {}

  Answers advance(Stretch& gates, const Questions& questions, const std::vector<int>& qubit_of,
                  bool is_last_use) override {
    return simulation_.advance(state_, gates, questions, qubit_of, is_last_use);
  }
  std::unique_ptr<Path> fork() const override {
    return std::make_unique<BlockPath>(simulation_, state_.fork());
  }

  State release() { return std::move(state_); }

 private:
  Simulation& simulation_;
  State state_;
};

Simulation::Simulation(Runtime& runtime, const Bound& bound, std::uint64_t reserved, bool dry_run)
    : runtime_(runtime),
      bound_(bound),
      reserved_(reserved + table_bytes + std::min(bound.bytes_to_stage, most_bytes_to_stage)),
      dry_run_(dry_run) {}

std::optional<ArrayOutput> Simulation::output_for(const Shape& shape) const {
  if (bound_.questions.state == nullptr) return std::nullopt;
  const Index size = Index{1} << bound_.qubits;
  return ArrayOutput(runtime_, *bound_.questions.state,
                     {.name = "state",
                      .shape = {size},
                      .precision = shape.precision,
                      .is_complex = true,
                      .tile = {std::min(size, Index{1} << saved_run(shape))}});
}

void Simulation::prepare(Graph& graph) const {
  graph.reserve(reserved_);
  keep_to_one_kind_of_processor(graph);
}

State Simulation::start(const Shape& shape, std::vector<int> qubit_at) const {
  if (bound_.initial_state == nullptr) return {runtime_, shape, std::move(qubit_at)};
  return State::read_from(runtime_, shape, *bound_.initial_state);
}

void Simulation::add_small_task(Graph& graph, const Shape& shape, const Follow& follow) {
  std::vector<Block<std::byte>> initial;
  std::optional<State> state;
  if (bound_.initial_state != nullptr) {
    state = start(shape, {});
    state->add_pass(graph, {below(shape.local)}, [](Mask) {});
    initial.push_back(state->block(0));
  }
  graph
      .task("branches", scratch<std::byte>(small_path_bytes(shape, bound_.states)),
            read(std::move(initial)))
      .for_host()
      .cpu([&](std::span<std::byte> space, Views<const std::byte> given) {
        const std::byte* amplitudes = given.size() > 0 ? given[0].data : nullptr;
        follow(*start_small_path(runtime_, shape, space, amplitudes, passes_));
      });
  if (state) state->discard(graph);
}

State Simulation::run_and_keep(const Shape& shape, std::vector<int> qubit_at,
                               const Follow& follow) {
  file_ = output_for(shape);
  BlockPath path(*this, start(shape, std::move(qubit_at)));
  follow(path);
  return path.release();
}

void Simulation::run(const Shape& shape, std::vector<int> qubit_at, const Follow& follow) {
  if (!is_one_task(shape) || dry_run_)
    return void(run_and_keep(shape, std::move(qubit_at), follow));
  Graph graph(runtime_);
  prepare(graph);
  add_small_task(graph, shape, follow);
  plan_and_run(graph);
}

Needs Simulation::needs(const Shape& shape) {
  std::vector<int> order(shape.qubits);
  std::iota(order.begin(), order.end(), 0);
  const Questions& questions = bound_.questions;
  const Index passes = std::min(passes_in_a_graph(shape),
                                bound_.gates + std::ssize(questions.paulis) + shape.qubits);
  const Pass pass{below(shape.local), 0, std::vector<Sweep>(State::least_tasks)};
  const std::optional<ArrayOutput> file = output_for(shape);
  return needs_of(runtime_, [&](Graph& graph) {
    prepare(graph);
    if (is_one_task(shape)) add_small_task(graph, shape, {});
    State state = start(shape, order);
    if (bound_.initial_state != nullptr && bound_.states > 1)
      state.add_pass(graph, pass, [](Mask) {});
    for (Index n = 1; n < bound_.states; ++n) {
      state.discard(graph);
      state = state.fork();
    }
    const std::vector all(passes, pass);
    Course course(runtime_, state, all, questions, order, file);
    for (Index n = 0; n < passes; ++n) course.add_pass(graph, n);
    course.finish(graph);
    if (!bound_.probed_values) return;
    StatePair pair(runtime_, state, {}, order);
    pair.start_sums(*bound_.probed_values);
    for (Index n = 0; n < passes; ++n) pair.add_pass(graph, pass);
    pair.fetch_sums(graph);
  });
}

void Simulation::run_passes(const Shape& shape, Index count, bool are_brief,
                            const std::function<void(Graph&, Index)>& add_pass,
                            const std::function<void(Graph&)>& finish) {
  for (Index done = 0; done < count;) {
    // A dry run's later graphs find none of the blocks where the earlier ones would leave them.
    planned_.estimated |= dry_run_ && passes_ > 0;
    Graph graph(runtime_);
    prepare(graph);
    if (is_small(shape) && are_brief) trust_costs(graph);
    for (const Index end = std::min(count, done + passes_in_a_graph(shape)); done < end; ++done) {
      graph.phase("pass " + std::to_string(++passes_));
      add_pass(graph, done);
    }
    if (done == count) finish(graph);
    plan_and_run(graph);
  }
}

Answers Simulation::advance(State& state, Stretch& gates, const Questions& questions,
                            const std::vector<int>& qubit_of, bool is_last_use) {
  const Mask wanted =
      questions.state != nullptr ? moved(below(saved_run(state.shape)), qubit_of) : 0;
  Course course(runtime_, state, gates.passes(state.shape, state.layout, wanted), questions,
                qubit_of, file_);
  run_passes(
      state.shape, course.passes(), is_quick_to_answer(questions),
      [&](Graph& graph, Index number) { course.add_pass(graph, number); },
      [&](Graph& graph) {
        course.finish(graph);
        if (is_last_use) state.discard(graph);
      });
  if (questions.state != nullptr && !dry_run_) ArrayOutput::publish({*file_});
  return std::move(course.answers);
}

StatePair Simulation::observe(State& state, std::span<const Term> terms,
                              const std::vector<int>& qubit_of) {
  StatePair pair(runtime_, state, terms, qubit_of);
  run_passes(
      state.shape, pair.first_passes(), true,
      [&](Graph& graph, Index number) { pair.add_first_pass(graph, number); }, [](Graph&) {});
  return pair;
}

void Simulation::undo(StatePair& pair, Stretch& gates, bool is_last_use) {
  const std::span<const Pass> passes = gates.passes(pair.shape(), pair.layout(), 0);
  pair.start_sums(gates.probed_values());
  run_passes(
      pair.shape(), std::ssize(passes), true,
      [&](Graph& graph, Index number) { pair.add_pass(graph, passes[number]); },
      [&](Graph& graph) {
        pair.fetch_sums(graph);
        if (is_last_use) pair.discard(graph);
      });
}

void Simulation::multiply_plans(Index times) {
  const Statistics once = planned_;
  for (Index n = 1; n < times; ++n) add_plan_to(planned_, once);
  planned_.estimated |= times > 1;
  passes_ *= times;
}

void Simulation::plan_and_run(Graph& graph) {
  Plan plan = graph.plan();
  add_plan_to(planned_, plan.statistics());
  if (dry_run_) return plan.rehearse();
  // Before the first graph, so that a long run does not find the disk too small at its end.
  if (file_ && !std::exchange(file_is_open_, true)) file_->open();
  plan.run();
}

}  // namespace outcore::quantum
