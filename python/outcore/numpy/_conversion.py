"""Lazy arrays from numbers and from other arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _evaluation, _kept, _origins
from .. import numpy as namespace
from .._datasets import Dataset, is_dataset, is_one_array, refuse_group
from .._tiles import Array
from ._array import cast, ndarray, unwrap, wrap
from ._errors import lacking
from ._inspection import require_device
from ._types import WEAK, DType, as_dtype

__all__ = [
    "array",
    "asanyarray",
    "asarray",
    "ascontiguousarray",
    "astype",
    "copy",
    "from_dlpack",
]


def holds_arrays(items: Any) -> bool:
    """Whether a nested sequence holds something that NumPy would load or copy whole."""
    if isinstance(items, list | tuple):
        return not WEAK.keys() >= set(map(type, items)) and any(map(holds_arrays, items))
    if type(items) is np.ndarray:
        return items.nbytes > _kept.UNCOUNTED_BYTES
    return type(items) is ndarray or is_dataset(items)


def convert(source: Any, dtype: DType | None) -> ndarray:
    """`dtype` is applied only to Python's own numbers, which it must be able to hold."""
    if type(source) in WEAK:
        return from_numpy(np.array(source, dtype))
    if isinstance(source, list | tuple) and holds_arrays(source):
        stacked: ndarray = namespace.stack([asarray(each, dtype) for each in source])
        return stacked
    if isinstance(source, range) and len(source) > _kept.UNCOUNTED_BYTES:
        return namespace.arange(source.start, source.stop, source.step)
    if isinstance(source, Array) or hasattr(source, "tocoo"):
        raise lacking(f"conversion from {type(source).__name__}; save it as a dense array first")
    inner = (
        getattr(getattr(source, "variable", source), "_data", None)
        if hasattr(source, "dims")
        else None
    )
    # Of what xarray holds, only what it has yet to read is a dataset.
    if type(inner) in (ndarray, np.ndarray):
        return asarray(inner)
    refuse_group("asarray", source)
    if isinstance(source, Dataset) or not is_dataset(source) or isinstance(source, np.ndarray):
        if np.ma.is_masked(source) or isinstance(source, Dataset):
            return ndarray(_origins.from_dataset(source))
        return from_numpy(np.asarray(source, None if hasattr(source, "dtype") else dtype))
    if isinstance(getattr(source, "dtype", None), np.dtype | str):
        as_dtype(source.dtype)
    if hasattr(source, "iloc") and (source.ndim == 1 or is_one_array(source)):
        return from_numpy(np.asarray(source))
    return ndarray(_origins.from_dataset(source))


def from_numpy(source: Any) -> ndarray:
    as_dtype(source.dtype)
    result = ndarray(_origins.from_array(source))
    if not source.flags.c_contiguous:
        result._strides, result._is_permuted = (
            [each // source.itemsize for each in source.strides],
            True,
        )
    return result


def laid_out(result: ndarray, like: ndarray, order: str | None) -> ndarray:
    """Gives a new array the order in which NumPy's would lie."""
    if order not in (None, "K", "A", "C", "F"):
        raise ValueError(f"order must be one of 'C', 'F', 'A' or 'K', and not {order!r}")
    result._is_array = not like._is_number()
    if order == "F":
        return result._lay_out(list(reversed(range(result.ndim))))
    return result._lay_out(like._order()) if like._is_permuted and order != "C" else result


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> ndarray:
    """As `asarray`, but by default the result does not depend on `object` any longer. A large array
    of another library is then copied to scratch."""
    dtype = None if dtype is None else as_dtype(dtype)
    x = object if type(object) is ndarray else convert(object, dtype)
    if copy and x is not object and not isinstance(object, range | list | tuple):
        x = laid_out(ndarray(_evaluation.keep([unwrap(x)], {})[0]), x, "K")
    is_changed = dtype is not None and dtype != x.dtype
    is_changed |= order == "F" or (order == "C" and x._is_permuted)
    if copy is False and (is_changed or x is not object):
        raise ValueError("this array cannot be made without a copy")
    if copy or is_changed:
        x = laid_out(wrap(cast(unwrap(x), dtype or x.dtype)), x, order)
    if type(object) is not ndarray and x.ndim == 0:
        x._is_array = True
    return x[(None,) * (ndmin - x.ndim)] if ndmin > x.ndim else x


def asarray(
    obj: Any,
    /,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: Any = None,
    copy: bool | None = None,
) -> ndarray:
    """A lazy array for numbers, a NumPy array or memmap, or anything with a shape, a dtype and
    slices, such as an h5py, Zarr or netCDF4 dataset. Writes to the result never reach `obj`.

    A small NumPy array is copied. A large one is read where it lies, and computing with it is an
    error once it has changed. A dataset is read during each computation.
    """
    if type(obj) is ndarray and dtype is None and order is None and device is None and not copy:
        return obj
    require_device(device)
    return array(obj, dtype, copy=copy, order=order)


asanyarray = asarray


def ascontiguousarray(a: Any, dtype: Any = None) -> ndarray:
    return array(a, dtype, copy=None, order="C", ndmin=1)


def copy(a: Any, order: str = "K", subok: bool = False) -> ndarray:
    return array(a, order=order)


def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> ndarray:
    require_device(device)
    return asarray(x).astype(dtype, copy=copy)


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> ndarray:
    return asarray(x if type(x) is ndarray else np.from_dlpack(x), device=device, copy=copy)
