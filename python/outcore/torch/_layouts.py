"""Where a tensor's elements lie in its storage, and in the pieces into which that is divided."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

Shape = tuple[int, ...]
CONJUGATED, NEGATED = 1, 2
LEAST_PIECE_BYTES = 256 << 10


class Layout(NamedTuple):
    """A view of a storage. A storage's pieces are the engine's blocks."""

    shape: Shape
    stride: Shape
    offset: int
    dtype: torch.dtype
    total: int
    """The bytes of the storage."""
    piece: int
    """The bytes of each of its pieces but the last. It is at least 1."""
    bits: int = 0

    @property
    def nbytes(self) -> int:
        """Those of its distinct elements."""
        count = math.prod(
            n if s else min(n, 1) for n, s in zip(self.shape, self.stride, strict=True)
        )
        return count * int(self.dtype.itemsize)

    @property
    def span(self) -> int:
        """The elements from its first to its last."""
        return span_of(self.shape, self.stride)

    @property
    def per_piece(self) -> int:
        return max(self.piece // int(self.dtype.itemsize), 1)

    @property
    def is_dense(self) -> bool:
        """Whether its elements fill a stretch of the storage, each place once."""
        expected = 1
        for stride, size in sorted(zip(self.stride, self.shape, strict=True)):
            if size > 1 and stride != expected:
                return 0 in self.shape
            expected *= size
        return True

    @property
    def is_contiguous(self) -> bool:
        wanted = strides_in_order(self.shape, range(len(self.shape)))
        return all(
            n <= 1 or s == w for n, s, w in zip(self.shape, self.stride, wanted, strict=True)
        )

    @property
    def is_whole(self) -> bool:
        """Whether it holds every byte of its storage."""
        return self.nbytes == self.total and self.is_dense

    def only_piece(self) -> int | None:
        """The piece that holds all of it, if one does."""
        if self.piece >= self.total or not (span := self.span):
            return 0
        first = self.offset // self.per_piece
        return first if (self.offset + span - 1) // self.per_piece == first else None

    def part(self, begin: Sequence[int], shape: Shape) -> Layout:
        offset = self.offset + sum(at * s for at, s in zip(begin, self.stride, strict=True))
        return self._replace(shape=shape, offset=offset)

    def packed(self, dtype: torch.dtype | None = None) -> Layout:
        """The same elements in a storage of their own, with the axes in the same order."""
        dtype = dtype or self.dtype
        distinct = [n if s else min(n, 1) for n, s in zip(self.shape, self.stride, strict=True)]
        order = sorted(range(len(distinct)), key=lambda axis: -self.stride[axis])
        dense = strides_in_order(distinct, order)
        stride = tuple(d if s else 0 for d, s in zip(dense, self.stride, strict=True))
        total = math.prod(distinct) * dtype.itemsize
        return Layout(self.shape, stride, 0, dtype, total, max(total, 1))

    def boxes(self) -> Iterator[tuple[int, Shape, Shape]]:
        """Divides it into boxes that each lie in one piece: that piece, their start and shape."""
        if 0 not in self.shape:
            yield from self._boxes_in((0,) * len(self.shape), self.shape, self.offset)

    def _boxes_in(
        self, begin: Shape, shape: Shape, offset: int
    ) -> Iterator[tuple[int, Shape, Shape]]:
        per, span = self.per_piece, span_of(shape, self.stride)
        if offset % per + span <= per:
            yield offset // per, begin, shape
            return
        axis = max((a for a, n in enumerate(shape) if n > 1), key=self.stride.__getitem__)
        step, done = self.stride[axis], 0
        inner = span - (shape[axis] - 1) * step
        while done < shape[axis]:
            start = offset + done * step
            count = min(max((per - start % per - inner) // step + 1, 1), shape[axis] - done)
            yield from self._boxes_in(
                with_item(begin, axis, begin[axis] + done), with_item(shape, axis, count), start
            )
            done += count


def with_item(items: Sequence[int], at: int, item: int) -> Shape:
    return (*items[:at], item, *items[at + 1 :])


def span_of(shape: Sequence[int], stride: Sequence[int]) -> int:
    return 0 if 0 in shape else 1 + sum((n - 1) * s for n, s in zip(shape, stride, strict=True))


def strides_in_order(shape: Sequence[int], order: Sequence[int]) -> Shape:
    """`order` lists the axes from the outermost on."""
    strides, size = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = size
        size *= max(shape[axis], 1)
    return tuple(strides)


def piece_sizes(total: int, piece: int) -> list[int]:
    return [min(piece, total - start) for start in range(0, total, piece)] or [1]


def new_layout(
    shape: Sequence[int], stride: Sequence[int], dtype: torch.dtype, most: int
) -> Layout:
    """That of a new storage, whose pieces have at most `most` bytes.

    A piece holds a power of two of whole rows. So the cuts of tensors with the same rows nest,
    however long the rows are, and an operation on rows finds each operand in one piece.
    """
    size = dtype.itemsize
    total = span_of(shape, stride) * size
    if total <= most:
        return Layout(tuple(shape), tuple(stride), 0, dtype, total, max(total, 1))
    if len(shape) >= 4 and stride[0] * size > most and stride[1] > stride[2]:
        # One sample is cut into slabs, each of which takes a little of every channel.
        most = max(most // shape[1], min(most, LEAST_PIECE_BYTES))
    rows = [s * size for n, s in zip(shape, stride, strict=True) if n > 1 and s * size <= most]
    row = max(rows, default=size)
    return Layout(tuple(shape), tuple(stride), 0, dtype, total, row * power_below(most // row))


def power_below(number: int) -> int:
    """The greatest power of two that is no greater, and at least 1."""
    return 1 << max(number.bit_length() - 1, 0)


def as_meta(layout: Layout) -> torch.Tensor:
    """A tensor with no data, of which PyTorch can tell what an operation would make."""
    flat = torch.empty(layout.total // layout.dtype.itemsize, dtype=layout.dtype, device="meta")
    return with_bits(flat.as_strided(layout.shape, layout.stride, layout.offset), layout.bits)


def bits_of(tensor: torch.Tensor) -> int:
    return int(CONJUGATED * tensor.is_conj() + NEGATED * tensor.is_neg())


def with_bits(tensor: torch.Tensor, bits: int) -> torch.Tensor:
    tensor = tensor._conj() if bits & CONJUGATED else tensor
    return tensor._neg_view() if bits & NEGATED else tensor


def view_like(meta: torch.Tensor, base: Layout) -> Layout:
    """The layout of a view that was taken of `as_meta(base)`."""
    bits = bits_of(meta)
    layout = Layout(
        tuple(meta.shape), meta.stride(), meta.storage_offset(), meta.dtype, *base[4:6], bits
    )
    size = layout.dtype.itemsize
    if layout.span and (layout.offset + layout.span) * size > base.total:
        raise RuntimeError(f"a view of shape {layout.shape} reaches beyond its storage")
    if base.piece < base.total and base.piece % size:
        raise NotImplementedError(
            f"this offloaded tensor's pieces do not end between elements of {layout.dtype}, so it "
            "cannot be viewed as that type; view a flatten().clone() of it"
        )
    return layout
