"""Packed and missing values, by sections 2.5.1 and 8.1 of the CF conventions."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._chunks import comes_from, hdf5_dataset
from ._errors import InputError

# What netCDF stores where nothing was written. Bytes have no value to spare for that.
DEFAULT_FILL = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "i8": -9223372036854775806,
    "u8": 18446744073709551614,
    "f4": 15 * 2.0**119,
    "f8": 15 * 2.0**119,
}

SCALING = "scale_factor", "add_offset"


def packing_of(name: str, source: Any, dtype: np.dtype[Any]) -> "Packing":
    if comes_from(source, "xarray") and hasattr(source, "encoding"):
        return Decoded(name, source)
    return Packing(name, attributes_of(source, dtype), dtype)


def doubts_about(name: str, source: Any) -> list[str]:
    """Warnings for the caller."""
    if not comes_from(source, "xarray") or not any(key in source.attrs for key in SCALING):
        return []
    return [
        f"{name}: xarray has not applied its scale_factor or add_offset, so these are the packed "
        "numbers; open it with mask_and_scale=True, or pass outcore.Dataset(source, raw=True)"
    ]


def attributes_of(source: Any, dtype: np.dtype[Any]) -> Mapping[str, Any]:
    """Those that are left to apply. netCDF4 and Dask give the values that they mean."""
    default = DEFAULT_FILL.get(dtype.str[1:])
    if comes_from(source, "scipy") and not getattr(source, "maskandscale", True):
        fill, attributes = default, source._attributes
    elif (dataset := hdf5_dataset(source)) is not None:
        fill, attributes = default if dataset.fillvalue == default else None, dataset.attrs
    elif comes_from(source, "zarr"):
        # In version 2 of the format, xarray and netCDF keep the fill value outside the attributes.
        attributes = dict(source.attrs)
        version = getattr(getattr(source, "metadata", None), "zarr_format", 2)
        fill = source.fill_value if version == 2 and "_ARRAY_DIMENSIONS" in attributes else None
    else:
        return {}
    keys = "_FillValue missing_value valid_range valid_min valid_max scale_factor add_offset"
    found = {key: attributes[key] for key in (*keys.split(), "_Unsigned") if key in attributes}
    if comes_from(source, "zarr") and isinstance(found.get("_FillValue"), str):
        found["_FillValue"] = np.frombuffer(base64.b64decode(found["_FillValue"]), "<f8")
    return found if fill is None else {"_FillValue": fill, **found}


class Packing:
    """Turns stored numbers into the values that their attributes say they stand for."""

    def __init__(self, name: str, attributes: Mapping[str, Any], stored: np.dtype[Any]) -> None:
        def numbers(key: str) -> list[Any]:
            values = np.ravel(attributes.get(key, []))
            if values.dtype.kind not in "biufc":
                raise InputError(
                    f"{name}: its attribute {key} is {attributes[key]!r}, which is no number; "
                    "outcore.Dataset(source, raw=True) takes the stored numbers as they are"
                )
            return list(values)

        def as_stored(number: Any) -> Any:
            if stored.kind == "f":
                return stored.type(number)
            return int(number) + 256**stored.itemsize if self.unsigned and number < 0 else number

        self.unsigned = stored.kind == "i" and attributes.get("_Unsigned") in ("true", b"true")
        self.scale, self.offset = numbers("scale_factor"), numbers("add_offset")
        if max(len(self.scale), len(self.offset)) > 1:
            raise InputError(
                f"{name}: it has several values of scale_factor or add_offset; "
                "outcore.Dataset(source, raw=True) takes the stored numbers as they are"
            )
        self.fills = [as_stored(each) for each in numbers("_FillValue") + numbers("missing_value")]
        valid = numbers("valid_range")
        bounds = valid[:1] or numbers("valid_min"), valid[1:] or numbers("valid_max")
        # Some files give the range in unpacked units, against the conventions. It is not applied.
        self.lows, self.highs = (
            [as_stored(each) for each in side if stored.kind == "f" or each.dtype.kind != "f"]
            for side in bounds
        )

    def is_plain(self) -> bool:
        return not any([self.unsigned, self.scale, self.offset, self.fills, self.lows, self.highs])

    def unpack(self, stored: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The values, and which of them are missing."""
        values = stored.view(stored.dtype.str.replace("i", "u")) if self.unsigned else stored
        missing = np.zeros(values.shape, bool)
        tests = (np.equal, self.fills), (np.less, self.lows), (np.greater, self.highs)
        for compare, numbers in tests:
            for number in numbers:
                missing |= compare(values, number)
        if self.scale or self.offset:
            types = (each.dtype for each in (values, *self.scale, *self.offset))
            values = values.astype(np.result_type(np.float32, *types))
            values[missing] = 0
            values *= self.scale[0] if self.scale else 1
            values += self.offset[0] if self.offset else 0
        return values, missing


class Decoded(Packing):
    """xarray unpacks, and makes declared fill values NaN. But it passes on what lies outside the
    valid range, and what netCDF stores where nothing was written."""

    def __init__(self, name: str, source: Any) -> None:
        encoding = source.encoding
        stored = np.dtype(encoding.get("dtype", source.dtype))
        keys = "valid_range", "valid_min", "valid_max"
        is_decoded = not any(key in source.attrs for key in (*SCALING, "_FillValue"))
        marks = {key: source.attrs[key] for key in keys if key in source.attrs and is_decoded}
        if is_decoded and "source" in encoding and encoding.get("_FillValue") is None:
            marks["_FillValue"] = DEFAULT_FILL.get(stored.str[1:], [])
        super().__init__(name, {**marks, "_Unsigned": encoding.get("_Unsigned")}, stored)
        self.unsigned = False
        self._scaling = encoding.get("scale_factor", 1), encoding.get("add_offset", 0)
        self._is_whole = stored.kind in "iu"

    def unpack(self, stored: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        scale, offset = self._scaling
        if self.is_plain() or (scale, offset) == (1, 0):
            return super().unpack(stored)
        packed = (stored.astype(float) - offset) / scale
        return stored, super().unpack(np.rint(packed) if self._is_whole else packed)[1]
