/// `outcore.circuit`.

#include "cli/commands/circuit.h"

#include <pybind11/complex.h>

#include "binding.h"

namespace outcore::python {
namespace {

template <class Pairs>
py::dict dict_of(const Pairs& pairs) {
  py::dict dict;
  for (const auto& [key, value] : pairs) dict[py::str(key)] = value;
  return dict;
}

py::dict dict_of_counts(const Counts& counts) {
  py::dict dict;
  for (std::size_t n = 0; n < counts.size(); ++n) dict[py::str(counts.key(n))] = counts.count(n);
  return dict;
}

/// Set after set, each estimate's value, error and gradient, as doubles.
py::bytes packed_estimates(const CircuitResult& result) {
  std::vector<double> numbers;
  for (const SetResult& set : result.sets) {
    for (const Estimate& each : set.estimates) {
      numbers.insert(numbers.end(), {each.value, each.error});
      numbers.insert(numbers.end(), each.gradient.begin(), each.gradient.end());
    }
  }
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)};
}

py::dict call_circuit(Session& session, const Keywords& keywords) {
  cli::CircuitCommand job;
  keywords.read<TextInput>("program", job.program);
  keywords.read_count("shots", job.own.shots, 0);
  keywords.read_count<std::uint64_t>("seed", job.own.seed, 0);
  keywords.read_count("top", job.own.top, 0);
  keywords.read<std::vector<std::string>>("expect", job.own.expect);
  keywords.read<TextInput>("observable", job.own.observable);
  keywords.read<TextInput>("amplitudes", job.own.amplitudes);
  keywords.read<Output>("out", job.own.state);
  keywords.read_count("max_turns", job.own.max_turns, 1);
  keywords.read_pairs<std::string>("set", job.own.settings);
  keywords.read<Input>("initial_state", job.own.initial_state);
  for (const py::handle each : py::list(keywords["observables"]))
    job.own.observables.push_back({each.cast<TextInput>()});
  keywords.read<TextInput>("parameters", job.own.parameters);
  job.own.gradient = keywords.is_set("gradient");
  keywords.read<TextInput>("noise", job.own.noise);
  keywords.read_count("trajectories", job.own.trajectories, 2);
  py::dict report = run_job(session, job, keywords);

  const CircuitResult& result = *job.result;
  report["result"] =
      py::make_tuple(result.qubits, result.seed, dict_of_counts(result.counts), dict_of(result.top),
                     dict_of(result.expect), result.observable, dict_of(result.amplitudes));
  py::list counts;
  for (const SetResult& set : result.sets) counts.append(dict_of_counts(set.counts));
  report["sets"] = py::make_tuple(result.parameters, result.trajectories, counts,
                                  result.estimated.size(), packed_estimates(result));
  return report;
}

void bind_circuit(py::module_& module) { module.def("circuit", call_circuit); }
const Binding circuit_binding(bind_circuit);

}  // namespace
}  // namespace outcore::python
