#!/usr/bin/python3
"""Times `outcore stencil` beside plain OpenMP loops and Devito, and checks the lid-driven cavity.

outcore is timed as a whole process with its kernels cached; the peers time their steps alone.
Devito is installed from PyPI into build/devito. Run it while nothing else does.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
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
    row,
    spread,
    with_peak,
)

HERE = ROOT / "bench" / "stencil"
DEVITO = BUILD / "devito" / "bin" / "python"


@dataclass(frozen=True)
class Case:
    name: str
    side: int
    steps: int
    target: float
    budget_mib: int | None = None


CASES = (
    Case("heat2d", 8192, 512, 2.5),
    Case("heat3d", 512, 256, 2),
    Case("wave3d", 384, 256, 1.3),
    Case("heat3d", 640, 128, 1, budget_mib=400),
)


def compare(case: Case, folder: Path, repeats: int) -> bool:
    loops = folder / "plain_loops"
    flags = "-std=c++20", "-O3", "-march=native", "-fopenmp", f"-DN={case.side}"
    subprocess.run(["c++", *flags, HERE / "plain_loops.cpp", "-o", loops], check=True)
    peers: dict[str, list[str | Path]] = {"plain loop": [loops, case.name, str(case.steps)]}
    words = ["stencil", HERE / f"{case.name}.stencil", "--set", f"n={case.side}"]
    words += ["--steps", case.steps, "--device", "cpu", "--scratch", folder]
    if case.budget_mib:
        words += ["--memory", f"{case.budget_mib}M"]
    else:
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
    parser.add_argument("--only", type=int, help="the case of this side")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    options = parser.parse_args()
    install_peers(DEVITO, "devito==4.8.23")
    outcore("machine", "--device", "cpu", "--scratch", options.folder)
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        chosen = [case for case in CASES if options.only in (None, case.side)]
        verdicts = [compare(case, Path(name), options.repeats) for case in chosen]
        if options.only in (None, 128):
            verdicts.append(check_cavity(Path(name)))
    return 0 if all(verdicts) else MISSED


if __name__ == "__main__":
    sys.exit(main())
