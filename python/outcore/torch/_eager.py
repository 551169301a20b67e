"""Calls that cannot wait, and run at once on plain copies."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ._calls import Args, Kwargs, Operation, changed_names, is_list, leaves_of, traits_of
from ._costs import full_bytes
from ._recorder import Recorder
from ._tensor import Offloaded, adopt, can_be_offloaded, fetch_to_heap


def named_tensors(func: Operation, args: Args, kwargs: Kwargs) -> list[tuple[str, torch.Tensor]]:
    names = [*traits_of(func).names[: len(args)], *kwargs]
    leaves = leaves_of([*args, *kwargs.values()])
    return [(names[at], each) for (at, _), each in leaves if isinstance(each, torch.Tensor)]


def map_tensors(function: Callable[[Any], Any], args: Args, kwargs: Kwargs) -> tuple[Args, Kwargs]:
    def mapped(value: Any) -> Any:
        if is_list(value):
            return [mapped(each) for each in value]
        return function(value) if isinstance(value, torch.Tensor) else value

    return tuple(map(mapped, args)), {name: mapped(value) for name, value in kwargs.items()}


def eagerly(func: Operation, args: Args, kwargs: Kwargs, cause: Exception | None = None) -> Any:
    """Calls the kernel now, on plain copies. That serves where the results' shapes depend on the
    data, where the global generator is drawn from, and where a plain tensor is changed."""
    named = named_tensors(func, args, kwargs)
    own = {id(each): each for _, each in named if type(each) is Offloaded}
    if not own:
        return func(*args, **kwargs)
    recorder = next(iter(own.values()))._owner.recorder
    # The inputs, and results and temporaries that are taken to be as large.
    size = 3 * sum(full_bytes(each._layout) for each in own.values())
    if not recorder.shares.admits(2 * recorder.shares.piece, size):
        if cause is not None and is_fault_of_call(cause):
            raise cause
        shapes = ", ".join(str(list(each.shape)) for _, each in named[:4])
        raise recorder.refusal(
            f"{func} on tensors of shape {shapes}, which cannot be cut",
            lambda shares: shares.admits(2 * shares.piece, size),
        )
    if size > recorder.shares.heap - recorder.shares.temporaries:
        recorder.flush()
    with recorder.heap_of(size):
        copies = {key: fetch_to_heap(each) for key, each in own.items()}
        plain_args, plain_kwargs = map_tensors(
            lambda each: copies.get(id(each), each), args, kwargs
        )
        result = func(*plain_args, **plain_kwargs)
        originals = {}
        for name, tensor in named:
            if name in changed_names(func, args):
                plain = copies.get(id(tensor), tensor)
                originals[id(plain)] = tensor if plain is tensor else tensor.copy_(plain)
        return tree_map_only(
            torch.Tensor, functools.partial(taken_back, recorder, originals), result
        )


def is_fault_of_call(error: Exception) -> bool:
    """PyTorch has classes of its own for what fake tensors cannot tell."""
    return type(error) in (RuntimeError, IndexError, ValueError, TypeError)


def taken_back(recorder: Recorder, originals: dict[int, torch.Tensor], result: torch.Tensor) -> Any:
    if id(result) in originals:
        return originals[id(result)]
    return (
        adopt(recorder, result) if can_be_offloaded(result) and not result.is_pinned() else result
    )
