#!/usr/bin/env python3
"""Times `outcore.numpy` beside Dask, Cubed and numexpr.

Needs `scripts/build --tests` and 62 GiB of disk. Run it while nothing else does.
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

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
    require,
    row,
    with_peak,
)

SCRIPTS = ROOT / "bench" / "python"
PYTHON = Path(os.environ.get("OUTCORE_PEERS", BUILD / "array-peers" / "bin" / "python"))
PEERS = "dask[array]==2026.11.0", "cubed==0.27.0", "zarr==3.1.6", "numexpr==2.14.2", "scipy"
STEPS, BUDGET = 2048, 400 * MIB
# Each job's title, its least speed-up over Dask, and its most traffic in arrays.
JOBS = {
    "means": ("means of u², v² and uv over time", 2, 2),
    "anomaly": ("standardised anomaly, saved", 2, 3),
    "rechunk": ("rechunk to 2048 × 32 × 32", 1.5, 4),
    "spectrum": ("mean power spectrum along time", 2, 3),
    "svd": ("singular values, 512 columns", 2, 1),
}
# It has no FFT, and its singular values take many minutes.
CUBED_JOBS = "means", "anomaly", "rechunk"
MAKE = """
import sys, outcore.numpy as np
path, steps, seed, compressor = sys.argv[1:]
x = np.random.default_rng(int(seed)).random((int(steps), 512, 512), dtype="float32")
x = np.round(280 + 20 * x, 2) if compressor == "zstd" else x
np.save(path, x, chunks=(8, 512, 512), compressors="auto" if compressor == "zstd" else None)
"""
SAMPLE = "import sys, json, zarr; print(json.dumps(zarr.open(sys.argv[1])[::97, 5, ::31].tolist()))"


def make(folder: Path, names: str, steps: int, compressor: str = "none") -> None:
    for name in names:
        words = folder / f"{name}.zarr", str(steps), str(ord(name)), compressor
        subprocess.run([PYTHON, "-c", MAKE, *words], check=True)


def run_job(library: str, job: str, folder: Path) -> tuple[Run, Any]:
    """The time and the memory leave out the imports. It also returns a sample of the result."""
    inputs = [path for path in folder.glob("[uv].zarr/**/*") if path.is_file()]
    run = measure([PYTHON, SCRIPTS / "array_job.py", library, job, folder], inputs, threads=1)
    run = replace(run, seconds=run.report["seconds"], peak_bytes=run.report["added_bytes"])
    require(library != "outcore" or run.peak_bytes <= BUDGET, f"{job} is over the budget")
    if (saved := folder / "out.zarr").exists():
        sample = np.array(json.loads(subprocess.check_output([PYTHON, "-c", SAMPLE, saved])))
    else:
        sample = np.load(folder / "out.npy")
    for name in "out.zarr", "cubed":
        shutil.rmtree(folder / name, ignore_errors=True)
    return run, sample


def beside_peers(job: str, folder: Path, turns: int, detail: str = "") -> tuple[bool, float]:
    title, speed_up, traffic = JOBS[job]
    runs: dict[str, list[Run]] = {"outcore": [], "Dask": [], "Cubed": []}
    samples = []
    order = ["outcore", "Dask"] * turns + (["Cubed"] if job in CUBED_JOBS and not detail else [])
    for library in order:
        run, sample = run_job(library, job, folder)
        runs[library].append(run)
        samples.append(sample)
    for sample in samples[1:]:
        require(np.allclose(samples[0], sample, rtol=1e-3, atol=1e-3), f"the {job} is wrong")
    ours = median_seconds(runs["outcore"])
    arrays = max(run.disk_bytes for run in runs["outcore"]) / (STEPS * MIB)
    met = row(
        title + detail,
        with_peak(runs["outcore"]),
        f"Dask: {with_peak(runs['Dask'])}",
        Figure(
            median_seconds(runs["Dask"]) / ours,
            "times as fast",
            at_least=None if detail else speed_up,
        ),
        Figure(arrays, "arrays moved", at_most=traffic + 0.05),
    )
    if job in ("anomaly", "rechunk"):
        synced = [replace(run, seconds=run.report["synced_seconds"]) for run in runs["Dask"]]
        faster = Figure(median_seconds(synced) / ours, "times as fast")
        row("", "", f"Dask, until its output is on the disk: {describe(synced)}", faster)
    if runs["Cubed"]:
        faster = Figure(median_seconds(runs["Cubed"]) / ours, "times as fast", style=".1f")
        row("", "", f"Cubed: {with_peak(runs['Cubed'])}", faster)
    return met, ours


def at_ten_times(job: str, folder: Path, seconds: float) -> bool:
    run, _ = run_job("outcore", job, folder)
    growth = Figure(run.seconds / seconds, "times as long", at_most=15, style=".1f")
    return row(f"{JOBS[job][0]}, ten times the size", with_peak([run]), "", growth)


def in_memory() -> list[bool]:
    times = json.loads(subprocess.check_output([PYTHON, SCRIPTS / "in_memory.py"]))
    met = []
    for text, (ours, theirs) in times["fused"].items():
        figure = Figure(ours / theirs, "of its time", at_most=1)
        met.append(row(text, f"{ours:.3f} s", f"numexpr: {theirs:.3f} s", figure))
    for text, (ours, theirs) in times["small"].items():
        figure = Figure(ours * 1e6, "µs", at_most=100, style=".0f")
        met.append(row(f"`{text}`, 20 × 20", "", f"NumPy: {theirs * 1e6:.1f} µs", figure))
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    install_peers(PYTHON, *PEERS, "threadpoolctl")
    os.environ["PYTHONPATH"] = str(BUILD / "python")
    met, seconds = in_memory(), {}
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name)
        make(folder, "uv", STEPS)
        for job in JOBS:
            is_met, seconds[job] = beside_peers(job, folder, options.turns)
            met.append(is_met)
        make(folder, "uv", STEPS, "zstd")
        met.append(beside_peers("means", folder, options.turns, ", from zstd")[0])
        make(folder, "uv", 10 * STEPS)
        met.append(at_ten_times("means", folder, seconds["means"]))
        shutil.rmtree(folder / "v.zarr")
        met += [at_ten_times(job, folder, seconds[job]) for job in itertools.islice(JOBS, 1, None)]
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(main())
