#!/usr/bin/python3
"""Times `graph apsp` beside SciPy's `floyd_warshall`, and again with a fifth of its memory.

outcore is timed as a whole process from a cold cache, with its output synced. SciPy is timed on an
array in memory. Run it while nothing else does.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import MIB, MISSED, Figure, Run, median_seconds, outcore, row, with_peak
from scipy.sparse.csgraph import floyd_warshall


def run_ours(folder: Path, *options: str) -> Run:
    output = folder / "distances.npy"
    output.unlink(missing_ok=True)
    place = "--device", "cpu", "--scratch", folder
    return outcore("graph", "apsp", folder / "lengths.npy", "-o", output, *place, *options)


def compare(folder: Path, vertices: int, repeats: int) -> bool:
    # Whole lengths make every sum exact, so the answers must be equal.
    lengths = np.random.default_rng(0).integers(1, 10**6, (vertices, vertices)).astype(float)
    np.save(folder / "lengths.npy", lengths)
    outcore("machine", "--device", "cpu", "--scratch", folder)
    began = time.perf_counter()
    expected = floyd_warshall(lengths)
    peer = time.perf_counter() - began

    fifth = run_ours(folder).peak_bytes // 5 // MIB
    unbounded: list[Run] = []
    bounded: list[Run] = []
    for _ in range(repeats):
        for runs, options in ((unbounded, ()), (bounded, ("--memory", f"{fifth}M"))):
            runs.append(run_ours(folder, *options))
            if not np.array_equal(np.load(folder / "distances.npy"), expected):
                sys.exit("outcore's distances are not SciPy's")

    speedup = Figure(peer / median_seconds(unbounded), "times as fast", at_least=10, style=".0f")
    ratio = Figure(median_seconds(bounded) / median_seconds(unbounded), "of its time", 1.2)
    fast = row(f"{vertices} vertices", with_peak(unbounded, 2), f"SciPy: {peer:.1f} s", speedup)
    return (
        row(f"at {fifth}M, a fifth of that", with_peak(bounded, 2), "the row above", ratio) and fast
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vertices", type=int, default=4096)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        return 0 if compare(Path(folder), options.vertices, options.repeats) else MISSED


if __name__ == "__main__":
    sys.exit(main())
