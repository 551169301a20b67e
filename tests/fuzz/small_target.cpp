/// The machine file, a circuit's lists, parameters and noise model, a table of vertices, and the
/// strings of options.

#include <cmath>

#include "fuzz/targets.h"
#include "io/edges/vertex_table.h"
#include "machine/hardware_json.h"
#include "runtime/description.h"
#include "runtime/engine.h"
#include "runtime/files.h"
#include "workloads/quantum/lists.h"
#include "workloads/quantum/noise/model.h"
#include "workloads/quantum/parameters.h"

namespace outcore::fuzz {
namespace {

/// Of four qubits, the last of which no gate touches.
quantum::Survey four_qubits() {
  quantum::Circuit circuit;
  circuit.qubits = 4;
  circuit.operands = {{0, 0}, {1, 0}, {2, 0}};
  circuit.instructions = {{.targets = 3}};
  return {circuit, false};
}

}  // namespace

void feed_small(Rig& rig, std::string_view input) {
  const std::string_view reader = input.substr(0, input.find('\n'));
  const workload::SourceText source{
      "list", std::string(input.substr(std::min(input.size(), reader.size() + 1)))};
  detail::Engine::of(rig.runtime)->clear_warnings();
  if (reader == "machine") {
    const Hardware hardware = read_hardware(rig.write("machine.json", source.text));
    demand(hardware.cpu.cores > 0 && !format_hardware(hardware).empty(), "a machine has cores");
  } else if (reader == "observable") {
    quantum::read_observable(source, four_qubits());
  } else if (reader == "amplitudes") {
    quantum::BitStrings(four_qubits()).read_lines(source);
  } else if (reader == "pauli") {
    quantum::read_pauli(source, four_qubits());
  } else if (reader == "parameters") {
    const ParameterSets sets = quantum::read_parameter_sets(source);
    demand(sets.values.size() % sets.names.size() == 0, "each set has a value for every name");
  } else if (reader == "noise") {
    const quantum::NoiseModel model(source, [](std::uint64_t) {});
    for (const std::uint32_t number : model.channels_for("cx", std::array{0U, 1U})) {
      double sum = 0;
      for (const auto& each : model.channel(number).operators) sum += each.mean;
      demand(std::abs(sum - 1) < 1e-4, "a channel's probabilities add up to 1");
    }
  } else if (reader == "vertices") {
    const auto add = [](std::string_view vertex, double weight) {
      demand(weight >= 0 && std::isfinite(weight), "a weight is finite, and not negative");
      return vertex.size() < 4;
    };
    const auto file = open_input_file(rig.runtime, rig.write("vertices.csv", source.text));
    sources::read_vertex_table(*file, {}, add);
  } else if (reader == "size") {
    demand(parse_size(source.text) < std::uint64_t{1} << 60, "a size is below 2^60");
  } else if (reader == "device") {
    DeviceChoice::parse({.device = source.text});
  } else if (reader != "description" || !detail::Description::parse(source.text)) {
    throw Error(ErrorKind::bad_input, "no reader takes this");
  }
}

}  // namespace outcore::fuzz
