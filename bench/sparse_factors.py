#!/usr/bin/python3
"""Times sparse factors beside CHOLMOD, MUMPS and SciPy's splu.

CHOLMOD and MUMPS are the system's, through PETSc: apt install petsc-dev. `--only beyond` factors a
bar whose factors take 36 GiB, which is not part of the table. Run it while nothing else does.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from harness import (
    CORES,
    MIB,
    MISSED,
    ROOT,
    Figure,
    Run,
    measure,
    outcore,
    require,
    row,
    with_peak,
)
from sparse import build_petsc_peer

sys.path.append(str(ROOT / "tests" / "cli"))
import hard_systems as hard

PEERS = {
    "CHOLMOD": ("cholmod",),
    "MUMPS": ("mumps",),
    "MUMPS out of core": ("mumps", "-mat_mumps_icntl_22", "1"),
}


def solve(folder: Path, a: sp.csr_matrix, repeats: int, *options: object) -> list[Run]:
    """Leaves the matrix in a.npz."""
    path, x = folder / "a.npz", folder / "x.npy"
    sp.save_npz(path, a, compressed=False)
    place = "-o", str(x), "--device", "cpu", "--scratch", folder
    runs = [outcore("solve", path, *place, *options) for _ in range(repeats)]
    error = hard.componentwise_error(a, np.load(x), a @ np.ones(a.shape[0]))
    require(error < 1e-12, f"the backward error is {error}")
    return runs


def fastest(runs: list[Run]) -> float:
    return min(run.seconds for run in runs)


def poisson(folder: Path, scale: float, repeats: int) -> bool:
    side = round(80 * scale ** (1 / 3))
    a = hard.laplacian(side, side, side)
    runs = solve(folder, a, repeats, "--method", "sparse", "--memory", "500M")
    program = build_petsc_peer()
    peers = {}
    for name, (package, *options) in PEERS.items():
        words = "-pc_type", "cholesky", "-pc_factor_mat_solver_type", package, *options
        place = "-mat_mumps_ooc_tmpdir", folder
        peers[name] = measure([program, str(side), *words, *place], [])
        require(peers[name].report["residual"] < 1e-8, f"{name} has not solved it")
    beside = "; ".join(
        f"{name}: {run.report['seconds']:.1f} s, {run.peak_bytes / MIB:.0f} MiB"
        for name, run in peers.items()
    )
    best = min(run.report["seconds"] for run in peers.values())
    size = runs[0].report["plan"]["factors"]["bytes"] / MIB / 1024
    figure = Figure(fastest(runs) / best, "times as long as the fastest", at_most=0.75)
    title = f"Cholesky of Poisson {side}³, {size:.1f} GiB of factors, at 500M"
    return row(title, with_peak(runs), beside, figure)


def planes(folder: Path, scale: float, repeats: int) -> bool:
    cells, points = (round(side * scale**0.5) for side in (260, 450))
    cases = {"Stokes": hard.stokes(cells, cells), "Helmholtz": hard.helmholtz(points, points)}
    met = True
    for name, a in cases.items():
        runs = solve(folder, a, repeats, "--memory", "250M")
        script = ROOT / "bench" / "sparse" / "with_splu.py"
        peers = [measure([sys.executable, script, folder / "a.npz"], [], CORES) for _ in runs]
        seconds = min(peer.report["seconds"] for peer in peers)
        beside = f"`splu`: {seconds:.2f} s, {peers[0].peak_bytes / MIB:.0f} MiB"
        figure = Figure(fastest(runs) / seconds, "times as long", at_most=0.5)
        title = f"2D {name}, {a.shape[0]:,} unknowns, by default settings at 250M"
        met &= row(title, with_peak(runs, 2), beside, figure)
    return met


def beyond(folder: Path, scale: float, _: int) -> bool:
    a = hard.convection(round(3200 * scale), 40, 40)
    (run,) = solve(folder, a, 1, "--method", "sparse", "--memory", "4G")
    print(run.report, file=sys.stderr)
    size = run.report["plan"]["factors"]["bytes"] / MIB / 1024
    return row(f"LU of a bar, {a.shape[0]:,} unknowns, {size:.1f} GiB of factors", with_peak([run]))


def main() -> int:
    cases = {case.__name__: case for case in (poisson, planes, beyond)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=cases, default=["poisson", "planes"])
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    parser.add_argument("--scale", type=float, default=1, help="of the numbers of unknowns")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        met = [cases[name](Path(folder), options.scale, options.repeats) for name in options.only]
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(main())
