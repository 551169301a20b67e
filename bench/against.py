#!/usr/bin/python3
"""Times this build beside another build of outcore, such as the last release's, on the cases of the
other benchmarks. Run it while nothing else does.
"""

import argparse
import os
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import BUILD, MISSED, ROOT, Figure, Run, describe, measure, row

TARGET = 1.1  # Runs of one build differ by about this much on a shared computer.
PLAN = "--dry-run --memory 512M --tile 512"
CIRCUIT = "--precision single --top 1"
ITERATE = "--max-iterations 60 --keep-unconverged"

# Each line is a command. One that starts with `generate` or `convert` also makes a later input.
GROUPS = {
    "dense": [
        "generate spd 16384 -o spd.npy",
        "solve spd.npy --method cholesky -o x.npy",
        "solve spd.npy --method cholesky -o x.npy --memory 400M",
        "solve spd.npy --method cholesky -o x.npy --memory 128M",
        "generate general 16384 -o general.npy",
        "solve general.npy --method lu -o x.npy",
        "solve general.npy --method lu -o x.npy --memory 400M",
        "generate general 8192 -o a.npy",
        "matmul a.npy a.npy -o c.npy",
        "matmul a.npy a.npy -o c.npy --memory 300M",
    ],
    "stencils": [
        "stencil heat2d.stencil --set n=8192 --steps 512",
        "stencil heat3d.stencil --set n=512 --steps 256",
        "stencil wave3d.stencil --set n=384 --steps 256",
        "stencil heat3d.stencil --set n=640 --steps 128 --memory 400M",
    ],
    "circuits": [
        f"circuit qv_n26_d10.qasm {CIRCUIT}",
        f"circuit qv_n30_d10.qasm {CIRCUIT} --memory 1G",
    ],
    "apsp": ["graph apsp lengths.npy -o d.npy", "graph apsp lengths.npy -o d.npy --memory 30M"],
    "sparse": [
        "generate poisson3d 200 -o p.mtx",
        "convert p.mtx -o p",
        f"solve p --method cg {ITERATE}",
        f"solve p --method cg {ITERATE} --memory 600M",
        "generate rmat 22 -o g.npy",
        "convert g.npy -o g --undirected --memory 256M",
        "graph pagerank g --undirected",
        "graph bfs g --undirected",
        "graph components g --undirected --memory 256M",
    ],
    "long_runs": [
        "generate spd 16384 -o spd.npy",
        "mpirun solve spd.npy --method cholesky --memory 200M --threads 1",
        "solve spd.npy --method cholesky --memory 400M --checkpoint saved --checkpoint-every 3",
    ],
    "planning": [
        f"solve spd:89000 --method cholesky {PLAN}",
        f"matmul general:51200 general:51200 -o c.npy {PLAN}",
        f"graph apsp general:51200 {PLAN}",
    ],
}


def run(build: Path, line: str, shared: Path) -> Run:
    """Each build works in a folder of its own, with its own measurements and kernels."""
    folder = shared / ("ours" if build == BUILD else "theirs")
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    os.environ["XDG_CACHE_HOME"] = str(shared.parent / f"cache-{folder.name}")
    words = [str(shared / word) if (shared / word).is_file() else word for word in line.split()]
    if "-o" in words and Path(output := words[words.index("-o") + 1]).is_dir():
        shutil.rmtree(output)
    inputs = [path for path in (*folder.rglob("*"), *shared.iterdir()) if path.is_file()]
    program: list[str | Path] = [build / "outcore"]
    if words[0] == "mpirun":
        program = [words.pop(0), "--allow-run-as-root", "-n", "2", *program]
    return measure([*program, *words, "--device", "cpu", "--scratch", ".", "--json"], inputs)


def compare(line: str, other: Path, shared: Path, repeats: int) -> bool:
    runs: dict[Path, list[Run]] = {BUILD: [], other: []}
    for build in runs if line.startswith("stencil") else ():
        run(build, line, shared)  # It compiles the kernels.
    for turn in range(repeats):
        for build in list(runs)[:: 1 if (turn + len(line)) % 2 else -1]:
            runs[build].append(run(build, line, shared))
    ratios = [ours.seconds / theirs.seconds for ours, theirs in zip(*runs.values(), strict=True)]
    figure = Figure(statistics.median(ratios), "of its time", TARGET)
    return row(f"`{line}`", describe(runs[BUILD], 2), describe(runs[other], 2), figure)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the build folder of the other outcore")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--matching", default="", help="time only the commands that match this")
    parser.add_argument("--circuits", type=Path, help="the folder that circuits.py needs")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    options = parser.parse_args()
    other, circuits = options.other.resolve(), options.circuits and options.circuits.resolve()
    met = True
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        shared = Path(name, "shared")
        for group in options.only:
            if group == "circuits" and not circuits:
                continue
            shared.mkdir()
            for path in *ROOT.glob("bench/stencil/*"), *(circuits.iterdir() if circuits else ()):
                (shared / path.name).symlink_to(path)
            lengths = np.random.default_rng(0).integers(1, 10**6, (4096, 4096))
            np.save(shared / "lengths.npy", lengths.astype(float))
            for build in (BUILD, other) if group == options.only[0] else ():
                run(build, "machine", shared)
            for line in GROUPS[group]:
                if re.search(options.matching, line):
                    met &= compare(line, other, shared, options.repeats)
                elif line.startswith(("generate", "convert")):
                    for build in BUILD, other:
                        run(build, line, shared)
            os.chdir(ROOT)
            shutil.rmtree(shared)
    return 0 if met else MISSED


if __name__ == "__main__":
    sys.exit(main())
