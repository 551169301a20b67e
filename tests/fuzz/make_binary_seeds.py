"""Writes the seeds that are not text."""

import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import scipy.sparse

SEEDS = Path(__file__).parent / "seeds"
DIVIDER = b"\n--8<--\n"
MATRIX = np.array([[4.0, 1, 0, 0], [1, 3, 0, 2], [0, 0, 5, 0], [0, 2, 0, 6]])


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), version)
    return file.getvalue()


def npz(matrix, method):
    """As SciPy writes it, but with no dates."""
    saved, file = io.BytesIO(), io.BytesIO()
    scipy.sparse.save_npz(saved, matrix)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            archive.writestr(zipfile.ZipInfo(name), source.read(name), method)
    return file.getvalue()


def seeds():
    csr = scipy.sparse.csr_matrix(MATRIX)
    arrays = [npy(csr.indptr), npy(csr.indices), npy(csr.data)]
    yield "npy/real", npy(MATRIX)
    yield "npy/complex-fortran-swapped", npy(np.asfortranarray(MATRIX.astype(">c8")), (2, 0))
    yield "npy/half", npy(MATRIX.astype("f2"), (3, 0))
    yield "npy/edges", npy(np.array([[0, 1], [1, -2], [7, 0]], "i2"))
    yield "npy/weighted-edges", npy(np.asfortranarray([[0, 1, 0.5], [1, 2, 2]]))
    json = b'{"outcore_csr": 1, "shape": [4, 4]}'
    yield "npy/folder", DIVIDER.join([*arrays, json, npy([-3, 5, 8, 9])])
    yield "npy/folder-with-shape", DIVIDER.join([*arrays[:2], b"", b"", b"", npy([4, 5])])

    for matrix in csr, csr.tocsc(), csr.tocoo(), csr.tobsr((2, 2)), csr.todia():
        yield f"npz/{matrix.format}", npz(matrix, zipfile.ZIP_STORED)
    yield "npz/deflated", npz(csr * 1j, zipfile.ZIP_DEFLATED)
    zipfile.ZIP64_LIMIT = 0
    yield "npz/zip64", npz(csr, zipfile.ZIP_STORED)

    yield "text/gzipped", gzip.compress((SEEDS / "text/symmetric").read_bytes(), 0, mtime=0)

    for name in "lu", "mixed", "rotated":
        whole = (SEEDS.parent.parent / f"stored/factors-1/{name}/a.factors").read_bytes()
        yield f"factors/{name}", whole[:24] + bytes([len(whole) // 4096]) + whole[25:800]

    stored = SEEDS.parent.parent / "stored/checkpoint-1/cg/ck"
    manifest = (stored / "outcore.manifest").read_bytes()[:-8]
    yield "checkpoint/stored", manifest + DIVIDER + (stored / "outcore.log.0.0").read_bytes()


for name, contents in seeds():
    (SEEDS / name).write_bytes(contents)
