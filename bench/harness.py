"""What the benchmarks share: whole processes, timed and weighed from outside, from a cold cache."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("OUTCORE_BUILD", ROOT / "build"))
MIB = 1 << 20
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    disk_bytes: int  # What the kernel saw pass to and from the disk.
    report: Any
    written_bytes: int = 0  # The part of `disk_bytes` that went to the disk.


def measure(command: Sequence[str | Path], inputs: Sequence[Path], threads: int = CORES) -> Run:
    for path in inputs:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    os.sync()
    began = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M %I %O", *command],
        env={**os.environ, "OPENBLAS_NUM_THREADS": str(threads)},
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - began
    if done.returncode != 0:
        sys.exit(done.stderr)
    peak, sectors_in, sectors_out = map(int, done.stderr.splitlines()[-1].split())
    moved = (sectors_in + sectors_out) * 512
    return Run(seconds, peak * 1024, moved, json.loads(done.stdout), sectors_out * 512)


def install_peers(python: Path, *packages: str) -> None:
    """From PyPI, into the virtual environment of that interpreter, which is made if need be."""
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)


def outcore(*words: object) -> Run:
    """Runs the program. Words that are paths of files count as its inputs."""
    inputs = [word for word in words if isinstance(word, Path) and word.is_file()]
    return measure([BUILD / "outcore", *map(str, words), "--json"], inputs)


def median_seconds(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def describe(runs: list[Run], digits: int = 1) -> str:
    times = [run.seconds for run in runs]
    low, middle, high = (f"{pick(times):.{digits}f}" for pick in (min, statistics.median, max))
    return f"{middle} s ({low} to {high})"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
