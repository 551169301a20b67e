"""Records a call that computes: whole, in tiles, or as simpler calls."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch._decomp import decomposition_table
from torch.utils._pytree import tree_map_only

from .._errors import BudgetError
from ._axes import axes_of
from ._calls import Call, Operation, aten, is_list, leaves_of, traits_of
from ._costs import full_bytes
from ._layouts import Layout
from ._recipes import Recipe, recipe_for
from ._recorder import Recorder
from ._shares import Shares
from ._tensor import CPU, Offloaded, adopt, allocate, fetch_to_heap, wrap
from ._tiling import Search, fresh_bytes

Args = tuple[Any, ...]
Kwargs = dict[str, Any]


class Context(NamedTuple):
    """What a decomposition is given beside the arguments."""

    call: Call
    recorder: Recorder

    def empty(self, output: int = 0) -> Offloaded:
        """A tensor like the call's result of that position."""
        form = self.call.form
        return allocate(self.recorder, self.call.outputs[form[output] if is_list(form) else form])


Decomposition = Callable[[Any, Context], Any]
"""It takes the arguments by name. It may return NotImplemented, before it has changed any."""
DECOMPOSITIONS: dict[str, Decomposition] = {}
"""For calls that are large."""
REWRITES: dict[str, Decomposition] = {}
"""For calls of any size."""
OF_PYTORCH = set(
    """_softmax _log_softmax _safe_softmax _softmax_backward_data _log_softmax_backward_data
    native_group_norm native_group_norm_backward native_layer_norm native_layer_norm_backward
    _fused_rms_norm _fused_rms_norm_backward _weight_norm_interface linalg_vector_norm mse_loss
    mse_loss_backward smooth_l1_loss smooth_l1_loss_backward huber_loss huber_loss_backward
    binary_cross_entropy binary_cross_entropy_backward binary_cross_entropy_with_logits
    soft_margin_loss soft_margin_loss_backward log_sigmoid_forward log_sigmoid_backward
    _prelu_kernel_backward repeat pixel_shuffle pixel_unshuffle count_nonzero std_mean""".split()
)
"""Those for which PyTorch's own decomposition will do. Others of them take quadratic memory."""
FOR_DEVICES: set[str] = set()
"""Those whose kernel exists only for the CPU, so that a device takes their decomposition."""


def decomposes(
    names: str, table: dict[str, Decomposition] = DECOMPOSITIONS
) -> Callable[[Decomposition], Decomposition]:
    def register(function: Decomposition) -> Decomposition:
        table.update(dict.fromkeys(names.split(), function))
        return function

    return register


class Decision:
    """How all calls with the same layouts and constants are recorded."""

    def __init__(self, call: Call, recorder: Recorder) -> None:
        self.call, self.fits = call, False
        self.recipe: Recipe | None = None
        self.changed = [n for n, changes in enumerate(call.changes) if changes]
        self.decompositions: list[Decomposition] = []
        name, shares = call.traits.name, recorder.shares
        if name in REWRITES:
            self.decompositions = [REWRITES[name]]
            return
        if recorder.uses_devices and name in FOR_DEVICES:
            self.decompositions = [DECOMPOSITIONS[name]]
            return
        is_in_place = all(each.only_piece() is not None for each in call.inputs + call.outputs)
        gains_by_tiles = fresh_bytes(call, call.inputs + call.outputs) > 0
        if is_in_place and not gains_by_tiles and self._take(recipe_for(call), shares):
            return
        if axes := axes_of(call):
            tiling = Search(call, axes, shares).best()
            if self._take(recipe_for(call, axes, tiling), shares):
                return
        else:
            self._take(self.recipe or recipe_for(call), shares)
        if self.recipe and not self.fits:  # Only the host can make more room for one task.
            self.recipe.steps = [each._replace(suits_devices=False) for each in self.recipe.steps]
        self.decompositions = [DECOMPOSITIONS[name]] if name in DECOMPOSITIONS else []
        if not self.fits and name in OF_PYTORCH and call.func in decomposition_table:
            self.decompositions.append(as_pytorch_does)

    def _take(self, recipe: Recipe, shares: Shares) -> bool:
        self.recipe = recipe
        # The last tiles may lie worse than those that the search looked at.
        self.fits = (
            recipe.most_blocks(min(4096, shares.piece // 16)) <= 1.5 * shares.task
            and recipe.most_temporaries() <= 1.2 * shares.temporaries
        )
        return self.fits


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
        prepare_change(decision, tensors)
    storages = [tensor._owner.storage for tensor in tensors]
    recorder.before_use(storages, may_begin_step=not decision.changed)
    outputs = [allocate(recorder, layout) for layout in call.outputs]
    changed = [storages[n] for n in decision.changed]
    storages += [each._owner.storage for each in outputs]
    if decision.fits:
        recorder.record((recipe, storages, numbers), changed)
    else:
        require_room(call, recipe, recorder)
        recorder.oversized += 1
        recorder.flush()
        with recorder.heap_of(recipe.most_temporaries()):
            recorder.record((recipe, storages, numbers), changed)
            recorder.flush()
    if call.form == 0:
        return outputs[0]
    return filled(call.form, outputs) if call.form is not None else changed_results(call, values)


def prepare_change(decision: Decision, tensors: list[Offloaded]) -> None:
    assert decision.recipe is not None
    for n in decision.changed:
        layout, storage = tensors[n]._layout, tensors[n]._owner.storage
        if storage.loss is not None:
            is_overwritten = decision.call.traits.overwrites and layout.is_whole
            tensors[n]._owner.recorder.make_writable(storage, is_overwritten)
        if len(decision.recipe.steps) < 2:
            continue
        # One kernel would see the overlap by itself, and the tiles do not.
        for other in tensors:
            own = other._layout
            if (
                other._owner is tensors[n]._owner
                and own != layout
                and own.is_dense
                and layout.is_dense
            ):
                size, own_size = layout.dtype.itemsize, own.dtype.itemsize
                begin = max(layout.offset * size, own.offset * own_size)
                end = min(layout.offset * size + layout.nbytes, own.offset * own_size + own.nbytes)
                is_same = (own.offset, own.stride, own.shape) == (
                    layout.offset,
                    layout.stride,
                    layout.shape,
                )
                if begin < end and not is_same:
                    raise RuntimeError(
                        f"{decision.call}: it writes to memory that it also reads as another "
                        "tensor; clone() that one first"
                    )


def filled(form: Any, outputs: Sequence[Any]) -> Any:
    if is_list(form):
        return type(form)(filled(each, outputs) for each in form)
    return None if form is None else outputs[form]


def changed_results(call: Call, values: Args) -> Any:
    names = [*call.traits.names[: call.positional], *call.keywords]
    results = [values[names.index(name)] for name in call.traits.returned if name]
    return tuple(results) if len(results) > 1 else results[0] if results else None


def require_room(call: Call, recipe: Recipe, recorder: Recorder) -> None:
    blocks, temporaries = recipe.most_blocks(), recipe.most_temporaries()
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
    names = [*call.traits.names[: call.positional], *call.keywords]
    arguments = SimpleNamespace(**{**call.named, **dict(zip(names, values, strict=True))})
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


_decomposing: set[Operation] = set()


def as_pytorch_does(arguments: Any, context: Context) -> Any:
    """Its decompositions may end in the same call, or in one that cannot be cut either."""
    call = context.call
    if call.func in _decomposing or any(call.changes):
        return NotImplemented
    _decomposing.add(call.func)
    try:
        args = [getattr(arguments, name) for name in call.traits.names[: call.positional]]
        kwargs = {name: getattr(arguments, name) for name in call.keywords}
        with contextlib.suppress(BudgetError, NotImplementedError):
            return decomposition_table[call.func](*args, **kwargs)
        return NotImplemented
    finally:
        _decomposing.remove(call.func)


def named_tensors(func: Operation, args: Args, kwargs: Kwargs) -> list[tuple[str, torch.Tensor]]:
    names = [*traits_of(func).names[: len(args)], *kwargs]
    leaves = leaves_of([*args, *kwargs.values()])
    return [(names[at], each) for (at, _), each in leaves if isinstance(each, torch.Tensor)]


def changed_names(func: Operation, args: Args) -> set[str]:
    is_training = func is aten.native_batch_norm.default and args[5]
    return {"running_mean", "running_var"} if is_training else traits_of(func).changed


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
        is_dense = (
            tensor.layout is torch.strided and tensor.device == CPU and not tensor.is_quantized
        )
        if not is_own(tensor) and (name in changed or not is_dense):
            return eagerly(func, args, kwargs)
    storages = [each._owner.storage for each in own if is_own(each)]
    if not changed:
        recorder.before_use(storages, may_begin_step=True)
    taken = map_tensors(lambda each: each if is_own(each) else adopt(recorder, each), args, kwargs)
    return compute(func, *taken)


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
    is_dense = result.layout is torch.strided and result.device == CPU and not result.is_quantized
    return adopt(recorder, result) if is_dense and not result.is_pinned() else result
