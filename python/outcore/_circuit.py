"""Quantum circuits."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _core
from ._call import Call
from ._checkpoints import label_of, write_circuit
from ._options import Options, Path, as_text, as_texts
from ._plan import Plan
from ._qiskit import as_openqasm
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


def as_lines(lines: Any) -> Path:
    """A list or a sum is written as a file would hold it."""
    if isinstance(lines, str | os.PathLike):
        return lines
    if hasattr(lines, "to_list") and hasattr(lines, "paulis"):  # A SparsePauliOp.
        lines = dict(lines.simplify(0, 0).to_list())
    if isinstance(lines, Mapping):
        lines = (f"{weight} {pauli or 'I'}" for pauli, weight in lines.items())
    return "\n".join(lines) + "\n"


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
    fails.
    """
    out, expect, values = options.get("out"), options.get("expect") or [], options.get("set")
    call = Call("circuit", CircuitOptions, options, dry_run, [out])
    is_text = isinstance(program, str | os.PathLike)
    paulis = [expect] if isinstance(expect, str) else list(expect)
    settings: Any = values if is_text else None

    def attempt() -> CircuitResult:
        keywords: dict[str, Any] = {"expect": list(map(as_text, paulis)), "set": as_texts(settings)}
        write = write_circuit if call.is_as_stored else as_openqasm
        text = program if is_text else write(program, values)
        keywords["program"], label = call.text("<circuit>", text)
        labels = {"FILE": label_of(label, label), "expect": paulis, "set": settings, "state": None}
        for role in "observable", "amplitudes":
            if (lines := options.get(role)) is not None:
                keywords[role], labels[role] = call.text(f"<{role}>", as_lines(lines))
        state = call.result("state.npy", out) if out or options.get("state") else None
        if state:
            keywords["out"], labels["state"] = state.output, state.label
        found = call.run(_core.circuit, labels, **keywords)["result"]
        return CircuitResult(*found, state and call.take(state))  # type: ignore[call-arg]

    return call.perform(attempt)
