#!/usr/bin/python3
"""Times `reconstruct` beside RTK's FDK and ASTRA's back-projection, and on ten times the voxels.

outcore is timed as a whole process from a cold cache, with its output synced. The peers are timed
on arrays in memory. RTK takes a quarter of an hour. Run it while nothing else does.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import (
    BUILD,
    CORES,
    MIB,
    MISSED,
    ROOT,
    Figure,
    Run,
    install_peers,
    median_seconds,
    outcore,
    require,
    row,
    with_peak,
)

PEERS = "itk-rtk", "astra-toolbox"
CASES = "cone", "parallel", "larger"


def run_peer(python: Path, *words: object) -> Any:
    script = ROOT / "bench" / "tomography" / "with_peers.py"
    printed = subprocess.check_output([python, script, str(CORES), *map(str, words)], text=True)
    return json.loads(printed.splitlines()[-1])


def run_ours(folder: Path, *options: object) -> Run:
    output = folder / "volume.npy"
    output.unlink(missing_ok=True)
    place = "--device", "cpu", "--scratch", folder
    return outcore("reconstruct", folder / "scan.npy", "-o", output, *place, *options)


def write_cone(folder: Path, side: int, views: int) -> tuple[object, ...]:
    """Returns the options of its geometry. The fan is 14 degrees wide."""
    cone = "--source-distance", 4 * side, "--detector-distance", 6 * side, "--pixel", 1.5
    outcore("generate", "phantom", side, "--views", views, *cone, "-o", str(folder / "scan.npy"))
    return cone


def require_agreement(ours: Any, theirs: Any, peer: str, tolerance: float) -> None:
    """Of some slices, inside the circle that all views see."""
    side = ours.shape[-1]
    inside = np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) < 0.48 * side
    difference = np.linalg.norm((ours - theirs)[:, inside]) / np.linalg.norm(theirs[:, inside])
    print(f"outcore's volume differs from {peer}'s by {difference:.1e} of its norm")
    require(bool(difference < tolerance), f"outcore's volume is not {peer}'s")


def rate_of(updates: int, seconds: float) -> str:
    return f"{updates / seconds / 1e9:.2g} billion updates a second"


def budget_for(side: int) -> tuple[str, str]:
    return "--memory", f"{max(4 * side**3 // 5 // MIB, 32)}M"


def compare_cone(folder: Path, options: argparse.Namespace) -> bool:
    side, views, budget = options.side, options.views, budget_for(options.side)
    cone = write_cone(folder, side, views)
    unbounded: list[Run] = []
    bounded: list[Run] = []
    for _ in range(options.repeats):
        unbounded.append(run_ours(folder, *cone))
        bounded.append(run_ours(folder, *cone, *budget))
    ratio = Figure(median_seconds(bounded) / median_seconds(unbounded), "of its time", 1.15)
    case = f"FDK, {side}³ from {views} views, at {budget[1]}, a fifth of the volume"
    is_met = row(case, with_peak(bounded), f"no budget: {with_peak(unbounded)}", ratio)
    if options.no_peers:
        return is_met
    theirs = folder / "theirs.npy"
    peer = run_peer(options.python, "rtk", folder / "scan.npy", theirs, *cone[1::2])
    slices = slice(side // 16, -side // 16, side // 16)
    require_agreement(
        np.load(folder / "volume.npy", "r")[slices], np.load(theirs, "r")[slices], "RTK", 0.01
    )
    theirs.unlink()
    ours = median_seconds(bounded)
    speedup = Figure(peer["seconds"] / ours, "times as fast", at_least=10, style=".0f")
    beside = f"RTK {peer['version']}, all in memory: {peer['seconds']:.0f} s"
    return row("the same", rate_of(side**3 * views, ours), beside, speedup) and is_met


def compare_parallel(folder: Path, options: argparse.Namespace) -> bool:
    side, views, slices = 2 * options.side, options.views * 5 // 4, 64
    # A disc and a smaller one inside it, which moves from slice to slice.
    angles = np.linspace(0, np.pi, views, endpoint=False)[:, None, None]
    across = np.linspace(-1, 1, side)
    moved = across - np.linspace(0.2, 0.5, slices)[:, None] * np.cos(angles - 1)
    chords = (np.sqrt(np.maximum(r * r - u * u, 0)) for r, u in ((0.9, across), (0.3, moved)))
    np.save(folder / "scan.npy", sum(chords).astype(np.float32))
    runs = [run_ours(folder) for _ in range(options.repeats)]
    # ASTRA takes one slice at a time, so a few tell the time of all.
    theirs = folder / "theirs.npy"
    peer = run_peer(options.python, "astra", folder / "scan.npy", theirs)
    require_agreement(np.load(folder / "volume.npy", "r")[:CORES], np.load(theirs), "ASTRA", 0.05)
    seconds = peer["seconds"] * slices / CORES
    speedup = Figure(seconds / median_seconds(runs), "times as fast", at_least=5, style=".0f")
    beside = f"ASTRA {peer['version']}: {seconds:.0f} s, going by a slice on each core"
    case = f"parallel beam, {slices} slices of {side}² from {views} views"
    return row(case, with_peak(runs), beside, speedup)


def compare_larger(folder: Path, options: argparse.Namespace) -> bool:
    """Half of the views keep the files small. They leave each update more of the writing."""
    views, budget = options.views // 2, budget_for(options.side)
    side, larger = options.side, round(options.side * 10 ** (1 / 3) + 0.5)
    cone = write_cone(folder, side, views)
    small = [run_ours(folder, *cone, *budget) for _ in range(options.repeats)]
    large = run_ours(folder, *write_cone(folder, larger, views), *budget)
    growth = large.seconds / larger**3 / (median_seconds(small) / side**3)
    return row(
        f"FDK, {larger}³ from {views} views, at {budget[1]}",
        with_peak([large]),
        f"{side}³: {with_peak(small)}",
        Figure(growth, "of its time for each update", 1.25),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=512)
    parser.add_argument("--views", type=int, default=720)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--no-peers", action="store_true", help="leave RTK out")
    parser.add_argument("--python", type=Path, help="one that has the peers already")
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    options = parser.parse_args()
    if options.python is None:
        options.python = BUILD / "scan-peers" / "bin" / "python"
        install_peers(options.python, *PEERS)
    comparisons = dict(zip(CASES, (compare_cone, compare_parallel, compare_larger), strict=True))
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        met = [comparisons[case](Path(folder), options) for case in options.only]
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(main())
