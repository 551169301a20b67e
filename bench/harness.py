"""What the benchmarks share: whole processes, timed and weighed from outside from a cold cache,
and the rows that they print for docs/performance.md.
"""

import json
import os
import re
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
MISSED = 3  # The exit status of a benchmark that got to its end, but missed a target.
HEADER = "| case | outcore | beside | figure (target) |\n|---|---|---|---|\n"

# This setting holds OpenBLAS to the kernels of an older processor, in outcore and in its peers.
# NumPy may have read it already, so a benchmark starts again without it.
IS_BENCHMARK = Path(sys.argv[0]).resolve().parent == ROOT / "bench"
if IS_BENCHMARK and os.environ.pop("OPENBLAS_CORETYPE", ""):
    os.execv(sys.executable, sys.orig_argv)


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    disk_bytes: int  # What the kernel saw pass to and from the disk.
    report: Any
    written_bytes: int = 0  # The part of `disk_bytes` that went to the disk.


def require(holds: bool, complaint: str) -> None:
    """For wrong answers and broken budgets, after which no figure counts."""
    if not holds:
        sys.exit(complaint)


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
    report = json.loads(done.stdout)
    budget = report.get("memory", {}).get("budget_bytes", peak * 1024)
    require(peak * 1024 <= budget, f"a peak of {peak} KiB is over the budget: {command}")
    return Run(seconds, peak * 1024, moved, report, sectors_out * 512)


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


def spread(values: Sequence[float], unit: str = "s", digits: int = 1) -> str:
    low, middle, high = (f"{pick(values):.{digits}f}" for pick in (min, statistics.median, max))
    return f"{middle} {unit}" + (f" ({low}–{high})" if len(values) > 1 else "")


def describe(runs: list[Run], digits: int = 1) -> str:
    return spread([run.seconds for run in runs], "s", digits)


def with_peak(runs: list[Run], digits: int = 1) -> str:
    return f"{describe(runs, digits)}, peak {max(run.peak_bytes for run in runs) / MIB:.0f} MiB"


@dataclass(frozen=True)
class Figure:
    value: float
    meaning: str = ""
    at_most: float | None = None
    at_least: float | None = None
    style: str = ".2f"

    def is_met(self) -> bool:
        too_high = self.at_most is not None and not self.value <= self.at_most
        return not too_high and (self.at_least is None or self.value >= self.at_least)

    def __str__(self) -> str:
        sign, bound = ("≤", self.at_most) if self.at_least is None else ("≥", self.at_least)
        text = f"**{self.value:{self.style}}** {self.meaning}".strip()
        if bound is None:
            return text
        target = f"{bound:.0%}" if self.style.endswith("%") else f"{bound:g}"
        return f"{text} ({sign} {target}{'' if self.is_met() else ', **missed**'})"


def row(case: str, ours: str, beside: str = "", *figures: Figure) -> bool:
    """Prints a row of the table, and returns whether its targets are met."""
    print(f"| {case} | {ours} | {beside} | {'; '.join(map(str, figures))} |", flush=True)
    return all(figure.is_met() for figure in figures)


def with_table(page: str, name: str, table: str) -> str:
    place = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", page, re.S)
    if place is None:
        sys.exit(f"the page has no place for the table {name}")
    return page[: place.start(1)] + table + page[place.end(1) :]
