"""Finds the file behind a Zarr or h5py object, which the library can then read on its own."""

import os
from typing import Any

from ._chunks import comes_from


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
