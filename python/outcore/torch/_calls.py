"""A call of an ATen operation, with layouts in place of its tensors, and what it would return."""

from __future__ import annotations

import functools
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode

from ._layouts import Layout, as_meta, new_layout

aten = torch.ops.aten
Operation = Any
Args = tuple[Any, ...]
Kwargs = dict[str, Any]
Place = tuple[int, int | None]
"""An argument's position, and the position within it if it is a list."""

# They are element-wise, though PyTorch does not tag them so.
ELEMENTWISE = set(
    """copy_ fill_ zero_ masked_fill masked_fill_ where gelu gelu_ gelu_backward silu_backward
    hardswish hardswish_ hardswish_backward hardsigmoid hardsigmoid_ hardsigmoid_backward hardtanh
    hardtanh_ hardtanh_backward leaky_relu leaky_relu_ leaky_relu_backward elu elu_ elu_backward
    softplus softplus_backward mish mish_ mish_backward rsub floor_divide floor_divide_ threshold
    threshold_ native_dropout_backward _prelu_kernel complex polar""".split()
)
PRODUCTS = {"mm", "bmm", "addmm", "baddbmm"}
NORMS = "native_layer_norm", "native_group_norm", "native_batch_norm"
# Those of a list of tensors that are not.
NOT_ELEMENTWISE = {"_foreach_norm", "_foreach_max", "_foreach_powsum", "_foreach_mm"}


class Traits:
    """What an operation's schema says."""

    def __init__(self, func: Operation) -> None:
        schema = func._schema
        self.name: str = schema.name.partition("::")[2]
        self.arguments = schema.arguments
        self.names = [each.name for each in schema.arguments]
        self.changed = {a.name for a in schema.arguments if a.alias_info and a.alias_info.is_write}
        self.outs = [each.name for each in schema.arguments if each.is_out]
        # For each result, the argument that it is, or None for a new tensor.
        self.returned = [self._argument_for(each) for each in schema.returns]
        self.returns_tensors = all("Tensor" in str(each.type) for each in schema.returns)
        self.is_for_each = self.name.startswith(("_foreach_", "_fused_ada", "_fused_sgd"))
        self.is_elementwise = (
            torch.Tag.pointwise in func.tags
            or self.name in ELEMENTWISE
            or (self.name.rstrip("_") + "_" == self.name and is_pointwise(self.name[:-1]))
            or (self.is_for_each and self.name not in NOT_ELEMENTWISE)
        )
        self.overwrites = self.name in ("copy_", "fill_", "zero_")
        """Whether the old values of what it changes are not read."""

    def _argument_for(self, result: Any) -> str | None:
        if not (result.alias_info and result.alias_info.is_write):
            return None
        same = result.alias_info.before_set
        return next(
            str(a.name) for a in self.arguments if a.alias_info and a.alias_info.before_set == same
        )


def is_pointwise(name: str) -> bool:
    packet = getattr(aten, name, None)
    overloads = packet.overloads() if isinstance(packet, torch._ops.OpOverloadPacket) else []
    return any(torch.Tag.pointwise in getattr(packet, each).tags for each in overloads)


traits_of = functools.cache(Traits)


def changed_names(func: Operation, args: Sequence[Any]) -> set[str]:
    """The arguments that a call changes. Batch norm's schema leaves its statistics out."""
    is_training = func is aten.native_batch_norm.default and args[5]
    return {"running_mean", "running_var"} if is_training else traits_of(func).changed


class Call:
    """`values` are the positional arguments, and then those that `keywords` name."""

    def __init__(self, func: Operation, values: list[Any], keywords: tuple[str, ...]) -> None:
        self.func, self.traits = func, traits_of(func)
        self.values, self.keywords = values, keywords
        self.positional = len(values) - len(keywords)
        self.places = [place for place, value in leaves_of(values) if type(value) is Layout]
        self.variables = [
            at for at, value in enumerate(values) if self.traits.is_elementwise and is_number(value)
        ]
        """The numbers that may differ between calls which are otherwise the same."""
        self.inputs: list[Layout] = [
            values[at] if within is None else values[at][within] for at, within in self.places
        ]
        self.names = [*self.traits.names[: self.positional], *keywords]
        """Those of `values`."""
        self.input_names = [self.names[at] for at, _ in self.places]
        defaults = {each.name: each.default_value for each in self.traits.arguments}
        self.named: dict[str, Any] = {**defaults, **dict(zip(self.names, values, strict=True))}
        changed = changed_names(func, values)
        self.changes = [name in changed for name in self.input_names]
        self.outputs: list[Layout] = []
        self.form: Any = None
        """What it returns, with the number of an output in place of each tensor."""

    def __getitem__(self, name: str) -> Any:
        return self.named[name]

    def __str__(self) -> str:
        shapes = ", ".join(str(list(each.shape)) for each in self.inputs[:4])
        return f"{self.func} on tensors of shape {shapes}"

    def bind(
        self, tensors: Sequence[Any], numbers: Sequence[Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """The arguments, with those tensors and those values of the variables."""
        values = self.values.copy()
        for (at, within), tensor in zip(self.places, tensors, strict=False):
            if within is None:
                values[at] = tensor
                continue
            if values[at] is self.values[at]:
                values[at] = list(values[at])
            values[at][within] = tensor
        for at, number in zip(self.variables, numbers, strict=False):
            values[at] = number
        if not self.keywords:
            return values, {}
        named = dict(zip(self.keywords, values[self.positional :], strict=True))
        return values[: self.positional], named

    def infer(self, piece_bytes: int) -> None:
        """Finds the outputs. It raises if the call is wrong, or if they depend on the data."""
        if self.func.namespace == "outcore" or not self.traits.returned:
            return
        if self.traits.overwrites and len({each.shape for each in self.inputs}) == 1:
            return
        results = pretend(self)
        if self.traits.is_elementwise or self.traits.name in PRODUCTS:
            # Fake tensors let some wrong types pass, which single elements do not.
            ones = [
                torch.ones([1] * len(x.shape), dtype=x.dtype, device="cpu") for x in self.inputs
            ]
            args, kwargs = self.bind(ones, ())
            self.func(*args, **kwargs)
        if self.traits.name.startswith(NORMS) and self["weight"] is not None:
            # In mixed precision, the kernels' further results have the weight's type.
            dtype, (first, *others) = self["weight"].dtype, results
            meta = [
                x if x is None else torch.empty(x.shape, dtype=dtype, device="meta") for x in others
            ]
            results = first, *(x if x is None else as_fake(x) for x in meta)
        if not any(self.traits.returned):
            self.form = self._number(results, piece_bytes)

    def _number(self, result: Any, piece_bytes: int) -> Any:
        if isinstance(result, list | tuple):
            return type(result)(self._number(each, piece_bytes) for each in result)
        if result is None:
            return None
        if result.layout is not torch.strided or result.device.type != "cpu":
            raise NotImplementedError("only dense tensors of the CPU are offloaded")
        self.outputs.append(new_layout(result.shape, result.stride(), result.dtype, piece_bytes))
        return len(self.outputs) - 1


def is_number(value: object) -> bool:
    return type(value) is float or type(value) is int


def is_list(value: object) -> bool:
    return type(value) is list or type(value) is tuple


def leaves_of(values: Sequence[Any]) -> Iterator[tuple[Place, Any]]:
    for at, value in enumerate(values):
        if is_list(value):
            yield from (((at, within), each) for within, each in enumerate(value))
        else:
            yield (at, None), value


_fake_mode = FakeTensorMode()
_fake_mode.cache_enabled = False


def as_fake(meta: torch.Tensor) -> torch.Tensor:
    return FakeTensor(_fake_mode, meta, torch.device("cpu"))


def pretend(call: Call) -> Any:
    """Calls it on fake tensors, which have the strides that the CPU's kernels would give."""
    log = logging.getLogger(FakeTensorMode.__module__)
    was_disabled, log.disabled = log.disabled, True
    try:
        args, kwargs = call.bind([as_fake(as_meta(x)) for x in call.inputs], ())
        with _fake_mode:
            return call.func(*args, **kwargs)
    finally:
        log.disabled = was_disabled


# The first call imports much of PyTorch, which belongs to the imports and not to the work.
pretend(Call(aten.add.Tensor, [new_layout((1,), (1,), torch.float32, 4)] * 2, ()))
