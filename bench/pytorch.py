#!/usr/bin/env python3
"""Times `outcore.torch` beside plain PyTorch with all in memory, and beside Accelerate.

Needs `scripts/build --tests`, and the models from Hugging Face. Run it while nothing else does.
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, MIB, MISSED, ROOT, Figure, install_peers, measure, require, row, spread

PYTHON = Path(os.environ.get("OUTCORE_PEERS", BUILD / "torch-peers" / "bin" / "python"))
PEERS = "torch==2.16.0", "transformers==5.27.1", "accelerate==1.16.0", "threadpoolctl"
# Each case's title, its budget in MiB, and its target. No budget stands for a fifth of plain's.
CASES = {
    "train": ("SmolLM2-135M, AdamW, 4 × 256 tokens", 500, 1.2),
    "forward": ("the same, forward only", 200, 1.15),
    "resnet": ("ResNet-50, SGD, batch 32", None, 1.13),
    "decode": ("SmolLM2-135M, decoding 16 tokens", 200, None),
}


@dataclass(frozen=True)
class Steps:
    seconds: list[float]  # Without the first.
    results: list[float]
    added_bytes: int
    disk_bytes: float  # For each step.

    def __str__(self) -> str:
        return f"{spread(self.seconds)} a step, peak {self.added_bytes / MIB:.0f} MiB"

    def over(self, other: "Steps") -> float:
        return statistics.median(self.seconds) / statistics.median(other.seconds)


def run(case: str, library: str, steps: int, folder: str, budget: int | None = None) -> Steps:
    job = ROOT / "bench" / "python" / "torch_job.py"
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        words = [case, library, str(steps), scratch, *([f"{budget}M"] if budget else [])]
        done = measure([PYTHON, job, *words], [])
    added = done.peak_bytes - done.report["imports"]
    require(not budget or added <= budget * MIB, f"{case} took {added / MIB:.0f} MiB of {budget}")
    return Steps(done.report["seconds"][1:], done.report["results"], added, done.disk_bytes / steps)


def compare(case: str, steps: int, folder: str) -> bool:
    title, budget, target = CASES[case]
    plain = run(case, "plain", steps, folder)
    met = True
    for limit in budget or plain.added_bytes // 5 // MIB, None:
        ours = run(case, "outcore", steps, folder, limit)
        pairs = zip(ours.results, plain.results, strict=True)
        require(all(math.isclose(*pair, rel_tol=1e-3) for pair in pairs), f"{case} is wrong")
        bound = target if limit or not target else 1.05
        figures = [Figure(ours.over(plain), "times its time", at_most=bound)]
        figures += [Figure(ours.disk_bytes / 1e9, "GB moved a step", style=".1f")] * bool(limit)
        where = f"at {limit}M" if limit else "with no budget"
        met &= row(f"{title}, {where}", str(ours), f"PyTorch: {plain}", *figures)
    if case == "forward":
        theirs = run(case, "accelerate", steps, folder)
        row("", "", f"Accelerate, with 200 MiB for weights: {theirs}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    parser.add_argument("--steps", type=int, default=4, help="with the first, which is not timed")
    parser.add_argument("--only", nargs="+", choices=[*CASES, "large"], default=list(CASES))
    options = parser.parse_args()
    install_peers(PYTHON, *PEERS)
    os.environ["PYTHONPATH"] = str(BUILD / "python")
    met = [compare(case, options.steps, options.folder) for case in options.only if case in CASES]
    if "large" in options.only:
        ours = run("large", "outcore", options.steps, options.folder, 3072)
        losses = ", ".join(f"{each:.2f}" for each in ours.results)
        moved = Figure(ours.disk_bytes / 1e9, "GB moved a step", style=".0f")
        row("SmolLM2-1.7B, AdamW, 256 tokens, at 3G", f"{ours}; losses {losses}", "", moved)
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(main())
