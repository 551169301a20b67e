"""Tensors whose values are read from a file, where they lie."""

from __future__ import annotations

import json
import math
import os
import zipfile
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from .. import _core
from .._errors import InputError
from .._options import as_text
from ._layouts import Layout, bits_of, new_layout, strides_in_order
from ._recorder import BYTE, Recorder, lock
from ._storages import Origin
from ._tensor import Offloaded, allocate, fetch_to_heap, wrap

MOST_HEADER_BYTES = 100_000_000  # The format's own limit.
SAFETENSORS_TYPES = {
    "F64": torch.float64,
    "F32": torch.float32,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "I64": torch.int64,
    "I32": torch.int32,
    "I16": torch.int16,
    "I8": torch.int8,
    "BOOL": torch.bool,
    "U64": torch.uint64,
    "U32": torch.uint32,
    "U16": torch.uint16,
    "U8": torch.uint8,
    "C64": torch.complex64,
    "F8_E4M3": torch.float8_e4m3fn,
    "F8_E5M2": torch.float8_e5m2,
}
# The engine's numbers for the types that it converts as it reads. NumPy has no name for the last.
REAL_TYPES = {
    **{
        getattr(torch, name): _core.scalars.index(name)
        for name in ("float64", "float32", "float16")
    },
    torch.bfloat16: len(_core.scalars),
}


def read_from(tensor: Offloaded, file: _core.InputFile, offset: int, stored: torch.dtype) -> None:
    """Gives a new tensor's storage its values."""
    dtype, storage = tensor.dtype, tensor._owner.storage
    if not storage.total:
        return
    size, types = (
        (1, (BYTE, BYTE))
        if stored == dtype
        else (dtype.itemsize, (REAL_TYPES[stored], REAL_TYPES[dtype]))
    )
    reader = _core.StoredTensor(file, offset, storage.total // size, *types)
    storage.origin = Origin(file, offset, stored, reader, size)


def converted_in_file(source: Offloaded, copy: Offloaded) -> bool:
    """Lets a new copy in a wider type read the same file, if the source still does."""
    storage, layout = source._owner.storage, source._layout
    if storage.origin is None or storage.changes or storage.loss or not layout.is_whole:
        return False
    widens = copy.dtype in (torch.float32, torch.float64) and copy.itemsize > source.itemsize
    if not (widens and storage.origin.dtype == source.dtype in REAL_TYPES):
        return False
    if layout.bits or copy._layout.stride != layout.stride:
        return False
    read_from(copy, *storage.origin[:3])
    return True


def stored_tensor(
    recorder: Recorder, file: _core.InputFile, offset: int, shape: Any, dtype: torch.dtype
) -> Offloaded:
    strides = strides_in_order(shape, range(len(shape)))
    tensor = allocate(recorder, new_layout(shape, strides, dtype, recorder.shares.piece))
    read_from(tensor, file, offset, dtype)
    return tensor


def open_safetensors(recorder: Recorder, path: str) -> dict[str, Offloaded]:
    size = os.path.getsize(path)
    with lock, open(path, "rb") as stream:
        file = _core.InputFile(recorder.session, as_text(path))
        length = int.from_bytes(stream.read(8), "little")
        try:
            if length > min(size - 8, MOST_HEADER_BYTES):
                raise ValueError(f"it says that it has {length} bytes, and the file has {size}")
            header = dict(json.loads(stream.read(length)))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{path}: its header is not that of safetensors: {error}") from None
        header.pop("__metadata__", None)
        tensors = {}
        for name, entry in header.items():
            begin, shape, dtype = place_of(f'{path}: tensor "{name}"', entry, size - 8 - length)
            tensors[name] = stored_tensor(recorder, file, 8 + length + begin, shape, dtype)
        return tensors


def place_of(label: str, entry: Any, size: int) -> tuple[int, list[int], torch.dtype]:
    try:
        (begin, end), shape, kind = entry["data_offsets"], list(entry["shape"]), str(entry["dtype"])
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{label}: it lacks its dtype, its shape or its two offsets") from None
    if kind not in SAFETENSORS_TYPES:
        raise InputError(f"{label}: its type {kind} is not one of {', '.join(SAFETENSORS_TYPES)}")
    if not all(type(each) is int and 0 <= each < 1 << 60 for each in (begin, end, *shape)):
        raise InputError(f"{label}: its shape and offsets must be whole numbers from 0 on")
    if end - begin != math.prod(shape) * SAFETENSORS_TYPES[kind].itemsize:
        raise InputError(f"{label}: {end - begin} bytes do not hold {kind} in the shape {shape}")
    if end > size:
        raise InputError(f"{label}: the file ends {end - size} bytes before it does")
    return begin, shape, SAFETENSORS_TYPES[kind]


def open_npy(recorder: Recorder, path: str) -> torch.Tensor:
    with lock:
        file = _core.InputFile(recorder.session, as_text(path))
        try:
            array = np.lib.format.open_memmap(path, "r")
            dtype = torch.from_numpy(np.empty(0, array.dtype)).dtype
        except (ValueError, TypeError) as error:
            raise InputError(f"{path}: {error}") from None
        if array.flags.c_contiguous:
            return stored_tensor(recorder, file, array.offset, array.shape, dtype)
        tensor = stored_tensor(recorder, file, array.offset, array.shape[::-1], dtype)
        return tensor.permute(*reversed(range(array.ndim)))


def load_checkpoint(recorder: Recorder, path: str) -> Any:
    """The values are copied, since a run soon saves over the file from which it resumed."""
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path}: it is no whole file of torch.save, and no .safetensors or .npy")
    with zipfile.ZipFile(path) as archive:
        if any(each.compress_type != zipfile.ZIP_STORED for each in archive.infolist()):
            raise InputError(f"{path}: it has been compressed since torch.save wrote it")
    copies: dict[int, Offloaded] = {}

    def copy_of(meta: torch.Tensor) -> torch.Tensor:
        offset = getattr(meta.untyped_storage(), "_checkpoint_offset", None)
        if meta.layout is not torch.strided or offset is None:
            raise InputError(f"{path}: it holds a tensor that is not dense, or has no values")
        total = meta.untyped_storage().nbytes()
        if offset not in copies:
            is_whole = meta.nbytes == total and meta.is_contiguous()
            shape = meta.shape if is_whole else [total // meta.itemsize]
            copies[offset] = stored_tensor(recorder, file, offset, shape, meta.dtype).clone()
        base = copies[offset]
        view = tuple(meta.shape), meta.stride(), meta.storage_offset(), meta.dtype
        tensor = wrap(base._owner, Layout(*view, *base._layout[4:6], bits_of(meta)))
        # Counters and the state of a generator are wanted as plain tensors.
        is_state = meta.dim() == 0 or (meta.dtype is torch.uint8 and total <= 16384)
        result = fetch_to_heap(tensor) if is_state else tensor
        if isinstance(meta, torch.nn.Parameter):
            return torch.nn.Parameter(result, meta.requires_grad)
        return result.requires_grad_(meta.requires_grad)

    with lock:
        file = _core.InputFile(recorder.session, as_text(path))
        loaded = map_contents(copy_of, torch.load(path, map_location="meta", weights_only=True))
        recorder.flush()
        return loaded


def map_contents(function: Any, value: Any) -> Any:
    """Dictionaries stay themselves, since a module's state has its versions as an attribute."""
    if not isinstance(value, dict):
        return tree_map_only(torch.Tensor, function, value)
    value.update({key: map_contents(function, each) for key, each in value.items()})
    return value
