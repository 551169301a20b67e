#!/usr/bin/python3
"""Times `outcore stencil` beside plain OpenMP loops, Devito and lbmpy, and in awkward uses.

outcore is timed as a whole process with its kernels cached; the peers time their steps alone.
Devito and lbmpy are installed from PyPI under build/. Run it while nothing else does.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import stencil_shapes
from harness import (
    BUILD,
    MIB,
    MISSED,
    ROOT,
    Figure,
    Run,
    describe,
    install_peers,
    measure,
    median_seconds,
    outcore,
    require,
    row,
    spread,
    with_peak,
)

HERE = ROOT / "bench" / "stencil"
DEVITO = BUILD / "devito" / "bin" / "python"
LBMPY = BUILD / "lbmpy" / "bin" / "python"


@dataclass(frozen=True)
class Case:
    name: str
    side: int
    steps: int
    target: float
    budget_mib: int | None = None
    has_devito: bool = True


CASES = (
    Case("heat2d", 8192, 512, 2.5),
    Case("heat3d", 512, 256, 2),
    Case("wave3d", 384, 256, 1.3),
    Case("heat3d", 640, 128, 1, budget_mib=400, has_devito=False),
    Case("sine2d", 2048, 128, 4, has_devito=False),
)


def compare(case: Case, folder: Path, repeats: int, with_devito: bool) -> bool:
    loops = folder / "plain_loops"
    flags = "-std=c++20", "-O3", "-march=native", "-fopenmp", f"-DN={case.side}"
    subprocess.run(["c++", *flags, HERE / "plain_loops.cpp", "-o", loops], check=True)
    peers: dict[str, list[str | Path]] = {"plain loop": [loops, case.name, str(case.steps)]}
    words = ["stencil", HERE / f"{case.name}.stencil", "--set", f"n={case.side}"]
    words += ["--steps", case.steps, "--device", "cpu", "--scratch", folder]
    if case.budget_mib:
        words += ["--memory", f"{case.budget_mib}M"]
    if case.has_devito and with_devito:
        install_peers(DEVITO, "devito==4.8.23")
        peers["Devito"] = [
            DEVITO,
            HERE / "with_devito.py",
            case.name,
            str(case.side),
            str(case.steps),
        ]

    outcore(*words)  # Compiles.
    ours: list[Run] = []
    theirs: dict[str, list[float]] = {name: [] for name in peers}
    for _ in range(repeats):
        ours.append(outcore(*words))
        for name, command in peers.items():
            report = measure(command, []).report
            if abs(report["sum"] / ours[-1].report["result"]["fields"]["u"]["sum"] - 1) > 2e-3:
                sys.exit(f"{name} and outcore differ: {report}, {ours[-1].report['result']}")
            theirs[name].append(report["steps_s"])

    title = f"{case.name}, side {case.side}, {case.steps} steps"
    measured = f"{with_peak(ours)}, predicted {ours[0].report['time']['predicted_s']:.1f} s"
    if case.budget_mib:
        title += f", at {case.budget_mib}M"
        measured += f", {ours[0].disk_bytes / MIB:.0f} MiB moved"
    met = True
    for name, times in theirs.items():
        speedup = statistics.median(times) / median_seconds(ours)
        figure = Figure(speedup, "times as fast", at_least=1 if name == "Devito" else case.target)
        met &= row(title, measured, f"{name}: {spread(times)}", figure)
        title = measured = ""
    return met


def compare_lattice(folder: Path, repeats: int) -> bool:
    side, steps = 256, 128
    install_peers(LBMPY, "lbmpy==2.0", "py-cpuinfo")
    words = ["stencil", ROOT / "examples" / "stencil" / "d3q19.stencil", "--set", f"n={side}"]
    words += ["--steps", steps, "--device", "cpu", "--scratch", folder]
    fifth = f"{22 * 4 * side**3 // 5 // MIB}M"
    ours: dict[str, list[Run]] = {"in memory": [], f"at {fifth}, a fifth": []}
    theirs: dict[str, list[float]] = {"aa": [], "pull": []}
    for _ in range(repeats):
        for runs, budget in zip(ours.values(), ([], ["--memory", fifth]), strict=True):
            runs.append(outcore(*words, *budget))
        for pattern, times in theirs.items():
            report = measure(
                [LBMPY, HERE / "with_lbmpy.py", pattern, str(side), str(steps)], []
            ).report
            sums = [runs[-1].report["result"]["fields"]["speed"]["sum"] for runs in ours.values()]
            require(np.allclose(sums, report["sum"], 1e-4), f"lbmpy differs: {report}, {sums}")
            times.append(report["steps_s"])

    def rate(seconds: float) -> str:
        return f"{steps * side**3 / seconds / 1e6:.0f} million updates a second"

    met = True
    for (where, runs), target in zip(ours.items(), (2, 1), strict=True):
        title = f"D3Q19, side {side}, {steps} steps, {where}"
        measured = f"{with_peak(runs)}, {rate(median_seconds(runs))}"
        for pattern, times in theirs.items():
            middle = statistics.median(times)
            figure = Figure(middle / median_seconds(runs), "times as fast", at_least=target)
            met &= row(title, measured, f"lbmpy, `{pattern}`: {spread(times)}", figure)
            title = measured = ""
    return met


def check_cavity(folder: Path) -> bool:
    """Against Ghia, Ghia and Shin, J. Comput. Phys. 48, 1982, at Re = 100."""
    outputs = [word for u in ("ux", "uy") for word in ("--out", f"{u}={folder / u}.npy")]
    program = ROOT / "examples" / "stencil" / "cavity.stencil"
    run = outcore("stencil", program, "--steps", 40000, "--device", "cpu", *outputs)
    u = np.load(folder / "ux.npy")[63:65].mean(axis=0) / 0.1
    v = np.load(folder / "uy.npy")[:, 63:65].mean(axis=1) / 0.1
    published = (
        (u, 0.2813, -0.15662), (u, 0.4531, -0.21090), (u, 0.8516, 0.23151),
        (v, 0.2344, 0.17527), (v, 0.8047, -0.24533),
    )  # fmt: skip
    centres = (np.arange(128) + 0.5) / 128
    worst = max(abs(float(np.interp(at, centres, line)) - value) for line, at, value in published)
    figure = Figure(worst, "of the lid's speed off", 0.01, style=".4f")
    return row("cavity, 128², 40,000 steps", describe([run]), "Ghia, Ghia and Shin", figure)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", help="names such as heat3d-512, d3q19 or narrow")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-devito", action="store_true")
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    options = parser.parse_args()
    comparisons: dict[str, Callable[[Path, int], bool]] = {
        **{
            f"{case.name}-{case.side}": partial(compare, case, with_devito=not options.no_devito)
            for case in CASES
        },
        "d3q19": compare_lattice,
        **stencil_shapes.COMPARISONS,
        "cavity": lambda folder, _: check_cavity(folder),
    }
    if unknown := set(options.only or ()) - set(comparisons):
        parser.error(f"{', '.join(unknown)}: the cases are {', '.join(comparisons)}")
    outcore("machine", "--device", "cpu", "--scratch", options.folder)
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        chosen = options.only or comparisons
        verdicts = [comparisons[case](Path(name), options.repeats) for case in chosen]
    return 0 if all(verdicts) else MISSED


if __name__ == "__main__":
    sys.exit(main())
