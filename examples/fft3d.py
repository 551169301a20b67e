"""The 3D Fourier transform of a `.npy` file that is larger than the budget.

python fft3d.py cube.npy spectrum.npy 256M
"""

import sys
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import outcore


def transform(axes: tuple[int, ...], tiles: list[NDArray[Any]]) -> None:
    """The tiles follow each other along the first of the axes."""
    for column in range(tiles[0].shape[1 - axes[0]]):
        # One plane at a time keeps the temporaries small.
        cut = (slice(None),) * (1 - axes[0]) + (slice(column, column + 1),)
        plane = np.fft.fftn(np.concatenate([tile[cut] for tile in tiles], axes[0]), axes=axes)
        ends = np.cumsum([tile.shape[axes[0]] for tile in tiles])
        for tile, part in zip(tiles, np.split(plane, ends[:-1], axes[0]), strict=True):
            tile[cut] = part


def fft3d(source: str, output: str, memory: str, side: int = 8) -> None:
    shape = np.load(source, mmap_mode="r").shape
    plane_bytes = 16 * max(shape[:2]) * shape[2]
    graph = outcore.Graph(outcore.Runtime(memory=memory), temporaries=4 * plane_bytes)
    # Tiles span the last axis, so they are read and written in long runs.
    a = graph.load(source, (side, side, shape[2]), np.complex128)
    for i in range(a.grid[0]):
        graph.task(partial(transform, (1, 2)), outcore.update(a[i, :, 0]))
    graph.phase("first axis")
    for j in range(a.grid[1]):
        graph.task(partial(transform, (0,)), outcore.update(a[:, j, 0]))
    graph.save(a, output)
    graph.discard(a)
    graph.run()


if __name__ == "__main__":
    fft3d(sys.argv[1], sys.argv[2], sys.argv[3])
