"""Chooses what to do for each kind of operation that reaches an offloaded tensor."""

from __future__ import annotations

from typing import Any

import torch

from . import _attention, _convolution, _decompositions, _indexing, _normalization  # noqa: F401
from ._calls import Args, Kwargs, Operation, aten, is_list, traits_of
from ._computing import compute
from ._decisions import REWRITES
from ._eager import eagerly
from ._layouts import Layout, as_meta, new_layout, view_like
from ._random import FILLS, draw
from ._storages import Owner
from ._tensor import CPU, Handler, Offloaded, adopt, fetch_into, fetch_to_heap, handlers, wrap

VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"}
# PyTorch cannot foretell all of their results, or else programs catch their errors.
UNFORESEEN = ("_linalg_check_errors", "_embedding_bag", "_ctc_loss", "_pin_memory", "_amp_")
# The CPU's attention has no dropout, though it is tagged as drawing.
NOT_RANDOM = "_scaled_dot_product_flash_attention_for_cpu"


def choose(func: Operation) -> Handler:
    if func in SPECIAL:
        return SPECIAL[func]
    traits = traits_of(func)
    if func.namespace == "prims":
        return lambda func, args, kwargs: func.impl_aten(*args, **kwargs)
    if is_composite(func):
        return as_composed
    if torch.Tag.inplace_view in func.tags:
        return change_view
    if func.is_view or traits.name in VIEWS:
        return take_view
    if traits.is_for_each:
        return for_each
    if traits.outs:
        return into_outs
    if traits.name in FILLS:
        return draw
    if traits.name in _indexing.TAKES_MASKS:
        return _indexing.without_masks
    is_random = torch.Tag.nondeterministic_seeded in func.tags and NOT_RANDOM not in traits.name
    is_mixed = any(traits.returned) and not all(traits.returned)
    is_unforeseen = traits.name.startswith(UNFORESEEN) or not traits.returns_tensors or is_mixed
    return eagerly if (is_random or is_unforeseen) and traits.name not in REWRITES else compute


def is_composite(func: Operation) -> bool:
    """Autograd takes these apart, unless it is switched off, as in inference mode."""
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    own = any(has_kernel(func.name(), key) for key in ("CPU", "CompositeExplicitAutograd"))
    return bool(has_kernel(func.name(), "CompositeImplicitAutograd")) and not own


def as_composed(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    return func._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)


def views_of(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    """A layout, or a list of them."""
    base, recorder = args[0]._layout, args[0]._owner.recorder
    key = func, base, *[tuple(a) if type(a) is list else a for a in args[1:]], *kwargs.items()
    if (layouts := recorder.known.get(key)) is None:
        meta = func(as_meta(base), *args[1:], **kwargs)
        layouts = (
            [view_like(each, base) for each in meta] if is_list(meta) else view_like(meta, base)
        )
        recorder.remember(key, layouts)
    return layouts


def as_view(base: Offloaded, layouts: Any) -> Any:
    if torch.is_inference_mode_enabled() != base.is_inference():
        with torch.inference_mode(base.is_inference()):
            return as_view(base, layouts)
    if type(layouts) is Layout:
        return wrap(base._owner, layouts)
    return [wrap(base._owner, each) for each in layouts]


def take_view(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    return as_view(args[0], views_of(func, args, kwargs))


def point_at(tensor: Offloaded, owner: Owner, layout: Layout) -> Offloaded:
    with torch._C._DisableTorchDispatch():
        storage = torch.Tensor.untyped_storage(wrap(owner, layout))
        tensor.set_(storage, layout.offset, layout.shape, layout.stride)
    tensor._owner, tensor._layout = owner, layout
    return tensor


def change_view(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    return point_at(args[0], args[0]._owner, views_of(func, args, kwargs))


def resize(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    tensor, shape = args[0], args[1].shape if isinstance(args[1], torch.Tensor) else args[1]
    if type(tensor) is not Offloaded:
        return tensor.resize_(shape, **kwargs)
    if tensor._layout.total:
        return change_view(aten.resize_.default, (tensor, list(shape)), kwargs)
    recorder, meta = tensor._owner.recorder, as_meta(tensor._layout).resize_(shape, **kwargs)
    layout = new_layout(meta.shape, meta.stride(), meta.dtype, recorder.shares.piece)
    return point_at(tensor, Owner(recorder, layout.total, layout.piece), layout)


def set_to(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    tensor, source = args
    if type(tensor) is not Offloaded or type(source) is not Offloaded:
        raise NotImplementedError("a plain and an offloaded tensor cannot share their memory")
    return point_at(tensor, source._owner, source._layout)


def copy(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    target, source = args[:2]
    if type(target) is not Offloaded and target.layout is torch.strided and target.device == CPU:
        fetch_into(target, source.expand(target.shape))
        return target
    if type(target) is Offloaded and isinstance(source, torch.Tensor) and source.device != CPU:
        return compute(func, (target, adopt(target._owner.recorder, source.cpu())), {})
    return compute(func, args, kwargs)


def for_each(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    """An operation on lists of tensors becomes one for each tensor."""
    name, count = traits_of(func).name, max(len(each) for each in args if is_list(each))
    if name == "_foreach_norm":
        return [torch.linalg.vector_norm(each, *args[1:2], **kwargs) for each in args[0]]
    if "scalars" in traits_of(func).names:
        at = traits_of(func).names.index("scalars")
        numbers = args[at] if is_list(args[at]) else args[at].tolist()
        func, args = func.overloadpacket.Scalar, (*args[:at], numbers, *args[at + 1 :])

    def part_of(value: Any, n: int) -> Any:
        if not is_list(value) or not value:
            return value
        return [value[n]] if isinstance(value[n], torch.Tensor) else value[n]

    results = [compute(func, tuple(part_of(a, n) for a in args), kwargs) for n in range(count)]
    return None if results[0] is None else [each for (each,) in results]


def into_outs(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    names = traits_of(func).outs
    others = {name: value for name, value in kwargs.items() if name not in names}
    outs = [kwargs[name] for name in names]
    if is_list(outs[0]) or not any(isinstance(a, torch.Tensor) or is_list(a) for a in args[:2]):
        return eagerly(func, args, kwargs)
    results = func.overloadpacket(*args, **others)
    for out, result in zip(outs, results if len(outs) > 1 else [results], strict=True):
        if not torch.can_cast(result.dtype, out.dtype):
            raise RuntimeError(f"{func}: a result of {result.dtype} cannot be cast to {out.dtype}")
        (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)
    return tuple(outs) if len(outs) > 1 else outs[0]


def item(func: Operation, args: Args, kwargs: Kwargs) -> Any:
    return fetch_to_heap(args[0]).item()


def are_equal(func: Operation, args: Args, kwargs: Kwargs) -> bool:
    return bool(args[0].shape == args[1].shape and (args[0] == args[1]).all())


SPECIAL: dict[Operation, Handler] = {
    aten.detach.default: lambda func, args, kwargs: as_view(args[0], args[0]._layout),
    aten.is_same_size.default: lambda func, args, kwargs: args[0].shape == args[1].shape,
    aten.is_pinned.default: lambda func, args, kwargs: False,
    aten._local_scalar_dense.default: item,
    aten.equal.default: are_equal,
    aten.allclose.default: lambda func, args, kwargs: bool(aten.isclose(*args, **kwargs).all()),
    aten.copy_.default: copy,
    aten.resize_.default: resize,
    aten.resize_as_.default: resize,
    aten.set_.source_Tensor: set_to,
}
handlers.choose = choose
