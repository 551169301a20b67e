"""Arrays in memory, uncopied, as the bytes of the files that NumPy and SciPy would save."""

import io
import mmap
import zipfile
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

# What follows in the file, and the shared mapping that holds it, if any.
Piece = tuple[Any, mmap.mmap | None]

SPARSE_ARRAYS = {
    "csr": ("data", "indices", "indptr"),
    "csc": ("data", "indices", "indptr"),
    "bsr": ("data", "indices", "indptr"),
    "coo": ("data", "row", "col"),
    "dia": ("data", "offsets"),
}


def npy_header(
    name: str, shape: tuple[int, ...], dtype: np.dtype[Any], fortran: bool = False
) -> bytes:
    if dtype.kind not in "biufc":
        raise InputError(f"{name}: its elements are of type {dtype}, and no numbers")
    header = io.BytesIO()
    fields = {"descr": dtype.str, "fortran_order": fortran, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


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


def as_npy(name: str, array: NDArray[Any]) -> list[Piece]:
    fortran = array.ndim > 1 and abs(array.strides[0]) < abs(array.strides[-1])
    header = npy_header(name, array.shape, array.dtype, fortran)
    return [(header, None), (array.T if fortran else array, shared_mapping(array))]


class Tape:
    """A file that only notes what is written to it."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []

    def write(self, data: Any) -> int:
        self.pieces.append((data, None))
        return len(data)

    def flush(self) -> None:
        pass


def as_npz(name: str, matrix: Any) -> list[Piece]:
    if matrix.format not in SPARSE_ARRAYS:
        matrix = matrix.tocoo()
    arrays = {key: getattr(matrix, key) for key in SPARSE_ARRAYS[matrix.format]}
    arrays["shape"] = np.array(matrix.shape)
    tape = Tape()
    with zipfile.ZipFile(cast(IO[bytes], tape), "w") as archive:
        with archive.open("format.npy", "w") as member:
            np.save(member, np.array(matrix.format.encode()))
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                member.write(npy_header(name, array.shape, array.dtype))
                member.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return tape.pieces
