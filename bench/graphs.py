#!/usr/bin/python3
"""Times searches of a road-like grid with checkpoints and at the least budget, the two methods
of apsp, components beside the GAP suite's Afforest, and graph jobs beside their dry runs.

Needs 3 GiB of disk. Run it while nothing else does.
"""

import argparse
import itertools
import os
import random
import re
import statistics
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import graph_shapes
import numpy as np
from harness import CORES, MIB, MISSED, Figure, Run, describe, median_seconds, require, row, spread
from sparse import Bench

GRID_SIDE = 1400


@dataclass(frozen=True)
class GraphBench(Bench):
    afforest: str | None
    seed: int

    def saved(self, name: str, edges: graph_shapes.Edges) -> Path:
        np.save(path := self.folder / f"{name}.npy", edges)
        return path

    def as_folder(self, file: Path) -> Path:
        self.ours("convert", file, "-o", str(folder := file.with_suffix("")), "--undirected")
        return folder

    def least(self, *words: object) -> int:
        return int(self.ours(*words, "--dry-run").report["memory"]["minimum_bytes"])


def compare_searches(bench: GraphBench, title: str, words: list[object], is_aimed: bool) -> bool:
    budget = bench.least(*words) + MIB
    ways: dict[str, list[object]] = {
        "plain": [],
        f"at {budget / MIB:.0f}M, a MiB above its least budget": ["--memory", budget],
        **({"with `--checkpoint`": ["--checkpoint", str(bench.folder / "ck")]} if is_aimed else {}),
    }
    runs: dict[str, list[Run]] = {way: [] for way in ways}
    for _, (way, options) in itertools.product(range(bench.repeats), ways.items()):
        runs[way].append(run := bench.ours(*words, *options))
        require(run.report["result"] == runs["plain"][0].report["result"], f"{way}: another result")
    plain, met = runs.pop("plain"), True
    for (way, own), target in zip(runs.items(), (3, 1.5), strict=False):
        ratio = median_seconds(own) / median_seconds(plain)
        met &= row(
            f"{title}, {way}",
            f"{describe(own, 2)}, {own[0].disk_bytes / MIB:.0f} MiB moved",
            f"with no such option: {describe(plain, 2)}",
            Figure(ratio, "of its time", target if is_aimed else None),
        )
    return met


def roads(bench: GraphBench) -> bool:
    edges = graph_shapes.roads(GRID_SIDE)
    grid = bench.as_folder(bench.saved("grid", edges))
    mixed = bench.as_folder(bench.saved("mixed", graph_shapes.shuffled(edges)))
    middle = "--source", GRID_SIDE * (GRID_SIDE + 1) // 2
    met = [
        compare_searches(bench, f"`bfs` on a grid of {GRID_SIDE}²", ["graph", "bfs", grid], True),
        compare_searches(bench, "`sssp` from its middle", ["graph", "sssp", grid, *middle], False),
        compare_searches(bench, "`bfs` with shuffled ids", ["graph", "bfs", mixed], False),
    ]
    return all(met)


def all_pairs(bench: GraphBench) -> bool:
    words = "graph", "apsp", bench.saved("town", graph_shapes.roads(64)), "--undirected"
    chosen, blocked = [], []
    for _ in range(bench.repeats):
        chosen.append(bench.ours(*words))
        blocked.append(bench.ours(*words, "--method", "floyd-warshall"))
    require(chosen[0].report["result"] == blocked[0].report["result"], "the distances differ")
    return row(
        "`apsp` on a grid of 64²",
        f"{describe(chosen, 2)}, by `{chosen[0].report['plan']['method']}`",
        f"Floyd–Warshall: {describe(blocked, 2)}",
        Figure(median_seconds(chosen) / median_seconds(blocked), "of its time", 1),
    )


def write_for_gap(folder: Path) -> Path:
    """The same rows, in the suite's format for an undirected graph."""
    indptr, indices = (np.load(folder / f"{name}.npy", "r") for name in ("indptr", "indices"))
    with (path := folder.with_suffix(".sg")).open("wb") as file:
        file.write(struct.pack("=?qq", False, len(indices), len(indptr) - 1))
        indptr.astype(np.int64).tofile(file)
        indices.astype(np.int32, copy=False).tofile(file)
    return path


def components(bench: GraphBench) -> bool:
    graph = bench.converted("rmat", 22, ".npy", "--undirected")
    peer = bench.afforest and [bench.afforest, "-f", str(write_for_gap(graph)), "-n", "5", "-a"]
    ours, theirs = [], []
    for _ in range(bench.repeats):
        report = bench.ours("graph", "components", graph).report
        ours.append(1e3 * report["time"]["compute_s"])
        if not peer:
            continue
        # It gets huge pages, as outcore does.
        settings = {"OMP_NUM_THREADS": str(CORES), "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
        text = subprocess.check_output(peer, text=True, env=os.environ | settings)
        found = report["result"]["components"], report["result"]["largest_component"]
        is_same = f"are {found[0]} components" in text and f":{found[1]}\n" in text
        require(is_same, f"outcore finds {found}, and Afforest prints:\n{text}")
        theirs.append(1e3 * statistics.median(map(float, re.findall(r"Trial Time: *(\S+)", text))))
    title = "`components` of R-MAT 22"
    if not peer:
        return row(title, spread(ours, "ms"), "`--afforest` was not given")
    ratio = Figure(statistics.median(ours) / statistics.median(theirs), "of its time", 1)
    return row(title, spread(ours, "ms"), f"Afforest: {spread(theirs, 'ms')}", ratio)


def draw_inputs(bench: GraphBench, dice: random.Random) -> list[Path]:
    """A skewed graph as text, a grid as an array, and an even random graph as a folder."""
    text = bench.folder / "skewed.txt"
    bench.ours("generate", "rmat", dice.choice([19, 20]), "-o", str(text))
    grid = bench.saved("streets", graph_shapes.roads(dice.randrange(1500, 2200)))
    vertices = dice.randrange(1_000_000, 2_000_000)
    shape = dice.randrange(6, 12) * vertices, 2
    ends = np.random.default_rng(0).integers(0, vertices, shape, np.int32)
    return [text, grid, bench.as_folder(bench.saved("even", ends))]


def predictions(bench: GraphBench) -> bool:
    dice = random.Random(bench.seed)
    algorithms = "bfs", "sssp", "components", "scc", "color", "pagerank"
    outputs: tuple[list[str], ...] = [], ["-o", str(bench.folder / "out.csv")]
    errors = []
    for graph, algorithm in itertools.product(draw_inputs(bench, dice), algorithms):
        words = ["graph", algorithm, graph, *dice.choice(outputs)]
        words += dice.choice([[], ["--undirected"]])
        words += ["--max-iterations", 10, "--keep-unconverged"] if algorithm == "pagerank" else []
        if algorithm in ("components", "color", "pagerank") and dice.random() < 0.5:
            words += ["--memory", f"{bench.least(*words) * dice.uniform(1.1, 2) / MIB:.0f}M"]
        planned, run = bench.ours(*words, "--dry-run").report["time"], bench.ours(*words)
        predicted = planned["predicted_s"]
        if planned["predicted_for"] == "a pass":
            predicted = planned["read_s"] + predicted * run.report["result"]["iterations"]
        errors.append(abs(error := predicted / run.seconds - 1))
        shown = " ".join(Path(str(word)).name for word in words[1:])
        print(f"  {shown:<88}{predicted:6.2f} s{run.seconds:6.2f} s{error:+6.0%}", flush=True)
    return row(
        f"predictions of {len(errors)} jobs",
        "dry runs",
        "runs",
        Figure(statistics.median(errors), "median error", 0.3, style=".0%"),
        Figure(max(errors), "worst", style=".0%"),
    )


def main() -> int:
    cases = {case.__name__: case for case in (roads, all_pairs, components, predictions)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    parser.add_argument("--only", choices=cases, nargs="+", default=cases)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seed", type=int, default=2027, help="for the predicted jobs")
    parser.add_argument(
        "--afforest",
        default=os.environ.get("OUTCORE_AFFOREST"),
        help="the program `cc` of github.com/sbeamer/gapbs; by default $OUTCORE_AFFOREST",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        bench = GraphBench(Path(folder), 1, options.repeats, options.afforest, options.seed)
        bench.ours("machine")
        met = [cases[name](bench) for name in options.only]
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(main())
