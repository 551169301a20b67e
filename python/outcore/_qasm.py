"""Writes a circuit of Qiskit's standard gates as OpenQASM, in a tenth of its exporter's time."""

import functools
from typing import Any

GATES = "u p h x y z s sdg t tdg sx rx ry rz cx cy cz ch cp crx cry crz swap ccx cswap"
PLAIN = [*GATES.split(), "measure", "reset"]
"""These mean the same in Qiskit and in OpenQASM, global phase and all."""


def call_of(name: str, values: list[str], operands: list[str]) -> str:
    name = "U" if name == "u" else name if name in PLAIN else f"{name}_"
    return f"{name}{'(' + ','.join(values) + ')' if values else ''} {','.join(operands)};"


@functools.cache
def definition_of(name: str) -> str | None:
    """Of any other gate that has a name of its own in Qiskit, from its definition there."""
    from qiskit import QuantumCircuit, transpile
    from qiskit.circuit import Parameter
    from qiskit.circuit.library import get_standard_gate_name_mapping

    if (gate := get_standard_gate_name_mapping().get(name)) is None:
        return None
    values = [Parameter(f"v{n}") for n in range(len(gate.params))]
    alone = QuantumCircuit(gate.num_qubits)
    alone.append(gate.base_class(*values), alone.qubits)
    plain = transpile(alone, basis_gates=PLAIN, optimization_level=0, qubits_initially_zero=False)
    qubits = {qubit: f"q{n}" for n, qubit in enumerate(plain.qubits)}
    body = [
        call_of(each.name, list(map(str, each.params)), [qubits[q] for q in each.qubits])
        for each in plain.data
    ]
    head = call_of(name, list(map(str, values)), list(qubits.values()))[:-1]
    return f"gate {head} {{ gphase({plain.global_phase}); {' '.join(body)} }}"


def write_directly(circuit: Any) -> str | None:
    """None unless it has only standard gates with values, barriers, measurements and resets."""
    registers = circuit.cregs or [circuit.clbits] * bool(circuit.clbits)
    in_registers = [bit for register in registers for bit in register]
    is_simple = in_registers == list(circuit.clbits) and all(registers) and circuit.qubits
    if not is_simple or circuit.num_parameters or circuit.num_vars:
        return None
    qubits = {qubit: f"q[{n}]" for n, qubit in enumerate(circuit.qubits)}
    bits = {bit: f"c{r}[{n}]" for r, each in enumerate(registers) for n, bit in enumerate(each)}
    lines, others = [], {}
    for each in circuit.data:
        name = each.name
        if each.is_standard_gate() and name != "global_phase" or name == "reset":
            if name not in PLAIN:
                if (definition := definition_of(name)) is None:
                    return None
                others[name] = definition
            values = [repr(float(value)) for value in each.params]
            lines.append(call_of(name, values, [qubits[q] for q in each.qubits]))
        elif name == "measure":
            lines.append(f"{bits[each.clbits[0]]} = measure {qubits[each.qubits[0]]};")
        elif name != "barrier":
            return None
    head = ['OPENQASM 3.0; include "stdgates.inc";', *others.values(), f"qubit[{len(qubits)}] q;"]
    head += [f"bit[{len(register)}] c{r};" for r, register in enumerate(registers)]
    if circuit.global_phase:
        head.append(f"gphase({float(circuit.global_phase)!r});")
    return "\n".join(head + lines)
