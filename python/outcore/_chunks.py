"""The chunks that other libraries decode to give a slice, and the memory that they keep."""

import contextlib
import ctypes
import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._settings import SharedSetting

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.

_allocator, _zarr_concurrency = SharedSetting(), SharedSetting()


def comes_from(source: Any, package: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(source).__mro__)


def hdf5_dataset(source: Any) -> Any:
    """The h5py dataset that `source` is, or that it wraps; otherwise None."""
    if comes_from(source, "h5netcdf"):
        return source._h5ds
    return source if comes_from(source, "h5py") and hasattr(source, "fillvalue") else None


def stores_of(source: Any) -> Iterator[Any]:
    """The source, and the arrays that xarray and Dask read for it."""
    yield source
    if comes_from(source, "dask") and hasattr(source, "dask"):
        for name, layer in source.dask.layers.items():
            for original in layer.values() if name.startswith("original-") else ():
                yield from stores_of(original)
    elif comes_from(source, "xarray"):
        if hasattr(source, "get_array"):
            yield source.get_array()
        else:
            yield from stores_of(getattr(source, "_data", getattr(source, "array", None)))


def chunks_of(store: Any) -> tuple[Any, ...] | None:
    """For each axis, the side of a chunk, or the sides of all of them."""
    if comes_from(store, "netCDF4"):
        chunks = store.chunking()
    elif comes_from(store, "xarray"):
        sides = getattr(store, "encoding", {}).get("preferred_chunks")
        chunks = sides and [sides.get(axis, 1) for axis in store.dims]
    else:
        chunks = getattr(store, "chunks", None)
    is_known = isinstance(chunks, tuple | list) and len(chunks) == len(store.shape)
    return tuple(chunks) if is_known else None


def decoded_bytes(store: Any) -> int:
    """The size of the largest chunk that must be whole in memory to give any of its elements."""
    if comes_from(store, "dask") and hasattr(store, "dask"):
        steps = [layer.collection_annotations or {} for layer in store.dask.layers.values()]
        arrays = [(step["chunksize"], step["dtype"]) for step in steps if "chunksize" in step]
        arrays.append((store.chunksize, store.dtype))
        sizes = (math.prod(sides) * dtype.itemsize for sides, dtype in arrays)
        return int(max(size for size in sizes if not math.isnan(size)))
    chunks = None if comes_from(store, "xarray") else chunks_of(store)
    if chunks is None:
        return 0
    if (dataset := hdf5_dataset(store)) is not None:
        is_encoded = dataset.id.get_create_plist().get_nfilters() > 0
    else:
        is_encoded = not comes_from(store, "netCDF4") or any(store.filters().values())
    size = math.prod(int(np.max(side)) for side in chunks) * np.dtype(store.dtype).itemsize
    return size if is_encoded else 0


def cached_bytes(store: Any) -> int:
    """What stays in HDF5's cache until the dataset is closed. The budget has a MiB to spare."""
    dataset = hdf5_dataset(store)
    if dataset is None or dataset.chunks is None:
        return 0
    cache = dataset.id.get_access_plist().get_chunk_cache()[1]
    is_used = math.prod(dataset.chunks) * dataset.dtype.itemsize <= cache
    return int(min(cache, dataset.nbytes) >> 20 << 20) if is_used and cache > 1 << 20 else 0


def index_bytes(store: Any) -> int:
    """For each element. xarray reads a transposed variable through arrays of coordinates."""
    return 16 * len(store.shape) if type(store).__name__ == "LazilyVectorizedIndexedArray" else 0


@contextlib.contextmanager
def prompt_allocator() -> Iterator[None]:
    """Otherwise glibc keeps freed chunks, in a heap for each thread that has decoded one."""
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "malloc_trim"):
        yield
        return
    libc.mallopt(M_MMAP_THRESHOLD, 128 << 10)
    libc.mallopt(M_TRIM_THRESHOLD, 128 << 10)
    try:
        yield
    finally:
        libc.malloc_trim(0)
        # They cannot be read. These are the values that glibc itself rises to.
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 64 << 20)


def restore_cache(variable: Any, cache: tuple[Any, ...]) -> None:
    with contextlib.suppress(RuntimeError):  # xarray may have closed the file.
        variable.set_var_chunk_cache(*cache)


@contextlib.contextmanager
def sparing_memory(source: Any, one_at_a_time: bool) -> Iterator[None]:
    """Keeps no chunk once it is read. Zarr decodes several at once, unless `one_at_a_time`."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(_allocator.hold(prompt_allocator))
        config: Any = getattr(sys.modules.get("zarr"), "config", None)
        if one_at_a_time and hasattr(config, "set"):
            stack.enter_context(
                _zarr_concurrency.hold(lambda: config.set({"async.concurrency": 1}))
            )
        for store in stores_of(source):
            if comes_from(store, "netCDF4") and chunks_of(store):
                stack.callback(restore_cache, store, store.get_var_chunk_cache())
                store.set_var_chunk_cache(1)
        yield
