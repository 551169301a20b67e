"""A circuit's shots, as its classical bits."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import ClassicalRegister

from .._errors import InputError
from ._states import run_circuit, with_instructions


def draw_seed(random: np.random.Generator) -> int:
    return int(random.integers(1 << 53))


def without_idle_delays(circuit: Any, observed: Iterable[int] = ()) -> Any:
    """A scheduled circuit has delays on all of a device's qubits. Their noise would make the idle
    ones part of the state."""
    if "delay" not in circuit.count_ops():
        return circuit
    used = {
        q for each in circuit.data if each.name not in ("delay", "barrier") for q in each.qubits
    }
    used.update(circuit.qubits[n] for n in observed)
    kept = (each for each in circuit.data if each.name != "delay" or each.qubits[0] in used)
    return with_instructions(circuit, kept)


def with_all_bits_counted(circuit: Any) -> tuple[Any, list[int]]:
    """A copy that measures something, and has each bit in one register. Also returns where each of
    the circuit's bits stands in a key, from the right."""
    listed = [bit for register in circuit.cregs for bit in register]
    known = set(listed)
    if len(known) < len(listed):
        raise InputError(f"{circuit.name}: a classical bit is in two registers")
    loose = [bit for bit in circuit.clbits if bit not in known]
    place = {bit: n for n, bit in enumerate(listed + loose)}
    places = [place[bit] for bit in circuit.clbits]
    measures = "measure" in circuit.count_ops()
    if loose or not measures:
        circuit = circuit.copy()
    if loose:
        circuit.add_register(ClassicalRegister(name="loose_bits_", bits=loose))
    if not measures:
        circuit.add_register(unread := ClassicalRegister(1, "unread_bit_"))
        circuit.measure(0, unread[0])
    return circuit, places


class Outcomes:
    def __init__(self, counts: Mapping[str, int], places: list[int]) -> None:
        keys = np.frombuffer("".join(counts).replace(" ", "").encode(), np.uint8)
        self.bits: NDArray[np.bool_] = keys.reshape(len(counts), -1)[:, ::-1][:, places] == ord("1")
        """A row for each outcome, with the circuit's bits in their order."""
        self.counts = np.fromiter(counts.values(), np.int64, len(counts))

    def shuffled(self, random: np.random.Generator) -> NDArray[np.int64]:
        """The outcome of each shot."""
        return random.permutation(np.repeat(np.arange(len(self.counts)), self.counts))


def sample(
    circuit: Any, sets: Any, shots: int, random: np.random.Generator, keywords: Mapping[str, Any]
) -> list[Outcomes]:
    """For each of the sets, or once if those are None."""
    counted, places = with_all_bits_counted(without_idle_delays(circuit))
    result = run_circuit(counted, parameters=sets, shots=shots, seed=draw_seed(random), **keywords)
    return [Outcomes(counts, places) for counts in result.set_counts or [result.counts]]
