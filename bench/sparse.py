#!/usr/bin/python3
"""Times CG beside PETSc, PageRank and BFS beside NetworKit, reading beside SciPy, and CG beyond its
budget beside the disk.

NetworKit and SciPy are installed from PyPI into build/sparse-peers. PETSc is the system's:
apt install petsc-dev. The inputs take 7 GB, and stay in outcore-sparse-inputs. Run it while nothing
else does.
"""

import argparse
import math
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import (
    BUILD,
    CORES,
    MIB,
    MISSED,
    ROOT,
    Figure,
    Run,
    install_peers,
    measure,
    row,
    spread,
)

PEERS = BUILD / "sparse-peers" / "bin" / "python"
SCRIPTS = ROOT / "bench" / "sparse"
FEW_ITERATIONS, MANY_ITERATIONS = 4, 24


@dataclass(frozen=True)
class Bench:
    folder: Path
    scale: float
    repeats: int

    def ours(self, *words: object) -> Run:
        """Words that are paths are inputs, and start out of the page cache."""
        paths = [word for word in words if isinstance(word, Path)]
        files = [file for path in paths for file in (path.iterdir() if path.is_dir() else [path])]
        place = "--device", "cpu", "--scratch", self.folder, "--json"
        return measure([BUILD / "outcore", *map(str, words), *place], files)

    def iterate(self, matrix: Path, method: str, iterations: int, *options: object) -> Run:
        limit = "--max-iterations", iterations, "--keep-unconverged"
        return self.ours("solve", matrix, "--method", method, *limit, *options)

    def converted(self, kind: str, size: int, suffix: str, *options: str) -> Path:
        folder = self.folder / f"{kind}_{size}"
        if not folder.exists():
            file = folder.with_suffix(suffix)
            self.ours("generate", kind, size, "-o", str(file))
            self.ours("convert", file, "-o", str(folder), *options)
            file.unlink()
        return folder

    def made(self, kind: str, full_rows: int, suffix: str = "") -> Path:
        rows = round(full_rows * self.scale)
        path = self.folder / f"{kind}_{rows}{suffix}"
        if not path.exists():
            partial = path.with_suffix(".partial")
            script = SCRIPTS / "make_input.py"
            subprocess.run([sys.executable, script, kind, str(rows), partial], check=True)
            partial.rename(path)
        return path

    def poisson(self) -> tuple[int, Path]:
        side = round(200 * self.scale ** (1 / 3))
        return side, self.converted("poisson3d", side, ".npz")


def compare(title: str, peer: str, times: list[tuple[float, float]], target: float) -> bool:
    """`times` has the peer's seconds and outcore's, for each repeat."""
    theirs, ours = ([1e3 * time for time in side] for side in zip(*times, strict=True))
    speedup = statistics.median(theirs) / statistics.median(ours)
    figure = Figure(speedup, "times as fast", at_least=target)
    return row(title, spread(ours, "ms"), f"{peer}: {spread(theirs, 'ms')}", figure)


def require_same(what: str, ours: float, theirs: float, tolerance: float = 0) -> None:
    if not math.isclose(ours, theirs, rel_tol=tolerance):
        sys.exit(f"the answers differ in {what}: {ours} against {theirs}")


def per_iteration(run: Run) -> float:
    return float(run.report["time"]["compute_s"] / run.report["result"]["iterations"])


def build_petsc_peer() -> Path:
    query = ["pkg-config", "--cflags", "--libs", "petsc"]
    flags = subprocess.run(query, capture_output=True, text=True, check=False)
    if flags.returncode != 0 or not shutil.which("mpicxx") or not shutil.which("mpirun"):
        sys.exit("PETSc or MPI is missing: apt install petsc-dev")
    program = BUILD / "with_petsc"
    source = SCRIPTS / "with_petsc.cpp"
    subprocess.run(["mpicxx", "-O3", source, "-o", program, *flags.stdout.split()], check=True)
    return program


def cg(bench: Bench) -> bool:
    side, matrix = bench.poisson()
    ranks = "mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "-n", str(CORES)
    program = build_petsc_peer()
    times = []
    for _ in range(bench.repeats):
        # The ranks fill the cores, so the BLAS gets no threads of its own.
        peer = measure([*ranks, program, str(side)], [], threads=1).report
        run = bench.ours("solve", matrix, "--method", "cg", "--tol", 1e-8)
        result = run.report["result"]
        require_same("the nonzeros", result["nonzeros"], peer["nonzeros"])
        require_same("the iterations", result["iterations"], peer["iterations"], 0.05)
        require_same("the residual", result["residual"], peer["residual"], 0.75)
        times.append((peer["seconds"] / peer["iterations"], per_iteration(run)))
    return compare(f"an iteration of CG on Poisson {side}³", "PETSc", times, 1.2)


def graphs(bench: Bench) -> bool:
    install_peers(PEERS, "networkit==11.3", "scipy==1.17.1")
    scale = round(22 + math.log2(bench.scale))
    graph = bench.converted("rmat", scale, ".txt", "--undirected")
    rankings, searches = [], []
    for _ in range(bench.repeats):
        peer = measure([PEERS, SCRIPTS / "with_networkit.py", graph, str(CORES)], []).report
        ranking = peer["pagerank"]
        run = bench.ours("graph", "pagerank", graph, "--undirected")
        for vertex, value in run.report["result"]["top"].items():
            require_same(f"the rank of {vertex}", value, ranking["top"].get(vertex, 0), 1e-5)
        rankings.append((ranking["seconds"] / ranking["iterations"], per_iteration(run)))
        seconds = []
        for search in peer["bfs"]:
            run = bench.ours("graph", "bfs", graph, "--undirected", "--source", search["source"])
            if run.report["result"]["level_sizes"] != search["level_sizes"]:
                sys.exit(f"the answers differ in the levels from {search['source']}")
            seconds.append((search["seconds"], run.report["time"]["compute_s"]))
        theirs, ours = map(statistics.mean, zip(*seconds, strict=True))
        searches.append((theirs, ours))
    print(f"R-MAT {scale}, undirected: {peer['vertices']} vertices, {peer['edges']} edges")
    ranked = compare("an iteration of PageRank", "NetworKit", rankings, 4)
    return compare(f"BFS, the mean of {len(seconds)} sources", "NetworKit", searches, 20) and ranked


def read(bench: Bench) -> bool:
    install_peers(PEERS, "scipy==1.17.1")
    matrix = bench.made("scattered", 1_000_000, ".mtx")
    times = []
    for _ in range(bench.repeats):
        peer = measure([PEERS, SCRIPTS / "with_scipy.py", matrix], [matrix]).report
        report = bench.iterate(matrix, "bicgstab", 1).report
        for key in "n", "nonzeros":
            require_same(key, report["result"][key], peer[key])
        times.append((peer["seconds"], report["time"]["read_s"]))
    title = f"reading {matrix.stat().st_size / 1e9:.2f} GB of Matrix Market"
    return compare(title, f"SciPy {peer['version']}", times, 1)


def streamed(bench: Bench, matrix: Path, whole: Run, share: float) -> tuple[float, float, float]:
    """An iteration's seconds, and its bytes read and written, with `share` of the matrix held."""
    plan = whole.report["plan"]
    wanted = 16 * MIB + plan["vector_bytes"] + round(share * plan["matrix_bytes"])
    budget = max(wanted, whole.report["memory"]["minimum_bytes"])
    if budget > wanted:
        print(f"  {wanted / MIB:.0f}M is below the least budget, so {budget / MIB:.0f}M is used")
    few, many = (
        bench.iterate(matrix, "cg", count, "--memory", budget)
        for count in (FEW_ITERATIONS, MANY_ITERATIONS)
    )
    result = many.report["result"]
    require_same("the residual", result["residual"], whole.report["result"]["residual"], 1e-4)
    more = result["iterations"] - few.report["result"]["iterations"]
    written = many.written_bytes - few.written_bytes
    fetched = many.disk_bytes - few.disk_bytes - written
    seconds = many.report["time"]["compute_s"] - few.report["time"]["compute_s"]
    return seconds / more, fetched / more, written / more


def stream_one(bench: Bench, matrix: Path) -> bool:
    whole = bench.iterate(matrix, "cg", MANY_ITERATIONS)
    size = whole.report["plan"]["matrix_bytes"]
    probe = SCRIPTS / "disk_speed.py", bench.folder, str(max(64, round(2048 * bench.scale)))
    disk, halves, tenths = [], [], []
    for _ in range(bench.repeats):
        disk.append(measure([sys.executable, *probe], []).report["bytes_per_s"])
        tenths.append(streamed(bench, matrix, whole, 0.1))
        halves.append(streamed(bench, matrix, whole, 0.5))
    seconds, fetched, written = zip(*halves, strict=True)
    frugal = row(
        f"CG on `{matrix.name}`, {size / 1e9:.2f} GB, half held",
        spread([1e3 * time for time in seconds], "ms"),
        "",
        Figure(statistics.median(fetched) / size, "of it read", 0.6, style=".1%"),
        # The kernel counts a few pages of the file system's own.
        Figure(max(statistics.median(written), 0) / 1024, "KiB written", 64, style=".0f"),
    )
    # Reading anything twice earns nothing.
    speeds = [min(count, size) / time / 1e9 for time, count, _ in tenths]
    disk = [speed / 1e9 for speed in disk]
    ratio = Figure(statistics.median(speeds) / statistics.median(disk), "of it", at_least=0.8)
    beside = f"the disk: {spread(disk, 'GB/s', 2)}"
    return row("a tenth held", spread(speeds, "GB/s", 2), beside, ratio) and frugal


def stream(bench: Bench) -> bool:
    met = [
        stream_one(bench, path) for path in (bench.made("banded", 4_100_000), bench.poisson()[1])
    ]
    return all(met)


def run_cases(description: str | None, *functions: Callable[[Bench], bool]) -> int:
    """The command line of a benchmark on sparse inputs. Returns its exit status."""
    cases = {case.__name__: case for case in functions}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--folder", type=Path, default="/var/tmp", help="on the disk to measure")
    parser.add_argument("--only", choices=cases, nargs="+", default=cases)
    parser.add_argument("--scale", type=float, default=1, help="of the inputs' sizes, such as 0.01")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    inputs = options.folder / "outcore-sparse-inputs"
    inputs.mkdir(exist_ok=True)
    bench = Bench(inputs, options.scale, options.repeats)
    bench.ours("machine")
    met = [cases[name](bench) for name in options.only]
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(run_cases(__doc__, cg, graphs, read, stream))
