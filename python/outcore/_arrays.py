"""NumPy's arrays as the library reads them."""

import mmap
from typing import Any

import numpy as np

from . import _core

Source = Any  # A path, an array, a sparse matrix, a dataset, or an `Array` of a runtime.

MIB = 1 << 20
# The types that the library knows, and their numbers there.
DTYPES: list[np.dtype[Any]] = [np.dtype(name) for name in _core.scalars]
SCALARS = {dtype: number for number, dtype in enumerate(DTYPES)}


def known_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """For a type of numbers, the nearest of `DTYPES`."""
    native = dtype.newbyteorder("=")
    return native if native in SCALARS else np.dtype(complex if dtype.kind == "c" else float)


def shared_mapping(array: Any) -> mmap.mmap | None:
    """A private mapping does not count: its pages may hold what the file does not."""
    while array is not None:
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return array.base if array.mode != "c" else None
        if isinstance(array, mmap.mmap):
            return array if memoryview(array).readonly else None
        array = array.obj if isinstance(array, memoryview) else getattr(array, "base", None)
    return None


def mapped_file(array: Any) -> str | None:
    """The file of a memmap, or of any view of one."""
    while array is not None:
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return array.filename
        array = getattr(array, "base", None)
    return None
