"""Attention as products and a softmax, for a block of queries at a time. It serves where one head
is too large, and on devices, for which the CPU's fused kernel has no counterpart."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ._costs import widened
from ._decisions import FOR_DEVICES, Context, decomposes
from ._layouts import power_below

FORWARD = "_scaled_dot_product_flash_attention_for_cpu"
BACKWARD = FORWARD + "_backward"
FOR_DEVICES.update([FORWARD, BACKWARD])


class Attention:
    def __init__(self, a: Any, context: Context) -> None:
        self.a, self.dtype = a, widened(a.query.dtype)
        self.scale = a.query.shape[-1] ** -0.5 if a.scale is None else a.scale
        self.keys, self.values = self.for_each_head(a.key), self.for_each_head(a.value)
        row_bytes = math.prod(self.keys.shape[:3]) * self.dtype.itemsize
        self.height = max(power_below(context.recorder.shares.piece // row_bytes), 16)

    def for_each_head(self, tensor: Tensor) -> Tensor:
        """Several heads of queries may share one of keys."""
        batch, heads, length, width = tensor.shape
        shared = tensor[:, :, None].expand(-1, -1, self.a.query.shape[1] // heads, -1, -1)
        return shared.to(self.dtype).reshape(batch, -1, length, width).contiguous()

    def blocks(self) -> Iterator[tuple[slice, slice, Tensor, Tensor]]:
        """The rows of the queries, those of the keys that they see, the queries, and the scores."""
        a, length = self.a, self.keys.shape[2]
        for first in range(0, a.query.shape[2], self.height):
            rows = slice(first, first + self.height)
            seen = slice(0, min(rows.stop, length) if a.is_causal else length)
            queries = a.query[:, :, rows].to(self.dtype) * self.scale
            scores = queries @ self.keys[:, :, seen].mT
            if a.attn_mask is not None:
                scores += a.attn_mask.expand(*a.query.shape[:3], length)[:, :, rows, seen]
            if a.is_causal and first < length:
                corner = scores[..., first:]
                is_later = torch.ones(corner.shape[2:], dtype=torch.bool, device="cpu").triu_(1)
                corner.masked_fill_(is_later, -math.inf)
            yield rows, seen, queries, scores


@decomposes(FORWARD)
def attention(a: Any, context: Context) -> Any:
    parts, result, logarithms = Attention(a, context), context.empty(0), context.empty(1)
    for rows, seen, _, scores in parts.blocks():
        logarithm = scores.logsumexp(-1, keepdim=True)
        logarithm.masked_fill_(logarithm == -math.inf, 0)  # A query that sees nothing gets zeros.
        result[:, :, rows] = scores.sub_(logarithm).exp_() @ parts.values[:, :, seen]
        logarithms[:, :, rows] = logarithm[..., 0]
    return result, logarithms


@decomposes(BACKWARD)
def attention_gradients(a: Any, context: Context) -> Any:
    parts, of_queries = Attention(a, context), context.empty(0)
    of_keys, of_values = torch.zeros_like(parts.keys), torch.zeros_like(parts.values)
    for rows, seen, queries, scores in parts.blocks():
        weights = scores.sub_(a.logsumexp[:, :, rows, None]).exp_()
        gradient = a.grad_out[:, :, rows].to(parts.dtype)
        of_values[:, :, seen].add_(weights.mT @ gradient)
        of_scores = gradient @ parts.values[:, :, seen].mT
        of_scores.sub_((gradient * a.out[:, :, rows]).sum(-1, keepdim=True)).mul_(weights)
        of_queries[:, :, rows] = of_scores @ parts.keys[:, :, seen] * parts.scale
        of_keys[:, :, seen].add_(of_scores.mT @ queries)
    return (
        of_queries,
        of_keys.unflatten(1, (a.key.shape[1], -1)).sum(2),
        of_values.unflatten(1, (a.value.shape[1], -1)).sum(2),
    )
