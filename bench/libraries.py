#!/usr/bin/env python3
"""Times the Python package beside Dask and the command line, and the perceptron out of core.

Needs `scripts/build --tests` and 30 GiB of disk. Run it while nothing else does.
"""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import (
    BUILD,
    MIB,
    MISSED,
    ROOT,
    Figure,
    Run,
    install_peers,
    measure,
    median_seconds,
    outcore,
    require,
    row,
    with_peak,
)

ORDER = 16384
# The solve's times spread more widely than its target.
TURNS = {"solve": 8, "product": 2}
SCRIPTS = ROOT / "bench" / "python"
PYTHON = BUILD / "dask-peer" / "bin" / "python"


def require_right(case: str, a: Path, b: Path, out: Path) -> None:
    left, right, result = (np.load(path, "r") for path in (a, b, out))
    probe = np.random.default_rng(0).random(ORDER)
    sides = (
        (left @ (right @ probe), result @ probe) if case == "product" else (left @ result, right)
    )
    if not np.allclose(*sides, rtol=1e-8, atol=1e-5):
        sys.exit(f"the {case} is wrong")
    out.unlink()


def beside_dask(case: str, folder: Path, turns: int) -> bool:
    install_peers(PYTHON, "dask[array,distributed]==2025.11.0", "scipy", "threadpoolctl")
    a, b, out = folder / "a.npy", folder / "b.npy", folder / "out.npy"
    outcore("generate", "spd", ORDER, "-o", str(a))
    if case == "product":
        outcore("generate", "general", ORDER, "-o", str(b))
    else:
        np.save(b, np.random.default_rng(0).random(ORDER))

    def checked(*command: object) -> Run:
        run = measure(list(map(str, command)), [a, b], threads=1)
        require_right(case, a, b, out)
        return run

    def in_python(script: str, *more: object) -> Run:
        """Without the imports."""
        run = checked(PYTHON, SCRIPTS / script, case, a, b, out, *more)
        return replace(run, seconds=run.report["seconds"])

    words = ["matmul"] if case == "product" else ["solve", "--method", "cholesky"]
    options = "-o", out, "--memory", "1G", "--scratch", folder, "--device", "cpu", "--json"
    package, command = [], []
    for turn in range(2 * turns):
        if turn % 4 in (0, 3):  # Each goes first as often as the other.
            package.append(in_python("with_outcore.py"))
        else:
            command.append(checked(BUILD / "outcore", *words, a, b, *options))
    require(all(run.peak_bytes <= 2**30 for run in package), "the package took over 1 GiB")
    peers = {chunk: in_python("with_dask.py", chunk) for chunk in (1024, 2048, 4096)}
    best = min(peers, key=lambda chunk: peers[chunk].seconds)
    ours = median_seconds(package)
    met = row(
        f"{case} from Python, N = {ORDER}, at 1G",
        with_peak(package),
        f"Dask, chunks of {best}: {with_peak([peers[best]])}",
        Figure(ours / peers[best].seconds, "of its time", 1),
    )
    figure = Figure(ours / median_seconds(command), "of its time", 1.03)
    return row("", "", f"the command line: {with_peak(command)}", figure) and met


def perceptron(repeats: int) -> bool:
    """16 layers of width 2048 have 1 GiB of weights, moments and activations."""
    rounds = [
        [
            measure([BUILD / "mlp", memory, "16", "2048", "3", "cpu"], [])
            for memory in ("4G", "204M")
        ]
        for _ in range(repeats)
    ]
    whole, fifth = map(list, zip(*rounds, strict=True))
    if any(run.report["losses"] != whole[0].report["losses"] for run in whole + fifth):
        sys.exit("the losses differ")
    require(all(run.peak_bytes <= 204 * MIB for run in fifth), "the perceptron broke its budget")
    figure = Figure(median_seconds(fifth) / median_seconds(whole), "of its time", 1.15)
    return row("the perceptron at 204M", with_peak(fifth), f"in memory: {with_peak(whole)}", figure)


def main() -> int:
    cases = "perceptron", "solve", "product"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default="/var/tmp", help="on the disk to measure")
    parser.add_argument("--only", choices=cases, nargs="+", default=cases)
    parser.add_argument("--repeats", type=int, default=3, help="of the perceptron")
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = str(BUILD / "python")
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        os.environ["TMPDIR"] = folder
        outcore("machine")
        met = [
            perceptron(options.repeats)
            if case == "perceptron"
            else beside_dask(case, Path(folder), TURNS[case])
            for case in options.only
        ]
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(main())
