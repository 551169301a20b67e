"""Offloads a module's tensors, and follows its calls and its optimisers' steps."""

from __future__ import annotations

import collections
import logging
import sys
from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from .._errors import InputError
from ._layouts import new_layout
from ._recorder import Recorder, lock, recorders
from ._tensor import Offloaded, adopt, allocate, can_be_offloaded, fetch_into, layout_like, wrap

FUSED_LAYERS = (
    torch.nn.MultiheadAttention,
    torch.nn.TransformerEncoderLayer,
    torch.nn.TransformerEncoder,
)


def offload_module(recorder: Recorder, module: torch.nn.Module) -> None:
    """Each tensor stays the same object, so ties, hooks and optimisers still hold."""
    named = {id(t): (name, t) for name, t in [*module.named_buffers(), *module.named_parameters()]}
    groups: dict[int, list[tuple[str, Tensor]]] = collections.defaultdict(list)
    for name, tensor in named.values():
        if torch.nn.parameter.is_lazy(tensor):
            raise InputError(f"{name}: it has no shape yet; call the module once, then offload it")
        if type(tensor) is Offloaded:
            groups[id(tensor._owner)] += [(name, tensor)] * (tensor._owner.recorder is not recorder)
        elif type(tensor) not in (Tensor, torch.nn.Parameter):
            raise InputError(
                f"{name}: a tensor of the class {type(tensor).__name__} cannot be offloaded"
            )
        elif tensor.layout is torch.strided and not tensor.is_quantized:
            groups[tensor.untyped_storage()._cdata].append((name, tensor))
    # These layers watch their weights through weak references, which would prevent the swap.
    recurrent = [each for each in module.modules() if isinstance(each, torch.nn.RNNBase)]
    for layer in recurrent:
        layer._flat_weight_refs = []
    for group in filter(None, groups.values()):
        for (name, tensor), copy in zip(
            group, copies_of(recorder, [t for _, t in group]), strict=True
        ):
            replace(name, tensor, copy)
    for layer in recurrent:
        layer._init_flat_weights()
    for _, tensor in named.values():
        if type(tensor) is Offloaded:
            storage = tensor._owner.storage
            storage.is_weight |= isinstance(tensor, torch.nn.Parameter)
            storage.is_buffer |= not isinstance(tensor, torch.nn.Parameter)
    recorder.flush()
    for layer in module.modules():
        hooks = layer._forward_pre_hooks.values()
        if isinstance(layer, FUSED_LAYERS) and not any(type(each) is Unfuse for each in hooks):
            layer.register_forward_pre_hook(Unfuse())
            layer.register_forward_hook(Unfuse(), always_call=True)
    if not any(type(hook) is TakeInputs for hook in module._forward_pre_hooks.values()):
        module.register_forward_pre_hook(TakeInputs(), with_kwargs=True)
        module.register_forward_hook(ReturnChanges(), with_kwargs=True, prepend=True)


def copies_of(recorder: Recorder, tensors: list[Tensor]) -> Iterable[Offloaded]:
    """They share one storage, and so do their copies."""
    first = tensors[0]
    if first.is_meta:
        empty = [allocate(recorder, layout_like(recorder, each)) for each in tensors]
        for each in empty:
            each._owner.storage.loss = "it was on the meta device; initialise it or load it first"
        return empty
    if len(tensors) == 1:
        return [adopt(recorder, first if type(first) is Offloaded else first.detach().cpu())]
    flat = torch.empty(0, dtype=first.dtype, device=first.device).set_(first.untyped_storage())
    base = adopt(recorder, flat.cpu())
    layouts = [new_layout(each.shape, each.stride(), each.dtype, sys.maxsize) for each in tensors]
    return [
        wrap(
            base._owner,
            layout._replace(offset=t.storage_offset(), total=flat.nbytes, piece=base._layout.piece),
        )
        for t, layout in zip(tensors, layouts, strict=True)
    ]


def replace(name: str, tensor: Tensor, copy: Offloaded) -> None:
    copy.requires_grad_(tensor.requires_grad)
    copy.__dict__.update({**tensor.__dict__, **copy.__dict__})
    if isinstance(tensor, torch.nn.Parameter):
        copy._is_param = True
    gradient = tensor.grad if tensor.is_leaf else None
    hooks = tensor._backward_hooks, tensor._post_accumulate_grad_hooks
    try:
        torch.utils.swap_tensors(tensor, copy)
    except RuntimeError as error:
        raise InputError(
            f"{name}: something else holds on to it, such as a view or the graph of an earlier "
            f"loss; let go of that before offloading ({error})"
        ) from None
    if gradient is not None:
        tensor.grad = adopt(tensor._owner.recorder, gradient)
    if hooks[0]:
        tensor._backward_hooks = hooks[0]
    if hooks[1]:
        tensor._post_accumulate_grad_hooks = hooks[1]


class Hook:
    def __deepcopy__(self, memo: Any) -> Hook:
        return self

    def __reduce__(self) -> Any:
        """A saved module must load without outcore, so it gets a hook that does nothing."""
        return getattr, (logging.getLogger("outcore"), "debug")


class Unfuse(Hook):
    """In evaluation these layers would be one kernel, which cannot be cut. It is called before and
    after each of them."""

    earlier: ClassVar[list[bool]] = []

    def __call__(self, module: torch.nn.Module, args: Any, *result: Any) -> None:
        if not result:
            self.earlier.append(torch.backends.mha.get_fastpath_enabled())
        torch.backends.mha.set_fastpath_enabled(bool(result) and self.earlier.pop())


class TakeInputs(Hook):
    """Offloads a batch as it enters, so that masks and all else that is made of it are inside the
    budget too."""

    def __call__(self, module: torch.nn.Module, args: Any, kwargs: dict[str, Any]) -> Any:
        weight = next(module.parameters(), None)
        if type(weight) is not Offloaded:
            return None
        recorder, taken = weight._owner.recorder, {}

        def take(value: Any) -> Any:
            if type(value) is not Tensor or value.dim() < 2 or value.requires_grad:
                return value
            if not can_be_offloaded(value):
                return value
            if id(value) not in taken:
                taken[id(value)] = adopt(recorder, value)
                taken[id(value)]._original = value
            return taken[id(value)]

        with lock:
            if recorder.is_due:
                recorder.flush()
            return tuple(map(take, args)), {name: take(value) for name, value in kwargs.items()}


class ReturnChanges(Hook):
    """A module may change an input in place, as it would a cache."""

    def __call__(self, module: torch.nn.Module, args: Any, kwargs: dict[str, Any], _: Any) -> None:
        for value in [*args, *kwargs.values()]:
            if type(value) is Offloaded and "_original" in value.__dict__:
                original = value.__dict__.pop("_original")
                if value._owner.storage.changes:
                    fetch_into(original, value.view(original.shape))


def is_of_a_failed_first_step(state: dict[str, Any]) -> bool:
    own = [each._owner.storage for each in state.values() if type(each) is Offloaded]
    return bool(own) and all(each.lost_nothing for each in own)


def before_step(optimizer: torch.optim.Optimizer, args: Any, kwargs: Any) -> None:
    """State that was loaded, or made before the weights were offloaded, joins them."""
    with lock:
        own = set()
        for group in optimizer.param_groups:
            for weight in group["params"]:
                if type(weight) is Offloaded:
                    own.add(recorder := weight._owner.recorder)
                    weight._owner.storage.is_weight = True
                    state = optimizer.state.get(weight, {})
                    recorder.before_use(())
                    if is_of_a_failed_first_step(state):
                        state.clear()
                    for name, value in state.items():
                        is_plain = type(value) is Tensor and value.layout is torch.strided
                        if is_plain and name != "step" and value.shape == weight.shape:
                            state[name] = adopt(recorder, value)
        for recorder in own:
            recorder.begin_step(sys._getframe(1))


def after_step(optimizer: torch.optim.Optimizer, args: Any, kwargs: Any) -> None:
    with lock:
        for recorder in recorders:
            recorder.end_step(sys._getframe(1))


register_optimizer_step_pre_hook(before_step)
register_optimizer_step_post_hook(after_step)
