"""Collects operations, and runs them on the engine when a value is needed."""

from __future__ import annotations

import contextlib
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FrameType
from typing import Any, TypeVar

import torch

from .. import _core, _idle
from .._arrays import MIB, SCALARS
from .._errors import BudgetError, InputError
from .._options import make_session
from ._failures import (
    OptimizerStep,
    changed_by,
    finishing_first,
    lose_changes,
    require_values,
    salvage,
)
from ._programs import Entry, Program, Role, Runner
from ._shares import (
    BYTES_PER_TASK,
    BYTES_PER_THREAD,
    GPU_HOST_BYTES,
    GPU_LIBRARY_BYTES,
    LIBRARY_BYTES,
    Shares,
    divide,
)
from ._storages import Storage

BYTE = next(number for dtype, number in SCALARS.items() if dtype == "u1")
LEAST_ARENA = 16 * MIB
T = TypeVar("T")

lock = _idle.lock
recorders: weakref.WeakSet[Recorder] = weakref.WeakSet()


class Recorder:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = dict(options)
        self._open_engine()
        self.entries: list[Entry] = []
        self.imports: list[Entry] = []
        """They fill new storages from snapshots, so they can run at any time."""
        self.snapshot_bytes = 0
        self.known: dict[Any, Any] = {}
        """What has been decided for each kind of call."""
        self.programs: dict[Any, Program] = {}
        self.lowered = self.runs = self.oversized = 0
        self.step: OptimizerStep | None = None
        self.stepped: set[Storage] = set()
        """What optimisers change in the recorded operations."""
        self.is_due = False
        """Whether they hold a whole step, which runs as the next one begins."""
        self._changes_old = False
        self._staying_bytes = self._known_steps = self._tasks = 0
        recorders.add(self)

    def _open_engine(self) -> None:
        options = dict(self.options)
        self.threads: int | None = options.get("threads")
        budget = make_session({"memory": options.get("memory")}).budget()
        libraries = LIBRARY_BYTES + BYTES_PER_THREAD * (self.threads or torch.get_num_threads())
        device = options.get("device", "auto")
        self.uses_devices = device not in ("auto", "cpu")
        room = device_room(options) if self.uses_devices else None
        libraries += GPU_HOST_BYTES * ("cuda" in device)
        self.shares = divide(budget, libraries, room)
        if self.shares.arena < LEAST_ARENA:
            raise self.refusal("PyTorch's kernels", lambda shares: shares.arena >= LEAST_ARENA)
        if room is not None:
            # Each of a GPU's two queues has its own temporaries.
            options["device_memory"] = room - 2 * self.shares.temporaries
            options.setdefault("gpus", 1) if device == "cuda" else None
        device = device if self.uses_devices else "cpu"
        self.session = make_session(
            {**options, "memory": budget, "threads": 1, "device": device, "mpi": None}
        )
        self._heap = self._exported = 0
        self._provide_heap(0)
        self.session.open()
        self.most_tasks = self.shares.records // BYTES_PER_TASK

    def refusal(self, what: str, fits: Callable[[Shares], bool]) -> BudgetError:
        """`fits(shares)` tells whether a budget would do."""
        low, high = self.shares.budget // MIB, 1 << 36
        while high - low > 1:
            middle = (low + high) // 2
            suffices = fits(divide(middle * MIB, self.shares.libraries))
            low, high = (low, middle) if suffices else (middle, high)
        error = BudgetError(
            f"a memory budget of {_core.format_size(self.shares.budget)} is too small for {what}: "
            f"the least that works is {high}M"
        )
        error.least_memory, error.least_device_memory = high * MIB, 0
        return error

    def remember(self, key: Any, value: T) -> T:
        """Shapes that never come again, as in decoding, must not fill the memory."""
        self._known_steps += len(getattr(getattr(value, "recipe", value), "steps", ())) + 1
        if self._known_steps > self.most_tasks // 2:
            self.known, self.programs, self._known_steps = {}, {}, 0
        self.known[key] = value
        return value

    def make_writable(self, storage: Storage, is_overwritten: bool) -> None:
        """A storage that has lost its values gets new ones when all of it is set."""
        if storage.loss is not None and is_overwritten:
            self.flush()
            storage.loss = storage.array = storage.origin = None
            storage.lost_nothing = False

    def before_use(self, storages: Sequence[Storage], may_begin_step: bool = False) -> None:
        if self.step is not None:
            if not self.step.is_under_way():
                self._abandon_step(self.step)
        elif may_begin_step and self.is_due and any(each.is_weight for each in storages):
            self.flush()
        require_values(storages)

    def record(self, entry: Entry, changed: Sequence[Storage] = ()) -> None:
        """`changed` are the storages that it changes in place."""
        for storage in changed:
            storage.changes += 1
            storage.export = None
            self._changes_old = self._changes_old or storage.is_weight or storage.array is not None
            if self.step is not None:
                self.step.changed.add(storage)
        self.entries.append(entry)
        self._tasks += len(entry[0].steps)
        if self._tasks >= self.most_tasks:
            self.flush()

    def record_import(self, entry: Entry, size: int) -> None:
        self.imports.append(entry)
        self.snapshot_bytes += size + BYTES_PER_TASK
        if self.snapshot_bytes > self.shares.snapshots:
            imports, self.imports, self.snapshot_bytes = self.imports, [], 0
            self.run(imports, wants_all=True)

    def flush(self) -> None:
        self.before_use(())
        if not self.entries and not self.imports:
            return
        with finishing_first(self._changes_old, self.step):
            entries, self.entries = self.imports + self.entries, []
            self.imports, self.snapshot_bytes, self._tasks = [], 0, 0
            self.is_due = self._changes_old = False
            stepped, self.stepped = self.stepped, set()
            if self.step is not None:
                stepped |= self.step.changed
            self.runs += 1
            self.run(entries, stepped=stepped)

    def _provide_heap(self, size: int) -> None:
        """The blocks have the heap's share until kernels need it. They give it up in quarters, as
        that may move them all. The first is for copies on their way in and out."""
        quarter = self.shares.heap // 4
        wanted = min((size // quarter + 2) * quarter if size else quarter, self.shares.heap)
        if wanted > self._heap:
            self.session.reserve(self.shares.outside(wanted))
            self._heap = wanted

    @contextlib.contextmanager
    def heap_of(self, size: int) -> Iterator[None]:
        """Lets the heap hold that much meanwhile, even beyond its share."""
        self._provide_heap(size)
        self.session.reserve(self.shares.outside(max(size, self._heap)))
        try:
            yield
        finally:
            self.session.reserve(self.shares.outside(self._heap))

    def export(self, entry: Entry) -> None:
        """Runs one that copies a storage for a reader such as `torch.save`. The pages that it reads
        are dropped a moment later, so the blocks leave room for them until the work goes on."""
        self.flush()
        exported = self._exported + entry[1][0].total
        if exported > self.shares.heap // 4:
            self.session.reserve(self.shares.outside(self.shares.heap) + self.shares.arena // 2)
        self._exported = 0
        try:
            self.run([entry])
        finally:
            self._exported = exported

    def begin_step(self, frame: FrameType) -> None:
        self.before_use(())
        if self.step is None:
            self.step = OptimizerStep(frame, len(self.entries), self.runs)

    def end_step(self, frame: FrameType) -> None:
        if self.step is not None and self.step.frame is frame:
            self.stepped |= self.step.changed
            step, self.step, self.is_due = self.step, None, True
            if step.interruption is not None:
                step.interruption()

    def _abandon_step(self, step: OptimizerStep) -> None:
        """An exception has left `step()`, so only some weights have their update recorded."""
        cause = "the optimiser's step that was setting them was cut short"
        has_run = step.runs != self.runs
        first = 0 if has_run else step.first
        self.step, dropped, self.entries = None, self.entries[first:], self.entries[:first]
        earlier = {each for _, storages, _ in self.imports + self.entries for each in storages}
        for storage in step.changed if has_run else ():
            storage.loss = cause
        for storage in changed_by(dropped):
            if has_run or not (storage.array or storage.origin or storage in earlier):
                storage.loss, storage.lost_nothing = cause, not has_run

    def lower(self, entries: Sequence[Entry], wants_all: bool) -> tuple[Program, list[Storage]]:
        numbers: dict[Storage, int] = {}
        pattern = [numbers.setdefault(s, len(numbers)) for _, own, _ in entries for s in own]
        roles = [self._role_of(each, wants_all) for each in numbers]
        threads = self.threads or torch.get_num_threads()
        key = tuple([entry[0] for entry in entries]), tuple(pattern), tuple(roles)
        program = self.programs.pop(key, None)
        if program is None:
            # The least recently used go, since the records' share holds about two long programs.
            while self.programs and (
                len(self.programs) >= 64
                or len(entries) + sum(len(each.tasks) for each in self.programs.values())
                > 2 * self.most_tasks
            ):
                del self.programs[next(iter(self.programs))]
            program = Program(entries, numbers, roles, threads, self.uses_devices)
            self.lowered += 1
        self.programs[key] = program
        self._provide_heap(program.temporaries)
        return program, list(numbers)

    def _role_of(self, storage: Storage, wants_all: bool) -> Role:
        is_wanted = wants_all or storage.owner() is not None
        if storage.origin is None:
            return ROLES[storage.array is not None][is_wanted]
        if storage.stays is None and is_wanted:
            # The others are read from their file each time, and so need no scratch.
            storage.stays = self._staying_bytes + storage.total <= self.shares.arena * 0.6
            if storage.stays:
                self._count_staying(storage.total)
                weakref.finalize(storage, self._count_staying, -storage.total).atexit = False
        return Role(
            False, is_wanted and bool(storage.stays or storage.changes), storage.origin.size
        )

    def _count_staying(self, size: int) -> None:
        self._staying_bytes += size

    def bindings(
        self, program: Program, storages: Sequence[Storage]
    ) -> tuple[list[Any], list[Any]]:
        arrays = [
            each.array or _core.Array(self.session, BYTE, [max(each.total, 1)], [each.piece])
            for each in map(storages.__getitem__, program.homes)
        ]
        origins = [storages[number].origin for number in program.loaded]
        return arrays, [each.reader for each in origins if each]

    def run(
        self, entries: Sequence[Entry], wants_all: bool = False, stepped: set[Storage] | None = None
    ) -> None:
        own_threads, runner = torch.get_num_threads(), None
        try:
            if self._exported:
                self.session.reserve(self.shares.outside(self._heap))
                self._exported = 0
            program, storages = self.lower(entries, wants_all)
            arrays, readers = self.bindings(program, storages)
            runner = Runner(self.session, program, entries, self.threads or own_threads)
            require_values(storages)
            _idle.make_way_for(self.session)
            program.core.run(self.session, arrays, readers, runner, self._heap)
            if runner.failure is not None:
                salvage(program, storages, runner.is_done, stepped or set(), runner.failure)
            for number, array in zip(program.homes, arrays, strict=True):
                storages[number].array, storages[number].origin = array, None
        except BaseException as error:
            if runner is None or any(runner.is_done):
                lose_changes(entries, error)
            else:
                salvage(program, storages, None, stepped or set(), error)
            raise
        finally:
            if self.threads not in (None, own_threads):
                torch.set_num_threads(own_threads)
        if runner.failure is not None:
            note = f"It came from {runner.failed_name}, which ran only when a value was needed."
            runner.failure.__notes__ = [*getattr(runner.failure, "__notes__", ()), note]
            raise runner.failure


ROLES = [[Role(bool(has), bool(wanted), 0) for wanted in range(2)] for has in range(2)]


def device_room(options: Mapping[str, Any]) -> int | None:
    """What blocks and temporaries may take on a device, if that has a limit."""
    given = options.get("device_memory")
    limit = given and make_session({"memory": given}).budget()
    if "cuda" not in options["device"]:
        return limit or None
    if not torch.cuda.is_available():
        raise InputError(f'device="{options["device"]}": this PyTorch finds no GPU')
    # The libraries' memory is taken now, so that the engine sees what is left.
    torch.ones(8, 8, device="cuda").mm(torch.ones(8, 8, device="cuda"))
    room = min(limit or sys.maxsize, torch.cuda.mem_get_info()[0]) - GPU_LIBRARY_BYTES
    if room < GPU_LIBRARY_BYTES:
        error = BudgetError(
            f"a device memory budget of {_core.format_size(room + GPU_LIBRARY_BYTES)} is too small "
            f"for PyTorch's kernels: the least that works is {2 * GPU_LIBRARY_BYTES // MIB}M"
        )
        error.least_memory, error.least_device_memory = 0, 2 * GPU_LIBRARY_BYTES
        raise error
    return int(room)
