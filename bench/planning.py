#!/usr/bin/python3
"""Times dry runs of 100,000 to a million tasks at `--memory 512M`, as whole processes.

A dry run records, orders, places, verifies and simulates every task. Run it while nothing else
does.
"""

import sys
import tempfile
from pathlib import Path

from harness import MIB, MISSED, Figure, median_seconds, outcore, require, row, with_peak

OPTIONS = "--tile", 512, "--memory", "512M", "--device", "cpu", "--dry-run"
# Each command, with the orders that give it about 0.1, 0.3 and 1 million tasks.
CASES = (
    ("solve spd:{n} --method cholesky", (40000, 59000, 89000)),
    ("matmul general:{n} general:{n} -o never.npy", (24000, 34000, 51200)),
    ("graph apsp general:{n}", (24000, 34000, 51200)),
)


def scale(command: str, orders: tuple[int, ...]) -> bool:
    per_task = []
    for order in orders:
        runs = [outcore(*command.format(n=order).split(), *OPTIONS) for _ in range(3)]
        per_task.append(median_seconds(runs) / runs[0].report["tasks"])
    require(runs[0].report["tasks"] >= 10**6, f"{command}: too few tasks")
    return row(
        f"`{command.format(n=orders[-1]).split(' -')[0]}`, {runs[0].report['tasks']:,} tasks",
        with_peak(runs, 2),
        f"a tenth of the tasks: {1e6 * per_task[0]:.1f} µs each",
        Figure(median_seconds(runs), "s", 5),
        Figure(per_task[-1] / per_task[0], "of its time a task", 1.5),
    )


def record_a_million() -> None:
    command, orders = CASES[0]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        for option, name in (("--report", "report.html"), ("--trace", "trace.json")):
            path = Path(folder) / name
            run = outcore(*command.format(n=orders[-1]).split(), *OPTIONS, option, path)
            size = f"a file of {path.stat().st_size / MIB:.2f} MiB"
            row(f"`solve` with `{option}`", f"{with_peak([run])}, {size}")


def main() -> int:
    outcore("machine", "--device", "cpu")
    verdicts = [scale(*case) for case in CASES]
    record_a_million()
    return 0 if all(verdicts) else MISSED


if __name__ == "__main__":
    sys.exit(main())
