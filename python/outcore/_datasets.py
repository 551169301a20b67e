"""Arrays of other libraries, which are read slice by slice."""

import numbers
import sys
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import known_type
from ._chunks import comes_from
from ._errors import InputError
from ._packing import Packing, doubts_about, packing_of

Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Dataset:
    """An input, and how to read it. `source` is an array, a DataFrame, or anything with slices.

    `missing` is the value for elements that are masked, NaN or a fill value. Without it they are
    errors. With `raw`, outcore applies none of the source's attributes, such as `scale_factor`
    and `_FillValue`, and takes its slices as they come.
    """

    source: Any
    _: KW_ONLY
    missing: complex | None = None
    raw: bool = False


def is_dataset(source: Any) -> bool:
    if isinstance(source, np.ndarray):
        return bool(source.shape) and bool(np.ma.is_masked(source))
    has_type = isinstance(getattr(source, "dtype", None), np.dtype | str)
    is_sliced = has_type or hasattr(source, "iloc") or hasattr(source, "maskandscale")
    return isinstance(source, Dataset) or (
        is_sliced and bool(getattr(source, "shape", ())) and hasattr(source, "__getitem__")
    )


def is_one_array(table: Any) -> bool:
    """Whether NumPy can see a DataFrame's numbers without a copy."""
    first, again = (np.asarray(table.iloc[:1]) for _ in range(2))
    return first.dtype.kind in "biufc" and np.may_share_memory(first, again)


def refuse_group(name: str, source: Any) -> None:
    """Such as an open file, or a Dataset of xarray."""
    if hasattr(source, "shape"):
        return
    if isinstance(source, Mapping) or hasattr(source, "variables") or hasattr(source, "array_keys"):
        keys = list(getattr(source, "data_vars", getattr(source, "variables", source)))
        raise InputError(
            f"{name}: this {type(source).__name__} is no array, but holds {keys[:10]}; "
            "choose one of them, as by source[name]"
        )


def as_array(name: str, source: Any, may_change: bool = False) -> Any:
    """Leaves datasets as they are, and keeps the masks of a list's rows. A DataFrame or a masked
    array that `may_change` is a dataset, since a view would miss a new column or mask."""
    if type(source) is np.ndarray:
        return source
    refuse_group(name, source)
    if may_change and (hasattr(source, "iloc") or np.ma.isMaskedArray(source)) and source.shape:
        return source
    if isinstance(source, list | tuple) and any(isinstance(x, np.ma.MaskedArray) for x in source):
        source = np.ma.stack(source)
    if hasattr(source, "iloc") and len(source.shape) == 2 and is_one_array(source):
        return np.asarray(source)
    return source if is_dataset(source) else np.asarray(source)


def type_of_table(name: str, table: Any) -> np.dtype[Any]:
    """One that holds all columns of a DataFrame or a Series."""
    types = set()
    for label, dtype in table.dtypes.items() if table.ndim == 2 else [(table.name, table.dtype)]:
        plain = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
        if not isinstance(plain, np.dtype) or plain.kind not in "biufc":
            raise InputError(f"{name}: its column {label!r} is of type {dtype}, and no numbers")
        types.add(plain)
    return np.result_type(np.bool_, *types)


def labels_of(source: Any, axis: int) -> Any:
    """Those of a DataFrame, a Series or a DataArray; otherwise None."""
    source = source.source if isinstance(source, Dataset) else source
    if all(hasattr(source, key) for key in ("indexes", "dims", "shape")):
        return source.indexes.get(source.dims[axis]) if source.dims else None
    return source.axes[axis] if hasattr(source, "iloc") else None


def require_same_order(labels: Any, b: Any) -> None:
    """`labels` are those of a. pandas and xarray pair elements by label, and NumPy by position."""
    rows = labels_of(b, 0)
    if (
        labels is not None
        and rows is not None
        and not labels.equals(rows)
        and set(labels) == set(rows)
    ):
        raise InputError(
            "<b>: it has the labels of <a> in another order; reindex() pairs their elements by "
            "label, and to_numpy() by position"
        )


class Reader:
    """Reads a box as the source gives it, and turns any part of that into plain numbers."""

    def __init__(self, name: str, given: Any, allows_nan: bool = False) -> None:
        """With `allows_nan`, NaN is a value unless `given` says what stands for it."""
        dataset = given if isinstance(given, Dataset) else Dataset(given)
        source = described = as_array(name, dataset.source, may_change=True)
        if comes_from(source, "xarray"):
            source = source.data if source.chunks else getattr(source, "variable", source)
        if not source.shape or any(side != side for side in source.shape):
            raise InputError(f"{name}: its shape is {source.shape}, and must have known sides")
        self.name, self.source, self.missing = name, source, dataset.missing
        self.is_raw, self.allows_nan = dataset.raw, allows_nan and dataset.missing is None
        self.shape = tuple(map(int, source.shape))
        if hasattr(source, "iloc"):
            self.stored = type_of_table(name, source)
        else:
            self.stored = np.dtype((source if hasattr(source, "dtype") else source.data).dtype)
        self.sliced = self.stored
        """The type of a slice, as far as that is known before one is read."""
        if any(comes_from(source, package) for package in ("netCDF4", "scipy")):
            self.sliced = self.read((slice(0, 0),) * len(self.shape)).dtype
        self.packing = (
            Packing(name, {}, self.stored)
            if dataset.raw
            else packing_of(name, described, self.stored)
        )
        self.doubts = [] if dataset.raw else doubts_about(name, described)
        self.dtype = self.type_of(self.sliced)
        """Of the values."""

    def is_plain(self) -> bool:
        """Whether the stored numbers are the values, whoever reads them."""
        return not self.is_raw and self.missing is None and self.packing.is_plain()

    def may_widen(self) -> bool:
        """Whether it says that it holds integers, and cannot be taken at its word."""
        known = "numpy", "pandas", "scipy", "h5py", "h5netcdf", "netCDF4", "zarr", "xarray"
        is_known = any(comes_from(self.source, package) for package in known)
        return not is_known and self.dtype.kind in "biu" and 0 not in self.shape

    def read(self, box: Box) -> NDArray[Any]:
        if hasattr(self.source, "iloc"):
            table = self.source.iloc[box]
            # Its columns may have been replaced since an earlier run.
            dtype = np.result_type(self.stored, type_of_table(self.name, table))
            if dtype.kind in "fc":
                return np.asarray(table.to_numpy(dtype, na_value=np.nan))
            values = table.to_numpy(dtype, na_value=0)
            part = np.ma.array(values, mask=table.isna().to_numpy())
        else:
            part = self.source[box]
        if comes_from(part, "dask"):
            scheduler = sys.modules["dask"].config.get("scheduler", None)
            part = part.compute(scheduler=scheduler or "synchronous")
        return np.asanyarray(part)

    def type_of(self, sliced: np.dtype[Any]) -> np.dtype[Any]:
        """What `values` gives for a slice of that type."""
        if sliced.kind not in "biufc":
            raise InputError(f"{self.name}: its elements are of type {sliced}, and no numbers")
        dtype = known_type(self.packing.unpack(np.empty(0, sliced))[0].dtype)
        if self.missing is None:
            return dtype
        if isinstance(self.missing, numbers.Integral):
            fits = dtype.kind in "fc" or np.array(self.missing).astype(dtype) == self.missing
            return dtype if fits else np.result_type(dtype, np.int64)
        return np.result_type(dtype if dtype.kind in "fc" else np.float64, self.missing)

    def values(self, part: NDArray[Any], box: Box) -> NDArray[Any]:
        """`box` says where the part lies."""
        values, missing = self.packing.unpack(np.asarray(part))
        missing |= np.ma.getmask(part)
        if values.dtype.kind in "fc":
            # netCDF4 masks NaN where that is the fill value.
            missing = missing & ~np.isnan(values) if self.allows_nan else missing | np.isnan(values)
        if not missing.any():
            return np.require(values, self.dtype, "A")
        if self.missing is None:
            first = np.unravel_index(missing.argmax(), missing.shape)
            index = [side.start + int(at) for side, at in zip(box, first, strict=True)]
            raise InputError(
                f"{self.name}: element {index} is missing (counting from 0): it is masked, NaN or "
                "a fill value; outcore.Dataset(source, missing=0) gives such elements a value"
            )
        values = values.astype(self.dtype)
        values[missing] = self.missing
        return values
