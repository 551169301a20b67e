#!/usr/bin/env python3
"""Times outcore's dense commands beside an in-memory peer, as whole processes from a cold cache.

Needs `scripts/build --tests` and 9 GiB of disk. Run it while nothing else does.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import (
    BUILD,
    CORES,
    MIB,
    MISSED,
    Figure,
    Run,
    measure,
    median_seconds,
    outcore,
    require,
    row,
    with_peak,
)

SLOW_DISK = 1e9  # Bytes a second. Below it, the peer of a run with a budget is allowed a read.
IN_MEMORY_TARGET = 1.05


@dataclass(frozen=True)
class Case:
    job: str
    order: int
    inputs: tuple[str, ...]  # Kinds of random matrix.
    budget_mib: int
    target: float
    # A budget, with its targets: elements moved in N², and time over that with no budget.
    tight: tuple[int, float, float] | None = None


CASES = (
    Case("cholesky", 16384, ("spd",), 400, 1.15, tight=(128, 6, 1.3)),
    Case("lu", 16384, ("general",), 400, 1.25),
    Case("matmul", 8192, ("general", "general"), 300, 1.15),
)


class Bench:
    """One case, with its files in `folder`."""

    def __init__(self, case: Case, folder: Path, threads: int) -> None:
        self.case = case
        self.folder = folder
        self.threads = threads
        self.output = folder / "result.npy"
        self.inputs = [folder / f"input{n}.npy" for n in range(len(case.inputs))]
        for seed, (kind, path) in enumerate(zip(case.inputs, self.inputs, strict=True)):
            arguments = ["generate", kind, str(case.order), "--seed", str(seed), "-o", str(path)]
            subprocess.run([BUILD / "outcore", *arguments], check=True, stdout=subprocess.DEVNULL)

    def peer(self, job: str) -> Run:
        self.output.unlink(missing_ok=True)
        command: list[str | Path] = [BUILD / "dense_peer", job, *self.inputs, self.output]
        run = measure(command, self.inputs, self.threads)
        if run.report.get("error", 0) > 1e-10:
            sys.exit(f"the peer's result is wrong: {run.report}")
        return run

    def outcore(self, budget_mib: int | None, threads: int) -> Run:
        self.output.unlink(missing_ok=True)
        job = ["matmul"] if self.case.job == "matmul" else ["solve", "--method", self.case.job]
        options = ["--json", "--device", "cpu", "--threads", str(threads)]
        if budget_mib is not None:
            options += ["--memory", f"{budget_mib}M"]
        files: list[str | Path] = [*self.inputs, "-o", self.output, "--scratch", self.folder]
        run = measure([BUILD / "outcore", *job, *files, *options], self.inputs, threads)
        if run.report["result"].get("backward_error", 0) > 1e-13:
            sys.exit(f"outcore's result is wrong: {run.report}")
        return run


def moved_bytes(run: Run) -> int:
    traffic = run.report["traffic"]
    reported: int = traffic["disk_read_bytes"] + traffic["disk_write_bytes"]
    require(run.disk_bytes >= 0.99 * reported, "the reported traffic did not reach the disk")
    return reported


def resources(runs: list[Run]) -> str:
    return f"{with_peak(runs)}, {max(map(moved_bytes, runs)) / MIB:.0f} MiB moved"


def compare(bench: Bench, repeats: int) -> bool:
    case = bench.case
    probes = [bench.peer("read").report for _ in range(3)]
    speed = statistics.median(probe["bytes_per_s"] for probe in probes)
    print(f"{probes[0]['blas']}; kernels {probes[0]['kernels']}; disk {speed / 1e9:.2f} GB/s")

    # Taking turns spreads any drift of the machine over all sides.
    peers, bounded, unbounded, tight = [], [], [], []
    for _ in range(repeats):
        peers.append(bench.peer(case.job))
        bounded.append(bench.outcore(case.budget_mib, bench.threads))
        unbounded.append(bench.outcore(None, bench.threads))
        if case.tight:
            tight.append(bench.outcore(case.tight[0], bench.threads))
    require(unbounded[0].report["memory"]["scratch_bytes"] == 0, "it spilled with no budget")
    peer, free = median_seconds(peers), median_seconds(unbounded)
    allowance = bench.inputs[0].stat().st_size / speed if speed < SLOW_DISK else 0
    met = row(
        f"{case.job}, N = {case.order}",
        resources(unbounded),
        f"OpenBLAS: {with_peak(peers)}",
        Figure(free / peer, "of its time", IN_MEMORY_TARGET),
    )
    met &= row(
        f"at {case.budget_mib}M",
        resources(bounded),
        "the same" + (f", and {allowance:.1f} s for a read" if allowance else ""),
        Figure(median_seconds(bounded) / (peer + allowance), "of its time", case.target),
    )
    if case.tight:
        budget_mib, most_traffic, most_ratio = case.tight
        met &= row(
            f"at {budget_mib}M",
            resources(tight),
            "outcore with no budget",
            Figure(median_seconds(tight) / free, "of its time", most_ratio),
            Figure(moved_bytes(tight[0]) / 8 / case.order**2, "N² elements moved", most_traffic),
        )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[case.job for case in CASES])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, default=CORES)
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    options = parser.parse_args()
    outcore("machine", "--device", "cpu", "--scratch", options.folder)
    all_met = True
    for case in CASES:
        if options.only not in (None, case.job):
            continue
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            bench = Bench(case, Path(folder), options.threads)
            all_met &= compare(bench, options.repeats)
    return 0 if all_met else MISSED


if __name__ == "__main__":
    sys.exit(main())
