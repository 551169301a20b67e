#!/usr/bin/python3
"""Sets runs beside their dry runs: the time, the traffic and the scratch space.

The sizes and the budgets are drawn from a seed, so another seed gives cases that nobody has tuned
for. Needs 4 GiB of disk. Run it while nothing else does.
"""

import argparse
import itertools
import json
import math
import random
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import MIB, MISSED, ROOT, Figure, outcore, row

SINGLE = "--precision single"


@dataclass(frozen=True)
class Job:
    command: str  # Each word that ends in .npy or .json is a file in the working folder.
    matrix: str
    flops: float  # Over the cube of the order, and as if in double precision on two cores.


ON_THE_CPU = (
    Job("solve a.npy", "spd", 1 / 3),
    Job("solve a.npy", "general", 2 / 3),
    Job("matmul a.npy a.npy -o out.npy", "general", 2),
    Job("graph apsp a.npy -o out.npy", "lengths", 2),
    Job(f"solve a.npy --method cholesky {SINGLE}", "spd", 1 / 5),
    Job("solve a.npy --method lu --threads 1", "general", 4 / 3),
    Job(f"matmul a.npy a.npy -o out.npy {SINGLE}", "general", 1),
    Job(f"graph apsp a.npy -o out.npy {SINGLE}", "lengths", 1),
)
ON_EMULATED_DEVICES = (
    Job("solve a.npy --method lu --emulate four.json", "general", 3),
    Job("matmul a.npy a.npy -o out.npy --emulate four.json --device-memory 24M", "general", 8),
    Job("solve a.npy --emulate four.json --memory 400M", "spd", 2),
    Job(f"graph apsp a.npy {SINGLE} --emulate unequal.json", "lengths", 6),
    Job("solve a.npy --emulate unequal.json --gpus 1 --device cpu+emulated", "general", 1),
)


def write_machines(folder: Path) -> None:
    """GPUs so slow that a few cores can stand for them, with links that matter."""
    machine = json.loads((ROOT / "bench" / "ideal-gpus.json").read_text())
    model = machine["gpus"][0]

    def gpus(count: int, gflops: float, gib: float) -> object:
        rates = dict.fromkeys(model["double_gflops"], gflops)
        speeds = {"double_gflops": rates, "single_gflops": dict.fromkeys(rates, 2 * gflops)}
        links = {"upload_gb_per_s": 0.1, "download_gb_per_s": 0.1}
        return {**model, **speeds, **links, "count": count, "memory_gib": gib}

    for name, parts, peers in (
        ("four", [gpus(4, 10, 0.125)], [0, 1, 2, 3]),
        ("unequal", [gpus(1, 16, 0.25), gpus(2, 5, 0.0625)], [1, 2]),
    ):
        described = {**machine, "gpus": parts, "links": [{"gpus": peers, "gb_per_s": 0.6}]}
        (folder / f"{name}.json").write_text(json.dumps(described))


def write_input(path: Path, matrix: str, order: int) -> None:
    path.unlink(missing_ok=True)
    if matrix == "lengths":
        np.save(path, np.random.default_rng(0).uniform(1, 100, (order, order)))
    else:
        outcore("generate", matrix, order, "-o", path)


def draw_budget(dice: random.Random, words: list[object], matrix_bytes: int) -> list[str]:
    """From a little above the least up to twice the matrix, or now and then none."""
    if dice.random() < 1 / 8:
        return []
    least = outcore(*words, "--dry-run").report["memory"]["minimum_bytes"]
    budget = math.exp(dice.uniform(math.log(1.25 * least), math.log(2 * matrix_bytes)))
    return ["--memory", f"{budget / MIB:.0f}M"]


def compare(job: Job, dice: random.Random, folder: Path, flops: float) -> tuple[float, bool]:
    """Prints a line. Returns the error in time, and whether the bytes were as planned."""
    order = round((flops * dice.uniform(1, 2.5) / job.flops) ** (1 / 3))
    write_input(folder / "a.npy", job.matrix, order)
    written = time.monotonic()
    words: list[object] = [
        folder / word if word.endswith((".npy", ".json")) else word for word in job.command.split()
    ]
    words += ["--scratch", folder]
    budget = []
    if "--emulate" not in job.command:
        words += ["--device", "cpu"]
        budget = draw_budget(dice, words, 8 * order**2)
    planned = outcore(*words, *budget, "--dry-run").report
    # In a virtual machine, the pages that a process has just freed are cheaper for a while.
    time.sleep(max(0.0, written + 2.5 - time.monotonic()))
    run = outcore(*words, *budget)
    (folder / "out.npy").unlink(missing_ok=True)
    exact = planned["traffic"] == run.report["traffic"]
    exact &= planned["memory"]["scratch_bytes"] == run.report["memory"]["scratch_bytes"]
    predicted = planned["time"]["predicted_s"]
    print(
        f"  {' '.join([job.command, *budget]):<72}{order:6}{predicted:7.1f} s{run.seconds:7.1f} s"
        f"{predicted / run.seconds - 1:+6.0%}{run.report['time']['stall_s'] / run.seconds:6.0%}"
        f"  {'equal' if exact else 'DIFFER'}",
        flush=True,
    )
    return abs(predicted / run.seconds - 1), exact


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    parser.add_argument("--only", default="", help="the runs whose command holds this text")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--cases", type=int, default=16, help="on the CPU")
    parser.add_argument("--quick", action="store_true", help="8 short runs, on the CPU alone")
    options = parser.parse_args()
    on_the_cpu = itertools.islice(
        itertools.cycle(ON_THE_CPU), 8 if options.quick else options.cases
    )
    flops = 2.5e11 if options.quick else 5e11
    all_met = True
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name)
        write_machines(folder)
        for title, jobs in (
            ("On the CPU", on_the_cpu),
            ("On emulated devices", () if options.quick else ON_EMULATED_DEVICES),
        ):
            results: list[tuple[float, bool]] = []
            for number, job in enumerate(jobs):
                if options.only not in job.command:
                    continue
                if not results:
                    print(f"{title:<75}order, predicted, measured, error, stalled, bytes")
                # The speed of a shared machine drifts.
                if len(results) % 8 == 0:
                    outcore("machine", "--device", "cpu", "--scratch", folder)
                dice = random.Random(f"{options.seed} {title} {number}")
                results.append(compare(job, dice, folder, flops))
            if not results:
                continue
            errors = [error for error, _ in results]
            all_met &= row(
                f"{title}, {len(results)} cases",
                "dry runs",
                "runs",
                Figure(statistics.median(errors), "median error", 0.10, style=".1%"),
                Figure(max(errors), "worst", 0.25, style=".0%"),
                Figure(sum(not same for _, same in results), "with other traffic", 0, style=".0f"),
            )
    return 0 if all_met else MISSED


if __name__ == "__main__":
    sys.exit(main())
