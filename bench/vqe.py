#!/usr/bin/env python3
"""Times a VQE loop with outcore's estimator and with Qiskit Aer's, then a gradient and noisy shots.

Needs `scripts/build --tests`. Run it while nothing else does.
"""

import argparse
import os
import statistics
import sys
from pathlib import Path
from typing import Any

from harness import BUILD, CORES, MISSED, ROOT, Figure, install_peers, measure, row, spread

PYTHON = Path(os.environ.get("OUTCORE_PEERS", BUILD / "vqe-peers" / "bin" / "python"))
SCRIPT = ROOT / "bench" / "circuit" / "beside_aer.py"


def run_case(case: str, qubits: int, count: int, repeats: int) -> Any:
    return measure([PYTHON, SCRIPT, case, *map(str, (qubits, count, repeats, CORES))], []).report


def beside_aer(title: str, report: Any, target: float | None) -> bool:
    ours, theirs = report["seconds"]
    ratio = statistics.median(theirs) / statistics.median(ours)
    return row(
        title,
        spread(ours, digits=2),
        f"Aer, {report['setting']}: {spread(theirs, digits=2)}",
        Figure(ratio, "times as fast", at_least=target, style=".1f"),
    )


def beside_energy(qubits: int, repeats: int) -> bool:
    report = run_case("gradient", qubits, 1, repeats)
    gradient, energy = report["seconds"]
    return row(
        f"the energy and its {report['parameters']} derivatives, {qubits} qubits",
        spread(gradient, digits=2),
        f"the energy alone: {spread(energy, digits=2)}",
        Figure(statistics.median(gradient) / statistics.median(energy), "of its time", style=".1f"),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    if "OUTCORE_PEERS" not in os.environ:
        install_peers(PYTHON, "qiskit==2.2.3", "qiskit-aer==0.18.4", "threadpoolctl")
    os.environ["PYTHONPATH"] = str(BUILD / "python")

    met = []
    for qubits, steps in (12, 50), (22, 2):
        report = run_case("loop", qubits, steps, repeats)
        met.append(beside_aer(f"{2 * steps} energies, {qubits} qubits", report, 2))
    met.append(beside_energy(22, repeats))
    met.append(beside_aer("500 noisy shots, 12 qubits", run_case("noise", 12, 500, repeats), None))
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(main())
