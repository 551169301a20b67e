"""Non-negative factors V = W H of a matrix on disk, by the multiplicative updates of Lee and Seung
(NIPS 13, 2001). An iteration is one graph, which passes over V once and is run again and again.

    python nmf.py V.npy W.npy H.npy RANK ITERATIONS 256M
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

import outcore
from outcore import read, update

Matrix = NDArray[Any]
TINY = 1e-300


def improve_w(v: Matrix, h: Matrix, w: Matrix) -> None:
    w *= (v @ h.T) / (w @ (h @ h.T) + TINY)


def add_products(v: Matrix, w: Matrix, wv: Matrix, ww: Matrix) -> None:
    wv += w.T @ v
    ww += w.T @ w


def improve_h(wv: Matrix, ww: Matrix, h: Matrix) -> None:
    h *= wv / (ww @ h + TINY)


def nmf(source: str, outputs: list[str], rank: int, iterations: int, memory: str) -> None:
    runtime = outcore.Runtime(memory=memory)
    rows, columns = np.load(source, mmap_mode="r").shape
    strip = max(1, 2**18 // columns)
    dice = np.random.default_rng(0)
    start = outcore.Graph(runtime)
    v = start.load(source, (strip, columns), np.float64)
    w = start.load(dice.random((rows, rank)), (strip, rank))
    h = start.load(dice.random((rank, columns)), (rank, columns))
    start.run()

    wv, ww = runtime.zeros(h.shape, h.shape), runtime.zeros((rank, rank), rank)
    step = outcore.Graph(runtime)
    for i in range(v.grid[0]):
        flops = 2 * strip * columns * rank
        step.task(improve_w, read(v[i, 0]), read(h[0, 0]), update(w[i, 0]), flops=flops)
        sums = update(wv[0, 0]), update(ww[0, 0])
        step.task(add_products, read(v[i, 0]), read(w[i, 0]), *sums, flops=flops)
    step.task(improve_h, read(wv[0, 0]), read(ww[0, 0]), update(h[0, 0]))
    step.discard(wv, ww)  # So each run finds them zero.
    for _ in range(iterations):
        step.run()

    end = outcore.Graph(runtime)
    end.save(w, outputs[0])
    end.save(h, outputs[1])
    end.run()


if __name__ == "__main__":
    nmf(sys.argv[1], sys.argv[2:4], int(sys.argv[4]), int(sys.argv[5]), sys.argv[6])
