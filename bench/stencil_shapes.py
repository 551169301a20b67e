"""The uses of a stencil that tend to be slow, each beside a plain one. stencils.py runs them."""

import os
import random
import statistics
import subprocess
import time
from pathlib import Path

from harness import (
    MIB,
    ROOT,
    Figure,
    Run,
    describe,
    median_seconds,
    outcore,
    row,
    spread,
    with_peak,
)

PLATE = ROOT / "bench" / "stencil" / "plate.stencil"


def run_plate(folder: Path, steps: int, *more: object) -> Run:
    return outcore(
        "stencil", PLATE, "--steps", steps, "--device", "cpu", "--scratch", folder, *more
    )


def compare_narrow_grid(folder: Path, repeats: int) -> bool:
    narrow = "--set", "rows=1000000", "--set", "columns=4"
    turns = [
        (run_plate(folder, 2000, *narrow), run_plate(folder, 2000)) for _ in range(repeats + 1)
    ]
    ours, square = map(list, zip(*turns[1:], strict=True))  # The first turn compiles.
    figure = Figure(median_seconds(ours) / median_seconds(square), "of its time", 2)
    beside = f"2000 × 2000: {describe(square, 2)}"
    return row("heat on 1,000,000 × 4, 2000 steps", describe(ours, 2), beside, figure)


def compare_new_coefficient(folder: Path, repeats: int) -> bool:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "outcore" / "kernels"
    run_plate(folder, 10)
    before = set(cache.iterdir())
    new = [run_plate(folder, 10, "--set", f"r={random.uniform(0.1, 0.2)}") for _ in range(repeats)]
    figure = Figure(len(set(cache.iterdir()) - before), "compilations", 0, style=".0f")
    old = f"the same value: {describe([run_plate(folder, 10) for _ in range(repeats)], 2)}"
    return row("a new `--set` value, 10 steps", describe(new, 2), old, figure)


def seconds_to_write(path: Path, size: int, *flags: str) -> float:
    words = f"of={path}", "bs=4M", f"count={size}", "iflag=count_bytes", "conv=fsync", *flags
    os.sync()
    began = time.perf_counter()
    subprocess.run(["dd", "if=/dev/zero", "status=none", *words], check=True)
    seconds = time.perf_counter() - began
    path.unlink()
    return seconds


def compare_recording(folder: Path, repeats: int) -> bool:
    steps, path = 128, folder / "wavefield.npy"
    size = steps * 2000 * 2000 * 4
    ours: list[Run] = []
    cached, direct = [], []
    for turn in range(repeats + 1):
        run = run_plate(folder, steps, "--out", f"wavefield={path}", "--memory", "400M")
        path.unlink()
        if turn > 0:
            ours.append(run)
            cached.append(seconds_to_write(path, size))
            direct.append(seconds_to_write(path, size, "oflag=direct"))
    best = min(cached, direct, key=statistics.median)
    figure = Figure(median_seconds(ours) / statistics.median(best), "of its time", 1.3)
    title = f"recording {size / MIB:.0f} MiB of 2000 × 2000, at 400M"
    return row(title, with_peak(ours, 2), f"`dd`: {spread(best, digits=2)}", figure)


COMPARISONS = {
    "narrow": compare_narrow_grid,
    "coefficient": compare_new_coefficient,
    "recording": compare_recording,
}
