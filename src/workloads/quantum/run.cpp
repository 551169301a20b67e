/// `run_circuit`: reads the job, chooses how many qubits a task holds, and follows the circuit.

#include <fmt/core.h>

#include "outcore/error.h"
#include "runtime/needs.h"
#include "runtime/processors.h"
#include "support/scalars.h"
#include "workloads/quantum/gradient/adjoint.h"

namespace outcore {
namespace quantum {
namespace {

class ShapeChoice {
 public:
  ShapeChoice(Runtime& runtime, Simulation& simulation, int wires, Precision precision)
      : runtime_(runtime),
        simulation_(simulation),
        qubits_(std::max(wires, vector_qubits)),
        precision_(precision) {}

  /// Also reports the least budgets.
  Shape choose(std::optional<Index> pinned, RunReport& report) const {
    const Shape least = pinned ? pinned_shape(*pinned) : frugal();
    const Needs needs = simulation_.needs(least);
    require_budget(runtime_, needs, pinned ? "; or give another --tile" : "");
    report.least_memory = needs.least_memory;
    report.least_device_memory = needs.least_device_memory;
    return with_local(runtime_.pin([&] {
      int local = pinned ? least.local : qubits_;
      while (local > least.local && !suits(with_local(local))) --local;
      return local;
    }));
  }

 private:
  Shape with_local(int local) const { return {qubits_, local, precision_, runtime_.gpus() > 0}; }

  Index bytes_of_task(const Shape& shape) const {
    return simulation_.states_in_a_task() * shape.bytes_of(shape.local);
  }

  Shape pinned_shape(Index tile) const {
    const int least = Shape::least_local(qubits_);
    if (tile < least)
      runtime_.warn(fmt::format("--tile {} was raised to {}, the least", tile, least));
    return with_local(static_cast<int>(std::clamp<Index>(tile, least, qubits_)));
  }

  /// Where a task's blocks and the plan together are about the smallest.
  Shape frugal() const {
    const auto bytes_of = [this](const Shape& shape) {
      // A pass has a task for each group, and the readouts have a few for each block.
      constexpr double usual_passes = 32;
      const auto blocks = static_cast<double>(shape.blocks());
      const GraphSize graph{
          .tasks = usual_passes * static_cast<double>(shape.groups()) + 4 * blocks,
          .operands = usual_passes * blocks,
          .blocks = blocks};
      return bytes_of_task(shape) + plan_bytes(runtime_, graph);
    };
    const int least_worth_cutting = std::max(16, Shape::least_local(qubits_));
    Shape best = with_local(qubits_);
    for (int local = qubits_ - 1; local >= least_worth_cutting; --local) {
      if (bytes_of(with_local(local)) < bytes_of(best)) best = with_local(local);
    }
    return best;
  }

  /// One memory may hold the state as one group. Otherwise a memory needs room for the group that
  /// is computed and for the one that moves, and there must be enough groups to overlap the two.
  bool suits(const Shape& shape) const {
    constexpr Index least_groups = 8;
    const auto bytes = static_cast<std::uint64_t>(bytes_of_task(shape));
    if (runtime_.gpus() == 0 && bytes > runtime_.budget()) return false;
    if (shape.groups() > 1 && shape.groups() < least_groups) return false;
    const Needs needs = simulation_.needs(shape);
    if (!needs.fits) return false;
    if (shape.groups() == 1) return needs.task_memories == 1;
    return shape.groups() >= needs.task_memories && needs.task_room >= bytes / 4 * 9;
  }

  Runtime& runtime_;
  Simulation& simulation_;
  int qubits_;
  Precision precision_;
};

void require_room_for_state(Runtime& runtime, const std::string& name, const Job& job) {
  const int qubits = job.survey().wires;
  const Index one = Shape(qubits, qubits, job.precision(), false).bytes_of(qubits);
  const auto bytes = static_cast<std::uint64_t>(job.has_gradient() ? 2 * one : one);
  try {
    require_room(runtime, static_cast<double>(bytes));
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: the {} of {} qubits needs {}: {}", name,
                                          job.has_gradient() ? "gradient" : "state", qubits,
                                          format_size(bytes), error.what()));
  }
}

Tally empty_tally(const Job& job) {
  return {job.circuit().registers, job.questions().shots, job.survey().measured_bits};
}

/// Runs the circuit for each set of parameters.
class SetRunner {
 public:
  SetRunner(Job& job, Simulation& simulation, const Shape& shape)
      : job_(job),
        simulation_(simulation),
        shape_(shape),
        follower_(job, simulation, shape.qubits) {
    Route route = follower_.route();
    // The positions within a vector keep their qubits, which a saved state needs to be the lowest
    // wires.
    qubit_at_ = route.qubit_of;
    if (job.has_gradient()) adjoint_.emplace(job, simulation, std::move(route));
  }

  /// Adds that set to the result's, and returns the answers of its last branch.
  Answers run(Index set, CircuitResult& result) {
    const Binding binding = job_.bind(set);
    Findings findings{empty_tally(job_), Means(job_.observables())};
    Answers answers;
    std::vector<std::vector<double>> gradients;
    if (!adjoint_) {
      simulation_.run(shape_, qubit_at_,
                      [&](Path& path) { answers = follower_.run(path, &findings, true); });
    }
    // Going back uses the state up, so each observable has a run of its own.
    for (std::size_t n = 0; adjoint_ && n < job_.observables().names().size(); ++n) {
      State state = simulation_.run_and_keep(shape_, qubit_at_, [&](Path& path) {
        Answers own = follower_.run(path, n == 0 ? &findings : nullptr, false);
        if (n == 0) answers = std::move(own);
      });
      gradients.push_back(binding.gradient(adjoint_->slopes(state, job_.observables().terms(n))));
      normalise(gradients.back(), answers.norm, set);
    }
    SetResult found{findings.tally.finish(), findings.means.finish()};
    for (std::size_t n = 0; n < gradients.size(); ++n)
      found.estimates[n].gradient = std::move(gradients[n]);
    result.sets.push_back(std::move(found));
    return answers;
  }

 private:
  void normalise(std::vector<double>& gradient, double norm, Index set) const {
    for (std::size_t n = 0; n < gradient.size(); ++n) {
      gradient[n] /= norm;
      if (std::isfinite(gradient[n])) continue;
      throw Error(ErrorKind::failed,
                  fmt::format("an angle has no finite derivative by \"{}\"{}",
                              job_.circuit().parameters[n].name,
                              job_.has_table() ? fmt::format(" in set {}", set + 1) : ""));
    }
  }

  Job& job_;
  Simulation& simulation_;
  const Shape& shape_;
  Follower follower_;
  std::vector<int> qubit_at_;
  std::optional<Adjoint> adjoint_;
};

void run_sets(Job& job, Simulation& simulation, const Shape& shape, CircuitResult& result) {
  SetRunner runner(job, simulation, shape);
  result.sets.reserve(job.sets());
  const Answers answers = runner.run(0, result);
  if (simulation.is_dry()) {
    result.sets.clear();
    return simulation.multiply_plans(job.sets());
  }
  for (Index set = 1; set < job.sets(); ++set) runner.run(set, result);
  if (job.has_table()) return;
  job.report(answers, result);
  result.counts = std::exchange(result.sets[0].counts, {});
}

CircuitResult simulate_circuit(Runtime& runtime, const TextInput& program,
                               const CircuitOptions& options) {
  const bool dry_run = options.run.dry_run;
  Job job(runtime, program, options);
  job.pin_seed();
  const Precision precision = job.precision();
  const Survey& survey = job.survey();
  const Questions& questions = job.questions();
  if (!dry_run) require_room_for_state(runtime, program.name(), job);

  // On the way, a branch may draw all shots, and look at the Pauli strings of a channel.
  Questions most = questions;
  most.shots = job.runs();
  const std::array<Pauli, bit(2 * most_instruction_targets)> of_a_channel{};
  if (survey.has_noise && most.paulis.size() < of_a_channel.size()) most.paulis = of_a_channel;
  const Index states = states_needed(job);
  // A branch has at most half the shots of the one that waits for it.
  const std::uint64_t outcome_bytes =
      sizeof(Outcome) * std::min(states * most.outcomes(), 2 * most.shots);
  // The summary writes the counts of one set as one text.
  const std::uint64_t text_bytes =
      job.has_table() ? 3 * most.outcomes() * (24 + 2 * classical_bits(job.circuit())) : 0;
  // A loop's gates are staged as many at a time as there is room for.
  const Index staged = survey.has_loops ? Simulation::most_bytes_to_stage : survey.bytes_to_stage;
  const Index gates = survey.has_loops ? staged : survey.gates + survey.forks;
  Simulation simulation(
      runtime,
      {gates, staged, survey.forks > 0, states, most, job.circuit().qubits, job.initial_state(),
       job.has_gradient() ? std::optional(job.probed_values()) : std::nullopt},
      job.bytes() + job.sets() * empty_tally(job).bytes() + outcome_bytes + text_bytes, dry_run);

  CircuitResult result;
  const Shape shape = ShapeChoice(runtime, simulation, survey.wires, precision)
                          .choose(options.run.tile, result.run);
  run_sets(job, simulation, shape, result);
  if (dry_run && survey.forks > 0) {
    runtime.warn(
        "the figures are for one branch of the circuit's measurements and noise; a run follows "
        "every branch that a shot takes");
  }

  result.run.scalar = with_precision(Scalar::complex128, precision);
  result.run.size = {Index{1} << survey.wires, 1};
  result.run.tile = {Index{1} << shape.local, 1};
  result.run.planned = simulation.planned();
  result.qubits = job.circuit().qubits;
  result.simulated_qubits = survey.wires;
  result.local_qubits = std::min(shape.local, survey.wires);
  result.gates = survey.gates;
  result.passes = simulation.passes();
  result.shots = questions.shots;
  result.seed = questions.seed;
  result.trajectories = job.trajectories();
  result.estimated = job.observables().names();
  for (const Parameter& each : job.circuit().parameters) result.parameters.push_back(each.name);
  return result;
}

}  // namespace
}  // namespace quantum

CircuitResult run_circuit(Runtime& runtime, const TextInput& program,
                          const CircuitOptions& options) {
  return run_where_faster(runtime, options, [&](Runtime& on, const CircuitOptions& with) {
    return quantum::simulate_circuit(on, program, with);
  });
}

CircuitOutline outline_circuit(Runtime& runtime, const TextInput& program,
                               const CircuitOptions& options) {
  const quantum::Job job(runtime, program, options);
  return {job.circuit().qubits, job.survey().wires, job.survey().gates};
}

}  // namespace outcore
