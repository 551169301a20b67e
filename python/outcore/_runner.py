"""Calls a task's function with views of its tiles, and checks that it kept its promises."""

from __future__ import annotations

import gc
import inspect
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._tiles import Tile

READ, WRITE, UPDATE = range(3)
# The bits of a NaN that no computation makes, by the size of a real number.
UNSET: dict[int, Any] = {
    2: np.uint16(0x7F5A),
    4: np.uint32(0x7FD5_C3A9),
    8: np.uint64(0x7FFA_B875_3D1E_C3A9),
}
# Between looks at a view that is still held, in seconds. They come to three.
PAUSES = [1e-4, 1e-3, 5e-3, 0.02, 0.1, 0.4, 1, 1.5]


class Access(NamedTuple):
    mode: int
    tiles: tuple[Tile, ...]
    is_list: bool


class Runner:
    """What the workers call. With `check`, unset elements stay NaN for the user to look at."""

    def __init__(self, check: bool) -> None:
        self.tasks: list[tuple[str, Callable[..., object], tuple[Access, ...]]] = []
        self.check = check

    def __call__(self, number: int, leases: list[Any]) -> None:
        """The leases come by mode."""
        name, function, accesses = self.tasks[number]
        arguments: list[Any] = [None] * len(accesses)
        views: list[list[NDArray[Any]]] = [[], [], []]
        left = iter(leases)
        for at in sorted(range(len(accesses)), key=lambda at: accesses[at].mode):
            own = [view_of(tile, next(left)) for tile in accesses[at].tiles]
            arguments[at] = own if accesses[at].is_list else own[0]
            views[accesses[at].mode] += own
        for view in views[WRITE]:
            mark_unset(view)
        returned = function(*arguments)
        if returned is not None:
            refuse_dropped_result(name, returned, views[WRITE] + views[UPDATE])
        if self.check or not views[WRITE]:
            return
        written = (tile for access in accesses if access.mode == WRITE for tile in access.tiles)
        for tile, view in zip(written, views[WRITE], strict=True):
            if (index := first_unset(view)) is not None:
                raise InputError(
                    f'task "{name}": it left element {index} of tile {tile.position} unset, or '
                    "used it before setting it; with write() it must set every element in place, "
                    "as by view[...] = result, and update() keeps the old contents"
                )

    def await_views(self, number: int, are_held: Callable[[], bool]) -> None:
        """A library's threads, such as Zarr's, may hold a view for a moment after a call."""
        for pause in PAUSES:
            time.sleep(pause)
            if pause >= 5e-3 and are_held():
                gc.collect()
            if not are_held():
                return
        raise InputError(
            f'task "{self.tasks[number][0]}": it kept a view of a tile, which is valid only until '
            "the task returns; keep a copy() instead"
        )


def view_of(tile: Tile, lease: Any) -> NDArray[Any]:
    shape = tile.shape
    return np.frombuffer(lease, tile.array.dtype, math.prod(shape)).reshape(shape)


def reals_of(view: NDArray[Any]) -> NDArray[Any]:
    return view.reshape(-1).view(view.real.dtype)


def mark_unset(view: NDArray[Any]) -> None:
    """Integers have no value to spare for that, so they start as zeros."""
    if view.dtype.kind not in "fc":
        return view.fill(0)
    unset = UNSET[view.real.itemsize]
    reals_of(view).view(unset.dtype).fill(unset)


def first_unset(view: NDArray[Any]) -> list[int] | None:
    if view.dtype.kind not in "fc":
        return None
    reals, unset = reals_of(view), UNSET[view.real.itemsize]
    if not math.isnan(reals.max()):
        return None
    for start in range(0, reals.size, 1 << 16):
        found = reals[start : start + (1 << 16)].view(unset.dtype) == unset
        if found.any():
            at = (start + int(found.argmax())) * view.size // reals.size
            return list(map(int, np.unravel_index(at, view.shape)))
    return None


def refuse_dropped_result(name: str, returned: object, changed: list[NDArray[Any]]) -> None:
    """An array that could be a changed tile's new contents, and is not, was meant to be stored."""
    if inspect.isgenerator(returned) or inspect.iscoroutine(returned):
        returned.close()
        raise InputError(f'task "{name}": its function is a generator or async, so it did not run')
    for result in returned if isinstance(returned, tuple | list) else [returned]:
        if not isinstance(result, np.ndarray) or result.dtype.kind not in "biufc":
            continue
        alike = [view for view in changed if view.shape == result.shape]
        if alike and not any(holds(view, result) for view in alike):
            raise InputError(
                f'task "{name}": it returned an array that it did not store in its tile; a task '
                "changes its views in place, as by view[...] = result"
            )


def holds(view: NDArray[Any], result: NDArray[Any]) -> bool:
    if np.may_share_memory(view, result):
        return True
    return np.can_cast(result.dtype, view.dtype, "same_kind") and np.array_equal(
        view, result.astype(view.dtype, copy=False), equal_nan=True
    )
