"""Quantum circuits."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Source
from ._call import Call
from ._checkpoints import label_of, write_circuit
from ._errors import InputError
from ._noise import as_json, with_noise
from ._options import Options, Path, as_text, as_texts
from ._parameters import Inputs, as_values, inputs_of_circuit, inputs_of_text
from ._plan import Plan
from ._qasm import MARKER
from ._qiskit import as_openqasm, require_circuit
from ._results import Out

if TYPE_CHECKING:
    from typing_extensions import Unpack


class CircuitOptions(Options, total=False):
    shots: int | None
    seed: int | None
    top: int | None
    max_turns: int | None
    expect: str | Sequence[str]
    observable: Any
    amplitudes: Path | Sequence[str] | None
    set: Mapping[Any, float | str] | Sequence[float]
    state: bool
    out: Out
    initial_state: Source
    observables: Sequence[Any]
    parameters: Any
    gradient: bool
    noise: Any
    trajectories: int | None


@dataclass(frozen=True)
class CircuitResult:
    """In all strings qubit 0 is rightmost, as in Qiskit."""

    qubits: int
    seed: int
    counts: dict[str, int]
    top: dict[str, float]
    """The likeliest bit strings. This and all that follow precede the final measurements."""
    expect: dict[str, float]
    observable: float | None
    amplitudes: dict[str, complex]
    state: Any
    parameters: list[str]
    """The names of those that have sets of values, or a gradient."""
    trajectories: int
    """It is 0 where the expectation values are exact."""
    set_counts: list[dict[str, int]]
    """The counts for each set of `parameters=`."""
    values: NDArray[np.float64] = field(compare=False)
    """A row for each set, or just one. Its columns are `expect`, `observable` and `observables`."""
    errors: NDArray[np.float64] = field(compare=False)
    """The standard errors of `values`."""
    gradients: NDArray[np.float64] | None = field(compare=False)
    """For each of `values`, its derivatives by the `parameters`."""


def as_lines(lines: Any) -> Path:
    """A list or a sum is written as a file would hold it."""
    if isinstance(lines, str | os.PathLike):
        return lines
    if hasattr(lines, "to_list") and hasattr(lines, "paulis"):  # A SparsePauliOp.
        lines = dict(lines.simplify(0, 0).to_list())
    if isinstance(lines, Mapping):
        lines = [f"{weight} {pauli or 'I'}" for pauli, weight in lines.items()]
    return "\n".join(lines) + "\n"


def as_observable(given: Any) -> Any:
    """A single Pauli string becomes a sum, unless a file has that name."""
    if hasattr(given, "to_label"):  # Qiskit's Pauli.
        return {given.to_label().lstrip("-i"): (-1j) ** given.phase}
    if isinstance(given, str) and re.fullmatch("[IXYZ]+", given) and not os.path.exists(given):
        return {given: 1}
    if isinstance(given, list | tuple) and not all(isinstance(each, str) for each in given):
        raise TypeError(
            "an observable is a SparsePauliOp, a dict of Pauli strings with their weights, or a "
            "file; give a list of several as observables="
        )
    return given


def write_program(
    program: Any, options: CircuitOptions, is_as_stored: bool
) -> tuple[Path, Inputs, Path | None]:
    """Also returns what its inputs get, and its noise model."""
    values = as_values(options.get("set"))
    sets, noise = options.get("parameters"), options.get("noise")
    if isinstance(program, str | os.PathLike):
        return program, inputs_of_text(values, sets), None if noise is None else as_json(noise)
    require_circuit(program)
    inputs = inputs_of_circuit(program, values, sets, bool(options.get("gradient")))
    program, noise = with_noise(program, noise)
    if is_as_stored and not inputs.varying:
        return write_circuit(program, values), inputs, noise
    text = as_openqasm(program, inputs.bound, inputs.varying)
    for keyword in ("gradient", "state", "out", "top") if noise and MARKER in text else ():
        if options.get(keyword):
            raise InputError(f"<circuit>: after its noise there is no single state for {keyword}=")
    return text, inputs, noise


def unpack_sets(report: Any, inputs: Inputs, has_gradient: bool) -> tuple[Any, ...]:
    """The fields of a result from `parameters` on."""
    names, trajectories, counts, estimates, packed = report
    shape = len(counts), estimates, 2 + len(names) * has_gradient
    numbers = np.frombuffer(packed).reshape(shape)
    return (
        [each.name for each in inputs.varying] or names,
        trajectories,
        [] if inputs.table is None else counts,
        numbers[..., 0].copy(),
        numbers[..., 1].copy(),
        numbers[..., 2:].copy() if has_gradient else None,
    )


@overload
def circuit(
    program: Any, *, dry_run: Literal[False] = False, **options: Unpack[CircuitOptions]
) -> CircuitResult: ...
@overload
def circuit(program: Any, *, dry_run: Literal[True], **options: Unpack[CircuitOptions]) -> Plan: ...
def circuit(
    program: Any, *, dry_run: bool = False, **options: Unpack[CircuitOptions]
) -> CircuitResult | Plan:
    """Simulates a Qiskit circuit, an OpenQASM file or such text, exactly.

    `shots` counts outcomes, and `top` lists the likeliest states. `expect` takes Pauli strings,
    `observable` a dict of them with their weights or a `SparsePauliOp`, and `amplitudes` bit
    strings. `state=True` returns the state vector, and `out` says where it goes. `set` gives
    values to parameters and input variables. A `while` that repeats more than `max_turns` times
    fails. `initial_state` is a vector of amplitudes.

    `parameters` runs the circuit for many sets of values. It maps each name to its values, or for
    a Qiskit circuit it may be an array with a row for each set. `observables` is a list of more
    observables, and `gradient=True` differentiates all expectation values. The result has these
    as `values` and `gradients`.

    `noise` is a `NoiseModel` of Qiskit Aer. Expectation values are then means over `trajectories`.
    """
    out, expect, start = (
        options.get("out"),
        options.get("expect") or [],
        options.get("initial_state"),
    )
    call = Call("circuit", CircuitOptions, options, dry_run, [out, start])
    paulis = [expect] if isinstance(expect, str) else list(expect)
    more = options.get("observables", ())
    if isinstance(more, str | os.PathLike | Mapping) or hasattr(more, "paulis"):
        raise TypeError("observables= takes a list of them; give a single one as observable=")
    if hasattr(start, "is_valid") and hasattr(start, "dims"):  # Qiskit's Statevector.
        start = start.data  # type: ignore[union-attr]
    if isinstance(start, str) and re.fullmatch("[01+-]+", start) and not os.path.exists(start):
        raise InputError(f"initial_state: no file is named {start!r}; use Statevector.from_label")

    def attempt() -> CircuitResult:
        text, inputs, noise = write_program(program, options, call.is_as_stored)
        keywords: dict[str, Any] = {
            "expect": list(map(as_text, paulis)),
            "set": as_texts(inputs.settings),
        }
        keywords["program"], label = call.text("<circuit>", text)
        labels = {"FILE": label_of(label, label), "expect": paulis, "set": inputs.settings}
        texts = {
            "observable": as_observable(options.get("observable")),
            "amplitudes": options.get("amplitudes"),
            "parameters": inputs.table,
            "noise": noise,
        }
        for role, lines in texts.items():
            if lines is not None:
                keywords[role], labels[role] = call.text(f"<{role}>", as_lines(lines))
        others = [
            call.text(f"<observables[{n}]>", as_lines(as_observable(each)))
            for n, each in enumerate(() if more is None else more)
        ]
        keywords["observables"], labels["observables"] = [each for each, _ in others], None
        if others:
            first = [labels["observable"]] if "observable" in labels else []
            labels["observable"] = [*first, *(name for _, name in others)]
        if start is not None:
            keywords["initial_state"] = call.input("<initial_state>", start)
            labels["initial_state"] = label_of("<initial_state>", start)
        state = call.result("state.npy", out) if out or options.get("state") else None
        labels["state"] = state and state.label
        if state:
            keywords["out"] = state.output
        report = call.run(_core.circuit, labels, **keywords)
        sets = unpack_sets(report["sets"], inputs, bool(options.get("gradient")))
        fields = *report["result"], state and call.take(state), *sets
        return CircuitResult(*fields)

    return call.perform(attempt)
