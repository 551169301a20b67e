"""A convolution of which even one sample is too large goes slab by slab.

Its *narrow* side is the output, or the input if it is transposed. Each slab of that side meets a
window of the wide side, and neighbouring windows overlap.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ._calls import aten
from ._costs import full_bytes
from ._decisions import Context, decomposes
from ._layouts import power_below, with_item


class Slabs:
    def __init__(self, a: Any, output: Tensor, context: Context) -> None:
        self.a, spaces = a, a.input.dim() - 2
        self.narrow, wide = (a.input, output) if a.transposed else (output, a.input)
        self.dim = next((d for d in range(2, 2 + spaces) if self.narrow.shape[d] > 1), 2)
        # One number may stand for all dimensions.
        stride, padding, dilation, more = (
            [*each] * (spaces // len(each))
            for each in (a.stride, a.padding, a.dilation, a.output_padding or [0])
        )
        at = self.dim - 2
        self.stride, self.padding = stride[at], padding[at]
        self.reach = dilation[at] * (a.weight.shape[self.dim] - 1) + 1
        self.options = (
            stride,
            with_item(padding, at, 0),
            dilation,
            a.transposed,
            with_item(more, at, 0),
            a.groups,
        )

        def layer_bytes(side: Tensor) -> int:
            return int(math.prod(side.shape[1:]) // side.shape[self.dim] * side.itemsize)

        # The kernel is taken to copy all of its operands, and a backward one has more of them.
        copies = 3 if hasattr(a, "grad_output") else 2
        room = context.recorder.shares.temporaries // copies - full_bytes(a.weight._layout)
        self.is_of_use = room > 0 and self.narrow.shape[self.dim] > 1
        room -= (self.reach - self.stride) * layer_bytes(wide)
        height = max(room, 0) // (layer_bytes(self.narrow) + self.stride * layer_bytes(wide))
        self.height = power_below(min(height, self.narrow.shape[self.dim] - 1))

    def __iter__(self) -> Iterator[tuple[int, int, int, int]]:
        """The start and the length of each slab, and of its window."""
        depth = self.narrow.shape[self.dim]
        for first in range(0, depth, self.height):
            count = min(self.height, depth - first)
            yield (
                first,
                count,
                first * self.stride - self.padding,
                (count - 1) * self.stride + self.reach,
            )

    def overlap(self, wide: Tensor, start: int, window: Tensor) -> tuple[Tensor, Tensor]:
        """The same layers in both, since a window may reach into the padding."""
        first = min(max(start, 0), wide.shape[self.dim])
        count = max(min(start + window.shape[self.dim], wide.shape[self.dim]) - first, 0)
        return wide.narrow(self.dim, first, count), window.narrow(
            self.dim, (first - start) * (count > 0), count
        )

    def window(self, wide: Tensor, start: int, length: int) -> Tensor:
        if start >= 0 and start + length <= wide.shape[self.dim]:
            return wide.narrow(self.dim, start, length)
        window = wide.new_zeros(with_item(wide.shape, self.dim, length))
        source, target = self.overlap(wide, start, window)
        target.copy_(source)
        return window

    def add_window(self, wide: Tensor, start: int, window: Tensor) -> None:
        target, source = self.overlap(wide, start, window)
        target.add_(source)


@decomposes("convolution")
def convolution(a: Any, context: Context) -> Any:
    result = context.empty()
    slabs = Slabs(a, result, context)
    if not slabs.is_of_use:
        return NotImplemented
    if a.transposed:
        result.zero_() if a.bias is None else result.copy_(
            a.bias.view(-1, *[1] * (result.dim() - 2))
        )
    for first, count, start, length in slabs:
        if a.transposed:
            source = a.input.narrow(slabs.dim, first, count)
            slabs.add_window(
                result, start, aten.convolution(source, a.weight, None, *slabs.options)
            )
        else:
            slab = aten.convolution(
                slabs.window(a.input, start, length), a.weight, a.bias, *slabs.options
            )
            result.narrow(slabs.dim, first, count).copy_(slab)
    return result


@decomposes("convolution_backward")
def convolution_gradients(a: Any, context: Context) -> Any:
    slabs = Slabs(a, a.grad_output, context)
    if not slabs.is_of_use:
        return NotImplemented
    wants_input, wants_weight, wants_bias = a.output_mask
    of_input = context.empty(0).zero_() if wants_input else None
    of_weight = torch.zeros_like(a.weight, dtype=torch.promote_types(a.weight.dtype, torch.float32))
    for first, count, start, length in slabs if wants_input or wants_weight else ():
        narrow = slabs.narrow.narrow(slabs.dim, first, count)
        window = slabs.window(a.grad_output if a.transposed else a.input, start, length)
        sides = (window, narrow) if a.transposed else (narrow, window)
        mask = [wants_input, wants_weight, False]
        part, more, _ = aten.convolution_backward(*sides, a.weight, None, *slabs.options, mask)
        if wants_weight:
            of_weight += more
        if of_input is not None:
            slabs.add_window(of_input, first if a.transposed else start, part)
    of_bias = a.grad_output.sum([0, *range(2, a.input.dim())]) if wants_bias else None
    return of_input, of_weight if wants_weight else None, of_bias
