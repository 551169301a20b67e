"""Qiskit's circuits as OpenQASM."""

from typing import Any

from ._errors import InputError


def as_openqasm(circuit: Any, values: Any) -> str:
    """Qiskit's exporter drops global phases and respells some gates with others, so the circuit is
    first brought to gates that mean the same on both sides."""
    if not hasattr(circuit, "assign_parameters"):
        raise TypeError(f"a {type(circuit).__name__} is no Qiskit circuit, path or OpenQASM text")
    from qiskit import QuantumCircuit, QuantumRegister, qasm3, transpile

    gates = "u p h x y z s sdg t tdg sx rx ry rz cx cy cz ch cp crx cry crz swap ccx cswap"
    others = "measure reset if_else for_loop"
    bound = circuit if values is None else circuit.assign_parameters(values)
    if bound.parameters:
        names = ", ".join(parameter.name for parameter in bound.parameters)
        raise InputError(f"<circuit>: these parameters need values, from set=: {names}")
    # OpenQASM numbers qubits by their registers, and Qiskit by their places in the circuit.
    flat = QuantumCircuit(QuantumRegister(bound.num_qubits, "qubits_"), bound.clbits, *bound.cregs)
    flat.compose(bound, inplace=True)
    plain = transpile(flat, basis_gates=f"{gates} {others}".split(), optimization_level=0)
    text: str = qasm3.dumps(plain, disable_constants=True)
    if not plain.global_phase:
        return text
    # After the last include, where it precedes any measurement.
    end = text.index("\n", text.rindex("include "))
    return f"{text[:end]}\ngphase({float(plain.global_phase)!r});{text[end:]}"
