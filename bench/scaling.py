#!/usr/bin/python3
"""Runs each command on some data and on ten times as much, within one budget.

Needs 15 GiB of disk. Run it while nothing else does.
"""

import argparse
import os
import random
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import graph_shapes
import numpy as np
from harness import MISSED, ROOT, Figure, Run, outcore, row, with_peak

HEAT = ROOT / "bench" / "stencil" / "heat3d.stencil"
GRAPH = "graph {} g --undirected -o out.csv"
ITERATE = "--max-iterations 10 --keep-unconverged"


@dataclass(frozen=True)
class Family:
    """Commands that run in turn in one folder, each with the power of the size that is its work."""

    sizes: tuple[int, int]
    budget: str
    commands: dict[str, int]
    is_exponent: bool = False
    prepare: Callable[[int], None] = lambda _: None


def write_lengths(order: int) -> None:
    np.save("w.npy", np.random.default_rng(0).uniform(1, 100, (order, order)))


def write_circuit(qubits: int) -> None:
    """As many gates at any size."""
    dice = random.Random(0)
    lines = [f'OPENQASM 2.0; include "qelib1.inc"; qreg q[{qubits}]; h q;']
    for _ in range(200):
        a, b = dice.sample(range(qubits), 2)
        lines.append(f"u3({dice.random()},1,2) q[{a}]; cx q[{a}],q[{b}];")
    Path("c.qasm").write_text("\n".join(lines))


def write_roads(side: int) -> None:
    np.save("roads.npy", edges := graph_shapes.roads(side))
    np.save("shuffled_roads.npy", graph_shapes.shuffled(edges))


def write_star(leaves: int) -> None:
    np.save("star.npy", graph_shapes.star(leaves))


def write_ring(vertices: int) -> None:
    np.save("ring.npy", graph_shapes.ring(vertices))


FAMILIES = (
    Family((6000, 19000), "128M", {"generate spd {n} -o a.npy": 2, "solve a.npy": 3}),
    Family((5000, 15812), "128M", {"generate general {n} -o a.npy": 2, "solve a.npy -o x.npy": 3}),
    Family(
        (3500, 11068), "128M", {"generate spd {n} -o a.npy": 0, "matmul a.npy a.npy -o c.npy": 3}
    ),
    Family((3000, 9487), "48M", {"graph apsp w.npy -o d.npy": 3}, prepare=write_lengths),
    Family((400, 862), "128M", {"stencil heat3d.stencil --set n={n} --steps 64": 3}),
    Family((24, 28), "128M", {"circuit c.qasm --shots 1000": 1}, True, write_circuit),
    Family(
        (150, 324),
        "128M",
        {
            "generate poisson3d {n} -o p.npz": 3,
            "convert p.npz -o p": 3,
            f"solve p --method cg {ITERATE}": 3,
        },
    ),
    Family(
        (19, 23),
        "256M",
        {
            "generate rmat {n} -o g.npy": 1,
            "convert g.npy -o g --undirected": 1,
            **{GRAPH.format(name): 1 for name in ("bfs", "components", "color")},
            f"{GRAPH.format('pagerank')} {ITERATE}": 1,
        },
        True,
    ),
    Family(
        (600, 1897),
        "128M",
        {
            "graph bfs roads.npy --checkpoint ck --undirected": 2,
            "graph sssp roads.npy --undirected": 2,
            "graph bfs shuffled_roads.npy --undirected": 2,
        },
        prepare=write_roads,
    ),
    Family(
        (300_000, 3_000_000), "128M", {"graph color star.npy --distance 2": 1}, prepare=write_star
    ),
    Family(
        (200_000, 2_000_000),
        "128M",
        {"graph bfs ring.npy": 1, "graph scc ring.npy": 1},
        prepare=write_ring,
    ),
)


def run_all(family: Family, size: int, disk: str) -> list[Run]:
    with tempfile.TemporaryDirectory(dir=disk) as folder:
        os.chdir(folder)
        Path(HEAT.name).symlink_to(HEAT)
        family.prepare(size)
        options = "--memory", family.budget, "--device", "cpu", "--scratch", folder
        runs = [outcore(*line.format(n=size).split(), *options) for line in family.commands]
        os.chdir(ROOT)
    return runs


def compare(family: Family, disk: str) -> bool:
    few, many = family.sizes
    run_all(family, few, disk)  # It compiles the kernels.
    small, large = run_all(family, few, disk), run_all(family, many, disk)
    growth = 2.0 ** (many - few) if family.is_exponent else many / few
    met = True
    for (line, power), usual, tenfold in zip(family.commands.items(), small, large, strict=True):
        if power == 0:
            continue
        title = re.split(r" -(?!-checkpoint|-distance)", line.format(n="N"))[0]
        met &= row(
            f"`{title}` at {family.budget}",
            f"N = {many}: {with_peak([tenfold])}",
            f"N = {few}: {with_peak([usual], 2)}",
            Figure(
                tenfold.seconds / usual.seconds / growth**power, "of its time for equal work", 1.5
            ),
        )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the families with this text in a command")
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    options = parser.parse_args()
    disk = str(Path(options.folder).resolve())
    outcore("machine", "--device", "cpu", "--scratch", disk)
    chosen = (family for family in FAMILIES if options.only in " ".join(family.commands))
    met = [compare(family, disk) for family in chosen]
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(main())
