"""Qiskit's circuits as OpenQASM."""

from collections.abc import Mapping
from typing import Any


def as_openqasm(circuit: Any, values: Mapping[str, Any]) -> str:
    """Qiskit's exporter drops global phases and respells some gates with others, so the circuit is
    first brought to gates that mean the same on both sides."""
    if not hasattr(circuit, "assign_parameters"):
        raise TypeError(f"a {type(circuit).__name__} is no Qiskit circuit, path or OpenQASM text")
    from qiskit import qasm3, transpile

    gates = "u p h x y z s sdg t tdg sx rx ry rz cx cy cz ch cp crx cry crz swap ccx cswap"
    others = "measure reset if_else for_loop"
    bound = circuit.assign_parameters(dict(values)) if values else circuit
    plain = transpile(bound, basis_gates=f"{gates} {others}".split(), optimization_level=0)
    text: str = qasm3.dumps(plain, disable_constants=True)
    if plain.parameters or not plain.global_phase:
        return text
    # After the last include, where it precedes any measurement.
    end = text.index("\n", text.rindex("include "))
    return f"{text[:end]}\ngphase({float(plain.global_phase)!r});{text[end:]}"
