"""A sparse matrix that multiplies tensors, such as the adjacency matrix of a graph network."""

from __future__ import annotations

import contextlib
import copy
import itertools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .. import _core, _idle
from .._arrays import Source
from .._errors import InputError
from .._inputs import Inputs
from ._costs import widened
from ._kernels import operation
from ._layouts import power_below
from ._recorder import Recorder, lock
from ._tensor import Offloaded, adopt

BYTES_PER_ENTRY = 128  # On the heap, while a stretch of entries is dealt into tiles.
BANDS_AT_ONCE = 6  # Of the result. They stay in memory while the dense factor passes by.


@operation(
    "Tensor(a!) total, Tensor dense, Tensor rows, Tensor starts, Tensor columns, Tensor values"
)
def add_sparse_product_(
    total: Tensor, dense: Tensor, rows: Tensor, starts: Tensor, columns: Tensor, values: Tensor
) -> None:
    sums = torch.nn.functional.embedding_bag(
        columns, dense, starts, mode="sum", per_sample_weights=values
    )
    total.index_add_(0, rows, sums)


class Tile(NamedTuple):
    row: int
    column: int
    arrays: list[Tensor]
    """The rows that have entries, where each starts, and the entries' columns and values."""


class Entries:
    """Those of a matrix or of its transpose, by row."""

    def __init__(self, recorder: Recorder, source: _core.Input, is_transposed: bool) -> None:
        self.recorder = recorder
        self.sorted = _core.SortedEntries(
            recorder.session, source, is_transposed, recorder.shares.arena // 2
        )
        *self.shape, self.count = self.sorted.describe()
        self.tilings: dict[tuple[int, torch.dtype], list[Tile]] = {}

    def tiles(self, side: int, dtype: torch.dtype) -> list[Tile]:
        if (side, dtype) not in self.tilings:
            shares = self.recorder.shares
            most = max(min(shares.heap // BYTES_PER_ENTRY, shares.piece // 8), 1)
            tiles = []
            with self.recorder.heap_of(most * BYTES_PER_ENTRY):
                for first in range(0, self.count, most):
                    count = min(most, self.count - first)
                    rows, columns, values = (np.empty(count, each) for each in ("i8", "i8", "f8"))
                    self.sorted.read(first, rows, columns, values)
                    tiles += self._deal(rows, columns, values, side, dtype)
            tiles.sort(key=lambda tile: (tile.row // side // BANDS_AT_ONCE, tile.column))
            self.tilings[side, dtype] = tiles
        return self.tilings[side, dtype]

    def _deal(
        self, rows: Any, columns: Any, values: Any, side: int, dtype: torch.dtype
    ) -> list[Tile]:
        places = rows // side * (self.shape[1] // side + 1) + columns // side
        order = np.argsort(places, kind="stable")
        places, rows, columns = places[order], rows[order], columns[order]
        is_new_tile = np.diff(places, prepend=-1) != 0
        starts = np.flatnonzero(is_new_tile | (np.diff(rows, prepend=-1) != 0))
        firsts = np.flatnonzero(is_new_tile)
        within = starts - firsts[np.cumsum(is_new_tile)[starts] - 1]
        indices = [
            adopt(self.recorder, torch.from_numpy(each.astype(np.int32)))
            for each in (rows[starts] % side, within, columns % side)
        ]
        weights = adopt(self.recorder, torch.from_numpy(values[order]).to(dtype))
        tiles = []
        for begin, end in itertools.pairwise([*firsts.tolist(), len(rows)]):
            own = slice(*np.searchsorted(starts, [begin, end]).tolist())
            arrays = [indices[0][own], indices[1][own], indices[2][begin:end], weights[begin:end]]
            tiles.append(
                Tile(int(rows[begin]) // side * side, int(columns[begin]) // side * side, arrays)
            )
        return tiles

    def times(self, dense: Tensor) -> Tensor:
        with lock:
            _idle.make_way_for(self.recorder.session)
            if type(dense) is not Offloaded or dense._owner.recorder is not self.recorder:
                dense = adopt(self.recorder, dense)
            factor = dense.to(widened(dense.dtype)).contiguous()
            side = power_below(
                self.recorder.shares.piece // max(factor.shape[1] * factor.itemsize, 1)
            )
            total = factor.new_zeros((self.shape[0], factor.shape[1]))
            for row, column, arrays in self.tiles(side, factor.dtype):
                add_sparse_product_(
                    total[row : row + side], factor[column : column + side], *arrays
                )
            return total.to(dense.dtype)


class Product(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, matrix: SparseMatrix, dense: Tensor) -> Tensor:
        context.matrix = matrix
        return matrix._sides[0].times(dense)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.matrix.T @ gradient


class SparseMatrix:
    """`matrix @ tensor` is an offloaded tensor, through which gradients flow to `tensor`."""

    def __init__(self, recorder: Recorder, source: Source) -> None:
        with lock, contextlib.closing(Inputs(recorder.session)) as inputs:
            _idle.make_way_for(recorder.session)
            opened = inputs.input("<matrix>", source)
            with inputs.being_read():
                self._sides = [Entries(recorder, opened, each) for each in (False, True)]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._sides[0].shape)

    @property
    def T(self) -> SparseMatrix:
        transposed = copy.copy(self)
        transposed._sides = self._sides[::-1]
        return transposed

    def __matmul__(self, dense: Tensor) -> Tensor:
        if (
            dense.dim() not in (1, 2)
            or len(dense) != self.shape[1]
            or not dense.is_floating_point()
        ):
            raise InputError(
                f"a sparse matrix of shape {list(self.shape)} takes {self.shape[1]} rows of real "
                f"numbers, and not a tensor of {dense.dtype} in the shape {list(dense.shape)}"
            )
        return (self @ dense[:, None])[:, 0] if dense.dim() == 1 else Product.apply(self, dense)

    def __deepcopy__(self, memo: Any) -> SparseMatrix:
        return self

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_product = getattr(func, "__name__", "") in ("mm", "matmul", "spmm", "_sparse_mm")
        return args[0] @ args[1] if is_product and type(args[0]) is cls else NotImplemented
