"""A runtime, and its tiled arrays."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._arrays import DTYPES, SCALARS
from ._errors import InputError
from ._options import Resources, check_keywords, make_session, with_defaults

if TYPE_CHECKING:
    from typing_extensions import Unpack

Shape = int | Sequence[int]
# The states of a tile: no graph changes it; one will, or one will load it; one has run.
UNTOUCHED, AWAITS_TASK, AWAITS_LOAD, SETTLED = range(4)


class Runtime:
    """Owns a budget and scratch space, for arrays and the graphs over them.

    `memory` caps what it adds to the process. With `check`, for debugging, tasks run one at a time,
    and what a task leaves unset in a tile that it must write is NaN, not an error. Use a runtime
    from one thread at a time.
    """

    def __init__(self, *, check: bool = False, **options: Unpack[Resources]) -> None:
        check_keywords("Runtime", options, Resources)
        given = with_defaults(options)
        own = {key: given.get(key) for key in Resources.__annotations__}
        self._session = make_session({**own, "device": "cpu", "check": check})
        self._session.open()
        self._check = check

    def zeros(self, shape: Shape, tile: Shape, dtype: DTypeLike = np.float64) -> Array:
        """Declares an array, which takes no space until a task uses it.

        `tile` is a tile's shape, or its side. The type is any of NumPy's for numbers or truth.
        """
        shape = as_shape(shape, 1)
        tile, dtype = as_shape(tile, len(shape)), np.dtype(dtype)
        if dtype not in SCALARS:
            raise InputError(f"an array is of {', '.join(map(str, DTYPES))}; not of {dtype}")
        if len(tile) != len(shape) or min(tile, default=1) < 1 or min(shape, default=0) < 0:
            raise InputError(f"a shape of {shape} cannot be cut into tiles of {tile}")
        tile = tuple(max(1, min(pair)) for pair in zip(tile, shape, strict=True))
        return Array(self, _core.Array(self._session, SCALARS[dtype], shape, tile))


class Tile(NamedTuple):
    """One tile of an array."""

    array: Array
    position: tuple[int, ...]
    """In the grid of tiles."""

    @property
    def slices(self) -> tuple[slice, ...]:
        """Where it lies in the whole array."""
        sides = zip(self.position, self.array._edges, strict=True)
        return tuple(slice(edges[at], edges[at + 1]) for at, edges in sides)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(each.stop - each.start for each in self.slices)


def as_shape(sides: Shape, axes: int) -> tuple[int, ...]:
    return tuple(map(operator.index, np.ravel(sides) if np.ndim(sides) else np.repeat(sides, axes)))


class Array:
    """An array in tiles, which stay from one graph to the next, in memory or on scratch.

    An index counts tiles: `a[i, j]` is a `Tile`, and `a[i, :]` a list of them. An array can be
    the input of a workload, which then runs on its runtime.
    """

    shape: tuple[int, ...]
    tile: tuple[int, ...]
    grid: tuple[int, ...]
    """The number of tiles along each axis. The last may be smaller."""
    dtype: np.dtype[Any]

    def __init__(self, runtime: Runtime, blocks: _core.Array, is_set: bool = False) -> None:
        scalar, tile, self._edges = blocks.describe()
        self.dtype, self.tile = DTYPES[scalar], tuple(tile)
        self.shape = tuple(edges[-1] for edges in self._edges)
        self.grid = tuple(len(edges) - 1 for edges in self._edges)
        self._runtime, self._blocks = runtime, blocks
        self._states = np.full(self.grid, SETTLED if is_set else UNTOUCHED, np.uint8)

    @overload
    def __getitem__(self, index: int | tuple[int, ...]) -> Tile: ...
    @overload
    def __getitem__(self, index: slice | tuple[int | slice, ...]) -> Tile | list[Tile]: ...
    def __getitem__(self, index: Any) -> Tile | list[Tile]:
        index = index if isinstance(index, tuple) else (index,)
        if len(index) != len(self.grid):
            raise IndexError(f"the grid of tiles has {len(self.grid)} axes, not {len(index)}")
        try:
            picked = [range(count)[at] for at, count in zip(index, self.grid, strict=True)]
        except IndexError:
            raise IndexError(f"tile {index} is outside a grid of {self.grid}") from None
        if not any(isinstance(each, range) for each in picked):
            return Tile(self, tuple(picked))
        ranges = (each if isinstance(each, range) else [each] for each in picked)
        return [Tile(self, position) for position in itertools.product(*ranges)]

    def __iter__(self) -> Iterator[Tile]:
        return iter(self.tiles())

    def tiles(self) -> list[Tile]:
        """All of them, in C order."""
        return [Tile(self, position) for position in itertools.product(*map(range, self.grid))]

    def to_numpy(self) -> NDArray[Any]:
        """A copy of all of it, outside the budget. The graph that sets it must have run."""
        from ._tasks import Graph

        graph = Graph(self._runtime)
        copy = graph.fetch(self)
        graph.run()
        return copy

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a tiled array cannot be seen without a copy")
        return np.asarray(self.to_numpy(), dtype)

    def __repr__(self) -> str:
        return f"<outcore.Array of {self.shape} {self.dtype} in tiles of {self.tile}>"

    def _number_of(self, position: tuple[int, ...]) -> int:
        number = 0
        for at, count in zip(position, self.grid, strict=True):
            number = number * count + at
        return number

    def _as_input(self, session: _core.Session) -> _core.Input:
        if session is not self._runtime._session:
            raise InputError(f"{self} belongs to another runtime; save it, or give its to_numpy()")
        return self._blocks.as_input()

    def _require_contents(self) -> None:
        if np.isin(self._states, (AWAITS_TASK, AWAITS_LOAD)).any():
            raise lack_of_contents(str(self))


def lack_of_contents(what: str) -> InputError:
    return InputError(
        f"{what} has no contents: the graph that sets it has not run, or lost them in a failed "
        "run; call that graph's run() first"
    )
