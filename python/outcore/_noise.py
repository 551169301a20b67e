"""Qiskit Aer's noise models, as the JSON that the library reads."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import InputError
from ._options import Path
from ._qasm import MARKER

CHANNELS = {"kraus", "quantum_channel"}
"""The instructions that are noise themselves."""
WHOLE = {
    *("barrier", "break_loop", "continue_loop", "delay", "diagonal", "initialize", "measure"),
    *("mcphase", "mcx", "multiplexer", "pauli", "reset", "store", "unitary"),
}
"""Aer runs these as they are, as it does the standard gates."""


def as_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [value.real, value.imag] if isinstance(value, complex) else float(value)


def as_json(model: Any) -> Path:
    if isinstance(model, str | os.PathLike):
        return model
    return json.dumps({"errors": errors_of(model)}, default=as_plain) + "\n"


def errors_of(model: Any) -> list[Any]:
    if isinstance(model, str | os.PathLike):
        with open(model, encoding="utf-8-sig") as file:
            try:
                model = json.load(file)
            except ValueError as error:
                raise InputError(f"{model}: this is not JSON: {error}") from None
    described = model.to_dict() if hasattr(model, "to_dict") else model
    if not isinstance(described, Mapping) or "errors" not in described:
        raise TypeError("noise= takes a NoiseModel of Qiskit Aer, its to_dict(), or a file of that")
    return list(described["errors"])


class Marking:
    """A circuit's gates lose their names and labels on the way to OpenQASM. So a marker follows
    each that has errors, and the errors become the marker's."""

    def __init__(self, errors: Sequence[Any]) -> None:
        self.errors = [each for each in errors if "measure" in each["operations"]]
        """Those that the marked circuit needs."""
        self._rules: dict[tuple[str, tuple[int, ...] | None], list[Any]] = {}
        for error in errors:
            for name in error["operations"]:
                for qubits in error.get("gate_qubits") or [None]:
                    self._rules.setdefault((name, qubits and tuple(qubits)), []).append(error)
        self._has_gate_errors = any(name != "measure" for name, _ in self._rules)
        self._markers: dict[Any, Any] = {}

    def mark(self, circuit: Any, numbers: Sequence[int]) -> Any:
        """`numbers` are those of its qubits in the whole circuit."""
        marked = circuit.copy_empty_like()
        number_of = dict(zip(circuit.qubits, numbers, strict=True))
        for each in circuit.data:
            qubits = tuple(number_of[qubit] for qubit in each.qubits)
            if blocks := each.is_control_flow() and getattr(each.operation, "blocks", ()):
                inner = [self.mark(block, qubits) for block in blocks]
                marked.append(each.replace(operation=each.operation.replace_blocks(inner)))
                continue
            if each.name not in CHANNELS:
                marked.append(each, copy=False)
            if (marker := self._marker_for(each, qubits)) is not None:
                marked.append(marker, each.qubits, copy=False)
        return marked

    def _marker_for(self, each: Any, qubits: tuple[int, ...]) -> Any:
        from qiskit.circuit import Gate

        if each.name == "quantum_channel":
            error = each.operation._quantum_error
            return self._marker(error.id, lambda: [error.to_dict()], len(qubits))
        if each.name == "kraus":
            term = {"name": "kraus", "qubits": list(range(len(qubits))), "params": each.params}
            error = {"type": "qerror", "instructions": [[term]], "probabilities": [1]}
            return self._marker(json.dumps(term, default=as_plain), lambda: [error], len(qubits))
        name = each.label if each.label and isinstance(each.operation, Gate) else each.name
        for key in ((name, qubits), (name, None)) if each.name != "measure" else ():
            if key in self._rules:
                return self._marker(
                    (key, len(qubits)), lambda key=key: self._rules[key], len(qubits)
                )
        if self._has_gate_errors and not each.is_standard_gate() and each.name not in WHOLE:
            raise InputError(
                f"<circuit>: the noise model does not know the gates inside {each.name!r}; "
                "transpile the circuit to the model's basis_gates"
            )
        return None

    def _marker(self, key: Any, list_errors: Any, width: int) -> Any:
        from qiskit import QuantumCircuit
        from qiskit.circuit import Gate

        if key not in self._markers:
            marker = self._markers[key] = Gate(f"{MARKER}{len(self._markers)}", width, [])
            marker.definition = QuantumCircuit(width)
            own = {"operations": [marker.name], "gate_qubits": []}
            self.errors += [{**error, **own} for error in list_errors()]
        return self._markers[key]


def has_channels(circuit: Any) -> bool:
    if not CHANNELS.isdisjoint(circuit.count_ops()):
        return True
    return bool(circuit.has_control_flow_op()) and any(
        has_channels(block)
        for each in circuit.data
        if each.is_control_flow()
        for block in getattr(each.operation, "blocks", ())
    )


def with_noise(circuit: Any, model: Any) -> tuple[Any, Path | None]:
    """The circuit with markers, and the model for those."""
    if model is None and not has_channels(circuit):
        return circuit, None
    # A model from a backend relaxes the qubits during delays, by a pass that its dict leaves out.
    if hasattr(model, "basis_gates") and (passes := model._pass_manager()):
        circuit = passes.run(circuit)
    marking = Marking([] if model is None else errors_of(model))
    marked = marking.mark(circuit, range(circuit.num_qubits))
    measured = [
        {**each, "operations": ["measure"]} if "measure" in each["operations"] else each
        for each in marking.errors
    ]
    return marked, as_json({"errors": measured})
