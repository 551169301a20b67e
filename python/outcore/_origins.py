"""Turns NumPy's arrays and other libraries' datasets into expressions."""

import contextlib
import itertools
import mmap
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _kept
from ._arrays import MIB, SCALARS, known_type, mapped_file, shared_mapping
from ._core import Expression
from ._datasets import Dataset, Reader
from ._errors import Error, InputError
from ._inputs import Inputs, require_file
from ._options import Path, as_text, make_session, with_defaults
from ._results import NamelessFile
from ._stores import path_of_store

MOST_COPIED_BYTES = 16 * MIB

Origin = Callable[[Inputs], _core.Input]
"""Gives the input anew for each computation."""

_numbers = itertools.count(1)


def name_of(source: Any) -> str:
    """For messages. No two are alike."""
    return f"<{type(source).__name__} {next(_numbers)} of shape {tuple(source.shape)}>"


def is_raw(origin: Origin) -> bool:
    """Whether a path that it gives stands for a store's numbers as they are stored."""
    return getattr(origin, "is_raw", False)


def from_origin(dtype: np.dtype[Any], shape: tuple[int, ...], origin: Origin) -> Expression:
    return _core.lazy_origin(SCALARS[dtype], shape, origin, is_raw(origin))


def from_path(path: Path) -> Expression:
    require_file(path)
    return _core.lazy_load(make_session(with_defaults({})), _core.Input(as_text(path)))


def from_nameless(file: NamelessFile, like: Expression) -> Expression:
    return from_origin(like.dtype, like.shape, lambda _: _core.Input(as_text(file.path)))


def from_own(array: NDArray[Any]) -> Expression:
    """For an array that nothing else refers to."""
    _kept.count(array)
    return _core.lazy_array(SCALARS[array.dtype], array)


def from_array(array: NDArray[Any]) -> Expression:
    """The array's present value. If that is not copied, a change makes its computation an error."""
    if array.nbytes <= _kept.UNCOUNTED_BYTES:
        return from_own(np.array(array, known_type(array.dtype), order="C"))
    # The axes are put in the order in which they lie, and those that only repeat are left out.
    order = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
    distinct = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    value = from_distinct(distinct.transpose(order))
    directions = [
        [int(axis == each and array.strides[axis] != 0) for each in order]
        for axis in range(array.ndim)
    ]
    return _core.lazy_view(value, array.shape, [0] * array.ndim, directions)


def from_distinct(array: NDArray[Any]) -> Expression:
    is_mapped, dtype = shared_mapping(array) is not None, known_type(array.dtype)
    is_plain = array.dtype in SCALARS and array.flags.aligned
    if is_plain and not is_mapped and not is_writable(array):
        return _core.lazy_array(SCALARS[dtype], array)
    most = min(MOST_COPIED_BYTES, _kept.room({})) if not is_mapped else 0
    if array.nbytes <= max(most, _kept.UNCOUNTED_BYTES):
        return from_own(np.array(array, dtype, order="C"))
    name, path = name_of(array), mapped_file(array)
    if path and not is_writable(array):
        require_same = watch_file(path)
    elif is_plain:
        checksums = _core.Checksums(Inputs(make_session({})).array(name, array))
        in_place = None if is_mapped else array  # A mapping's pages must leave again.
        return from_origin(
            dtype, array.shape, lambda call: checksums.watch(call.array(name, array), in_place)
        )
    else:
        require_same = watch_bytes(name, array)

    def origin(call: Inputs) -> _core.Input:
        require_same()
        return call.array(name, array)

    return from_origin(dtype, array.shape, origin)


def is_writable(array: Any) -> bool:
    """Whether it is, or any array of which it is a view."""
    while isinstance(array, np.ndarray):
        if array.flags.writeable:
            return True
        array = array.base
    if isinstance(array, mmap.mmap):
        return not memoryview(array).readonly
    return array is not None and not isinstance(array, bytes)


def watch_file(path: str) -> Callable[[], None]:
    """A mapping goes on showing a file that has been replaced or removed, so that does no harm."""

    def stamp() -> tuple[int, ...]:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            return status.st_ino, status.st_size, status.st_mtime_ns
        return ()

    def require_same() -> None:
        if (now := stamp()) != first and now[:1] == first[:1]:
            raise InputError(f"{path}: it has changed since its mapping went into this expression")

    first = stamp()
    return require_same


def watch_bytes(name: str, array: NDArray[Any]) -> Callable[[], None]:
    """For an array that NumPy must convert as it is read, such as one of the other byte order."""
    raw = array[..., np.newaxis].view(np.uint8)

    def checksums() -> _core.Checksums:
        return _core.Checksums(Inputs(make_session({})).array(name, raw))

    def require_same() -> None:
        if checksums() != first:
            raise InputError(f"{name}: it has changed since it went into this expression")

    first = checksums()
    return require_same


def from_dataset(given: Any) -> Expression:
    """Its values are those of its slices, unless `given` is a `Dataset` that says otherwise."""
    source = given.source if isinstance(given, Dataset) else given
    name = name_of(source)
    dataset = given if isinstance(given, Dataset) else Dataset(source, raw=True)
    reader = Reader(name, dataset, allows_nan=True)
    # The dataset's own library may know more codecs, and takes any attributes.
    with contextlib.suppress(Error):
        store = path_of_store(reader.source)
        if store and Reader(name, given, allows_nan=True).is_plain():
            stored = from_path(store[1])
            if (stored.shape, stored.dtype) == (reader.shape, reader.dtype):
                return stored
    return from_origin(reader.dtype, reader.shape, lambda call: call.dataset(name, dataset, True))
