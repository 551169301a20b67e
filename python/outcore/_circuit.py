"""Quantum circuits."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

from numpy.typing import NDArray

from ._call import Call
from ._options import Options, Path, pairs
from ._plan import Plan
from ._qiskit import as_openqasm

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
    out: Path | None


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
    state: NDArray[Any] | None


def listed(call: Call, role: str, lines: Any) -> Any:
    """A list goes in as a file would."""
    if lines is None or isinstance(lines, str | os.PathLike):
        return lines
    if hasattr(lines, "to_list") and hasattr(lines, "paulis"):  # A SparsePauliOp.
        lines = dict(lines.simplify(0, 0).to_list())
    if isinstance(lines, Mapping):
        lines = (f"{weight} {pauli or 'I'}" for pauli, weight in lines.items())
    return call.program(role, "\n".join(lines) + "\n")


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
    strings. `state=True` returns the state vector, and `out` sends it to a `.npy` file. `set` gives
    values to parameters and input variables. A `while` that repeats more than `max_turns` times
    fails.
    """
    with Call("circuit", CircuitOptions, options, dry_run) as call:
        if not isinstance(program, str | os.PathLike):
            program = as_openqasm(program, call.options.pop("set", None))
        source = [call.program("circuit", program)]
        out, expect = call.options.pop("out", None), options.get("expect", [])
        state = call.output("state.npy", out) if out or options.get("state") else None
        flags = {
            "expect": expect if isinstance(expect, str) else list(expect),
            "observable": listed(call, "observable", options.get("observable")),
            "amplitudes": listed(call, "amplitudes", options.get("amplitudes")),
            "set": pairs(call.options.get("set")),
            "state": state,
        }
        if dry_run:
            return call.plan(source, **flags)
        result = call.run(source, **flags)["result"]
        return CircuitResult(
            result["qubits"],
            result["seed"],
            result["counts"],
            result["top"],
            result["expect"],
            result.get("observable"),
            {bits: complex(*value) for bits, value in result["amplitudes"].items()},
            call.result(state, out) if state else None,
        )
