"""Taking and putting rows of a large table, such as an embedding, one piece of it at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ._calls import Args, Kwargs, Operation
from ._computing import compute
from ._decisions import Context, decomposes
from ._kernels import operation
from ._tensor import Offloaded

PUTS = "index_put index_put_ _index_put_impl_ _unsafe_index_put"
TAKES_MASKS = {"index", *PUTS.split()}


def located(indices: Tensor, first: int, count: int, total: int) -> tuple[Tensor, Tensor]:
    """Which indices name one of the `count` rows from `first` on, and those rows' numbers there."""
    if bool(((indices < 0) | (indices >= total)).any()):
        raise IndexError(f"an index is out of range for a dimension of size {total}")
    places = ((indices >= first) & (indices < first + count)).nonzero()[:, 0]
    return places, indices[places].long() - first


@operation("Tensor(a!) rows, Tensor part, Tensor indices, int first, int total")
def take_rows_(rows: Tensor, part: Tensor, indices: Tensor, first: int, total: int) -> None:
    places, numbers = located(indices, first, len(part), total)
    rows.index_copy_(0, places, part.index_select(0, numbers))


@operation("Tensor(a!) part, Tensor rows, Tensor indices, int first, int total, bool adds")
def put_rows_(
    part: Tensor, rows: Tensor, indices: Tensor, first: int, total: int, adds: bool
) -> None:
    places, numbers = located(indices, first, len(part), total)
    (part.index_add_ if adds else part.index_copy_)(0, numbers, rows.index_select(0, places))


def parts_of(table: Offloaded) -> Iterator[tuple[int, Tensor]]:
    layout = table._layout
    height = layout.per_piece // max(layout.stride[0], math.prod(layout.shape[1:]), 1)
    height = len(table) if layout.only_piece() is not None else max(height, 1)
    return ((first, table[first : first + height]) for first in range(0, len(table), height))


def take(table: Offloaded, indices: Tensor) -> Tensor:
    flat = indices.reshape(-1)
    rows = table.new_empty((len(flat), *table.shape[1:]))
    for first, part in parts_of(table):
        take_rows_(rows, part, flat, first, len(table))
    return rows.view((*indices.shape, *table.shape[1:]))


def put(table: Offloaded, indices: Tensor, rows: Tensor, adds: bool) -> Tensor:
    flat = indices.reshape(-1)
    rows = rows.expand((*indices.shape, *table.shape[1:])).reshape((len(flat), *table.shape[1:]))
    for first, part in parts_of(table):
        put_rows_(part, rows, flat, first, len(table), adds)
    return table


@decomposes("embedding")
def embedding(a: Any, context: Context) -> Any:
    return take(a.weight, a.indices)


@decomposes("embedding_dense_backward")
def embedding_gradient(a: Any, context: Context) -> Any:
    if a.scale_grad_by_freq:
        return NotImplemented
    gradient = put(context.empty().zero_(), a.indices, a.grad_output, True)
    if a.padding_idx >= 0:
        gradient[a.padding_idx].zero_()
    return gradient


@decomposes("index_select")
def index_select(a: Any, context: Context) -> Any:
    return take(a.self.movedim(a.dim, 0), a.index.view(-1)).movedim(0, a.dim)


@decomposes("index_add index_add_ index_copy index_copy_")
def index_change(a: Any, context: Context) -> Any:
    target = context.to_change(a.self)
    rows = a.source if getattr(a, "alpha", 1) == 1 else a.source * a.alpha
    adds = hasattr(a, "alpha")
    put(target.movedim(a.dim, 0), a.index.view(-1), rows.movedim(a.dim, 0), adds)
    return target


def row_numbers(indices: Sequence[Tensor], shape: Sequence[int]) -> Tensor:
    """In the table whose rows run over the leading dimensions. One out of range becomes -1."""
    numbers, is_wrong = 0, False
    for index, size in zip(indices, shape, strict=False):
        is_wrong = (index < -size) | (index >= size) | is_wrong
        numbers = index.long().remainder(size) + numbers * size
    return torch.where(is_wrong, -1, numbers)


def are_leading(indices: Sequence[Tensor | None]) -> bool:
    return bool(indices) and all(each is not None for each in indices)


@decomposes("index")
def index(a: Any, context: Context) -> Any:
    if not are_leading(a.indices) or not a.self.numel():
        return NotImplemented
    table = a.self.flatten(0, len(a.indices) - 1)
    return take(table, row_numbers(a.indices, a.self.shape))


@decomposes(PUTS)
def index_put(a: Any, context: Context) -> Any:
    if not are_leading(a.indices) or not a.self.numel():
        return NotImplemented
    target = context.to_change(a.self)
    table = target.flatten(0, len(a.indices) - 1)
    put(table, row_numbers(a.indices, a.self.shape), a.values, a.accumulate)
    return target if table._owner is target._owner else target.copy_(table.view(target.shape))


def without_masks(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    """Only a mask needs to be known for the result's shape to be, so it becomes indices first."""
    tensor, indices, others = args[0], [], args[2:]
    for each in args[1]:
        if each is None or each.dtype not in (torch.bool, torch.uint8):
            indices.append(each)
            continue
        if each.shape != tensor.shape[len(indices) : len(indices) + each.dim()]:
            raise IndexError(
                f"a mask of shape {list(each.shape)} does not match the indexed tensor's "
                f"{list(tensor.shape)} at dimension {len(indices)}"
            )
        if len(args[1]) == 1 and others and others[0].dim() == 0 and not any(others[1:2]):
            mask = each.bool().view(each.shape + (1,) * (tensor.dim() - each.dim()))
            is_in_place = func._schema.name.endswith("_")
            return (tensor.masked_fill_ if is_in_place else tensor.masked_fill)(mask, others[0])
        indices += each.nonzero().unbind(1)
    return compute(func, (tensor, indices, *others), kwargs)
