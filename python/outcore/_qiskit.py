"""Qiskit's circuits as OpenQASM."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from ._errors import InputError
from ._qasm import MARKER, PLAIN, angle_of, declare, write_directly

CLASSICAL = {
    "if_else",
    "switch_case",
    "for_loop",
    "while_loop",
    "break_loop",
    "continue_loop",
    "box",
    "store",
}


def require_circuit(circuit: Any) -> None:
    if not hasattr(circuit, "assign_parameters"):
        raise TypeError(f"a {type(circuit).__name__} is no Qiskit circuit, path or OpenQASM text")


@functools.cache
def input_numbered(number: int) -> Any:
    from qiskit.circuit import Parameter

    return Parameter(f"parameter_{number}")


def as_openqasm(circuit: Any, values: Any, varying: Sequence[Any] = ()) -> str:
    """Qiskit's exporter drops global phases and respells some gates with others, so the circuit is
    first brought to gates that mean the same on both sides. The `varying` parameters become the
    inputs of `input_numbered`."""
    require_circuit(circuit)
    inputs = {each: input_numbered(n) for n, each in enumerate(varying)}
    if not circuit.num_vars and not circuit.has_control_flow_op():
        bound = circuit if values is None else circuit.assign_parameters(values)
        if (direct := write_directly(bound, inputs)) is not None:
            return direct
    flat = with_values(circuit, values, inputs)
    refuse_unchosen_formulas(flat)
    plain = in_plain_gates(flat)
    if not inputs:
        return export(plain)
    renamed = {each: each for each in inputs.values()}
    if (direct := write_directly(plain, renamed)) is not None:
        return direct
    check_angles(plain, renamed)
    return export(plain, renamed)


def check_angles(circuit: Any, inputs: Mapping[Any, Any]) -> None:
    """The exporter prints them as `printed` does, but tries none."""
    for each in circuit.data:
        for angle in each.params if each.is_standard_gate() else ():
            if used := getattr(angle, "parameters", None):
                counters = enumerate(used - inputs.keys(), len(inputs))
                angle_of(angle, {**inputs, **{p: input_numbered(n) for n, p in counters}})
        for block in getattr(each.operation, "blocks", ()):
            check_angles(block, inputs)


def export(plain: Any, inputs: Mapping[Any, Any] | None = None) -> str:
    from qiskit import qasm3

    text: str = qasm3.dumps(plain, disable_constants=True)
    # The exporter declares only those that the gates still have.
    text = re.sub(r"^input float\[64\] parameter_\d+;\n", "", text, flags=re.M)
    head = declare(inputs or {})
    if plain.global_phase != 0:
        head.append(f"gphase({angle_of(plain.global_phase, inputs or {})});")
    # After the last include, where it precedes any measurement.
    end = text.index("\n", text.rindex("include "))
    return "\n".join([text[:end], *head]) + text[end:]


def free_parameters(circuit: Any) -> list[Any]:
    """In Qiskit's order, without the counters of loops."""
    if not circuit.has_control_flow_op():
        return list(circuit.parameters)
    counters = set(loop_parameters(circuit))
    return [each for each in circuit.parameters if each not in counters]


def with_values(circuit: Any, values: Any, renamed: Mapping[Any, Any]) -> Any:
    """A copy whose parameters are `renamed`, or else have their values as its input variables do.
    Its qubits are in one register: OpenQASM numbers qubits by their registers, and Qiskit by their
    places."""
    from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
    from qiskit.circuit.classical import expr, types

    inputs = {var.name: var for var in circuit.iter_input_vars()}
    counters = set(loop_parameters(circuit))
    given = {}
    if isinstance(values, Mapping):
        given = {getattr(key, "name", key): value for key, value in values.items()}
        values = {key: v for key, v in values.items() if getattr(key, "name", key) not in inputs}
    elif values is not None and counters:
        values = dict(zip(free_parameters(circuit), values, strict=True))
    bound = circuit if values is None else circuit.assign_parameters(values)
    missing = [each.name for each in free_parameters(bound) if each not in renamed]
    missing += [name for name in inputs if name not in given]
    if missing:
        names = ", ".join(missing)
        raise InputError(f"<circuit>: these parameters need values, from set=: {names}")
    bound = bound.assign_parameters(renamed, strict=False) if renamed else bound

    flat = QuantumCircuit(QuantumRegister(bound.num_qubits, "qubits_"), bound.clbits, *bound.cregs)
    if bound.clbits and not bound.cregs:
        flat.add_register(ClassicalRegister(name="bits_", bits=bound.clbits))
    flat.global_phase = bound.global_phase
    for name, var in inputs.items():
        value = given[name].item() if hasattr(given[name], "item") else given[name]
        if var.type.kind is types.Float or (var.type.kind is types.Bool and value in (0, 1)):
            value = float(value) if var.type.kind is types.Float else bool(value)
        try:
            flat.add_var(var, expr.lift(value, var.type))
        except (TypeError, ValueError) as error:
            raise InputError(f"<circuit>: {name} is {var.type}, and cannot be {value!r}") from error
    for var in bound.iter_declared_vars():
        flat.add_uninitialized_var(var)
    for stretch in bound.iter_declared_stretches():
        flat.add_stretch(stretch)
    qubits = dict(zip(bound.qubits, flat.qubits, strict=True))
    for instruction in bound.data:
        flat.append(instruction.replace(qubits=[qubits[q] for q in instruction.qubits]), copy=False)
    return flat


def loop_parameters(circuit: Any) -> Iterator[Any]:
    """Qiskit lists these among a circuit's parameters, though its loops give them their values."""
    for instruction in circuit.data:
        if instruction.name == "for_loop":
            yield instruction.operation.params[1]
        if instruction.is_control_flow():
            for block in getattr(instruction.operation, "blocks", ()):
                yield from loop_parameters(block)


def refuse_unchosen_formulas(circuit: Any) -> None:
    """Qiskit's `Statevector` takes a `PauliEvolutionGate` as exact, but its transpiler by default
    as one Trotter step. The two differ unless the terms commute."""
    from qiskit.circuit import Gate, Instruction

    for instruction in circuit.data:
        operation = instruction.operation
        while inner := getattr(operation, "base_op", getattr(operation, "base_gate", None)):
            operation = inner
        if operation.name == "PauliEvolution" and is_one_inexact_step(operation):
            raise InputError(
                "<circuit>: the terms of a PauliEvolutionGate do not commute, so its default "
                "synthesis, one Trotter step, is not the exact evolution; use a HamiltonianGate, "
                "choose a synthesis with more steps, or decompose() the circuit to take that step"
            )
        if type(operation) in (Gate, Instruction) and operation.definition is not None:
            refuse_unchosen_formulas(operation.definition)
        for block in getattr(operation, "blocks", ()):
            refuse_unchosen_formulas(block)


def is_one_inexact_step(evolution: Any) -> bool:
    from qiskit.quantum_info import SparsePauliOp
    from qiskit.synthesis import LieTrotter

    formula = getattr(evolution, "synthesis", None)
    if not isinstance(formula, LieTrotter) or formula.reps != 1:
        return False
    parts = evolution.operator if isinstance(evolution.operator, list) else [evolution.operator]
    total = SparsePauliOp.sum(
        [p if hasattr(p, "paulis") else SparsePauliOp.from_sparse_observable(p) for p in parts]
    )
    return not all(total.paulis.commutes(pauli).all() for pauli in total.paulis)


def in_plain_gates(circuit: Any) -> Any:
    """Transpiles each run of gates by itself. Given a whole loop, Qiskit's transpiler would move
    an assignment past a `break` or a `continue`."""
    plain = circuit.copy_empty_like()
    for is_classical, run in groupby(circuit.data, is_kept):
        for instruction in map(with_plain_blocks, run) if is_classical else transpiled(run, plain):
            plain.append(instruction, copy=False)
    return plain


def is_kept(instruction: Any) -> bool:
    return bool(instruction.name in CLASSICAL or instruction.name.startswith(MARKER))


def transpiled(run: Iterable[Any], whole: Any) -> Any:
    """Returns the run's instructions in plain gates, and adds their phase to that of `whole`."""
    from qiskit import QuantumCircuit, transpile

    instructions = list(run)
    if all(is_plain(instruction) for instruction in instructions):
        return instructions
    part = QuantumCircuit(whole.qubits, whole.clbits)
    for instruction in instructions:
        # A delay does nothing here, and its stretch is not declared in the part.
        if instruction.name.startswith(("save_", "set_")) and not instruction.operation.definition:
            raise InputError(
                f"<circuit>: only Aer has the instruction {instruction.name}; outcore.circuit "
                "takes initial_state=, and gives the state with state=True"
            )
        if instruction.name != "delay":
            part.append(instruction, copy=False)
    part = transpile(part, basis_gates=PLAIN, optimization_level=0, qubits_initially_zero=False)
    whole.global_phase += part.global_phase
    return part.data


def is_plain(instruction: Any) -> bool:
    is_standard = instruction.is_standard_gate() or instruction.name in ("measure", "reset")
    return bool(is_standard and instruction.name in PLAIN)


def with_plain_blocks(instruction: Any) -> Any:
    """A block's global phase becomes gates, since a loop adds it in every turn."""
    from qiskit.circuit import CircuitInstruction, ForLoopOp
    from qiskit.circuit.library import PhaseGate, RZGate

    blocks = [in_plain_gates(block) for block in getattr(instruction.operation, "blocks", ())]
    for block in blocks:
        if block.global_phase != 0 and block.qubits:
            for gate in RZGate(-2 * block.global_phase), PhaseGate(2 * block.global_phase):
                block.data.insert(0, CircuitInstruction(gate, block.qubits[:1]))
            block.global_phase = 0
    if not blocks:
        return instruction
    operation = instruction.operation.replace_blocks(blocks)
    if operation.name == "for_loop" and getattr(operation.params[0], "step", 1) < 0:
        # Qiskit exports a range that counts down with a wrong end.
        operation = ForLoopOp(tuple(operation.params[0]) or range(0), *operation.params[1:])
    return instruction.replace(operation=operation)
