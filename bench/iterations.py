#!/usr/bin/python3
"""Times CG with multigrid beside BoomerAMG, `outcore.operator` beside SciPy's product, and many
right-hand sides.

It needs `scripts/build --tests`, and PETSc: apt install petsc-dev. The inputs take 3 GB, and stay
in outcore-sparse-inputs. Run it while nothing else does.
"""

import os
import statistics
import sys
from pathlib import Path

import numpy as np
from harness import (
    BUILD,
    CORES,
    ROOT,
    Figure,
    Run,
    install_peers,
    measure,
    require,
    row,
    spread,
)
from sparse import Bench, build_petsc_peer, require_same, run_cases

PYTHON = Path(os.environ.get("OUTCORE_PEERS", BUILD / "sparse-peers" / "bin" / "python"))
AMG = "--method", "cg", "--preconditioner", "amg"
# The usual settings for three dimensions, with the fastest of the smoothers that were tried.
TUNING = {
    "coarsen_type": "HMIS",
    "interp_type": "ext+i",
    "P_max": 4,
    "agg_nl": 1,
    "no_CF": "true",
    "relax_type_down": "SOR/Jacobi",
    "relax_type_up": "backward-SOR/Jacobi",
}


def poisson(bench: Bench, full_side: int) -> tuple[int, Path]:
    side = round(full_side * bench.scale ** (1 / 3))
    return side, bench.converted("poisson3d", side, ".npz")


def iterations_of(run: Run) -> int:
    return int(run.report["result"]["iterations"])


def multigrid(bench: Bench) -> bool:
    side, matrix = poisson(bench, 160)
    ranks = "mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "-n", str(CORES)
    command: list[str | Path] = [*ranks, build_petsc_peer(), str(side), "-pc_type", "hypre"]
    for name, value in TUNING.items():
        command += f"-pc_hypre_boomeramg_{name}", str(value)
    ours, theirs = [], []
    for _ in range(bench.repeats):
        peer, run = measure(command, [], threads=1).report, bench.ours("solve", matrix, *AMG)
        require_same("the nonzeros", run.report["result"]["nonzeros"], peer["nonzeros"])
        residual = max(run.report["result"]["residual"], peer["residual"])
        require(residual <= 1e-8, f"a residual is {residual}")
        ours.append(run.seconds)
        theirs.append(peer["seconds"])
    return row(
        f"CG with multigrid on Poisson {side}³",
        f"{spread(ours)}, {iterations_of(run)} iterations",
        f"BoomerAMG: {spread(theirs)}, {peer['iterations']} iterations",
        Figure(statistics.median(ours) / statistics.median(theirs), "of its time", 0.5),
    )


def growth(bench: Bench) -> bool:
    (small, few), (large, many) = (
        (side, iterations_of(bench.ours("solve", matrix, *AMG)))
        for side, matrix in (poisson(bench, 64), poisson(bench, 256))
    )
    figure = Figure(many / few, "times as many", 1.5)
    return row(f"its iterations on Poisson {large}³", str(many), f"on {small}³: {few}", figure)


def products(bench: Bench) -> bool:
    if "OUTCORE_PEERS" not in os.environ:
        install_peers(PYTHON, "scipy==1.17.1", "threadpoolctl")
    os.environ["PYTHONPATH"] = str(BUILD / "python")
    script, rows = ROOT / "bench" / "python" / "each_product.py", round(1e6 * bench.scale)
    met = []
    for kind, title in ("poisson", "Poisson"), ("scattered", "16 random entries a row"):
        found = measure([PYTHON, script, kind, str(rows)], []).report
        for case, (ours, peer) in found.items():
            first = case == "product"
            name = f"a product by `operator`, {rows:,} rows, {title}" if first else "its adjoint's"
            figure = Figure(ours / peer, "of its time", 1 if first else None)
            met.append(row(name, f"{ours:.1f} ms", f"SciPy: {peer:.1f} ms", figure))
    return all(met)


def columns(bench: Bench) -> bool:
    side, matrix = poisson(bench, 28)
    seconds = []
    for count in 100, 1000:
        b = bench.folder / "columns.npy"
        np.save(b, np.random.default_rng(0).random((side**3, count)))
        seconds.append(bench.ours("solve", matrix, b, "--method", "cg").seconds)
        b.unlink()
    return row(
        f"CG with 1000 right-hand sides on Poisson {side}³",
        f"{seconds[1]:.1f} s",
        f"with 100: {seconds[0]:.2f} s",
        Figure(seconds[1] / seconds[0], "times as long", style=".1f"),
    )


if __name__ == "__main__":
    sys.exit(run_cases(__doc__, multigrid, growth, products, columns))
