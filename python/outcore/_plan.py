"""What a dry run returns."""

import html
import math
from dataclasses import dataclass, field
from typing import Any

from ._core import format_duration, format_size


@dataclass(frozen=True)
class Plan:
    """What a run would cost. In a notebook it draws its timeline and its memory."""

    predicted_seconds: float | None
    """None if the cost of a task is unknown, as that of a Python function is."""
    tasks: int
    peak_bytes: int
    """A bound on what the run adds to the process."""
    scratch_bytes: int
    disk_read_bytes: int
    disk_write_bytes: int
    page: str = field(repr=False)
    """The report, as a whole HTML page."""
    curve: tuple[tuple[int, float], ...] = ()
    """With `sweep=True`: budgets in bytes, each with its predicted seconds."""

    def __post_init__(self) -> None:
        if self.predicted_seconds is not None and math.isnan(self.predicted_seconds):
            object.__setattr__(self, "predicted_seconds", None)

    def __str__(self) -> str:
        seconds = self.predicted_seconds
        time = "an unknown time" if seconds is None else f"about {format_duration(seconds)}"
        cause = ". A Python function, or a task without flops, has no known cost"
        return (
            f"{self.tasks} tasks in {time}, with "
            f"{format_size(self.peak_bytes)} of memory and {format_size(self.scratch_bytes)} of "
            f"scratch; {format_size(self.disk_read_bytes)} read and "
            f"{format_size(self.disk_write_bytes)} written{cause if seconds is None else ''}"
        )

    def _repr_html_(self) -> str:
        # In a frame, the page's styles leave the notebook alone.
        style = "width:100%;height:760px;border:0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.page)}"></iframe>'


def add_to_summary(summary: dict[str, Any], earlier: Plan) -> None:
    """Makes a dry run's totals, and those of its sweep, include work that would come before it."""
    for timed in summary["time"], *summary.get("sweep", ()):
        own, more = timed["predicted_s"], earlier.predicted_seconds
        timed["predicted_s"] = None if own is None or more is None else own + more
    summary["tasks"] += earlier.tasks
    summary["memory"]["peak_bytes"] = max(summary["memory"]["peak_bytes"], earlier.peak_bytes)
    summary["memory"]["scratch_bytes"] += earlier.scratch_bytes
    summary["traffic"]["disk_read_bytes"] += earlier.disk_read_bytes
    summary["traffic"]["disk_write_bytes"] += earlier.disk_write_bytes
