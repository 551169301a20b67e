"""Graphs of Python functions over tiles."""

from __future__ import annotations

import contextlib
import functools
import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core, _idle
from ._arrays import DTYPES, Source
from ._blas import blas_threads
from ._call import warn
from ._closures import OuterVariables, SharedContainers
from ._errors import Error, InputError
from ._inputs import Inputs
from ._options import Path, as_text
from ._plan import Plan
from ._runner import READ, UPDATE, WRITE, Access, Runner
from ._store_output import store_output
from ._tiles import (
    AWAITS_LOAD,
    AWAITS_TASK,
    SETTLED,
    UNTOUCHED,
    Array,
    Runtime,
    Shape,
    Tile,
    lack_of_contents,
)

BLAS_BYTES = 8 << 20  # What a BLAS keeps for each thread that calls it.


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
    """The task sets every element, or fails. The old contents are not fetched."""
    return _access(WRITE, tiles)


def update(tiles: Tile | Iterable[Tile]) -> Access:
    """The task reads and changes."""
    return _access(UPDATE, tiles)


def refuse_wide_integers(inputs: Inputs, opened: _core.Input) -> None:
    inputs.session.reserve(inputs.reading_bytes())
    try:
        with inputs.being_read():
            found = _core.find_wide_integer(inputs.session, opened)
    finally:
        inputs.session.reserve(0)
    if found:
        raise InputError(
            f"<source>: it holds the integer {found}, and double precision is exact only up to "
            "2^53; dtype=float rounds such integers, and the source's own dtype keeps them"
        )


class Graph:
    """Records tasks. The result of running them is that of running them one by one, in this order.

    `temporaries` is the most bytes that a task's function allocates, which the budget then holds
    for each worker. By default it is twice the size of the task's tiles.
    """

    def __init__(self, runtime: Runtime, *, temporaries: int | None = None) -> None:
        self._runtime = runtime
        self._temporaries = temporaries
        self._runner = Runner(runtime._check)
        self._graph = _core.Graph(runtime._session)
        self._variables = OuterVariables()
        self._containers = SharedContainers()
        self._changed: dict[Array, NDArray[np.bool_]] = {}
        self._awaited: set[Tile] = set()
        """The tiles that it needs, and that another graph had yet to set when they were named."""
        self._inputs = Inputs(runtime._session, is_for_tasks=True)
        self._outputs: list[Path] = []

    def task(
        self,
        function: Callable[..., object],
        *accesses: Access,
        flops: float | None = None,
        name: str | None = None,
    ) -> None:
        """Adds a call of `function`, with a NumPy view, or a list of views, for each access.

        It runs on a worker thread, and changes its views in place. It is an error to return a new
        array in place of that, or to keep a view beyond the call. `flops` guides the order and the
        prediction. Unless every task has it, a plan has no time. Give 0 for a plain copy or fill.
        """
        if not callable(function) or not all(isinstance(each, Access) for each in accesses):
            raise TypeError(
                "task() takes a function, and then read(), write() or update() of tiles"
            )
        if flops is not None and not (isinstance(flops, numbers.Real) and 0 <= flops < math.inf):
            raise InputError(f"flops must be a finite number that is not negative, not {flops!r}")
        plain = function.func if isinstance(function, functools.partial) else function
        name = name or str(getattr(plain, "__name__", "task"))
        blocks: list[list[_core.Tile]] = [[], [], []]
        size = 0
        for access in accesses:
            for array, position in access.tiles:
                blocks[access.mode].append((array._blocks, array._number_of(position)))
                size += math.prod(array.tile) * array.dtype.itemsize
        self._check(name, accesses)
        self._variables.check(name, plain)
        self._containers.check(name, function)
        cost = math.nan if flops is None else flops
        self._graph.task(name, self._runner, len(self._runner.tasks), blocks, cost)
        self._runner.tasks.append((name, function, accesses))
        for access in accesses:
            for each in access.tiles:
                if access.mode != WRITE:
                    self._note_need(each)
                if access.mode != READ:
                    self._note_change(each.array, each.position, AWAITS_TASK)
        temporaries = 2 * size if self._temporaries is None else self._temporaries
        self._graph.reserve_per_worker(BLAS_BYTES + temporaries)

    def load(self, source: Source, tile: Shape, dtype: DTypeLike = None) -> Array:
        """Returns an array that tasks will fill from a file, an array or a dataset.

        Its type is by default the source's, but double for integers and single for `float16`.
        `dtype` may be the source's own, or real or complex in single or double precision. Each run
        reads an array, a DataFrame or a dataset as it is then, so a dataset must stay open. A list
        and a LIL or DOK matrix are copied now. A file is opened now, and must stay as it is.
        """
        session, inputs = self._runtime._session, self._inputs
        reserved, earlier = inputs.reading_bytes(), len(inputs.readings)
        opened = inputs.input("<source>", source)
        if short := inputs.shortest():
            least = inputs.least_bytes(short)
            inputs.readings.remove(short)
            raise short.refusal(inputs.budget, least)
        shape, scalar, is_array = _core.describe(session, opened)
        own = DTYPES[scalar]
        if dtype is None:
            dtype = np.result_type(own, "f4" if own.kind in "fc" else "f8")
            if isinstance(source, Array):
                dtype = own
            elif own.kind in "iu" and own.itemsize == 8:
                refuse_wide_integers(inputs, opened)
        array = self._runtime.zeros(shape, tile, dtype)
        if not is_array and array.dtype not in DTYPES[:4]:
            raise InputError(f"<source>: its entries cannot be loaded as {array.dtype}")
        self._graph.load(opened, array._blocks, is_array)
        self._graph.reserve(inputs.reading_bytes() - reserved)
        inputs.remove_files()
        for each in source if isinstance(source, Array) else ():
            self._note_need(each)
        self._note_change(array, ..., AWAITS_LOAD)
        for reading in inputs.readings[earlier:]:
            for doubt in reading.reader.doubts:
                warn(doubt)
        return array

    def save(
        self,
        array: Array,
        path: Path,
        *,
        chunks: int | Sequence[int] | str = "auto",
        compressors: Any = "auto",
        dimension_names: Sequence[str] | None = None,
    ) -> None:
        """Adds tasks that write a `.npy`, `.zarr`, `.h5` or `.nc` file. It appears whole when the
        run has succeeded. The keywords are for stores, and are as in `zarr.create_array`."""
        self._inputs.refuse_as_output(path)
        self._save(array, store_output(path, chunks, compressors, dimension_names))
        self._outputs.append(path)

    def fetch(self, source: Array | Tile) -> NDArray[Any]:
        """Returns a NumPy array, outside the budget, into which each run will copy `source`.

        Until then it holds NaN, or zeros if its type has no NaN.
        """
        dtype = source.dtype if isinstance(source, Array) else source.array.dtype
        copy = np.full(source.shape, np.nan if dtype.kind in "fc" else 0, dtype)
        if isinstance(source, Tile):
            self.task(functools.partial(np.copyto, copy), read(source), name="fetch")
        else:
            self._inputs.held.append(place := lambda shape, scalar, budget: copy)
            self._save(source, _core.Output.of_result(self._runtime._session, place))
        return copy

    def _save(self, array: Array, output: _core.Output) -> None:
        if array._runtime is not self._runtime:
            raise InputError(f"{array} belongs to another runtime")
        self._graph.save(array._blocks, output)
        for tile in array:
            self._note_need(tile)

    def discard(self, *arrays: Array) -> None:
        """Says that nothing needs them after this graph. They then hold zeros."""
        for array in arrays:
            self._graph.discard(array._blocks)

    def phase(self, name: str) -> None:
        """Starts a new loop nest, which the planner orders on its own. It is no barrier."""
        self._graph.phase(name)

    def plan(self) -> Plan:
        """Ends the recording, and returns what a run would cost."""
        with contextlib.closing(Inputs(self._runtime._session)) as files:
            path = files.temporary("plan.html")
            costs = self._graph.rehearse(as_text(path))
            with open(path, encoding="utf-8", errors="replace") as page:
                return Plan(*costs, page.read())

    def run(self) -> None:
        """Ends the recording, and runs the tasks. It may be called again.

        A task's exception cancels the rest, and is raised from here. The tiles that the graph
        changes have then lost their contents.
        """
        for path in self._outputs:
            self._inputs.refuse_as_output(path)
        self._require_awaited_tiles()
        _idle.make_way_for()
        types = {each.reader: each.reader.dtype for each in self._inputs.in_place}
        try:
            with self._inputs.being_read(), blas_threads(1):
                self._graph.run()
        except Error as error:
            name, is_changed, _ = str(error).partition(": it was changed during the run")
            if is_changed:
                error.args = (
                    f"{name}: it was changed after load() opened it, and must stay as it was; "
                    "load it in a new Graph to read what it holds now",
                )
            raise
        finally:
            # A reader widens its type for a second attempt, but the recorded tasks keep theirs.
            for reader, dtype in types.items():
                reader.dtype = dtype
        for array, changed in self._changed.items():
            array._states[changed] = SETTLED

    def _changes(self, tile: Tile) -> bool:
        return tile.array in self._changed and bool(self._changed[tile.array][tile.position])

    def _note_need(self, tile: Tile) -> None:
        state = tile.array._states.item(tile.position)
        if state in (AWAITS_TASK, AWAITS_LOAD) and not self._changes(tile):
            self._awaited.add(tile)

    def _note_change(self, array: Array, index: Any, state: int) -> None:
        """`index` is one tile's position, or all tiles of a new array."""
        if array not in self._changed:
            self._changed[array] = np.zeros(array.grid, bool)
        self._changed[array][index] = True
        if index is ... or array._states.item(index) == UNTOUCHED:
            array._states[index] = state

    def _require_awaited_tiles(self) -> None:
        """A graph that itself changes a tile may start it from zeros, unless it is to be loaded."""
        for tile in self._awaited:
            state = tile.array._states.item(tile.position)
            if state == AWAITS_LOAD or (state == AWAITS_TASK and not self._changes(tile)):
                raise lack_of_contents(f"tile {tile.position} of {tile.array}")
        self._awaited.clear()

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
