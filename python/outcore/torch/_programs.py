"""Turns recorded operations into the engine's tasks, and runs their kernels."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from .. import _core
from ._layouts import piece_sizes, with_bits
from ._recipes import OWN, READ, UPDATE, WRITE, Recipe, Step
from ._storages import Storage

Entry = tuple[Recipe, Sequence[Storage], Sequence[Any]]
"""A recorded call: its recipe, its operands' storages, and what else differs between calls."""
MAY_WAIT, MAY_HURRY, ON_DEVICE, IS_DOUBLE = 1, 2, 4, 8


class Role(NamedTuple):
    """What a program needs to know of a storage."""

    has_blocks: bool
    is_wanted: bool
    """Whether its blocks are kept after the program."""
    loaded_size: int
    """The bytes of an element, if it is read from a file."""


class Program:
    """It serves all traces with the same recipes, on storages with the same roles."""

    def __init__(
        self,
        entries: Sequence[Entry],
        numbers: dict[Storage, int],
        roles: Sequence[Role],
        threads: int,
        uses_devices: bool,
    ) -> None:
        self.tasks: list[tuple[int, Step, Any] | None] = []
        """Each one's entry, its step, and its views. A load has none."""
        self.homes: list[int] = []
        """The storages that have blocks beyond this program."""
        self.loaded: list[int] = []
        self.temporaries = 0
        """The most that a kernel allocates."""
        self.writers: dict[int, list[int]] = {}
        """For each storage that is changed, the tasks that do so."""
        self.overwritten: set[int] = set()
        """Those whose old values are gone even if these tasks do nothing."""
        lowering = Lowering(self, list(numbers), roles, threads, uses_devices)
        for at, (recipe, storages, _) in enumerate(entries):
            lowering.add(at, recipe, [numbers[each] for each in storages])
        self.core = _core.TorchProgram(
            list(lowering.names), lowering.blocks, lowering.specs, lowering.loads
        )


class Lowering:
    def __init__(
        self,
        program: Program,
        storages: Sequence[Storage],
        roles: Sequence[Role],
        threads: int,
        uses_devices: bool,
    ) -> None:
        self.program, self.threads, self.uses_devices = program, threads, uses_devices
        self.names: dict[str, int] = {"load": 0}
        self.blocks: list[tuple[int, int, int, bool, bool]] = []
        self.specs: list[tuple[int, int, float, float, int, list[int]]] = []
        self.loads: list[tuple[int, int, int]] = []
        self.unloaded: dict[int, tuple[int, int]] = {}
        self.firsts: list[int] = []
        self.streams: dict[Recipe, bool] = {}
        self.is_unset: list[bool] = []
        for number, (storage, role) in enumerate(zip(storages, roles, strict=True)):
            self.add_storage(number, storage, role)

    def add_storage(self, number: int, storage: Storage, role: Role) -> None:
        program, home = self.program, -1
        if role.has_blocks or role.is_wanted:
            home = len(program.homes)
            program.homes.append(number)
        self.firsts.append(len(self.blocks))
        is_unset = not (role.has_blocks or role.loaded_size)
        # A block that can be loaded again is neither made nor freed: it is only fetched.
        is_kept = role.is_wanted or bool(role.loaded_size)
        for piece, size in enumerate(piece_sizes(storage.total, storage.piece)):
            if role.loaded_size:
                first = piece * storage.piece // role.loaded_size
                self.unloaded[len(self.blocks)] = len(program.loaded), first
                self.load(len(self.blocks)) if role.is_wanted else None
            self.blocks.append((size, home, piece, is_unset, is_kept))
            self.is_unset.append(is_unset)
        program.loaded += [number] * bool(role.loaded_size)

    def load(self, block: int) -> None:
        self.loads.append((len(self.specs), *self.unloaded.pop(block)))
        self.specs.append((0, MAY_WAIT, 0, 0, 0, [3 * block + WRITE]))
        self.program.tasks.append(None)

    def add(self, entry: int, recipe: Recipe, storages: list[int]) -> None:
        program, first_own = self.program, len(self.blocks)
        self.blocks += [(size, -1, 0, True, False) for size in recipe.own]
        self.is_unset += [True] * len(recipe.own)
        if recipe not in self.streams:
            self.streams[recipe] = recipe.streams()
        flags = MAY_HURRY + MAY_WAIT * recipe.is_cheap if self.streams[recipe] else 0
        for step in recipe.steps:
            blocks = [
                piece + (first_own if operand == OWN else self.firsts[storages[operand]])
                for (operand, piece), _ in step.blocks
            ]
            for block in blocks:
                if block in self.unloaded:
                    self.load(block)
            modes: dict[int, int] = {}
            for block, ((operand, _), mode) in zip(blocks, step.blocks, strict=True):
                modes[block] = mode if modes.get(block, mode) == mode else UPDATE
                if mode != READ and operand != OWN:
                    program.writers.setdefault(storages[operand], []).append(len(self.specs))
                    program.overwritten.update([storages[operand]] * (mode == WRITE))
            views: Any = step.views
            if len(modes) < len(blocks):  # Two operands share a block.
                views = [(list(modes).index(blocks[view[0]]), *view[1:]) for view in views]
            program.tasks.append((entry, step, views))
            self.add_task(step, modes, flags)

    def add_task(self, step: Step, modes: dict[int, int], flags: int) -> None:
        self.program.temporaries = max(self.program.temporaries, step.temporaries)
        operands = []
        for block, mode in modes.items():
            if mode != READ and self.is_unset[block]:
                mode, self.is_unset[block] = WRITE, False
            operands.append(3 * block + mode)
        name = self.names.setdefault(step.name, len(self.names))
        flags += IS_DOUBLE * (step.views[0][1] is torch.float64)
        on_device = self.uses_devices and step.suits_devices
        # The engine has one worker, and PyTorch's threads share each kernel.
        share = 1 if on_device else self.threads
        costs = step.flops / share, step.touched / share, step.temporaries
        self.specs.append((name, flags + ON_DEVICE * on_device, *costs, operands))


class Runner:
    """The kernel of every task. After a failure it does nothing, so that the engine keeps what the
    remaining tasks would have changed."""

    def __init__(
        self, session: _core.Session, program: Program, entries: Sequence[Entry], threads: int
    ) -> None:
        self.session, self.tasks, self.entries = session, program.tasks, entries
        self.threads = threads
        self.is_done = bytearray(len(program.tasks))
        self.failure: Exception | None = None
        self.failed_name = ""
        self._arenas: dict[tuple[int, torch.dtype], torch.Tensor] = {}

    def __call__(self, number: int, memory: int, stream: int, offsets: tuple[int, ...]) -> None:
        if self.failure is not None:
            return
        task = self.tasks[number]
        assert task is not None
        entry, step, views = task
        try:
            if stream:
                with on_stream(stream) as gpu:
                    step.kernel(self._views(views, memory, offsets, gpu), self.entries[entry][2])
            else:
                if torch.get_num_threads() != self.threads:
                    torch.set_num_threads(self.threads)
                step.kernel(self._views(views, memory, offsets, -1), self.entries[entry][2])
            self.is_done[number] = True
        except Exception as error:
            # Its frames hold views of the arena.
            self.failure, self.failed_name = error.with_traceback(None), step.name

    def _views(
        self, views: Any, memory: int, offsets: tuple[int, ...], gpu: int
    ) -> list[torch.Tensor]:
        tensors = []
        for block, dtype, size, shape, stride, offset, bits in views:
            arena = self._arenas.get((memory, dtype))
            if arena is None:
                whole = torch.from_dlpack(_core.arena_as_dlpack(self.session, memory, gpu))
                arena = self._arenas[memory, dtype] = whole.view(dtype)
            tensor = arena.as_strided(shape, stride, offsets[block] // size + offset)
            tensors.append(with_bits(tensor, bits) if bits else tensor)
        return tensors


@contextlib.contextmanager
def on_stream(stream: int) -> Iterator[int]:
    """The engine has made the stream's GPU the current one. It yields that GPU's number."""
    gpu = torch.cuda.current_device()
    with torch.cuda.stream(torch.cuda.ExternalStream(stream, gpu)):
        yield gpu
