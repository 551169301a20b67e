"""Turns what xarray holds for a variable into a lazy array.

xarray wraps the stored numbers in layers that select, mask and scale. Each layer that is known here
becomes a part of the expression, so that the engine can read the file by itself. Below any other,
the elements are read through xarray.
"""

from __future__ import annotations

import contextlib
import functools
import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.core.indexing import LazilyIndexedArray

from .. import _core, _kept, _origins
from .. import numpy as namespace
from .._arrays import SCALARS
from .._call import warn
from .._chunks import chunks_of, comes_from, stores_of
from .._core import format_size
from .._datasets import Dataset
from .._errors import Error, InputError
from .._inputs import Inputs
from .._options import as_text
from .._stores import path_of_store
from ..numpy import ndarray
from ..numpy._axes import along
from ..numpy._types import as_dtype

# These layers leave the values as they are, or only give them another type.
PLAIN_LAYERS = {
    "ArrayApiIndexingAdapter",
    "BoolTypeArray",
    "CopyOnWriteArray",
    "ImplicitToExplicitIndexingAdapter",
    "MemoryCachedArray",
    "NativeEndiannessArray",
    "NumpyIndexingAdapter",
}
BACKENDS = {"H5NetCDFArrayWrapper", "NetCDF4ArrayWrapper", "ZarrArrayWrapper"}
# The engine keeps an HDF5 file open for each variable. Beyond these, xarray opens them in turn.
OPEN_FILE_BYTES = 640 << 10
MOST_OPEN_FILES = 256


def is_numeric(dtype: Any) -> bool:
    """It may also be one of pandas's types, or None."""
    dtype = np.dtype(dtype) if isinstance(dtype, type | str) else dtype
    is_number = isinstance(dtype, np.dtype) and dtype.kind in "biufc"
    return is_number and dtype.newbyteorder("=") in SCALARS


def excess(shape: Any, dtype: Any) -> str:
    """Describes an array that would take a large part of the budget, if it is one."""
    size = math.prod(shape) * getattr(dtype, "itemsize", 8)
    is_large = size > _kept.UNCOUNTED_BYTES and size > _kept.budget_for({}) // 8
    described = f"a variable of shape {tuple(shape)} and type {dtype}, {format_size(size)},"
    return described if is_large else ""


def warn_if_large(data: Any) -> None:
    if described := excess(data.shape, data.dtype):
        warn(
            f"{described} cannot be a lazy array, so xarray will load it whole, beyond the budget; "
            "drop it, or open it as numbers with decode_times=False or decode_timedelta=False"
        )


def require_small(shape: Any, dtype: Any) -> None:
    if described := excess(shape, np.dtype(dtype)):
        raise InputError(f"{described} cannot be a lazy array, and is too large to hold whole")


def as_lazy(layer: Any) -> ndarray:
    """`layer` holds numbers."""
    if not comes_from(layer, "xarray"):
        return namespace.asarray(layer)
    kind, inner = type(layer).__name__, getattr(layer, "array", None)
    if kind in BACKENDS and (path := path_of_variable(layer)):
        dtype, origin = as_dtype(layer.dtype), StoredVariable(layer, path)
        return ndarray(_origins.from_origin(dtype, tuple(layer.shape), origin))
    if is_numeric(getattr(inner, "dtype", None)):
        if kind in PLAIN_LAYERS:
            return as_lazy(inner).astype(as_dtype(layer.dtype), copy=False)
        if kind == "_ElementwiseFunctionArray":
            return apply_to_elements(layer.func, as_lazy(inner), layer.dtype)
        if kind == "LazilyIndexedArray":
            x = as_lazy(inner)
            for axis, key in reversed(list(enumerate(layer.key.tuple))):
                x = x[along(axis, key)]
            return x
    return namespace.asarray(through_xarray(layer) if layer.shape else layer.get_duck_array())


def through_xarray(layer: Any) -> Dataset:
    dims = [f"dim_{axis}" for axis in range(len(layer.shape))]
    variable = xarray.Variable(dims, LazilyIndexedArray(layer), fastpath=True)
    *_, store = stores_of(variable)
    if tuple(getattr(store, "shape", ())) == variable.shape and (sides := chunks_of(store)):
        variable.encoding["preferred_chunks"] = dict(zip(dims, sides, strict=True))
    return Dataset(variable, raw=True)


def path_of_variable(backend: Any) -> str | None:
    """The path that is sure to name the backend's array, if there is one."""
    array = backend.get_array()
    if comes_from(array, "netCDF4"):
        group = array.group()
        # HDF5 has a variable under another name if that of a dimension is taken.
        is_renamed = array.name in group.dimensions
        file = group.filepath()
        if (
            is_renamed
            or not group.data_model.startswith("NETCDF4")
            or not is_read_only(backend, file)
        ):
            return None
        return str(os.path.join(file, group.path.lstrip("/"), array.name))
    found = path_of_store(array._h5ds if comes_from(array, "h5netcdf") else array)
    return found and os.path.abspath(found[1])


def is_read_only(backend: Any, file: str) -> bool:
    """Whether xarray itself has opened that file for reading, as it lies on the disk."""
    manager = backend.datastore._manager
    in_memory = any(getattr(manager, "_kwargs", {}).get(key) for key in ("memory", "diskless"))
    is_plain = getattr(manager, "_mode", None) == "r" and not in_memory
    return is_plain and os.path.isabs(file) and os.path.isfile(file) and not has_older(file)


def has_older(file: str) -> bool:
    """Whether the process still has a file open that this one has replaced. xarray may then have
    taken the attributes from that."""
    name = f"{os.path.realpath(file)} (deleted)"
    for each in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/self/fd/{each}") == name:
                return True
    return False


def stamp_of(path: str) -> tuple[int, ...]:
    """Of the file that describes the array at `path`."""
    names = [os.path.join(path, "zarr.json"), os.path.join(path, ".zarray")]
    while not os.path.exists(path):
        path = os.path.dirname(path)
    status = os.stat(next(filter(os.path.exists, names), path))
    return status.st_ino, status.st_size, status.st_mtime_ns


class StoredVariable:
    """The origin of a variable's stored numbers."""

    is_raw = True

    def __init__(self, backend: Any, path: str) -> None:
        self.backend, self.path, self.stamp = backend, path, stamp_of(path)
        self.shape = tuple(backend.shape)
        self.chunk = chunks_of(backend.get_array()) or (1, *self.shape[1:])

    def __call__(self, call: Inputs) -> _core.Input:
        if stamp_of(self.path) != self.stamp:
            raise InputError(
                f"{self.path}: it has been changed or removed since xarray opened it; open it again"
            )
        declared = list(self.shape), SCALARS[as_dtype(self.backend.dtype)]
        held = 0 if os.path.isdir(self.path) else OPEN_FILE_BYTES
        if call.open_bytes + held <= min(call.budget // 6, MOST_OPEN_FILES * OPEN_FILE_BYTES):
            with contextlib.suppress(Error):  # xarray's backend may know more codecs.
                if _core.describe_raw(call.session, as_text(self.path)) == declared:
                    call.open_bytes += held
                    return _core.Input(as_text(self.path))
        return call.in_turn(self.path, through_xarray(self.backend))


def masked(x: ndarray, encoded_fill_values: Any, decoded_fill_value: Any, dtype: Any) -> ndarray:
    result = x = x.astype(dtype)
    for fill in encoded_fill_values:
        result = namespace.where(x == fill, decoded_fill_value, result)
    return result


def scaled(x: ndarray, scale_factor: Any, add_offset: Any, dtype: Any) -> ndarray:
    x = x.astype(dtype)
    x = x if scale_factor is None else (x * scale_factor).astype(dtype)
    return x if add_offset is None else (x + add_offset).astype(dtype)


DECODERS: dict[str, Callable[..., ndarray]] = {
    "_apply_mask": masked,
    "_scale_offset_decoding": scaled,
    "asarray": ndarray.astype,
}


def samples_for(dtype: np.dtype[Any], keywords: Any) -> NDArray[Any]:
    """Numbers of all sizes, with the fill values among them."""
    spread = np.geomspace(1, 1e18, 64) * np.resize([1, -1], 64)
    parts = np.arange(-3, 4), spread, np.array([*keywords.get("encoded_fill_values", ())])
    return np.concatenate([part.astype(dtype) for part in parts])


def apply_to_elements(function: Any, x: ndarray, dtype: Any) -> ndarray:
    """The engine stands in for one of xarray's decoders, if both agree exactly on a sample."""
    is_partial = isinstance(function, functools.partial) and not function.args
    if is_partial and (decoder := DECODERS.get(getattr(function.func, "__name__", ""))):
        with contextlib.suppress(TypeError, ValueError, OverflowError), np.errstate(all="ignore"):
            samples = samples_for(x.dtype, function.keywords)
            found = np.asarray(decoder(namespace.asarray(samples), **function.keywords))
            if found.dtype == dtype and np.array_equal(found, function(samples), equal_nan=True):
                return decoder(x, **function.keywords)
    return namespace.map_blocks(function, x, dtype=dtype, check=False)
