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
  py::dict report = run_job(session, job, keywords);

  const CircuitResult& result = *job.result;
  py::dict counts;
  for (std::size_t n = 0; n < result.counts.size(); ++n)
    counts[py::str(result.counts.key(n))] = result.counts.count(n);
  report["result"] =
      py::make_tuple(result.qubits, result.seed, counts, dict_of(result.top),
                     dict_of(result.expect), result.observable, dict_of(result.amplitudes));
  return report;
}

void bind_circuit(py::module_& module) { module.def("circuit", call_circuit); }
const Binding circuit_binding(bind_circuit);

}  // namespace
}  // namespace outcore::python
