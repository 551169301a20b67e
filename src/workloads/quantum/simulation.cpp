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
bool are_brief(const Questions& questions) {
  return questions.shots <= Index{1} << 16 && questions.paulis.size() <= 64;
}

/// The passes of some gates, and then those of the questions.
class Course {
 public:
  Course(Runtime& runtime, State& state, std::vector<Pass> passes, const Questions& questions,
         const std::vector<int>& qubit_of, const std::optional<ArrayOutput>& file)
      : state_(state),
        passes_(std::move(passes)),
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
  std::vector<Pass> passes_;
  Reading reading_;
  std::vector<std::unique_ptr<Readout>> readouts_;
};

}  // namespace

class Simulation::BlockPath final : public Path {
 public:
  BlockPath(Simulation& simulation, State state)
      : simulation_(simulation), state_(std::move(state)) {}

  Answers advance(std::vector<Gate> gates, const Questions& questions,
                  const std::vector<int>& qubit_of, bool is_last_use) override {
    return simulation_.advance(state_, std::move(gates), questions, qubit_of, is_last_use);
  }
  std::unique_ptr<Path> fork() const override {
    return std::make_unique<BlockPath>(simulation_, state_.fork());
  }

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

void Simulation::add_small_task(Graph& graph, const Shape& shape, const Follow& follow) {
  graph.task("branches", scratch<std::byte>(small_path_bytes(shape, bound_.states)))
      .for_host()
      .cpu([&](std::span<std::byte> space) {
        follow(*start_small_path(runtime_, shape, space, passes_));
      });
}

void Simulation::run(const Shape& shape, std::vector<int> qubit_at, const Follow& follow) {
  file_ = output_for(shape);
  if (!is_one_task(shape) || dry_run_) {
    BlockPath path(*this, State(runtime_, shape, std::move(qubit_at)));
    return follow(path);
  }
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
    State state(runtime_, shape, order);
    for (Index n = 1; n < bound_.states; ++n) {
      state.discard(graph);
      state = state.fork();
    }
    Course course(runtime_, state, std::vector(passes, pass), questions, order, file);
    for (Index n = 0; n < passes; ++n) course.add_pass(graph, n);
    course.finish(graph);
  });
}

Answers Simulation::advance(State& state, std::vector<Gate> gates, const Questions& questions,
                            const std::vector<int>& qubit_of, bool is_last_use) {
  const Mask wanted =
      questions.state != nullptr ? moved(below(saved_run(state.shape)), qubit_of) : 0;
  Course course(runtime_, state, stage(state.shape, state.layout, std::move(gates), wanted),
                questions, qubit_of, file_);
  for (Index done = 0; done < course.passes();) {
    // A dry run's later graphs find none of the blocks where the earlier ones would leave them.
    planned_.estimated |= dry_run_ && passes_ > 0;
    Graph graph(runtime_);
    prepare(graph);
    if (is_small(state.shape) && are_brief(questions)) trust_costs(graph);
    const Index end = std::min(course.passes(), done + passes_in_a_graph(state.shape));
    for (; done < end; ++done) {
      graph.phase("pass " + std::to_string(++passes_));
      course.add_pass(graph, done);
    }
    if (done == course.passes()) {
      course.finish(graph);
      if (is_last_use) state.discard(graph);
    }
    plan_and_run(graph);
  }
  if (questions.state != nullptr && !dry_run_) ArrayOutput::publish({*file_});
  return std::move(course.answers);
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
