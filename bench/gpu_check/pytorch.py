"""An offloaded model on the GPU, beside plain PyTorch with all of it there."""

import json
import math
import sys
from pathlib import Path
from typing import Any

from harness import MIB, Figure

from .session import GIB, Session
from .table import Failure, Table

JOB = Path(__file__).with_name("torch_job.py")


def train(session: Session, library: str, device: str, *budget: int) -> tuple[Any, int]:
    """Its report, and its peak on the device."""
    with session.card.watch() as samples:
        done = session.run([sys.executable, JOB, library, session.size(1024, 64), device, *budget])
    done.require_success()
    return json.loads(done.output), max(samples)


def check(session: Session, table: Table) -> None:
    if session.run([sys.executable, "-c", "import torch, threadpoolctl"]).status != 0:
        if session.is_rehearsal:
            return table.add("PyTorch", "it is not installed, and was left out")
        raise Failure(f"it needs PyTorch and threadpoolctl, which {sys.executable} lacks")
    # The stand-in cannot play PyTorch's kernels.
    plain, plain_peak = train(session, "plain", "cpu" if session.is_rehearsal else "cuda")
    device = "emulated:1" if session.is_rehearsal else "cuda:0"
    for budget in [], [session.size(3 * GIB, 2 * MIB)]:
        case = f"a training step, at {budget[0] // MIB}M" if budget else "a training step"
        with table.case(case):
            ours, peak = train(session, "outcore", device, *budget)
            pairs = zip(ours["losses"], plain["losses"], strict=True)
            if not all(math.isclose(*pair, rel_tol=1e-3) for pair in pairs):
                raise Failure(f"its losses are {ours['losses']}, and PyTorch's {plain['losses']}")
            table.add(
                case,
                f"{ours['seconds']:.2f} s, device {peak / MIB:.0f} MiB",
                f"PyTorch: {plain['seconds']:.2f} s, device {plain_peak / MIB:.0f} MiB",
                Figure(ours["seconds"] / plain["seconds"], "times its time"),
                *(Figure(peak / each, "of the budget", at_most=1, style=".1%") for each in budget),
            )
