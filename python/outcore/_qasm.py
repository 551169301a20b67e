"""Writes a circuit of Qiskit's standard gates as OpenQASM, in a tenth of its exporter's time."""

import functools
import math
import re
from collections.abc import Mapping
from typing import Any

from ._errors import InputError

GATES = "u p h x y z s sdg t tdg sx rx ry rz cx cy cz ch cp crx cry crz swap ccx cswap"
PLAIN = [*GATES.split(), "measure", "reset"]
"""These mean the same in Qiskit and in OpenQASM, global phase and all."""
MARKER = "outcore_noise_"
"""So start the names of gates that do nothing, but to which a noise model gives errors."""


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


def angle_of(value: Any, inputs: Mapping[Any, Any]) -> str:
    """`inputs` give each parameter the one whose name it has in the text."""
    if not getattr(value, "parameters", None):
        return repr(float(value))
    if hasattr(value, "uuid"):  # A parameter alone.
        return str(inputs[value].name)
    return printed(value, {each: inputs[each] for each in value.parameters})


def printed(angle: Any, inputs: Mapping[Any, Any]) -> str:
    """Qiskit leaves out some brackets, as in `a/(-b*c)`, so the text is tried at a point. It has
    only the plain names of the inputs."""
    text = str(angle.subs(inputs))
    if re.fullmatch(r"[-(\d.)]*\*?\w+", text):
        return text
    for scale in 1, -1, 10, -10, 0.01:
        point = {p: scale * (0.3 + 0.7 / (2 + n)) for n, p in enumerate(inputs)}
        try:
            ours = eval(text, {**vars(math), **{inputs[p].name: x for p, x in point.items()}})
            is_right = math.isclose(ours, float(angle.bind(point)), abs_tol=1e-12)
        except (ArithmeticError, NameError, TypeError, ValueError):
            continue
        if is_right:
            break
        raise InputError(
            f"<circuit>: Qiskit prints the angle {angle} with another meaning than it has; "
            "write it in another way, or give it a parameter of its own"
        )
    return text


def declare(inputs: Mapping[Any, Any]) -> list[str]:
    return [f"input float[64] {each.name};" for each in inputs.values()]


def write_directly(circuit: Any, inputs: Mapping[Any, Any]) -> str | None:
    """None unless it has only standard gates, markers, barriers, measurements and resets, and its
    parameters are among the `inputs`."""
    registers = circuit.cregs or [circuit.clbits] * bool(circuit.clbits)
    in_registers = [bit for register in registers for bit in register]
    is_simple = in_registers == list(circuit.clbits) and all(registers) and circuit.qubits
    if not is_simple or circuit.num_vars or any(p not in inputs for p in circuit.parameters):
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
            values = [angle_of(value, inputs) for value in each.params]
            lines.append(call_of(name, values, [qubits[q] for q in each.qubits]))
        elif name == "measure":
            lines.append(f"{bits[each.clbits[0]]} = measure {qubits[each.qubits[0]]};")
        elif name.startswith(MARKER):
            others[name] = f"gate {name} {','.join(f'q{n}' for n in range(len(each.qubits)))} {{}}"
            lines.append(f"{name} {','.join(qubits[q] for q in each.qubits)};")
        elif name != "barrier":
            return None
    head = ['OPENQASM 3.0; include "stdgates.inc";', *others.values(), f"qubit[{len(qubits)}] q;"]
    head += [f"bit[{len(register)}] c{r};" for r, register in enumerate(registers)]
    head += declare(inputs)
    if circuit.global_phase != 0:
        head.append(f"gphase({angle_of(circuit.global_phase, inputs)});")
    return "\n".join(head + lines)
