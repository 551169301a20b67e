"""The instructions that set a circuit's first state, or save a later one."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from qiskit.quantum_info import Statevector

from .._circuit import CircuitResult
from .._circuit import circuit as simulate
from .._errors import InputError

SAVE = "save_statevector"
ON_STATES = "initialize", "set_statevector", SAVE


def with_instructions(circuit: Any, instructions: Iterable[Any]) -> Any:
    other = circuit.copy_empty_like()
    for each in instructions:
        other.append(each, copy=False)
    return other


def first_state(circuit: Any, is_ideal: bool) -> Any:
    """The amplitudes that the first instruction gives to all qubits, or else None. A noise model
    may have an error for `initialize`, which must then stay."""
    first = circuit.data[0] if circuit.data else None
    if first is None or first.name not in ON_STATES or list(first.qubits) != list(circuit.qubits):
        return None
    if first.name == "set_statevector":
        return first.params[0]
    has_amplitudes = first.name == "initialize" and len(first.params) == 1 << circuit.num_qubits
    return np.array(first.params, complex) if has_amplitudes and is_ideal else None


def run_circuit(circuit: Any, **keywords: Any) -> CircuitResult:
    """A first state is loaded, since it would take a gate for each of its amplitudes."""
    if (start := first_state(circuit, keywords["noise"] is None)) is not None:
        circuit, keywords["initial_state"] = with_instructions(circuit, circuit.data[1:]), start
    result: CircuitResult = simulate(circuit, top=0, **keywords)
    return result


def names_in(circuit: Any) -> Iterator[str]:
    for each in circuit.data:
        yield each.name
        for block in getattr(each.operation, "blocks", ()) if each.is_control_flow() else ():
            yield from names_in(block)


def without_saves(circuit: Any, end: int | None = None) -> Any:
    return with_instructions(circuit, (each for each in circuit.data[:end] if each.name != SAVE))


def saved_states(circuit: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """By their labels. Each takes a run of the instructions before it."""
    states = {}
    for end, each in enumerate(circuit.data):
        if each.name != SAVE:
            continue
        before = without_saves(circuit, end)
        if each.operation._subtype != "single" or "measure" in names_in(before):
            raise InputError(
                f"{circuit.name}: {SAVE} cannot follow a measurement, or save a state for each "
                "shot or outcome"
            )
        states[each.label] = Statevector(run_circuit(before, state=True, **keywords).state)
    return states
