/// The machine file, a circuit's lists, and the strings of options.

#include "fuzz/targets.h"
#include "machine/hardware_json.h"
#include "runtime/description.h"
#include "runtime/engine.h"
#include "workloads/quantum/lists.h"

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
  } else if (reader == "size") {
    demand(parse_size(source.text) < std::uint64_t{1} << 60, "a size is below 2^60");
  } else if (reader == "device") {
    DeviceChoice::parse({.device = source.text});
  } else if (reader != "description" || !detail::Description::parse(source.text)) {
    throw Error(ErrorKind::bad_input, "no reader takes this");
  }
}

}  // namespace outcore::fuzz
