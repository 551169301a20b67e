"""A runtime, and its tiled arrays."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._call import open_session
from ._errors import InputError
from ._options import Resources, check_keywords

if TYPE_CHECKING:
    from typing_extensions import Unpack

Shape = int | Sequence[int]
# In the order of the library's `Scalar`.
DTYPES: list[np.dtype[Any]] = [np.dtype(name) for name in ("f4", "f8", "c8", "c16")]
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
        self._session = open_session({**options, "device": "cpu"}, check)
        self._check = check

    def zeros(self, shape: Shape, tile: Shape, dtype: DTypeLike = np.float64) -> Array:
        """Declares an array, which takes no space until a task uses it.

        `tile` is a tile's shape, or its side. The type is real or complex, single or double.
        """
        return Array(self, shape, tile, dtype)


class Tile(NamedTuple):
    """One tile of an array."""

    array: Array
    position: tuple[int, ...]
    """In the grid of tiles."""

    @property
    def slices(self) -> tuple[slice, ...]:
        """Where it lies in the whole array."""
        sides = zip(self.position, self.array.tile, self.array.shape, strict=True)
        return tuple(slice(at * side, min((at + 1) * side, end)) for at, side, end in sides)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(each.stop - each.start for each in self.slices)


def as_shape(sides: Shape, axes: int) -> tuple[int, ...]:
    return tuple(map(operator.index, np.ravel(sides) if np.ndim(sides) else np.repeat(sides, axes)))


class Array:
    """An array in tiles, which stay from one graph to the next, in memory or on scratch.

    An index counts tiles: `a[i, j]` is a `Tile`, and `a[i, :]` a list of them.
    """

    shape: tuple[int, ...]
    tile: tuple[int, ...]
    grid: tuple[int, ...]
    """The number of tiles along each axis. The last may be smaller."""
    dtype: np.dtype[Any]

    def __init__(self, runtime: Runtime, shape: Shape, tile: Shape, dtype: DTypeLike) -> None:
        self.shape = as_shape(shape, 1)
        tile = as_shape(tile, len(self.shape))
        self.dtype = np.dtype(dtype)
        if self.dtype not in DTYPES:
            raise InputError(f"an array is of {', '.join(map(str, DTYPES))}; not of {self.dtype}")
        if not tile or len(tile) != len(self.shape) or min(tile) < 1 or min(self.shape) < 0:
            raise InputError(f"a shape of {self.shape} cannot be cut into tiles of {tile}")
        self.tile = tuple(max(1, min(pair)) for pair in zip(tile, self.shape, strict=True))
        self.grid = tuple(-(-end // side) for end, side in zip(self.shape, self.tile, strict=True))
        size, block = (*self.shape, 1)[:2], (*self.tile, 1)[:2]
        if len(self.shape) > 2:  # Each tile is then a piece of a row.
            block = 1, math.prod(self.tile)
            size = self.grid[0], math.prod(self.grid[1:]) * block[1]
        self._runtime = runtime
        self._matrix = _core.Matrix(runtime._session, DTYPES.index(self.dtype), size, block)
        self._states = np.zeros(self.grid, np.uint8)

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

    def _block(self, position: tuple[int, ...]) -> tuple[int, int]:
        column = 0
        for at, count in zip(position[1:], self.grid[1:], strict=True):
            column = column * count + at
        return position[0], column
