"""A job for each family of GPU kernels, with about as many bytes of data as are asked for."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import ROOT, Run

from .session import Session
from .table import Failure


@dataclass(frozen=True)
class Job:
    name: str
    words: tuple[object, ...]
    data_bytes: int
    answer: Callable[[Any], float]  # A figure of the `result`, on which all runs must agree.
    tolerance: float
    swept_bytes: int = 0  # What moves through memory, if each step makes one pass over the data.

    def require_agreement(self, first: Run, second: Run) -> None:
        a, b = (self.answer(run.report["result"]) for run in (first, second))
        if not math.isclose(a, b, rel_tol=self.tolerance):
            raise Failure(f"two runs gave different answers: {a} and {b}")


def solve(session: Session, data_bytes: int, kind: str, folder: Path | None = None) -> Job:
    order, path = math.isqrt(data_bytes // 8), (folder or session.folder) / "matrix.npy"
    session.outcore("generate", kind, order, "-o", path)
    name = f"{'Cholesky' if kind == 'spd' else 'LU'}, N = {order}"
    return Job(name, ("solve", path), data_bytes, lambda result: result["log_abs_det"], 1e-9)


def cholesky(session: Session, data_bytes: int) -> Job:
    return solve(session, data_bytes, "spd")


def lu(session: Session, data_bytes: int) -> Job:
    return solve(session, data_bytes, "general")


def stencil(session: Session, data_bytes: int, steps: int = 8) -> Job:
    side, program = round((data_bytes / 4) ** (1 / 3)), ROOT / "bench/stencil/heat3d.stencil"
    return Job(
        f"heat flow, side {side}, {steps} steps",
        ("stencil", program, "--set", f"n={side}", "--steps", steps),
        4 * side**3,
        lambda result: result["fields"]["u"]["sum"],
        1e-6,
        swept_bytes=steps * 8 * side**3,
    )


def circuit(session: Session, data_bytes: int, layers: int = 4) -> Job:
    """Each layer pairs the qubits at random, as a quantum volume circuit does."""
    qubits, dice = int(math.log2(data_bytes // 8)), random.Random(0)
    lines = [f'OPENQASM 2.0; include "qelib1.inc"; qreg q[{qubits}]; h q;']
    for _ in range(layers):
        order = dice.sample(range(qubits), qubits)
        for a, b in zip(order[::2], order[1::2], strict=False):
            lines += [f"u3({dice.uniform(0, 3)},{dice.uniform(0, 6)},1) q[{n}];" for n in (a, b)]
            lines.append(f"cx q[{a}],q[{b}];")
    (session.folder / "circuit.qasm").write_text("\n".join(lines))
    return Job(
        f"a circuit of {qubits} qubits, {layers} layers",
        ("circuit", "circuit.qasm", "--precision", "single", "--top", 1),
        8 << qubits,
        lambda result: max(result["top"].values()),
        1e-2,
        swept_bytes=layers * (qubits // 2) * (16 << qubits),
    )


def conjugate_gradients(session: Session, data_bytes: int, iterations: int = 5) -> Job:
    row_bytes = 106  # Of the matrix as outcore holds it, and of six vectors.
    side = round((data_bytes / row_bytes) ** (1 / 3))
    session.outcore("generate", "poisson3d", side, "-o", "poisson.npz")
    limit = "--max-iterations", iterations, "--keep-unconverged", "--quiet"
    return Job(
        f"CG on Poisson {side}³, {iterations} iterations",
        ("solve", "poisson.npz", "--method", "cg", *limit),
        row_bytes * side**3,
        lambda result: result["residual"],
        1e-3,
        swept_bytes=iterations * row_bytes * side**3,
    )


def shortest_paths(session: Session, data_bytes: int) -> Job:
    scale = int(math.log2(data_bytes // 8)) // 2
    session.outcore("generate", "rmat", scale, "-o", "edges.txt")
    return Job(
        f"shortest paths, R-MAT {scale}",
        ("graph", "apsp", "edges.txt"),
        8 << 2 * scale,
        lambda result: result["reachable_pairs"],
        0,
    )


def cone_beam(session: Session, data_bytes: int) -> Job:
    """The part `scans` compares the volumes themselves."""
    side = round((data_bytes / 4) ** (1 / 3))
    cone = "--source-distance", 4 * side, "--detector-distance", 6 * side
    session.outcore("generate", "phantom", side, "--views", side, *cone, "-o", "scan.npy")
    return Job(
        f"FDK, {side}³ from {side} views",
        ("reconstruct", "scan.npy", *cone, "-o", "volume.npy"),
        4 * side**3,
        lambda result: result["center"],
        0,
    )


FAMILIES: dict[str, Callable[[Session, int], Job]] = {
    "Cholesky": cholesky,
    "LU": lu,
    "a stencil": stencil,
    "a circuit": circuit,
    "CG": conjugate_gradients,
    "shortest paths": shortest_paths,
    "a CT scan": cone_beam,
}
