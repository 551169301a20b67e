"""Records a call that computes: whole, in tiles, or as simpler calls."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import torch

from ._calls import Args, Call, Kwargs, Operation, changed_names, is_list, traits_of
from ._decisions import Context, Decision
from ._eager import eagerly, map_tensors, named_tensors
from ._layouts import Layout
from ._recipes import Recipe
from ._recorder import Recorder
from ._shares import BYTES_PER_TASK, Shares
from ._tensor import Offloaded, adopt, allocate, can_be_offloaded, wrap


def compute(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    values = (*args, *kwargs.values()) if kwargs else args
    key: list[Any] = [func, *kwargs]
    tensors: list[Offloaded] = []
    numbers: list[Any] = []
    varies = traits_of(func).is_elementwise
    for value in values:
        kind = type(value)
        if kind is Offloaded:
            key.append(value._layout)
            tensors.append(value)
        elif varies and (kind is float or kind is int):
            key.append(kind)
            numbers.append(value)
        elif kind is list or kind is tuple:
            if any(
                isinstance(each, torch.Tensor) and type(each) is not Offloaded for each in value
            ):
                return with_others(func, args, kwargs)
            key.append(tuple([each._layout if type(each) is Offloaded else each for each in value]))
            tensors += [each for each in value if type(each) is Offloaded]
        elif isinstance(value, torch.Tensor):
            return with_others(func, args, kwargs)
        else:
            key += kind, value
    if not tensors:
        return func(*args, **kwargs)
    recorder = tensors[0]._owner.recorder
    for tensor in tensors:
        if tensor._owner.recorder is not recorder:
            return with_others(func, args, kwargs)
    decision = recorder.known.get(signature := tuple(key))
    if decision is None:
        call = Call(func, [with_layouts(each) for each in values], tuple(kwargs))
        try:
            call.infer(recorder.shares.piece)
        except Exception as error:
            # The results depend on the data, or else the call is wrong and its kernel says why.
            return eagerly(func, args, kwargs, error)
        decision = recorder.remember(signature, Decision(call, recorder))
    if decision.decompositions:
        result = decomposed(decision, recorder, values, tensors)
        if result is not NotImplemented:
            return result
    return record(decision, recorder, values, tensors, numbers)


def with_layouts(value: Any) -> Any:
    if is_list(value):
        return [with_layouts(each) for each in value]
    return value._layout if type(value) is Offloaded else value


def record(
    decision: Decision, recorder: Recorder, values: Args, tensors: list[Offloaded], numbers: Any
) -> Any:
    call, recipe = decision.call, decision.recipe
    assert recipe is not None
    if decision.changed:
        prepare_change(decision, recipe, tensors)
    storages = [tensor._owner.storage for tensor in tensors]
    recorder.before_use(storages, may_begin_step=not decision.changed)
    outputs = [allocate(recorder, layout) for layout in call.outputs]
    changed = [storages[n] for n in decision.changed]
    storages += [each._owner.storage for each in outputs]
    if decision.fits and len(recipe.steps) < recorder.most_tasks:
        recorder.record((recipe, storages, numbers), changed)
    else:
        require_room(call, recipe, recorder)
        recorder.oversized += not decision.fits
        recorder.flush()
        with recorder.heap_of(temporaries_with_records(recipe)):
            recorder.record((recipe, storages, numbers), changed)
            recorder.flush()
    if call.form == 0:
        return outputs[0]
    return filled(call.form, outputs) if call.form is not None else changed_results(call, values)


def prepare_change(decision: Decision, recipe: Recipe, tensors: list[Offloaded]) -> None:
    for target in map(tensors.__getitem__, decision.changed):
        owner, layout = target._owner, target._layout
        if owner.storage.loss is not None:
            is_overwritten = decision.call.traits.overwrites and layout.is_whole
            owner.recorder.make_writable(owner.storage, is_overwritten)
        # One kernel would see the overlap by itself, and the tiles do not.
        for other in tensors if len(recipe.steps) > 1 else ():
            if other._owner is owner and overlap_in_part(layout, other._layout):
                raise RuntimeError(
                    f"{decision.call}: it writes to memory that it also reads as another tensor; "
                    "clone() that one first"
                )


def overlap_in_part(one: Layout, other: Layout) -> bool:
    """As PyTorch does, it judges only dense tensors."""
    if one[:3] == other[:3] or not (one.is_dense and other.is_dense):
        return False
    starts = [each.offset * each.dtype.itemsize for each in (one, other)]
    return bool(max(starts) < min(starts[0] + one.nbytes, starts[1] + other.nbytes))


def filled(form: Any, outputs: Sequence[Any]) -> Any:
    if is_list(form):
        return type(form)(filled(each, outputs) for each in form)
    return None if form is None else outputs[form]


def changed_results(call: Call, values: Args) -> Any:
    results = [values[call.names.index(name)] for name in call.traits.returned if name]
    return tuple(results) if len(results) > 1 else results[0] if results else None


def temporaries_with_records(recipe: Recipe) -> int:
    return recipe.most_temporaries() + len(recipe.steps) * BYTES_PER_TASK


def require_room(call: Call, recipe: Recipe, recorder: Recorder) -> None:
    blocks, temporaries = recipe.most_blocks(), temporaries_with_records(recipe)
    if recorder.shares.admits(blocks, temporaries):
        return

    def fits(shares: Shares) -> bool:
        # At another budget, a small view may lie in a larger piece.
        pieces = sum(min(each.total, shares.piece) for each in recipe.operands if not each.is_whole)
        return shares.admits(blocks + pieces, temporaries)

    raise recorder.refusal(f"{call}, which cannot be cut any further", fits)


def decomposed(
    decision: Decision, recorder: Recorder, values: Args, tensors: list[Offloaded]
) -> Any:
    call = decision.call
    arguments = SimpleNamespace(**{**call.named, **dict(zip(call.names, values, strict=True))})
    for decompose in decision.decompositions:
        result = decompose(arguments, Context(call, recorder))
        if result is NotImplemented:
            continue
        if call.form is None:
            return changed_results(call, values)
        return conformed(call.form, result, Context(call, recorder), tensors)
    return NotImplemented


def conformed(form: Any, result: Any, context: Context, inputs: list[Offloaded]) -> Any:
    """A decomposition's results get the types and strides of the call's own, and new storages."""
    if is_list(form):
        pairs = zip(form, result, strict=True)
        return type(form)(conformed(each, part, context, inputs) for each, part in pairs)
    if form is None or result is None:
        return None
    wanted = context.call.outputs[form]
    if type(result) is Offloaded and not any(result._owner is each._owner for each in inputs):
        own: Layout = result._layout
        strides = zip(own.shape, own.stride, wanted.stride, strict=False)
        if (own.shape, own.dtype, own.bits) == (wanted.shape, wanted.dtype, 0) and all(
            size < 2 or stride == other for size, stride, other in strides
        ):
            return wrap(result._owner, own._replace(stride=wanted.stride))
    return allocate(context.recorder, wanted).copy_(result)


def with_others(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    """Some of the tensors are plain, or belong to another budget."""
    named, changed = named_tensors(func, args, kwargs), changed_names(func, args)
    own = [
        each
        for name, each in sorted(named, key=lambda n: n[0] not in changed)
        if type(each) is Offloaded
    ]
    if not own:
        return func(*args, **kwargs)
    recorder = own[0]._owner.recorder

    def is_own(tensor: torch.Tensor) -> bool:
        return type(tensor) is Offloaded and tensor._owner.recorder is recorder

    for name, tensor in named:
        if not is_own(tensor) and (name in changed or not can_be_offloaded(tensor)):
            return eagerly(func, args, kwargs)
    storages = [each._owner.storage for each in own if is_own(each)]
    if not changed:
        recorder.before_use(storages, may_begin_step=True)
    taken = map_tensors(lambda each: each if is_own(each) else adopt(recorder, each), args, kwargs)
    return compute(func, *taken)
