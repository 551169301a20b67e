"""Lazy arrays from files, and the way back."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .. import _evaluation, _origins
from .._options import Options, Path
from .._store_output import store_output
from ._array import ndarray, unwrap
from ._errors import require_default

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["load", "save"]


def load(
    file: Path,
    mmap_mode: str | None = None,
    allow_pickle: bool = False,
    *,
    dataset: str | None = None,
) -> ndarray:
    """A lazy array for a `.npy` file, a Zarr array, or an HDF5 or NetCDF-4 dataset. It reads only
    the header. `dataset` names one of the arrays in a file or a group.

    Packed values are unpacked, and missing ones become NaN. Writes never reach the file.
    """
    require_default("load", "mmap_mode", mmap_mode, None, "r", "c")
    path = os.fspath(file)
    if dataset:
        os.stat(path)
    result = ndarray(
        _origins.from_path(os.path.join(path, dataset.lstrip("/")) if dataset else path)
    )
    result._is_array = True
    return result


def save(
    file: Path | Mapping[Path, Any],
    arr: Any = None,
    *,
    chunks: int | Sequence[int] | str | None = "auto",
    compressors: Any = "auto",
    dimension_names: Sequence[str] | None = None,
    dry_run: bool = False,
    **options: Unpack[Options],
) -> Any:
    """Computes an array into a `.npy`, `.zarr`, `.h5` or `.nc` file, which appears whole or not at
    all. Any other name gets `.npy` added, as in NumPy. `save({path: array, ...})` writes several
    from one plan.

    `chunks`, `compressors` and `dimension_names` are those of `zarr.create_array`. `help(outcore)`
    describes the other keywords.
    """
    if isinstance(file, Mapping) == (arr is not None):
        raise TypeError("save() takes a path and an array, or a dict from paths to arrays")
    given = file if isinstance(file, Mapping) else {file: arr}
    paths = [with_format(path) for path in given]
    files = [(path, store_output(path, chunks, compressors, dimension_names)) for path in paths]
    values = [unwrap(each) for each in given.values()]
    plan = _evaluation.Evaluation("numpy.save", options, dry_run).to_files(values, files)
    return plan if dry_run else None


def with_format(file: Path) -> str:
    path = os.fspath(file)
    name = path.lower()
    is_named = name.endswith((".npy", ".zarr", ".h5", ".hdf5", ".nc")) or ".zarr/" in name
    return path if is_named else path + ".npy"
