"""After an error or Ctrl-C, the weights are those of a whole step, or reading them is an error."""

from __future__ import annotations

import contextlib
import functools
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FrameType
from typing import Any

from .._errors import Error
from ._programs import Entry, Program
from ._storages import Storage


def require_values(storages: Iterable[Storage]) -> None:
    for storage in storages:
        if storage.loss is not None:
            raise Error(f"this offloaded tensor has no values: {storage.loss}")


def changed_by(entries: Sequence[Entry]) -> Iterator[Storage]:
    for recipe, storages, _ in entries:
        yield from (each for each, changes in zip(storages, recipe.changes, strict=True) if changes)


def loss_by(error: BaseException) -> str:
    return f"the run that was to set them ended with {error!r}"


def lose_changes(entries: Sequence[Entry], error: BaseException) -> None:
    for storage in changed_by(entries):
        storage.loss = loss_by(error)


def salvage(
    program: Program,
    storages: Sequence[Storage],
    is_done: Sequence[int] | None,
    stepped: set[Storage],
    error: BaseException,
) -> None:
    """Marks the storages that have no values now that only some tasks, or none, have run.

    The weights and the optimisers' state stay if all or none of their changes were made. So does
    each buffer by itself. Anything else stays only if all of its changes were made.
    """
    done = {
        number: {bool(is_done and is_done[task]) for task in tasks}
        for number, tasks in program.writers.items()
    }
    old = {n for n in done if storages[n].array or storages[n].origin}
    together = {n for n in old if storages[n].is_weight or storages[n] in stepped}
    are_in_step = len({state for n in together for state in done[n]}) == 1
    intact = old if is_done is None else old - program.overwritten
    for number, states in done.items():
        may_stay_behind = number in intact and (number in together or storages[number].is_buffer)
        is_whole = states == {True} or (states == {False} and may_stay_behind)
        if not is_whole or (number in together and not are_in_step):
            storages[number].loss, storages[number].lost_nothing = loss_by(error), number not in old


class OptimizerStep:
    """A call of `step()` that has not returned. Its operations are recorded from `first` on."""

    def __init__(self, frame: FrameType, first: int, runs: int) -> None:
        self.frame, self.first, self.runs = frame, first, runs
        self.thread = threading.get_ident()
        self.changed: set[Storage] = set()
        self.interruption: Callable[[], object] | None = None
        """It raises for a Ctrl-C that came while a part of the step ran."""

    def is_under_way(self) -> bool:
        """No hook tells of an exception, so this looks for the call on its thread's stack."""
        is_own = self.thread == threading.get_ident()
        frame = sys._getframe() if is_own else sys._current_frames().get(self.thread)
        while frame is not None and frame is not self.frame:
            frame = frame.f_back
        return frame is not None


@contextlib.contextmanager
def finishing_first(changes_weights: bool, step: OptimizerStep | None) -> Iterator[None]:
    """Holds back the first Ctrl-C, because stopping in the middle would lose the weights."""
    is_main = threading.current_thread() is threading.main_thread()
    handler = signal.getsignal(signal.SIGINT) if changes_weights and is_main else None
    if not callable(handler):
        yield
        return
    held: list[Any] = []

    def hold(*arguments: Any) -> None:
        if held or (step is not None and step.interruption is not None):
            held.clear()
            handler(*arguments)
            return
        held.append(arguments)
        print("outcore: finishing this step; Ctrl-C again loses the weights", file=sys.stderr)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held and step is not None:
        step.interruption = functools.partial(handler, *held[0])
    elif held:
        handler(*held[0])
