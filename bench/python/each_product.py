"""Prints the milliseconds of a product by `outcore.operator`, and by SciPy.

each_product.py poisson|scattered ROWS
"""

import json
import statistics
import sys
import time
from typing import Any

import numpy as np
import scipy.sparse as sp

import outcore


def make_matrix(kind: str, rows: int) -> Any:
    if kind == "poisson":
        side = round(rows ** (1 / 3))
        line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
        return sp.kronsum(sp.kronsum(line, line), line, "csr")
    dice, length = np.random.default_rng(0), 16
    cols = dice.integers(0, rows, rows * length, np.int32)
    a = sp.csr_matrix((dice.random(cols.size), cols, np.arange(rows + 1) * length), (rows, rows))
    a.sum_duplicates()
    return a


def milliseconds(matrix: Any, x: Any) -> float:
    times = []
    for _ in range(15):
        began = time.perf_counter()
        matrix @ x
        times.append(time.perf_counter() - began)
    return 1e3 * statistics.median(times)


def main() -> None:
    a = make_matrix(sys.argv[1], int(sys.argv[2]))
    held = outcore.operator(a, device="cpu")
    x = np.random.default_rng(1).random(a.shape[0])
    found = {}
    for name, ours, theirs in ("product", held, a), ("adjoint", held.H, a.T):
        np.testing.assert_allclose(ours @ x, theirs @ x, atol=1e-12)
        found[name] = milliseconds(ours, x), milliseconds(theirs, x)
    print(json.dumps(found))


if __name__ == "__main__":
    main()
