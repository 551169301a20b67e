"""Writes a matrix that `outcore generate` does not: `scattered|banded ROWS PATH`."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np

AT_ONCE = 100_000


def scattered(order: int, path: Path) -> None:
    """A Matrix Market file of 27 entries a row, at distinct random places and in no order. The
    diagonal dominates."""
    dice = np.random.default_rng(0)
    diagonal = np.arange(order) * (order + 1)
    places = np.union1d(dice.integers(0, order**2, 26 * order), diagonal)
    dice.shuffle(places)
    rows, cols = np.divmod(places, order)
    values = dice.uniform(-1, 1, len(places))
    values[rows == cols] = 1 + np.bincount(rows, abs(values))[rows[rows == cols]]
    with path.open("w") as file:
        file.write("%%MatrixMarket matrix coordinate real general\n")
        file.write(f"{order} {order} {len(places)}\n")
        for first in range(0, len(places), AT_ONCE):
            part = slice(first, first + AT_ONCE)
            columns = (rows[part] + 1).tolist(), (cols[part] + 1).tolist(), values[part].tolist()
            file.writelines(map("{} {} {:.16e}\n".format, *columns))


def banded(order: int, folder: Path, reach: int = 30) -> None:
    """A CSR folder: a random weighted Laplacian and a little more on the diagonal. It is positive
    definite, but so barely that CG takes hundreds of iterations."""
    dice = np.random.default_rng(0)
    every = np.arange(order)
    lengths = 1 + np.minimum(every, reach) + np.minimum(every[::-1], reach)
    entries = int(lengths.sum())
    folder.mkdir(exist_ok=True)
    (folder / "format.json").write_text(json.dumps({"outcore_csr": 1, "shape": [order, order]}))
    starts = np.concatenate([[0], np.cumsum(lengths)])
    np.save(folder / "indptr.npy", starts.astype(np.int32 if entries < 2**31 else np.int64))
    with ExitStack() as stack:
        indices, data = (
            stack.enter_context((folder / name).open("wb")) for name in ("indices.npy", "data.npy")
        )
        for file, kind in (indices, "<i4"), (data, "<f8"):
            header = {"descr": kind, "fortran_order": False, "shape": (entries,)}
            np.lib.format.write_array_header_1_0(file, header)
        # Row i of `upper` is to the right of the diagonal. It starts `reach` rows before the part.
        upper = np.zeros((reach, reach))
        for first in range(0, order, AT_ONCE):
            rows = every[first : first + AT_ONCE]
            upper = np.vstack([upper[-reach:], -dice.uniform(0.1, 1, (len(rows), reach))])
            band = np.zeros((len(rows), 2 * reach + 1))
            band[:, reach + 1 :] = upper[reach:]
            for step in range(1, reach + 1):
                band[:, reach - step] = upper[reach - step : -step, step - 1]
            cols = rows[:, None] + np.arange(-reach, reach + 1)
            inside = (cols >= 0) & (cols < order)
            band[:, reach] = dice.uniform(0, 1e-3, len(rows)) - (band * inside).sum(axis=1)
            cols[inside].astype("<i4").tofile(indices)
            band[inside].astype("<f8").tofile(data)


if __name__ == "__main__":
    kind, rows, path = sys.argv[1:]
    (scattered if kind == "scattered" else banded)(int(rows), Path(path))
