#!/usr/bin/python3
"""Times mixed precision and LDLT beside plain LU, and predicts LU on a cluster.

Needs 5 GiB of disk. Run it while nothing else does.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import MISSED, ROOT, Figure, Run, median_seconds, outcore, require, row, with_peak

CLUSTER = ROOT / "machines" / "cluster.json"
BUDGET = "400M"


def solve(matrix: Path, *options: str) -> Run:
    place = "--memory", BUDGET, "--device", "cpu", "--scratch", matrix.parent
    run = outcore("solve", matrix, *options, *place)
    require(run.report["result"]["backward_error"] < 1e-13, f"it is wrong: {run.report}")
    require(not run.report["warnings"], f"it fell back: {run.report}")
    return run


def with_error(runs: list[Run]) -> str:
    return f"{with_peak(runs)}, backward error {runs[0].report['result']['backward_error']:.0e}"


def write_indefinite(path: Path, order: int) -> None:
    a = np.random.default_rng(0).uniform(-1, 1, (order, order))
    np.save(path, a + a.T)


def beside_lu(folder: Path, order: int, repeats: int) -> bool:
    """The matrix is symmetric so that all three can take it. LU does the same work on any."""
    write_indefinite(matrix := folder / "a.npy", order)
    ways = ("--method", "lu"), ("--method", "lu", "--precision", "mixed"), ("--method", "ldlt")
    rounds = [[solve(matrix, *way) for way in ways] for _ in range(repeats)]
    double, mixed, ldlt = (list(runs) for runs in zip(*rounds, strict=True))
    met = True
    for title, runs, target in ("dense LU, {}, mixed", mixed, 0.75), ("LDLᵀ, {}", ldlt, None):
        met &= row(
            title.format(f"N = {order}, at {BUDGET}"),
            f"{with_error(runs)}, refinements: {runs[0].report['result']['refinements']}",
            f"LU in double precision: {with_error(double)}",
            Figure(median_seconds(runs) / median_seconds(double), "of its time", target),
        )
    return met


def cluster(folder: Path) -> bool:
    def predicted(nodes: int, order: int, pivoting: str) -> float:
        machine = json.loads(CLUSTER.read_text())
        machine["cluster"]["nodes"] = nodes
        (path := folder / "cluster.json").write_text(json.dumps(machine))
        words = "solve", f"general:{order}", "--method", "lu", "--pivoting", pivoting
        return float(outcore(*words, "--machine", path).report["time"]["predicted_s"])

    alone = min(predicted(1, 50_000, pivoting) for pivoting in ("partial", "tournament"))
    seconds = predicted(64, 400_000, "auto")
    return row(
        "**simulated:** LU on 64 nodes, N = 50,000 √nodes",
        f"64 nodes: {seconds:.1f} s",
        f"1 node, with its faster pivoting: {alone:.1f} s",
        Figure(8 * alone / seconds, "of its rate a node", at_least=0.6, style=".0%"),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default="/var/tmp", help="on the disk to measure")
    parser.add_argument("--only", choices=["timed", "simulated"])
    parser.add_argument("--order", type=int, default=16384)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    met = True
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        if options.only != "simulated":
            outcore("machine", "--device", "cpu", "--scratch", folder)
            met &= beside_lu(Path(folder), options.order, options.repeats)
        if options.only != "timed":
            met &= cluster(Path(folder))
    return 0 if met else MISSED


if __name__ == "__main__":
    sys.exit(main())
