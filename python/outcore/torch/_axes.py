"""Along which axes each operation can be cut.

A rule labels the dimensions of the operands, as `einsum` does. Dimensions with one label are cut
together, and those with None stay whole. Where an output lacks a label that is cut, the partial
results are combined.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from ._calls import Call, aten
from ._layouts import Layout

Labels = Sequence[int | None]
Combine = Callable[[torch.Tensor, torch.Tensor], Any]


class Axes(NamedTuple):
    operands: list[Layout]
    """The inputs and then the outputs, perhaps with dimensions merged."""
    labels: list[Labels]
    extents: dict[int, int]
    """A dimension's size is a multiple of its label's extent."""
    combine: Combine
    """Adds a partial result to its first argument."""


Rule = Callable[[Call], Axes | None]
RULES: dict[str, Rule] = {}
NONE, MEAN, SUM = range(3)  # The reductions of a loss.


def axes_of(call: Call) -> Axes | None:
    rule = elementwise if call.traits.is_elementwise else RULES.get(call.traits.name)
    return rule(call) if rule else None


def rule(names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def label(
    call: Call, inputs: Mapping[str, Labels], *outputs: Labels, combine: Combine = torch.Tensor.add_
) -> Axes:
    """An operand with fewer dimensions than labels takes the last ones, as in broadcasting."""
    given = [inputs.get(name, ()) for name in call.input_names]
    results = call.form if isinstance(call.form, list | tuple) else [call.form]
    given += [
        outputs[n] if n < len(outputs) else () for n, r in enumerate(results) if r is not None
    ]
    return with_labels(call.inputs + call.outputs, given, combine)


def with_labels(operands: list[Layout], given: Sequence[Labels], combine: Combine) -> Axes:
    labels: list[Labels] = []
    extents: dict[int, int] = {}
    for operand, own in zip(operands, given, strict=True):
        rank = len(operand.shape)
        padded = [*[None] * rank, *own][len(own) :]
        labels.append([a if n > 1 else None for a, n in zip(padded, operand.shape, strict=True)])
        for axis, size in zip(labels[-1], operand.shape, strict=True):
            if axis is not None:
                extents[axis] = math.gcd(size, extents.get(axis, size))
    return Axes(operands, labels, extents, combine)


def all_but(rank: int, *whole: int) -> list[int | None]:
    kept = {each % max(rank, 1) for each in whole}
    return [None if axis in kept else axis for axis in range(rank)]


def leading(rank: int, count: int) -> list[int | None]:
    return all_but(rank, *range(count, rank))


def elementwise(call: Call) -> Axes:
    """Dimensions are put in the order of memory, and merged where all operands allow it."""
    operands = call.inputs + call.outputs
    result = call.outputs[0] if call.outputs else call.inputs[call.changes.index(True)]
    rank = len(result.shape)
    # For each dimension, every operand's size and stride.
    columns = [
        [(o.shape[a], o.stride[a]) if len(o.shape) >= -a else (1, 0) for o in operands]
        for a in sorted(range(-rank, 0), key=lambda a: -result.stride[a])
        if result.shape[a] != 1
    ]
    merged = columns[:1]
    for column in columns[1:]:
        pairs = list(zip(merged[-1], column, strict=True))
        if all(m == n == 1 or (min(m, n) > 1 and s == n * t) for (m, s), (n, t) in pairs):
            merged[-1] = [(m * n, t) for (m, _), (n, t) in pairs]
        else:
            merged.append(column)
    for n, operand in enumerate(operands):
        if operand.shape and merged:  # Having no dimensions counts for the result's type.
            shape, stride = zip(*(column[n] for column in merged), strict=True)
            operands[n] = operand._replace(shape=shape, stride=stride)
    return with_labels(operands, [range(len(merged))] * len(operands), torch.Tensor.add_)


@rule("mm bmm")
def product(call: Call) -> Axes:
    return label(call, {"self": [0, 1, 3], "mat2": [0, 3, 2]}, [0, 1, 2])


@rule("addmm baddbmm")
def product_with_bias(call: Call) -> Axes:
    left, right = [0, 1, None], [0, None, 2]
    inputs: dict[str, Any] = {
        "self": [0, 1, 2],
        "mat1": left,
        "mat2": right,
        "batch1": left,
        "batch2": right,
    }
    return label(call, inputs, [0, 1, 2])


@rule("mv dot")
def product_with_vector(call: Call) -> Axes:
    return label(call, {"self": [0, 1], "vec": [1], "tensor": [1]}, [0])


@rule(
    """_softmax _log_softmax _safe_softmax _softmax_backward_data _log_softmax_backward_data cumsum
    cumprod logcumsumexp sort topk glu glu_backward"""
)
def along_one_dimension(call: Call) -> Axes:
    labels = all_but(len(call.inputs[0].shape), call["dim"])
    return label(call, dict.fromkeys(call.input_names, labels), labels, labels)


@rule("gather scatter scatter_ scatter_add scatter_add_")
def with_an_index_for_each(call: Call) -> Axes | None:
    labels = all_but(len(call["self"].shape), call["dim"])
    kept = [axis for axis in labels if axis is not None]
    if any(len(o.shape) != len(labels) for o in call.inputs):
        return None
    if len({tuple(o.shape[axis] for axis in kept) for o in call.inputs}) > 1:
        return None
    return label(call, dict.fromkeys(call.input_names, labels), labels)


@rule("flip tril triu tril_ triu_")
def with_some_dimensions_whole(call: Call) -> Axes:
    labels = all_but(len(call["self"].shape), *call.named.get("dims", (-2, -1)))
    return label(call, {"self": labels}, labels)


@rule("cat")
def concatenation(call: Call) -> Axes | None:
    result = call.outputs[0]
    if result.stride[call["dim"]] * result.shape[call["dim"]] > result.per_piece:
        return None
    labels = all_but(len(result.shape), call["dim"])
    return label(call, {"tensors": labels}, labels)


def in_place(function: Any) -> Combine:
    return lambda total, part: function(total, part, out=total)


COMBINATIONS: dict[str, Combine] = {
    "sum": torch.Tensor.add_,
    "nansum": torch.Tensor.add_,
    "prod": torch.Tensor.mul_,
    "amax": in_place(torch.maximum),
    "amin": in_place(torch.minimum),
    "any": torch.Tensor.logical_or_,
    "all": torch.Tensor.logical_and_,
    "logsumexp": in_place(torch.logaddexp),
}


def reduced_dimensions(call: Call) -> list[int]:
    rank, dims = len(call["self"].shape), call.named.get("dim")
    dims = [dims] if isinstance(dims, int) else dims or range(rank)
    return sorted({each % max(rank, 1) for each in dims})


def combination_of(call: Call) -> Combine | None:
    if call.func in (aten.max.default, aten.min.default):
        return COMBINATIONS["a" + call.traits.name]
    if call.traits.name == "linalg_vector_norm":
        norms = {1: torch.Tensor.add_, 2: torch.Tensor.hypot_, math.inf: COMBINATIONS["amax"]}
        return norms.get(call["ord"])
    return COMBINATIONS.get(call.traits.name)


@rule(" ".join(COMBINATIONS) + " max min argmax argmin mean var std var_mean linalg_vector_norm")
def reduction(call: Call) -> Axes | None:
    operand, reduced, combine = call["self"], reduced_dimensions(call), combination_of(call)
    rank = len(operand.shape)
    if len(call.inputs) > 1 or not rank or (call.named.get("dim") == [] and call.outputs[0].shape):
        return None
    kept = all_but(rank, *reduced)
    result = kept if call.named.get("keepdim") else [axis for axis in kept if axis is not None]
    if combine:
        return label(call, {"self": range(rank)}, result, combine=combine)
    # Each cut would go through all the pieces, and these have a decomposition that does not.
    crosses = any(operand.stride[a] * operand.shape[a] > operand.per_piece for a in reduced)
    if crosses and call.traits.name in ("mean", "var", "std", "var_mean"):
        return None
    return label(call, {"self": kept}, result, result)


@rule("native_layer_norm native_layer_norm_backward")
def layer_norm(call: Call) -> Axes:
    rank = len(call["input"].shape)
    rows = leading(rank, rank - len(call["normalized_shape"]))
    inputs = dict.fromkeys(["input", "grad_out", "mean", "rstd"], rows)
    statistics = () if "output_mask" in call.named else rows
    return label(call, inputs, rows, statistics, statistics)


@rule("native_batch_norm native_batch_norm_backward _native_batch_norm_legit_no_training")
def batch_norm_with_fixed_statistics(call: Call) -> Axes | None:
    if call.named.get("training") or call.named.get("train"):
        return None
    everything = range(len(call["input"].shape))
    inputs: dict[str, Labels] = dict.fromkeys(call.input_names, [1])
    return label(
        call, {**inputs, "input": everything, "grad_out": everything}, everything, [1], [1]
    )


@rule("add_moments_")
def moments(call: Call) -> Axes:
    return label(call, {"moments": [None, 1], "input": range(len(call["input"].shape))})


@rule("add_sparse_product_")
def sparse_product(call: Call) -> Axes:
    return label(call, {"total": [None, 0], "dense": [None, 0]})


@rule("nll_loss_forward nll_loss2d_forward nll_loss_backward nll_loss2d_backward")
def likelihood_loss(call: Call) -> Axes | None:
    rank, is_forward = len(call["self"].shape), call.traits.name.endswith("forward")
    if rank < 2 or (is_forward and call["reduction"] == MEAN):
        return None
    scores = all_but(rank, 1)
    samples = [axis for axis in scores if axis is not None]
    inputs: dict[str, Labels] = {"self": scores, "target": samples, "grad_output": samples}
    if call["reduction"] != NONE:
        del inputs["grad_output"]
    return label(call, inputs, samples if is_forward else scores)


@rule("convolution convolution_backward")
def convolution(call: Call) -> Axes:
    """Output channels are cut only where the weights are the larger part of one sample's work."""
    source, weight = call["input"], call["weight"]
    is_heavy = call["groups"] == 1 and weight.nbytes * source.shape[0] > source.nbytes
    channel, space = 1 if is_heavy else None, [None] * (len(source.shape) - 2)
    sources, results = [0, None, *space], [0, channel, *space]
    weights = [None, channel, *space] if call["transposed"] else [channel, None, *space]
    inputs: dict[str, Any] = {
        "input": sources,
        "grad_output": results,
        "weight": weights,
        "bias": [channel],
    }
    outputs = [sources, weights, [channel]] if "grad_output" in call.named else [results]
    return label(call, inputs, *outputs)


def by_sample_and_channel(call: Call, dimensions: int) -> Axes:
    rank = len(call.inputs[0].shape)
    labels = leading(rank, rank - dimensions)
    return label(call, dict.fromkeys(call.input_names, labels), labels, labels)


for _name in """max_pool{}d_with_indices avg_pool{}d _adaptive_avg_pool{}d adaptive_max_pool{}d
    upsample_nearest{}d _upsample_nearest_exact{}d upsample_linear{}d upsample_bilinear{}d
    upsample_bicubic{}d upsample_trilinear{}d reflection_pad{}d replication_pad{}d""".split():
    for _n in 1, 2, 3:
        _rule = lambda call, n=_n: by_sample_and_channel(call, n)  # noqa: E731
        RULES[_name.format(_n)] = RULES[_name.format(_n) + "_backward"] = _rule


@rule(
    """_scaled_dot_product_flash_attention_for_cpu
    _scaled_dot_product_flash_attention_for_cpu_backward"""
)
def attention(call: Call) -> Axes | None:
    if call["key"].shape[1] != call["value"].shape[1]:
        return None
    queries = [0, 1, None if call["is_causal"] else 2, None]
    keys = [0, 1, None, None]
    inputs = dict.fromkeys(["query", "out", "grad_out", "attn_mask"], queries)
    inputs.update(key=keys, value=keys, logsumexp=queries[:3])
    others = [keys, keys] if "grad_out" in call.named else [queries[:3]]
    return label(call, inputs, queries, *others)


@rule("embedding")
def lookup(call: Call) -> Axes | None:
    if call["weight"].only_piece() is None:
        return None
    rows = list(range(len(call["indices"].shape)))
    return label(call, {"indices": rows}, [*rows, None])


@rule("index index_put index_put_ _index_put_impl_ index_select index_add index_add_")
def indexing_of_later_dimensions(call: Call) -> Axes | None:
    """The dimensions before the indexed ones are cut."""
    rank = len(call["self"].shape)
    if "dim" in call.named:
        labels = leading(rank, call["dim"] % max(rank, 1))
        return (
            label(call, {"self": labels, "source": labels}, labels)
            if any(x is not None for x in labels)
            else None
        )
    used = [dim for dim, each in enumerate(call["indices"]) if each is not None]
    if not used or used[0] == 0 or len(used) != used[-1] - used[0] + 1:
        return None
    index_rank = max(len(call["indices"][dim].shape) for dim in used)
    whole, picked = leading(rank, used[0]), leading(rank - len(used) + index_rank, used[0])
    return label(
        call, {"self": whole, "values": picked}, whole if "values" in call.named else picked
    )


@rule("take_rows_ put_rows_")
def rows_of_a_part(call: Call) -> Axes:
    return label(call, {"rows": leading(len(call["rows"].shape), 1), "indices": [0]})
