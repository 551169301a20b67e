"""Finds the files behind other libraries' objects, to read them or to keep outputs off them."""

import gc
import mmap
import os
from collections.abc import Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ._chunks import comes_from

# These hold no file, or else lead to the whole program.
DEAD_ENDS = str, bytes, int, float, slice, type, ModuleType, FrameType


def path_of_store(source: Any) -> tuple[str, str] | None:
    """The file or folder, and the path that names the array in it. It is None unless that path is
    sure to lead to what the object would give. A subclass may give anything."""
    kind = type(source)
    if comes_from(source, "h5py") and kind.__module__ == "h5py._hl.dataset":
        file = source.file
        # One that is open for writing may hold values that have not reached the disk.
        if file.mode != "r" or file.driver != "sec2" or file.swmr_mode or not source.name:
            return None
        path = os.path.realpath(f"/proc/self/fd/{file.id.get_vfd_handle()}")
        return (path, path + source.name) if os.path.isfile(path) else None
    if kind.__module__ in ("zarr.core.array", "zarr.core") and kind.__name__ == "Array":
        store = source.store
        if type(store).__name__ in ("LocalStore", "DirectoryStore"):
            path = os.path.join(getattr(store, "root", None) or store.path, source.path)
            return (os.path.normpath(path),) * 2
    return None


def files_behind(sources: list[Any]) -> Iterator[Any]:
    """The paths of all that they refer to, through any slices, Dask graphs and wrappers."""
    waiting, seen = list(sources), {}
    while waiting:
        each = waiting.pop()
        if isinstance(each, DEAD_ENDS) or id(each) in seen:
            continue
        seen[id(each)] = each
        if (files := own_files(each)) is not None:
            yield from (path for path in files if isinstance(path, str | os.PathLike))
        elif isinstance(each, FunctionType):
            waiting += each.__closure__, each.__defaults__
        else:
            waiting += [each.base] if isinstance(each, np.ndarray) else gc.get_referents(each)
            if comes_from(each, "xarray") and hasattr(type(each), "encoding"):
                yield str(each.encoding.get("source", ""))


def own_files(holder: Any) -> list[Any] | None:
    """None unless it is of a kind that itself holds a file."""
    kind = type(holder)
    if isinstance(holder, mmap.mmap):
        return [] if holder.closed else files_mapped_at(np.frombuffer(holder, "u1").ctypes.data)
    if isinstance(holder, np.memmap) and holder.filename is None:
        # Dask copies a memmap, and the copy does not say of which file.
        return files_mapped_at(None)
    if comes_from(holder, "h5py") and hasattr(kind, "file"):
        return files_opened_as(holder.file.filename) if holder else []
    if comes_from(holder, "h5netcdf") and hasattr(kind, "_h5ds"):
        return own_files(holder._h5ds)
    if comes_from(holder, "netCDF4") and (hasattr(kind, "group") or hasattr(kind, "filepath")):
        group = holder.group() if hasattr(kind, "group") else holder
        return files_opened_as(group.filepath()) if group.isopen() else []
    if comes_from(holder, "xarray") and kind.__name__.endswith("FileManager"):
        # It also refers to the cache of all files that xarray has open.
        return list(holder._args[:1]) if hasattr(holder, "_args") else None
    if comes_from(holder, "zarr") and hasattr(kind, "store") and hasattr(kind, "shape"):
        store = holder.store
        while hasattr(store, "_store"):
            store = store._store
        root = getattr(store, "root", None) or getattr(store, "path", None)
        return [os.path.join(root, holder.path)] if root else []
    return None


def files_opened_as(name: str) -> list[str]:
    """The working folder may have changed since a relative name was opened."""
    if os.path.isabs(name):
        return [name]
    paths = (os.path.realpath(f"/proc/self/fd/{each}") for each in os.listdir("/proc/self/fd"))
    return [name, *(path for path in paths if os.path.basename(path) == os.path.basename(name))]


def files_mapped_at(address: int | None) -> list[str]:
    """Or all that the process has mapped."""
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        rows = [line.rstrip("\n").split(maxsplit=5) for line in maps]
    return [row[-1] for row in rows if address in (None, int(row[0].partition("-")[0], 16))]
