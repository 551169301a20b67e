"""One case of bench/vqe.py. It checks the answers, and prints its times as JSON."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import noise, primitives

import outcore
import outcore.qiskit

AER_SETTINGS: dict[str, dict[str, int]] = {
    "defaults": {},
    "no fusion": {"fusion_enable": False},
    **{f"fusion {n}": {"fusion_max_qubit": n, "fusion_threshold": 1} for n in (2, 3, 4)},
    "threads within the state": {"statevector_parallel_threshold": 1},
}


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    time.sleep(0.1)  # The other side's threads stop spinning.
    began = time.perf_counter()
    answer = call()
    return time.perf_counter() - began, answer


def in_turns(calls: Sequence[Callable[[], Any]], repeats: int) -> tuple[Any, Any]:
    """The times of each call, and its last answer."""
    turns = [[timed(call) for call in calls] for _ in range(repeats)]
    times = [[turn[n][0] for turn in turns] for n in range(len(calls))]
    return times, [answer for _, answer in turns[-1]]


class Problem:
    """The ground state of a Heisenberg chain in a field."""

    def __init__(self, qubits: int, repeats: int, threads: int) -> None:
        bonds = [(2 * letter, [n, n + 1], 1.0) for n in range(qubits - 1) for letter in "XYZ"]
        field = [("Z", [n], 0.5) for n in range(qubits)]
        self.hamiltonian = SparsePauliOp.from_sparse_list(bonds + field, qubits)
        self.ansatz = efficient_su2(qubits, reps=3)
        self.start = np.random.default_rng(0).uniform(-np.pi, np.pi, self.ansatz.num_parameters)
        self.repeats = repeats
        self.options = {"method": "statevector", "device": "CPU", "max_parallel_threads": threads}

    def energy(self, estimator: Any, angles: Any) -> float:
        return float(estimator.run([(self.ansatz, self.hamiltonian, angles)]).result()[0].data.evs)

    def descend(self, estimator: Any, steps: int) -> list[float]:
        """By Spall's SPSA. Returns all the energies that it asked for."""
        dice, angles, energies = np.random.default_rng(1), self.start, []
        for _ in range(steps):
            shift = dice.choice([-0.1, 0.1], len(angles))
            energies += [self.energy(estimator, angles + way) for way in (shift, -shift)]
            angles = angles - (energies[-2] - energies[-1]) * shift
        return energies

    def race(
        self, kind: str, trial: Callable[[Any], Any], work: Callable[[Any], Any], **options: Any
    ) -> tuple[dict[str, Any], Any]:
        """The `trial` warms both primitives of that `kind` up, and picks Aer's fastest setting."""

        def make(module: Any, setting: str) -> Any:
            given = {**self.options, **options, **AER_SETTINGS[setting]}
            return getattr(module, kind)(options={"backend_options": given})

        ours = make(outcore.qiskit, "defaults")
        trial(ours)
        best = min(AER_SETTINGS, key=lambda name: timed(partial(trial, make(primitives, name)))[0])
        calls = [partial(work, each) for each in (ours, make(primitives, best))]
        seconds, answers = in_turns(calls, self.repeats)
        return {"seconds": seconds, "setting": best}, answers


def time_loop(problem: Problem, steps: int) -> dict[str, Any]:
    def try_out(estimator: Any) -> None:
        for _ in range(max(1, steps // 4)):
            problem.energy(estimator, problem.start)

    report, energies = problem.race("EstimatorV2", try_out, partial(problem.descend, steps=steps))
    np.testing.assert_allclose(energies[0], energies[1], atol=1e-8)
    return report


def time_gradient(problem: Problem, _: int) -> dict[str, Any]:
    def run(angles: Any, gradient: bool) -> outcore.CircuitResult:
        return outcore.circuit(
            problem.ansatz,
            parameters=angles,
            observable=problem.hamiltonian,
            gradient=gradient,
            device="cpu",
        )

    way = np.random.default_rng(1).normal(size=len(problem.start))
    above, below = run([problem.start + 1e-5 * way, problem.start - 1e-5 * way], False).values[:, 0]
    calls = [partial(run, [problem.start], gradient) for gradient in (True, False)]
    seconds, (result, _) = in_turns(calls, problem.repeats)
    np.testing.assert_allclose(result.gradients[0, 0] @ way, (above - below) / 2e-5, atol=1e-5)
    return {"seconds": seconds, "parameters": len(way)}


def time_noise(problem: Problem, shots: int) -> dict[str, Any]:
    model, relaxation = noise.NoiseModel(), noise.thermal_relaxation_error(100, 80, 0.3)
    model.add_all_qubit_quantum_error(noise.depolarizing_error(0.001, 1), ["ry", "rz"])
    of_pairs = noise.depolarizing_error(0.01, 2).compose(relaxation.expand(relaxation))
    model.add_all_qubit_quantum_error(of_pairs, "cx")
    model.add_all_qubit_readout_error([[0.99, 0.01], [0.03, 0.97]])
    # With small angles, the share of ones is mostly the noise's doing.
    pub = problem.ansatz.measure_all(inplace=False), problem.start / 50

    def count_ones(sampler: Any, shots: int) -> Any:
        return sampler.run([pub], shots=shots).result()[0].data.meas.bitcount()

    trial, work = (partial(count_ones, shots=each) for each in (shots // 10, shots))
    report, (ours, theirs) = problem.race("SamplerV2", trial, work, noise_model=model)
    error = np.sqrt((ours.var() + theirs.var()) / shots)
    np.testing.assert_allclose(ours.mean(), theirs.mean(), atol=5 * error)
    return report


if __name__ == "__main__":
    case = {"loop": time_loop, "gradient": time_gradient, "noise": time_noise}[sys.argv[1]]
    qubits, count, repeats, threads = map(int, sys.argv[2:])
    print(json.dumps(case(Problem(qubits, repeats, threads), count)))
