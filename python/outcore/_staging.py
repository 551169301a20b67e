"""Streams a dataset to a `.npy` file.

The engine reads a matrix in strips, and some of them twice. A dataset would inflate its chunks
again for each.
"""

import itertools
import math
import mmap
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._lending import npy_header


def box_for(shape: tuple[int, ...], chunks: Any, elements: int) -> list[int]:
    """Whole chunks if one is small enough, grown along the last axes first."""
    known = isinstance(chunks, tuple) and all(isinstance(side, int) for side in chunks)
    box = list(chunks) if known and math.prod(chunks) <= elements else [1] * len(shape)
    for axis in reversed(range(len(shape))):
        box[axis] = min(shape[axis], box[axis] * (elements // math.prod(box)))
    return box


def stage(name: str, dataset: Any, path: str, budget: int) -> None:
    shape, dtype = tuple(map(int, dataset.shape)), np.dtype(dataset.dtype)
    header = npy_header(name, shape, dtype)
    size = len(header) + math.prod(shape) * dtype.itemsize
    with open(path, "xb+", buffering=0) as file:
        file.write(header)
        if size == len(header):
            return
        os.posix_fallocate(file.fileno(), 0, size)
        mapping = mmap.mmap(file.fileno(), size)
    target: NDArray[Any] = np.ndarray(shape, dtype, mapping, len(header))
    # The library holds a box several times over as it reads one.
    elements = max(min(budget // 8, 64 << 20), 4096) // dtype.itemsize
    box = box_for(shape, getattr(dataset, "chunks", None), elements)
    for corner in itertools.product(*map(range, [0] * len(shape), shape, box)):
        part = tuple(map(slice, corner, np.minimum(np.add(corner, box), shape).tolist()))
        target[part] = dataset[part]
        mapping.madvise(mmap.MADV_DONTNEED)
