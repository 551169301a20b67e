#!/usr/bin/python3
"""Sets each of a list of runs beside its dry run: the time, the traffic and the scratch space.

The speed of a shared machine drifts, so it is measured again before each dry run. Needs 4 GiB of
disk. Run it while nothing else does.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import MISSED, ROOT, Figure, describe, median_seconds, outcore, row

LEAST_SECONDS = 5
# Each word that ends in .npy or .json is a file in the working folder.
ON_THE_CPU = (
    "solve spd.npy",
    "solve spd.npy --memory 128M",
    "solve spd.npy --method cholesky --memory 30M",
    "solve spd.npy --method cholesky --precision single --memory 34M",
    "solve general.npy",
    "solve general.npy --memory 100M",
    "solve general.npy --memory 42M",
    "matmul small.npy small.npy -o out.npy",
    "matmul small.npy small.npy -o out.npy --threads 1 --memory 200M",
    "matmul small.npy small.npy -o out.npy --precision single --memory 25M",
    "graph apsp lengths.npy -o out.npy",
    "graph apsp lengths.npy -o out.npy --precision single --memory 21M",
)
ON_EMULATED_DEVICES = (
    "solve general.npy --method lu --emulate four.json",
    "matmul small.npy small.npy -o out.npy --emulate four.json --device-memory 24M",
    "solve spd.npy --emulate four.json --memory 400M",
    "graph apsp lengths.npy --precision single --emulate unequal.json",
    "solve general.npy --emulate unequal.json --gpus 1 --device cpu+emulated",
)


def write_inputs(folder: Path) -> None:
    for name, kind, order in (("spd", "spd", 12288), ("general", "general", 9216),
                              ("small", "general", 7168)):  # fmt: skip
        outcore("generate", kind, order, "-o", folder / f"{name}.npy")
    np.save(folder / "lengths.npy", np.random.default_rng(0).uniform(1, 100, (6144, 6144)))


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


def compare(line: str, folder: Path, options: argparse.Namespace) -> tuple[float, bool] | None:
    """Prints a line. Returns the error in time, and whether the bytes were as planned."""
    words: list[object] = [
        folder / word if word.endswith((".npy", ".json")) else word for word in line.split()
    ]
    words += ["--scratch", folder, *([] if "--emulate" in line else ["--device", "cpu"])]
    predictions, runs, exact = [], [], True
    for _ in range(options.repeats):
        if not options.measure_once:
            outcore("machine", "--device", "cpu", "--scratch", folder)
        # In a virtual machine, the pages that a process has just freed are cheaper for a while.
        time.sleep(4)
        planned = outcore(*words, "--dry-run").report
        predictions.append(planned["time"]["predicted_s"])
        runs.append(outcore(*words))
        (folder / "out.npy").unlink(missing_ok=True)
        exact &= planned["traffic"] == runs[-1].report["traffic"]
        exact &= planned["memory"]["scratch_bytes"] == runs[-1].report["memory"]["scratch_bytes"]
    predicted, seconds = statistics.median(predictions), median_seconds(runs)
    stalled = statistics.median(run.report["time"]["stall_s"] / run.seconds for run in runs)
    counts = seconds >= LEAST_SECONDS
    print(
        f"  {line:<80}{predicted:5.1f} s{describe(runs):>23}{predicted / seconds - 1:+6.0%}"
        f"{stalled:6.0%}  {'equal' if exact else 'DIFFER'}"
        f"{'' if counts else '; too short to count'}",
        flush=True,
    )
    return (abs(predicted / seconds - 1), exact) if counts else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    parser.add_argument("--only", default="", help="the runs whose command holds this text")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--measure-once", action="store_true", help="and not before each run")
    options = parser.parse_args()
    all_met = True
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name)
        write_inputs(folder)
        write_machines(folder)
        outcore("machine", "--device", "cpu", "--scratch", folder)
        for title, lines in (
            ("On the CPU", ON_THE_CPU),
            ("On emulated devices", ON_EMULATED_DEVICES),
        ):
            print(f"{title:<80}predicted, measured, error, stalled, bytes")
            chosen = (line for line in lines if options.only in line)
            rows = [each for line in chosen if (each := compare(line, folder, options))]
            if not rows:
                continue
            errors = [error for error, _ in rows]
            all_met &= row(
                f"{title}, {len(rows)} cases",
                "dry runs",
                "runs",
                Figure(statistics.median(errors), "median error", 0.10, style=".1%"),
                Figure(max(errors), "worst", 0.25, style=".0%"),
                Figure(sum(not exact for _, exact in rows), "with other traffic", 0, style=".0f"),
            )
    return 0 if all_met else MISSED


if __name__ == "__main__":
    sys.exit(main())
