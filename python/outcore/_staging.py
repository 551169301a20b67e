"""Streams a dataset to a `.npy` file, within a budget.

The engine reads a matrix in strips, and some of them twice. A dataset would inflate its chunks
again for each.
"""

import itertools
import math
import mmap
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._chunks import (
    cached_bytes,
    chunks_of,
    comes_from,
    decoded_bytes,
    index_bytes,
    sparing_memory,
    stores_of,
)
from ._core import format_size
from ._datasets import Box, Reader
from ._errors import InputError, from_core
from ._lending import npy_header, shared_mapping

MIB = 1 << 20
FIXED_BYTES = 10 * MIB  # The libraries' code, threads and small caches, and one piece.
DECODING_COPIES = 4  # Of a chunk: as it is stored, as it is inflated and joined, and unfiltered.
MASKING_COPIES = 3  # Of a box, while a library masks and scales it.
MOST_CHUNKS = 256  # In one box. Each costs its library some KiB.
ZARR_CONCURRENCY = 10


def pieces(array: NDArray[Any], box: Box) -> Iterator[Box]:
    """Cuts a box into pieces that each span at most a MiB of the array's memory.

    If the array is a mapped file, a piece's pages leave the process when the next is asked for.
    """
    mapping, left = shared_mapping(array), [box]
    start = np.frombuffer(mapping, np.uint8).ctypes.data if mapping else 0
    while left:
        box = left.pop()
        part = array[box]
        steps = [
            abs(step) * (side > 1) for step, side in zip(part.strides, part.shape, strict=True)
        ]
        if sum(step * (side - 1) for step, side in zip(steps, part.shape, strict=True)) > MIB:
            axis = steps.index(max(steps))
            middle = (box[axis].start + box[axis].stop) // 2
            for half in slice(middle, box[axis].stop), slice(box[axis].start, middle):
                left.append((*box[:axis], half, *box[axis + 1 :]))
            continue
        yield box
        if mapping:  # A fault also maps the cached pages around it, up to 2 MiB away.
            offset = max(0, (part.ctypes.data - start) // MIB - 3) * MIB
            mapping.madvise(mmap.MADV_DONTNEED, offset, 7 * MIB)


def within(part: Box, box: Box) -> Box:
    pairs = zip(part, box, strict=True)
    return tuple(slice(own.start - side.start, own.stop - side.start) for own, side in pairs)


def create_npy(name: str, path: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    header = npy_header(name, shape, dtype)
    with open(path, "wb", buffering=0) as file:
        file.write(header)
        os.posix_fallocate(file.fileno(), 0, len(header) + math.prod(shape) * dtype.itemsize)
    array: NDArray[Any] = np.load(path, "r+")
    return array


class Staging:
    """Reads by boxes of whole chunks, so each chunk is decoded once."""

    def __init__(self, reader: Reader, budget: int, kept_bytes: int) -> None:
        """`kept_bytes` are in the caches of the datasets that were read before."""
        self.reader, self.budget = reader, budget
        stores = list(stores_of(reader.source))
        self.chunk_bytes = max(map(decoded_bytes, stores))
        self.kept_bytes = kept_bytes + sum(map(cached_bytes, stores))
        itemsize = max(reader.stored.itemsize, reader.sliced.itemsize)
        self.element_bytes = itemsize + max(map(index_bytes, stores))
        shape, chunks = reader.shape, chunks_of(reader.source)
        sides = [
            min(int(np.max(side)), end) for side, end in zip(chunks or shape, shape, strict=True)
        ]
        needed = (
            self.bytes_for(math.prod(sides)) if chunks and self.chunk_bytes else self.bytes_for(1)
        )
        self.least_bytes = -(-needed // MIB) * MIB if self.chunk_bytes or self.kept_bytes else 0
        # A slice may be of a wider type than the dataset says, so boxes grow with room for that.
        room = max(budget - self.bytes_for(0), MIB)
        elements = min(room, 256 * MIB) // ((1 + MASKING_COPIES) * max(8, self.element_bytes))
        most = MOST_CHUNKS
        if chunks is None or (math.prod(sides) > elements and not self.chunk_bytes):
            chunks, sides, most = (1,) * len(shape), [1] * len(shape), elements
        count = min(most, max(1, elements // max(1, math.prod(sides))))
        self.edges: list[list[int]] = []
        for chunk, end in zip(reversed(chunks), reversed(shape), strict=True):
            starts = np.cumsum([0, *chunk[:-1]]) if np.ndim(chunk) else range(0, end, chunk)
            self.edges.insert(0, sorted({*map(int, starts[::count]), end}))
            count = max(1, count // max(1, len(starts)))
        box = math.prod(int(np.diff(edges).max(initial=0)) for edges in self.edges)
        self.peak_bytes = self.bytes_for(box)
        at_once = self.peak_bytes + (ZARR_CONCURRENCY - 1) * DECODING_COPIES * self.chunk_bytes
        self.one_at_a_time = at_once > budget
        self.peak_bytes = min(budget, self.peak_bytes if self.one_at_a_time else at_once)

    def bytes_for(self, elements: int) -> int:
        """A box is first decoded, and then masked and scaled."""
        size = elements * self.element_bytes
        decoding = DECODING_COPIES * self.chunk_bytes + size
        return FIXED_BYTES + self.kept_bytes + max(decoding, (1 + MASKING_COPIES) * size)

    def refusal(self, least: int = 0) -> Exception:
        """`least` is what the rest of the call needs."""
        least = max(least, self.least_bytes)
        causes = [f"decode its chunks of {format_size(self.chunk_bytes)}"] * (self.chunk_bytes > 0)
        causes += [f"hold {format_size(self.kept_bytes)} of HDF5's caches"] * (self.kept_bytes > 0)
        message = (
            f"{self.reader.name}: a memory budget of {format_size(self.budget)} is too small to "
            f"{' and '.join(causes)}: the least that works is {-(-least // MIB)}M"
        )
        return from_core("budget", os.fsencode(message), least, 0)

    def placeholder(self) -> NDArray[Any]:
        """Zeros of its shape and type, which take no memory."""
        dtype = self.reader.type_of(self.reader.sliced)
        return np.broadcast_to(np.zeros((), dtype), self.reader.shape)

    def write(self, path: str) -> None:
        if 0 in self.reader.shape:
            create_npy(self.reader.name, path, self.reader.shape, self.placeholder().dtype)
            return
        with sparing_memory(self.reader.source, self.one_at_a_time):
            dtype = self.write_as(path, None)
            while dtype is not None:
                dtype = self.write_as(path, dtype)

    def write_as(self, path: str, dtype: np.dtype[Any] | None) -> np.dtype[Any] | None:
        """By default in the first box's type. If a box needs a wider one, it returns that."""
        reader, target = self.reader, None
        source = reader.source.data if comes_from(reader.source, "scipy") else reader.source
        mapping = shared_mapping(source) if isinstance(source, np.ndarray) else None
        sides = (itertools.starmap(slice, itertools.pairwise(edges)) for edges in self.edges)
        for box in itertools.product(*sides):
            stored = reader.read(box)
            own = reader.type_of(stored.dtype)
            dtype = own if dtype is None else dtype
            if not np.can_cast(own, dtype):
                return np.result_type(own, dtype)
            if target is None:
                target = np.asarray(create_npy(reader.name, path, reader.shape, dtype))
            if stored.shape != target[box].shape:
                raise InputError(
                    f"{reader.name}: a slice of {target[box].shape} elements came with the shape "
                    f"{stored.shape}"
                )
            for part in pieces(target, box):
                target[part] = reader.values(stored[within(part, box)], part)
            del stored
            if mapping:
                mapping.madvise(mmap.MADV_DONTNEED)
        return None
