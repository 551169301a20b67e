#!/usr/bin/python3
"""Installs the peers, builds, runs the benchmarks, and writes their tables in docs/performance.md.

All of them take about three and a half hours and 40 GiB of disk. Run it while nothing else does.
"""

import argparse
import datetime
import json
import os
import subprocess
import sys
from pathlib import Path

from harness import BUILD, HEADER, MISSED, ROOT, with_table

PAGE = ROOT / "docs" / "performance.md"


def commands(folder: str, circuits: str | None) -> dict[str, list[str | Path]]:
    def script(name: str, *more: str) -> list[str | Path]:
        return [sys.executable, ROOT / "bench" / f"{name}.py", "--folder", folder, *more]

    names = (
        "dense",
        "dense_methods",
        "stencils",
        "apsp",
        "scans",
        "sparse",
        "graphs",
        "sparse_factors",
        "iterations",
        "long_runs",
        "libraries",
        "lazy_arrays",
        "pytorch",
        "small_calls",
        "scaling",
        "prediction",
    )
    return {
        **{name: script(name) for name in names},
        "circuits": script("circuits", circuits) if circuits else [],
        "vqe": [sys.executable, ROOT / "bench" / "vqe.py"],
        "engine": [BUILD / "engine_bench"],
        "planning": [sys.executable, ROOT / "bench" / "planning.py"],
        "simulated": [BUILD / "planner_bench", ROOT / "bench" / "ideal-gpus.json"],
    }


def caption(folder: str) -> str:
    words: list[str | Path] = [BUILD / "outcore", "machine", "--device", "cpu", "--scratch", folder]
    machine = json.loads(subprocess.check_output([*words, "--json"]))["result"]
    cpu, speed = machine["cpu"], machine["disk"]["read_gb_per_s"]
    return (
        f"*{cpu['cores']} cores of {cpu['model']}, {cpu['memory_gib']:.0f} GiB, "
        f"a disk of {speed:.1f} GB/s; {datetime.date.today()}.*"
    )


def rows_of(command: list[str | Path]) -> list[str] | None:
    """None if it did not get to its end."""
    rows = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            rows += [line] if line.startswith("|") else []
    return rows if process.returncode in (0, MISSED) else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=commands("", None))
    data = os.environ.get("OUTCORE_DATA")
    parser.add_argument(
        "--circuits",
        default=data and f"{data}/circuits",
        help="the folder that circuits.py needs; by default $OUTCORE_DATA/circuits",
    )
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    options = parser.parse_args()
    subprocess.run([ROOT / "scripts" / "install", "bench"], check=True)
    subprocess.run([ROOT / "scripts" / "build", "--tests"], check=True)
    complaints = []
    for name, command in commands(options.folder, options.circuits).items():
        if options.only and name not in options.only:
            continue
        below = caption(options.folder)
        rows = rows_of(command) if command else None
        if rows is None:
            complaints.append(
                f"{name} {'failed' if command else 'needs --circuits'}: its table stays"
            )
            continue
        PAGE.write_text(with_table(PAGE.read_text(), name, f"{HEADER}{''.join(rows)}\n{below}\n"))
        complaints += [f"{name} has missed a target: {row}" for row in rows if "**missed**" in row]
    print(*complaints, sep="\n")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
