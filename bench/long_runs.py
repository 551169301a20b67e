#!/usr/bin/env python3
"""Times ranks beside ScaLAPACK and beside threads, predicts a cluster, and weighs checkpoints.

Needs `apt install libscalapack-openmpi-dev`, then `scripts/build --tests`, and 8 GiB of disk. Run
it while nothing else does.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import (
    BUILD,
    MIB,
    MISSED,
    ROOT,
    Figure,
    Run,
    describe,
    measure,
    median_seconds,
    outcore,
    row,
    with_peak,
)

ORDER = 16384
HEAT = ROOT / "bench" / "stencil" / "heat3d.stencil"
CLUSTER = ROOT / "machines" / "cluster.json"
TWO_RANKS = "mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "-n", "2"


@dataclass(frozen=True)
class Bench:
    folder: Path
    repeats: int

    def solve(self) -> list[object]:
        matrix = self.folder / "spd.npy"
        if not matrix.exists():
            outcore("generate", "spd", ORDER, "-o", str(matrix))
        return ["solve", matrix, "--method", "cholesky"]

    def on(self, ranks: int, *words: object) -> Run:
        """Two threads in all."""
        inputs = [word for word in words if isinstance(word, Path)]
        place = "--device", "cpu", "--threads", 2 // ranks, "--scratch", self.folder, "--json"
        launcher = TWO_RANKS if ranks > 1 else ()
        run = measure([*launcher, BUILD / "outcore", *map(str, (*words, *place))], inputs)
        if run.report["result"].get("backward_error", 0) > 1e-13:
            sys.exit(f"the solution is wrong: {run.report}")
        return run

    def in_turns(self, *sides: Callable[[], Run]) -> list[list[Run]]:
        rounds = [[side() for side in sides] for _ in range(self.repeats)]
        return [list(runs) for runs in zip(*rounds, strict=True)]


def compare(title: str, peer: str, runs: list[list[Run]], target: float) -> bool:
    theirs, ours = runs
    sent = ours[0].report["traffic"]["network_bytes"] / MIB
    return row(
        title,
        f"{with_peak(ours)}, {sent:.0f} MiB sent",
        f"{peer}: {describe(theirs)}",
        Figure(median_seconds(ours) / median_seconds(theirs), "of its time", target),
    )


def scalapack(bench: Bench) -> bool:
    words = bench.solve()
    matrix = bench.folder / "spd.npy"

    def peer(setting: tuple[int, int, str]) -> Run:
        run = measure(
            [*TWO_RANKS, BUILD / "scalapack_peer", matrix, *map(str, setting)], [matrix], 1
        )
        if run.report["error"] > 1e-10:
            sys.exit(f"the peer's result is wrong: {run.report}")
        return run

    tried = {(256, rows, half): 0.0 for rows in (1, 2) for half in "LU"}
    tried = {setting: peer(setting).seconds for setting in tried}
    _, rows, half = min(tried, key=tried.__getitem__)
    tried |= {(block, rows, half): peer((block, rows, half)).seconds for block in (128, 512)}
    print("ScaLAPACK by block, grid rows and triangle:", {k: round(v, 1) for k, v in tried.items()})
    best = min(tried, key=tried.__getitem__)
    runs = bench.in_turns(lambda: peer(best), lambda: bench.on(2, *words))
    return compare(f"Cholesky solve, N = {ORDER}, 2 ranks", "ScaLAPACK", runs, 1)


def threads(bench: Bench) -> bool:
    peer = "1 rank of 2 threads"
    solve = bench.solve()
    runs = bench.in_turns(
        lambda: bench.on(1, *solve, "--memory", "400M"),
        lambda: bench.on(2, *solve, "--memory", "200M"),
    )
    met = compare("at 400M in all", peer, runs, 1.2)
    heat = "stencil", HEAT, "--steps", 256
    for ranks in 1, 2:
        bench.on(ranks, *heat)  # It compiles the kernels.
    runs = bench.in_turns(lambda: bench.on(1, *heat), lambda: bench.on(2, *heat))
    return compare("256 heat steps on 512³ cells, 2 ranks", peer, runs, 1.2) and met


def cluster(bench: Bench) -> bool:
    def predicted(nodes: int, *words: object) -> float:
        machine = json.loads(CLUSTER.read_text())
        machine["cluster"]["nodes"] = nodes
        (bench.folder / "cluster.json").write_text(json.dumps(machine))
        report = outcore(*words, "--machine", bench.folder / "cluster.json").report
        return float(report["time"]["predicted_s"])

    def scale(title: str, alone: float, seconds: float, work: float) -> bool:
        figure = Figure(work * alone / seconds, "of its rate a node", at_least=0.8, style=".0%")
        return row(
            f"**simulated:** {title}",
            f"64 nodes: {seconds:.1f} s",
            f"1 node: {alone:.1f} s",
            figure,
        )

    solves = (
        predicted(n * n, "solve", f"spd:{50_000 * n}", "--method", "cholesky") for n in (1, 8)
    )
    met = scale("Cholesky solve, N = 50,000 √nodes", next(solves), next(solves), 8)
    heat = "stencil", HEAT, "--steps", 20_000, "--set"
    alone, seconds = predicted(1, *heat, "n=1024"), predicted(64, *heat, "n=4096")
    return scale("20,000 heat steps, 1024³ cells a node", alone, seconds, 1) and met


def durable_speed(folder: Path) -> float:
    """The best of three direct writes of 1 GiB over an older file, until it is on the disk."""
    files = "if=/dev/zero", f"of={folder / 'probe'}", "oflag=direct", "conv=notrunc,fsync"
    seconds = []
    for _ in range(4):
        began = time.perf_counter()
        subprocess.run(["dd", *files, "bs=16M", "count=64", "status=none"], check=True)
        seconds.append(time.perf_counter() - began)
    return 1024 * MIB / min(seconds[1:])


def checkpoints(bench: Bench) -> bool:
    met = True
    for title, budget in ("in memory", "4G"), ("at 400M", "400M"):
        words = *bench.solve(), "--memory", budget, "--checkpoint", str(bench.folder / "kept")
        speeds, none, some = [], [], []
        for _ in range(bench.repeats):
            speeds.append(durable_speed(bench.folder))
            none.append(bench.on(1, *words, "--checkpoint-every", 1e6))
            some.append(bench.on(1, *words, "--checkpoint-every", none[-1].seconds / 7))
        kept = [run.report["checkpoints"] for run in some]
        count, size = (statistics.median(each[key] for each in kept) for key in ("count", "bytes"))
        ideal = size / statistics.median(speeds)
        met &= row(
            f"checkpoints of the solve {title}",
            f"{describe(some)}, {size / MIB:.0f} MiB written",
            f"none: {describe(none)}; the disk: {ideal:.1f} s",
            Figure(
                (median_seconds(some) - median_seconds(none)) / ideal,
                "of the disk's time added",
                1.3,
            ),
            Figure(count, "checkpoints", at_least=5, style=".0f"),
        )
    return met


def main() -> int:
    cases = {case.__name__: case for case in (scalapack, threads, cluster, checkpoints)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default="/var/tmp", help="on the disk to measure")
    parser.add_argument("--only", choices=cases, nargs="+", default=cases)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        outcore("machine", "--scratch", folder)
        met = [cases[name](Bench(Path(folder), options.repeats)) for name in options.only]
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(main())
