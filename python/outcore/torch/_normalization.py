"""Batch normalisation of a large tensor. One pass finds the statistics, and another uses them."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ._calls import aten
from ._costs import is_half
from ._decisions import Context, decomposes
from ._kernels import operation


@operation("Tensor(a!) moments, Tensor input")
def add_moments_(moments: Tensor, input: Tensor) -> None:
    """Each channel's count, mean and sum of squared deviations are merged as by Chan and others."""
    values = input.float() if is_half(input.dtype) else input
    own_mean, own_variance = torch.batch_norm_update_stats(values, None, None, 0)
    (count, mean, squares), more = moments, input.numel() // input.shape[1]
    shift = own_mean - mean
    squares += own_variance.double() * more + shift**2 * count * more / (count + more)
    count += more
    mean += shift * more / count


@decomposes("native_batch_norm")
def batch_norm(a: Any, context: Context) -> Any:
    if not a.training:
        return NotImplemented
    moments = a.input.new_zeros((3, a.input.shape[1]), dtype=torch.float64)
    add_moments_(moments, a.input)
    count, dtype = a.input.numel() // a.input.shape[1], context.call.outputs[1].dtype
    mean, variance = moments[1].to(dtype), moments[2] / count
    if a.running_mean is not None:
        a.running_mean.lerp_(moments[1].to(a.running_mean.dtype), a.momentum)
        a.running_var.lerp_((moments[2] / (count - 1)).to(a.running_var.dtype), a.momentum)
    statistics = mean, variance.to(dtype)
    result = aten.native_batch_norm(a.input, a.weight, a.bias, *statistics, False, 0, a.eps)[0]
    return result, mean, (variance + a.eps).rsqrt()


@decomposes("native_batch_norm_backward")
def batch_norm_gradients(a: Any, context: Context) -> Any:
    if not a.train:
        return NotImplemented
    # With these as its variance and epsilon, the evaluating kernel subtracts the mean and no more.
    mean, zeros, eps = a.save_mean, torch.zeros_like(a.save_mean), 1.0
    _, products, sums = aten.native_batch_norm_backward(
        a.grad_out,
        a.input,
        zeros + 1,
        mean,
        zeros,
        mean,
        zeros + 1,
        False,
        eps,
        [False, True, True],
    )
    gradient = None
    if a.output_mask[0]:
        count = a.input.numel() // a.input.shape[1]
        scale = a.save_invstd if a.weight is None else a.save_invstd * a.weight
        slope, offset = products * a.save_invstd**2 * scale / -count, sums * scale / -count
        gradient = aten.native_batch_norm(a.input, slope, offset, mean, zeros, False, 0, eps)[0]
        gradient.addcmul_(a.grad_out, scale.view((-1,) + (1,) * (a.input.dim() - 2)))
    return gradient, products * a.save_invstd, sums
