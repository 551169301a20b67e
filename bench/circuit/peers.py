"""Simulates an OpenQASM 2 file in single precision with qsim or Aer, and prints the seconds of the
simulation alone and the probability of one string of bits."""

import json
import math
import sys
import time
from typing import Any

import cirq
import qsimcirq
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator


def as_cirq(operation: Any) -> Any:
    if operation.name == "cp":
        return cirq.CZPowGate(exponent=float(operation.params[0]) / math.pi)
    named = {"cx": cirq.CNOT, "cz": cirq.CZ, "swap": cirq.SWAP, "h": cirq.H}
    return named.get(operation.name) or cirq.MatrixGate(operation.to_matrix(), qid_shape=(2,))


def with_qsim(circuit: Any, bits: str, fusion: int, threads: int) -> tuple[float, complex]:
    qubits = cirq.LineQubit.range(circuit.num_qubits)[::-1]
    translated = cirq.Circuit(
        as_cirq(each.operation)(*(qubits[circuit.find_bit(q).index] for q in each.qubits))
        for each in circuit.data
    )
    simulator = qsimcirq.QSimSimulator(
        qsimcirq.QSimOptions(max_fused_gate_size=fusion, cpu_threads=threads),
        circuit_memoization_size=1,
    )
    # The first call translates the circuit, and the second finds that done.
    for _ in range(2):
        began = time.perf_counter()
        amplitude = simulator.compute_amplitudes(translated, [int(bits, 2)])[0]
    return time.perf_counter() - began, amplitude


def with_aer(circuit: Any, bits: str, fusion: int, threads: int) -> tuple[float, complex]:
    circuit.save_amplitudes([int(bits, 2)])
    simulator = AerSimulator(
        method="statevector",
        precision="single",
        max_parallel_threads=threads,
        fusion_max_qubit=fusion,
    )
    result = simulator.run(circuit, shots=1).result()
    return result.results[0].time_taken, result.data(0)["amplitudes"][0]


def main() -> None:
    peer, path, bits, fusion, threads = sys.argv[1:]
    circuit = QuantumCircuit.from_qasm_file(path).remove_final_measurements(inplace=False)
    simulate = with_qsim if peer == "qsim" else with_aer
    seconds, amplitude = simulate(circuit, bits, int(fusion), int(threads))
    print(json.dumps({"seconds": seconds, "probability": float(abs(amplitude) ** 2)}))


if __name__ == "__main__":
    main()
