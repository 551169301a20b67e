"""What a kernel does and allocates, for operands that may be parts of the call's own."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import torch

from ._calls import PRODUCTS, Call, Operation, aten
from ._layouts import Layout

BATCH_NORM = aten.native_batch_norm.default
# Their `out=` forms write straight to contiguous outputs.
DIRECT = PRODUCTS | set(
    """_softmax _log_softmax _softmax_backward_data _log_softmax_backward_data sum mean cat
    nll_loss_backward nll_loss_forward max_pool2d_with_indices max_pool2d_with_indices_backward
    avg_pool2d avg_pool2d_backward""".split()
)
# Beside their outputs, these allocate only copies of the inputs that are not dense.
LEAN = DIRECT | set(
    """native_batch_norm native_batch_norm_backward native_layer_norm native_layer_norm_backward
    embedding embedding_dense_backward linalg_vector_norm slice_backward select_backward amax amin
    nll_loss2d_forward nll_loss2d_backward constant_pad_nd batch_norm_update_stats""".split()
)


@functools.cache
def out_form_of(func: Operation) -> tuple[Operation, list[str]] | None:
    """The form that has its own kernel for given outputs, and their keywords."""

    def inputs_of(overload: Operation) -> list[tuple[str, str]]:
        return [(a.name, str(a.type)) for a in overload._schema.arguments if not a.is_out]

    if func is aten.relu.default:  # Its own form makes the result first, and then copies it.
        return (lambda x, out: torch.clamp_min(x, 0, out=out)), ["out"]
    packet = func.overloadpacket
    if packet in (aten.add, aten.sub, aten.mul, aten.div) and func is packet.Scalar:
        func = packet.Tensor
    for overload in (getattr(packet, name) for name in packet.overloads()):
        outs = [a.name for a in overload._schema.arguments if a.is_out]
        if (
            len(outs) == len(func._schema.returns)
            and inputs_of(overload) == inputs_of(func)
            and torch._C._dispatch_has_kernel_for_dispatch_key(overload.name(), "CPU")
        ):
            return overload._op, outs
    return None


def writes_directly(call: Call, outputs: Sequence[Layout]) -> bool:
    # In evaluation, a GPU's batch norm would resize its empty outputs.
    is_listed = call.traits.name in DIRECT or (call.func is BATCH_NORM and call["training"])
    if not outputs or not (call.traits.is_elementwise or is_listed):
        return False
    suits = call.traits.is_elementwise or all(each.is_contiguous for each in outputs)
    return suits and out_form_of(call.func) is not None


def is_half(dtype: torch.dtype) -> bool:
    return bool(dtype.is_floating_point and dtype.itemsize < 4)


def widened(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if is_half(dtype) else dtype


def full_bytes(layout: Layout) -> int:
    return math.prod(layout.shape) * int(layout.dtype.itemsize)


def temporaries_of(call: Call, operands: Sequence[Layout], is_direct: bool) -> int:
    """A bound on the bytes that the kernel allocates."""
    name = call.traits.name
    inputs, outputs = operands[: len(call.inputs)], operands[len(call.inputs) :]
    results = 0 if is_direct else sum(map(full_bytes, outputs))
    if call.traits.is_elementwise:
        # Operands of other types are converted whole.
        dtypes = {each.dtype for each in operands if each.shape}
        if len(dtypes) < 2 or call.traits.overwrites:
            return results
        widest = max(dtypes, key=lambda each: (each.is_floating_point, each.itemsize))
        others = [math.prod(each.shape) for each in operands if each.dtype != widest]
        return results + sum(others) * max(int(widest.itemsize), 4)
    everything = sum(map(full_bytes, operands))
    widening = 2 * everything if any(is_half(each.dtype) for each in operands) else 0
    if name in PRODUCTS:
        copied = [each for each in operands if 1 not in each.stride[-2:] or 0 in each.stride[-2:]]
        return results + widening + sum(full_bytes(each) for each in copied if each.shape[1:])
    if name.startswith("convolution"):
        # oneDNN reorders every operand, and a backward pass the input once more.
        again = full_bytes(operands[1]) if "grad_output" in call.named else 0
        return results + widening + everything + again + unfolded_bytes(call, operands)
    if name in LEAN:
        is_mixed = name in ("sum", "mean") and outputs[0].dtype != inputs[0].dtype
        converted = math.prod(inputs[0].shape) * outputs[0].dtype.itemsize if is_mixed else 0
        copies = sum(full_bytes(each) for each in inputs if not each.is_contiguous)
        return results + widening + copies + int(converted)
    return results + widening + everything


def narrow_side(call: Call, operands: Sequence[Layout]) -> Layout:
    """A convolution's output, or a transposed one's input."""
    if call["transposed"]:
        return operands[call.input_names.index("input")]
    return operands[0 if "grad_output" in call.named else -1]


def unfolded_bytes(call: Call, operands: Sequence[Layout]) -> int:
    """Where oneDNN is not used, each of the kernel's positions gets a copy of the input."""
    source = operands[call.input_names.index("input")]
    is_large = source.shape[0] > 1 or math.prod(source.shape[:4]) > 20480
    has_library = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
    if has_library and is_large and source.dtype is torch.float32:
        return 0
    narrow = narrow_side(call, operands)
    positions = math.prod(narrow.shape) // max(narrow.shape[1], 1)
    return int(2 * positions * math.prod(call["weight"].shape[1:]) * source.dtype.itemsize)


def flops_of(call: Call, operands: Sequence[Layout]) -> float:
    """Other kernels are timed by the bytes that they touch."""
    name = call.traits.name
    if name in PRODUCTS:
        return 2.0 * math.prod(operands[-1].shape) * operands[-3].shape[-1]
    if name.startswith("convolution"):
        passes = sum(call.named.get("output_mask", [True])[:2])
        each = math.prod(call["weight"].shape[1:])
        return float(2.0 * passes * math.prod(narrow_side(call, operands).shape) * each)
    if "flash_attention" in name:
        query, key = (operands[call.input_names.index(each)] for each in ("query", "key"))
        return (10.0 if "backward" in name else 4.0) * math.prod(query.shape) * key.shape[2]
    return 0.0
