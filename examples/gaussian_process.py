"""Gaussian-process regression (Rasmussen and Williams, 2006, algorithm 2.1). Tasks compute the
kernel matrix tile by tile and factor it, and it is never whole in memory.

    python gaussian_process.py X.npy y.npy QUERIES.npy MEAN_AND_VARIANCE.npy 256M
"""

import sys
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

import outcore
from outcore import read, update, write

Matrix = NDArray[Any]
LENGTH, NOISE = 0.3, 0.01  # The kernel's scale, and the variance of the observations.


def kernel(left: Matrix, right: Matrix, k: Matrix) -> None:
    np.exp(cdist(left, right, "sqeuclidean") / (-2 * LENGTH**2), out=k)


def factor(a: Matrix) -> None:
    a[:] = np.linalg.cholesky(a + NOISE * np.eye(len(a)))


def divide(diagonal: Matrix, a: Matrix) -> None:
    a[:] = solve_triangular(diagonal, a.T, lower=True, check_finite=False).T


def subtract(left: Matrix, right: Matrix, a: Matrix) -> None:
    a -= left @ right.T


def add_moments(v: Matrix, z: Matrix, moments: Matrix) -> None:
    moments[:, 0] += v @ z[0]
    moments[:, 1] += (v * v).sum(axis=1)


def predict(x: Matrix, y: Matrix, queries: Matrix, memory: str, side: int = 512) -> Matrix:
    """The posterior's mean and variance at each query."""
    runtime = outcore.Runtime(memory=memory)
    graph = outcore.Graph(runtime)
    k = runtime.zeros((len(x), len(x)), side)
    # The queries' kernel and y are further rows under K: factoring turns them into v' and z'.
    v = runtime.zeros((len(queries), len(x)), side)
    z = graph.load(y.reshape(1, -1), side, np.float64)
    moments = runtime.zeros((len(queries), 2), (side, 2))
    rows = [(k, i) for i in range(k.grid[0])] + [(v, i) for i in range(v.grid[0])] + [(z, 0)]
    for a, i in rows[:-1]:
        for j in range(i + 1 if a is k else k.grid[1]):
            own, other = a[i, j].slices
            graph.task(partial(kernel, (x if a is k else queries)[own], x[other]), write(a[i, j]))
    for p in range(k.grid[0]):
        graph.task(factor, update(k[p, p]), flops=side**3 / 3)
        for a, i in rows[p + 1 :]:
            graph.task(divide, read(k[p, p]), update(a[i, p]), flops=side**3)
            for j in range(p + 1, i + 1 if a is k else k.grid[1]):
                graph.task(
                    subtract, read(a[i, p]), read(k[j, p]), update(a[i, j]), flops=2 * side**3
                )
        for i in range(v.grid[0]):
            graph.task(add_moments, read(v[i, p]), read(z[0, p]), update(moments[i, 0]))
    graph.discard(k, v, z)
    result = graph.fetch(moments)
    graph.run()
    result[:, 1] = 1 - result[:, 1]
    return result


if __name__ == "__main__":
    x, y, queries = (np.load(path) for path in sys.argv[1:4])
    np.save(sys.argv[4], predict(x, y, queries, sys.argv[5]))
