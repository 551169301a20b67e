"""One case of bench/small_calls.py. It checks the answer, and prints its figures as JSON."""

import json
import re
import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import outcore

DICE = np.random.default_rng(0)
ORDER, CHUNK = 10_000, 1000


def milliseconds(*calls: Callable[[], Any], turns: int) -> dict[str, list[float]]:
    """The median of each, after one call that may import and cache."""
    ours, peers = (call() for call in calls)
    np.testing.assert_allclose(ours, peers, atol=1e-9)
    times = (timeit.repeat(call, number=1, repeat=turns) for call in calls)
    return {"milliseconds": [1000 * statistics.median(each) for each in times]}


def time_solve() -> dict[str, list[float]]:
    a, b = DICE.random((50, 50)), DICE.random(50)
    return milliseconds(lambda: outcore.solve(a, b), lambda: np.linalg.solve(a, b), turns=500)


def time_circuit(is_random: bool) -> dict[str, list[float]]:
    from qiskit import QuantumCircuit
    from qiskit.circuit.random import random_circuit
    from qiskit.quantum_info import Statevector

    circuit = random_circuit(12, 20, max_operands=2, seed=0) if is_random else QuantumCircuit(12)
    for _ in range(0 if is_random else 10):
        for qubit in range(12):
            circuit.ry(DICE.random(), qubit)
            circuit.rz(DICE.random(), qubit)
        circuit.cx(range(11), range(1, 12))
    return milliseconds(
        lambda: outcore.circuit(circuit, state=True).state,
        lambda: Statevector(circuit).data,
        turns=50,
    )


def counter(file: str, key: str) -> int:
    return int(re.findall(rf"^{key}:\s*(\d+)", Path(f"/proc/self/{file}").read_text(), re.M)[0])


def use_zarr(case: str, store: str) -> dict[str, float]:
    import zarr

    strips = [slice(start, start + CHUNK) for start in range(0, ORDER, CHUNK)]
    if case == "write":
        new = zarr.create_array(store, shape=(ORDER, ORDER), chunks=(CHUNK, CHUNK), dtype="f8")
        for strip in strips:
            new[strip] = DICE.integers(0, 1000, (CHUNK, ORDER)) / 8
        return {}
    a, x = zarr.open(store, mode="r"), DICE.random(ORDER)
    Path("/proc/self/clear_refs").write_text("5")
    resident, written = counter("status", "VmRSS"), counter("io", "write_bytes")
    began = timeit.default_timer()
    if case == "product":
        y = outcore.matmul(a, x, memory="120M")
    else:
        y = np.concatenate([a[strip] @ x for strip in strips])
    figures = {
        "seconds": timeit.default_timer() - began,
        "added_bytes": 1024 * (counter("status", "VmHWM") - resident),
        "written_bytes": counter("io", "write_bytes") - written,
    }
    np.testing.assert_allclose(y[strips[-1]], a[strips[-1]] @ x)
    return figures


if __name__ == "__main__":
    if len(sys.argv) > 2:
        print(json.dumps(use_zarr(*sys.argv[1:])))
    elif sys.argv[1] == "solve":
        print(json.dumps(time_solve()))
    else:
        print(json.dumps(time_circuit(sys.argv[1] == "random-circuit")))
