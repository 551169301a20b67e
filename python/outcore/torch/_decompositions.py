"""Operations that make, copy, join and average tensors, in terms of those that can be cut."""

from __future__ import annotations

import math
from typing import Any

import torch

from ._axes import MEAN, SUM, reduced_dimensions
from ._calls import aten
from ._computing import compute
from ._costs import widened
from ._decisions import REWRITES, Context, decomposes
from ._files import converted_in_file


@decomposes("empty_like new_empty new_empty_strided", REWRITES)
def empty(a: Any, context: Context) -> Any:
    return context.empty()


@decomposes("zeros_like new_zeros ones_like new_ones full_like new_full", REWRITES)
def full(a: Any, context: Context) -> Any:
    value = getattr(a, "fill_value", int("ones" in context.call.traits.name))
    return compute(aten.fill_.Scalar, (context.empty(), value), {})


@decomposes("clone _to_copy", REWRITES)
def copy(a: Any, context: Context) -> Any:
    result = context.empty()
    if not converted_in_file(a.self, result):
        compute(aten.copy_.default, (result, a.self), {})
    return result


@decomposes("cat")
def concatenate(a: Any, context: Context) -> Any:
    result, start = context.empty(), 0
    for part in a.tensors:
        if part.numel():
            result.narrow(a.dim, start, part.shape[a.dim]).copy_(part)
            start += part.shape[a.dim]
    return result


@decomposes("stack")
def stack(a: Any, context: Context) -> Any:
    return torch.cat([each.unsqueeze(a.dim) for each in a.tensors], a.dim)


@decomposes("slice_backward slice_scatter select_backward select_scatter")
def with_a_slice_set(a: Any, context: Context) -> Any:
    is_gradient = hasattr(a, "grad_output")
    result = context.empty().zero_() if is_gradient else context.empty().copy_(a.self)
    if hasattr(a, "index"):
        part = result.select(a.dim, a.index)
    else:
        part = aten.slice(result, a.dim, a.start, a.end, a.step)
    part.copy_(a.grad_output if is_gradient else a.src)
    return result


@decomposes("tril triu tril_ triu_")
def triangle(a: Any, context: Context) -> Any:
    """For when one matrix is too large. It is halved, and the halves may be halved again."""
    result = context.to_change(a.self)
    half = result.shape[-2] // 2
    if not half:
        return NotImplemented
    keep = torch.Tensor.tril_ if context.call.traits.name.startswith("tril") else torch.Tensor.triu_
    keep(result[..., :half, :], a.diagonal)
    keep(result[..., half:, :], a.diagonal + half)
    return result


@decomposes("roll")
def roll(a: Any, context: Context) -> Any:
    result = a.self if a.dims else a.self.reshape(-1)
    for shift, dim in zip(a.shifts, a.dims or [0], strict=True):
        first, second = result.tensor_split([-shift % max(result.shape[dim], 1)], dim)
        result = torch.cat([second, first], dim)
    return result.reshape(a.self.shape)


@decomposes("constant_pad_nd")
def pad(a: Any, context: Context) -> Any:
    result = context.empty().fill_(a.value)
    source, target = a.self, result
    for n, (before, after) in enumerate(zip(a.pad[::2], a.pad[1::2], strict=True)):
        length = source.shape[-1 - n] + min(before, 0) + min(after, 0)
        if length <= 0:
            return result
        source = source.narrow(-1 - n, max(-before, 0), length)
        target = target.narrow(-1 - n, max(before, 0), length)
    target.copy_(source)
    return result


@decomposes("mean")
def mean(a: Any, context: Context) -> Any:
    dims, dtype = reduced_dimensions(context.call), widened(context.call.outputs[0].dtype)
    total = a.self.sum(dims, getattr(a, "keepdim", False), dtype=dtype)
    return total / math.prod(a.self.shape[dim] for dim in dims)


@decomposes("var std var_mean")
def variance(a: Any, context: Context) -> Any:
    if a.self.is_complex():
        return NotImplemented
    dims, values = reduced_dimensions(context.call), a.self.to(widened(a.self.dtype))
    count = math.prod(values.shape[dim] for dim in dims)
    centre = values.sum(dims, True) / count
    squares = (values - centre).square_().sum(dims, a.keepdim)
    result = squares / max(count - (1 if a.correction is None else a.correction), 0)
    if context.call.traits.name == "var_mean":
        return result, centre.reshape(result.shape)
    return result.sqrt() if context.call.traits.name == "std" else result


@decomposes("nll_loss_forward nll_loss2d_forward")
def mean_likelihood_loss(a: Any, context: Context) -> Any:
    if a.reduction != MEAN or a.self.dim() < 2:
        return NotImplemented
    total, weight = context.call.func(a.self, a.target, a.weight, SUM, a.ignore_index)
    return total / weight, weight


@decomposes("addmm baddbmm")
def product_with_bias(a: Any, context: Context) -> Any:
    """For when even one row of the product is too large."""
    product = a.mat1.mm(a.mat2) if hasattr(a, "mat1") else a.batch1.bmm(a.batch2)
    product = product if a.alpha == 1 else product.mul_(a.alpha)
    return product.add_(a.self, alpha=a.beta) if a.beta else product
