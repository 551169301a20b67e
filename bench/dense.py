#!/usr/bin/env python3
"""Times outcore's dense commands beside an in-memory peer, as whole processes from a cold cache.

A budget's target is over the peer's one call of LAPACK or the BLAS, without its reading and
checking.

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
    spread,
    with_peak,
)

AVX512_KERNELS = "SkylakeX", "Cooperlake", "SapphireRapids"


@dataclass(frozen=True)
class Case:
    job: str
    order: int
    inputs: tuple[str, ...]  # Kinds of random matrix.
    targets: dict[int | None, float | None]  # By the budget in MiB.


CASES = (
    Case("cholesky", 16384, ("spd",), {None: None, 400: 1.15, 100: 1.4}),
    Case("lu", 16384, ("general",), {None: None, 400: 1.1, 100: 1.4}),
    Case("matmul", 8192, ("general", "general"), {None: None, 300: 1.15}),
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
    probe = bench.peer("read").report
    print(
        f"{probe['blas']}; kernels {probe['kernels']}; disk {probe['bytes_per_s'] / 1e9:.2f} GB/s"
    )
    if "avx512vl" in Path("/proc/cpuinfo").read_text():
        require(probe["kernels"] in AVX512_KERNELS, "the peer's kernels do not use AVX-512")

    # Taking turns spreads any drift of the machine over all sides.
    peers = []
    ours: dict[int | None, list[Run]] = {budget: [] for budget in case.targets}
    for _ in range(repeats):
        peers.append(bench.peer(case.job))
        for budget, runs in ours.items():
            runs.append(bench.outcore(budget, bench.threads))
    require(ours[None][0].report["memory"]["scratch_bytes"] == 0, "it spilled with no budget")
    calls = [peer.report["call_s"] for peer in peers]
    met = True
    for budget, runs in ours.items():
        seconds = median_seconds(runs)
        figure = Figure(seconds / statistics.median(calls), "of the call", case.targets[budget])
        if budget is None:
            beside = f"OpenBLAS's call: {spread(calls)}; its whole process: {with_peak(peers)}"
            whole = Figure(seconds / median_seconds(peers), "of the process", 1.05)
            met &= row(f"{case.job}, N = {case.order}", resources(runs), beside, figure, whole)
        else:
            own = Figure(seconds / median_seconds(ours[None]), "of the time with no budget")
            met &= row(f"at {budget}M", resources(runs), "the same", figure, own)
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
