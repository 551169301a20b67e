"""Graphs of Python functions over tiles."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._blas import blas_threads
from ._call import Files, Source, is_dataset
from ._errors import InputError
from ._options import Path, word
from ._plan import Plan
from ._tiles import DTYPES, Array, Runtime, Shape, Tile

READ, WRITE, UPDATE = range(3)
BLAS_BYTES = 8 << 20  # What a BLAS keeps for each thread that calls it.


class Access(NamedTuple):
    mode: int
    tiles: tuple[Tile, ...]
    is_list: bool


def _access(mode: int, tiles: Tile | Iterable[Tile]) -> Access:
    if isinstance(tiles, Tile):
        return Access(mode, (tiles,), False)
    listed = () if isinstance(tiles, Array) else tuple(tiles)
    if isinstance(tiles, Array) or not all(isinstance(each, Tile) for each in listed):
        raise TypeError("a task takes a tile or a list of tiles, such as a[0, 0] or a.tiles()")
    return Access(mode, listed, True)


def read(tiles: Tile | Iterable[Tile]) -> Access:
    """The task only looks. Its view, or each in its list of views, is read-only."""
    return _access(READ, tiles)


def write(tiles: Tile | Iterable[Tile]) -> Access:
    """The task sets every element. The old contents are not fetched."""
    return _access(WRITE, tiles)


def update(tiles: Tile | Iterable[Tile]) -> Access:
    """The task reads and changes."""
    return _access(UPDATE, tiles)


class Runner:
    """What the workers call."""

    def __init__(self) -> None:
        self.tasks: list[tuple[str, Callable[..., object], tuple[Access, ...]]] = []

    def __call__(self, number: int, leases: list[Any]) -> None:
        """The leases come by mode."""
        _, function, accesses = self.tasks[number]
        arguments: list[Any] = [None] * len(accesses)
        left = iter(leases)
        for at in sorted(range(len(accesses)), key=lambda at: accesses[at].mode):
            views = [view_of(tile, next(left)) for tile in accesses[at].tiles]
            arguments[at] = views if accesses[at].is_list else views[0]
        function(*arguments)

    def refuse_kept_view(self, number: int) -> None:
        raise InputError(
            f'task "{self.tasks[number][0]}": it kept a view of a tile, which is valid only until '
            "the task returns; keep a copy() instead"
        )


def view_of(tile: Tile, lease: Any) -> NDArray[Any]:
    shape = tile.shape
    return np.frombuffer(lease, tile.array.dtype, math.prod(shape)).reshape(shape)


def parts_of(array: Array) -> list[_core.Part]:
    return [
        (*array._block(tile.position), [each.start for each in tile.slices], tile.shape)
        for tile in array.tiles()
    ]


class Graph:
    """Records tasks. The result of running them is that of running them one by one, in this order.

    `temporaries` is the most bytes that a task's function allocates, which the budget then holds
    for each worker. By default it is twice the size of the task's tiles.
    """

    def __init__(self, runtime: Runtime, *, temporaries: int | None = None) -> None:
        self._runtime = runtime
        self._temporaries = temporaries
        self._runner = Runner()
        self._graph = _core.Graph(runtime._session)

    def task(
        self,
        function: Callable[..., object],
        *accesses: Access,
        flops: float = 0,
        name: str | None = None,
    ) -> None:
        """Adds a call of `function`, with a NumPy view, or a list of views, for each access.

        It runs on a worker thread, and changes its views in place; what it returns is dropped.
        Keeping a view beyond the call is an error. `flops` guides the order and the prediction.
        """
        if not callable(function) or not all(isinstance(each, Access) for each in accesses):
            raise TypeError(
                "task() takes a function, and then read(), write() or update() of tiles"
            )
        plain = function.func if isinstance(function, functools.partial) else function
        name = name or str(getattr(plain, "__name__", "task"))
        blocks: list[list[_core.Tile]] = [[], [], []]
        size = 0
        for access in accesses:
            for array, position in access.tiles:
                blocks[access.mode].append((array._matrix, *array._block(position)))
                size += math.prod(array.tile) * array.dtype.itemsize
        self._check(name, accesses)
        self._graph.task(name, self._runner, len(self._runner.tasks), blocks, flops)
        self._runner.tasks.append((name, function, accesses))
        temporaries = 2 * size if self._temporaries is None else self._temporaries
        self._graph.reserve_per_worker(BLAS_BYTES + temporaries)

    def load(self, source: Source, tile: Shape, dtype: DTypeLike = None) -> Array:
        """Returns an array that tasks will fill from a file, an array or a dataset.

        Its type is by default the source's, or double for integers. NaN and infinity are errors.
        """
        session = self._runtime._session
        with Files(session) as files:
            name = files.input("source", source)
            if isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".npy"):
                source = np.load(source, "r")
            if is_dataset(source) or isinstance(source, np.ndarray):
                shape = list(source.shape)
                usual = np.result_type(source.dtype, "f4" if source.dtype.kind in "fc" else "f8")
            else:
                shape, scalar = _core.describe(session, name)
                usual = DTYPES[scalar]
            array = self._runtime.zeros(shape, tile, usual if dtype is None else dtype)
            if len(shape) > 2:
                self._graph.load_parts(name, array._matrix, parts_of(array))
            else:
                self._graph.load(name, array._matrix)
        return array

    def save(self, array: Array, path: Path) -> None:
        """Adds tasks that write a `.npy` file, which appears whole when the run has succeeded."""
        if len(array.shape) > 2:
            self._graph.save_parts(array._matrix, word(path), array.shape, parts_of(array))
        else:
            self._graph.save(array._matrix, word(path), len(array.shape))

    def fetch(self, source: Array | Tile) -> NDArray[Any]:
        """Returns a NumPy array, outside the budget, into which each run will copy `source`."""
        tiles = source.tiles() if isinstance(source, Array) else [source]
        copy = np.zeros(
            source.shape, source.dtype if isinstance(source, Array) else source.array.dtype
        )
        for tile in tiles:
            part = copy[tile.slices] if isinstance(source, Array) else copy
            self.task(functools.partial(np.copyto, part), read(tile), name="fetch")
        return copy

    def discard(self, *arrays: Array) -> None:
        """Says that nothing needs them after this graph. They then hold zeros."""
        for array in arrays:
            self._graph.discard(array._matrix)

    def phase(self, name: str) -> None:
        """Starts a new loop nest, which the planner orders on its own. It is no barrier."""
        self._graph.phase(name)

    def plan(self) -> Plan:
        """Ends the recording, and returns what a run would cost."""
        with Files(self._runtime._session) as files:
            path = files.temporary("plan.html")
            costs = self._graph.rehearse(word(path))
            with open(path, encoding="utf-8", errors="replace") as page:
                return Plan(*costs, page.read())

    def run(self) -> None:
        """Ends the recording, and runs the tasks. It may be called again.

        A task's exception cancels the rest, and is raised from here. The tiles that the graph
        changes have then lost their contents.
        """
        with blas_threads(1):
            self._graph.run()

    def _check(self, name: str, accesses: tuple[Access, ...]) -> None:
        """Before the engine sees the task, so that a refusal leaves the graph usable."""
        modes: dict[Tile, int] = {}
        for access in accesses:
            for tile in access.tiles:
                if tile.array._runtime is not self._runtime:
                    raise InputError(f'task "{name}": it uses an array of another runtime')
                if tile in modes and (access.mode, modes[tile]) != (READ, READ):
                    raise InputError(
                        f'task "{name}": it names a tile that it changes more than once'
                    )
                modes[tile] = access.mode
