"""Random numbers are drawn as the call is recorded, and not when it runs. So the global generator
goes through the same states as in plain PyTorch, whatever else draws from it."""

from __future__ import annotations

from typing import Any

import torch

from ._calls import Args, Kwargs, Operation
from ._decisions import REWRITES, Context, decomposes
from ._eager import eagerly
from ._layouts import power_below
from ._tensor import CPU, Offloaded, wrap

FILLS = set(
    "bernoulli_ uniform_ normal_ random_ exponential_ cauchy_ log_normal_ geometric_".split()
)


def draw(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    tensor, others = args[0], args[1:]
    if any(isinstance(each, torch.Tensor) for each in others) or type(tensor) is not Offloaded:
        return eagerly(func, args, kwargs)
    layout, owner = tensor._layout, tensor._owner
    # A mask takes a quarter of the room as booleans, and the same numbers decide it.
    dtype = torch.bool if func is torch.ops.aten.bernoulli_.float else tensor.dtype
    most = owner.recorder.shares.temporaries // 4 // dtype.itemsize
    if layout.span <= most:
        plain = torch.empty_strided(layout.shape, layout.stride, dtype=dtype, device=CPU)
        return tensor.copy_(func(plain, *others, **kwargs))
    if not layout.is_dense:
        return tensor.copy_(func(torch.empty_like(tensor), *others, **kwargs))
    # Normal numbers are made 16 at a time, so each stretch has at least that many.
    count, step = tensor.numel(), max(power_below(most), 16)
    flat = wrap(owner, layout._replace(shape=(count,), stride=(1,)))
    starts = range(0, max(count - 15, 1), step)
    owner.recorder.make_writable(owner.storage, layout.is_whole)
    for start, end in zip(starts, [*starts[1:], count], strict=True):
        plain = torch.empty(end - start, dtype=dtype, device=CPU)
        flat[start:end].copy_(func(plain, *others, **kwargs))
    return tensor


@decomposes("rand_like", REWRITES)
def uniform_like(a: Any, context: Context) -> Any:
    return context.empty().uniform_(generator=getattr(a, "generator", None))


@decomposes("randn_like", REWRITES)
def normal_like(a: Any, context: Context) -> Any:
    return context.empty().normal_(generator=getattr(a, "generator", None))


@decomposes("native_dropout", REWRITES)
def dropout(a: Any, context: Context) -> Any:
    if a.train is False:
        return a.input, context.empty(1).fill_(True)
    mask = context.empty(1).bernoulli_(1 - a.p)
    return (a.input * mask).mul_(1 / (1 - a.p) if a.p < 1 else 0), mask
