"""Chooses the tiles in which a large operation is done, and the order of its loops."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ._axes import Axes
from ._calls import Call
from ._costs import temporaries_of, writes_directly
from ._layouts import Layout, span_of
from ._shares import Shares

Sizes = Mapping[int, int]
"""For each label, a length or a start. A label that is missing is whole."""

# Rough figures, since only their ratios count.
TASK_SECONDS = 1e-4
MEMORY_RATE = 10e9
DISK_RATE = 1.5e9
FAULT_RATE = 2e9
REUSED_BYTES = 32 << 20  # The allocator takes more than this from the system anew each time.


class Tiling(NamedTuple):
    steps: Sizes
    """The labels that are cut, from the outermost loop on."""
    excess: float
    """Above 1, a tile needs more than its share of the memory."""
    seconds: float

    def tiles(self, axes: Axes) -> Iterator[list[Layout]]:
        """Each one's parts of the operands."""
        loops = [range(0, axes.extents[axis], step) for axis, step in self.steps.items()]
        for starts in itertools.product(*loops):
            yield parts_of(axes, dict(zip(self.steps, starts, strict=True)), self.steps)


def parts_of(axes: Axes, starts: Sizes, steps: Sizes) -> list[Layout]:
    parts = []
    for operand, labels in zip(axes.operands, axes.labels, strict=True):
        begin, shape = [0] * len(labels), list(operand.shape)
        for dim, axis in enumerate(labels):
            if axis in steps and axis is not None:
                scale = operand.shape[dim] // axes.extents[axis]
                begin[dim] = starts.get(axis, 0) * scale
                shape[dim] = min(steps[axis] * scale, shape[dim] - begin[dim])
        parts.append(operand.part(begin, tuple(shape)))
    return parts


def touched_bytes(part: Layout) -> int:
    """About those of the pieces in which a part lies."""
    per, runs = part.per_piece, 1
    dims = sorted(((s, n) for s, n in zip(part.stride, part.shape, strict=True) if n > 1))
    span = part.span
    while dims and dims[-1][0] > per:
        runs *= dims.pop()[1]
    inner = span_of([n for _, n in dims], [s for s, _ in dims])
    return min(min(runs * -(-inner // per), -(-span // per)) * part.piece, part.total)


def as_in_task(part: Layout) -> Layout:
    """A part that lies in several pieces is copied to a block of its own."""
    return part if part.only_piece() is not None else part.packed()


def fresh_bytes(call: Call, parts: list[Layout]) -> int:
    """A convolution copies all of its operands, so it gains by tiles even where it fits whole."""
    size = temporaries_of(call, parts, False) if call.traits.name.startswith("convolution") else 0
    return size if size > REUSED_BYTES else 0


class Search:
    def __init__(self, call: Call, axes: Axes, shares: Shares) -> None:
        self.call, self.axes, self.shares = call, axes, shares
        self.is_changed = call.changes + [True] * len(call.outputs)
        self.known: dict[tuple[int, ...], Tiling] = {}

    def best(self) -> Tiling:
        """Goes down one label at a time, from whole operands and from small tiles."""
        choices = {axis: self.steps_for(axis) for axis in self.axes.extents}
        middle = {axis: steps[len(steps) // 2] for axis, steps in choices.items()}
        for steps in dict(self.axes.extents), middle:
            for axis in [*choices] * 3:
                trials = ({**steps, axis: step} for step in choices[axis])
                steps = min(trials, key=lambda each: rank_of(self.judge(each)))
        return min(self.known.values(), key=rank_of, default=self.judge({}))

    def steps_for(self, axis: int) -> list[int]:
        """Halves and doubles of the rows in each operand's pieces, the longest first."""
        extent, units = self.axes.extents[axis], {1}
        for operand, labels in zip(self.axes.operands, self.axes.labels, strict=True):
            if axis in labels and operand.piece < operand.total:
                dim = labels.index(axis)
                stride = operand.stride[dim] * (operand.shape[dim] // extent)
                rows = operand.per_piece // max(stride, 1)
                units.add(rows // (rows & -rows) if rows else 1)
        steps = {unit << n for unit in units for n in range(extent.bit_length())}
        return [extent, *sorted((each for each in steps if each < extent), reverse=True)]

    def judge(self, steps: Sizes) -> Tiling:
        key = tuple(steps.values())
        if key not in self.known:
            self.known[key] = self.evaluate(
                {a: n for a, n in steps.items() if n < self.axes.extents[a]}
            )
        return self.known[key]

    def evaluate(self, steps: Sizes) -> Tiling:
        count = math.prod(self.trips(axis, steps) for axis in steps)
        # The first tile may be the only one that lies well.
        samples = [parts_of(self.axes, starts, steps) for starts in ({}, steps)]
        excess = max(map(self.excess_of, samples))
        seconds = TASK_SECONDS + fresh_bytes(self.call, samples[0]) / FAULT_RATE
        for first, second in zip(*samples, strict=True):
            seconds += first.nbytes / MEMORY_RATE
            if first.only_piece() is None or second.only_piece() is None:
                pieces = touched_bytes(first) / first.piece
                seconds += 2 * first.nbytes / MEMORY_RATE + pieces * TASK_SECONDS
        orders = itertools.permutations(steps) if len(steps) <= 3 else [tuple(steps)]
        traffic, order = min((self.traffic(each, steps), each) for each in orders)
        return Tiling({a: steps[a] for a in order}, excess, count * seconds + traffic / DISK_RATE)

    def trips(self, axis: int, steps: Sizes) -> int:
        return -(-self.axes.extents[axis] // steps[axis])

    def excess_of(self, parts: list[Layout]) -> float:
        views = [as_in_task(each) for each in parts]
        is_direct = writes_directly(self.call, views[len(self.call.inputs) :])
        return max(
            sum(min(each.piece, each.total) for each in views) / self.shares.task,
            temporaries_of(self.call, views, is_direct) / self.shares.temporaries,
        )

    def traffic(self, order: tuple[int, ...], steps: Sizes) -> float:
        """A loop reads again the pieces that its trips share, unless they all stay in memory."""
        depths = [{axis: steps[axis] for axis in order[:n]} for n in range(len(order) + 1)]
        touched = [[touched_bytes(each) for each in parts_of(self.axes, {}, d)] for d in depths]
        moved = [float(size) * (1 + c) for size, c in zip(touched[0], self.is_changed, strict=True)]
        for axis, in_all, in_one in zip(order, touched, touched[1:], strict=False):
            trips = self.trips(axis, steps)
            repeats = [
                trips * one / max(whole, 1) for one, whole in zip(in_one, in_all, strict=True)
            ]
            shared = sum(one for one, times in zip(in_one, repeats, strict=True) if times > 1.5)
            if shared > 2 * self.shares.task:
                moved = [size * max(times, 1) for size, times in zip(moved, repeats, strict=True)]
        return sum(moved)


def rank_of(tiling: Tiling) -> tuple[float, float]:
    return max(tiling.excess, 1), tiling.seconds
