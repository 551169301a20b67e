"""Reading and writing through index arrays and masks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from ._array import deliver, ndarray, unwrap, wrap
from ._axes import along, axis_of
from ._conversion import asarray
from ._creation import arange
from ._elementwise import clip
from ._manipulation import array_and_axis, broadcast_to, moveaxis, ravel, reshape

__all__ = ["compress", "extract", "nonzero", "put", "put_along_axis", "take", "take_along_axis"]

# Indices that are in memory let the plan read only the blocks that they name. So up to this many
# are converted at once, and stay there.
MOST_CONVERTED = 1 << 18


def as_indices(indices: Any) -> ndarray:
    array = asarray(indices)
    if array.size == 0 and isinstance(indices, list | tuple):
        return array.astype(np.int64)
    if array.dtype.kind not in "iu":
        raise IndexError(f"an array of indices holds integers, and not {array.dtype}")
    return array


def require_in_bounds(indices: ndarray, length: int, axis: int) -> None:
    """Indices that are yet to be computed are checked then."""
    known = unwrap(indices).elements()
    if indices.size == 0 or (known is None and length > 0):
        return
    for index in (0,) if known is None else (int(known.max()), int(known.min())):
        if not -length <= index < length:
            raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")


def in_mode(indices: ndarray, length: int, mode: str) -> ndarray:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f'mode={mode!r} is not "raise", "wrap" or "clip"')
    if mode == "raise" or length == 0:
        return indices
    wide = indices.astype(np.int64)
    return asarray(wide % length if mode == "wrap" else clip(wide, 0, length - 1))


def shared_indices(indices: ndarray, axis: int, ndim: int) -> _core.Expression:
    """All of them along one axis, for every line of an array."""
    known = unwrap(indices).elements()
    if known is not None and known.size <= MOST_CONVERTED:
        indices = asarray(known.astype(np.int64, copy=False).ravel())
    return unwrap(reshape(indices, [indices.size if n == axis else 1 for n in range(ndim)]))


def take(
    a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise"
) -> Any:
    x = asarray(a)
    if axis is None or x.ndim == 0:
        x = ravel(x)
    axis = axis_of(axis or 0, x.ndim)
    places = asarray(indices)
    places = places.astype(np.int64) if places.dtype == bool else as_indices(indices)
    places = in_mode(places, x.shape[axis], mode)
    require_in_bounds(places, x.shape[axis], axis)
    taken = wrap(_core.lazy_take_along_axis(unwrap(x), shared_indices(places, axis, x.ndim), axis))
    return deliver(reshape(taken, (*x.shape[:axis], *places.shape, *x.shape[axis + 1 :])), out)


def indices_along(x: ndarray, indices: Any, axis: int) -> _core.Expression:
    places = as_indices(indices)
    if places.ndim != x.ndim:
        raise ValueError(f"the indices have {places.ndim} axes, and the array has {x.ndim}")
    require_in_bounds(places, x.shape[axis], axis)
    return unwrap(places)


def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> ndarray:
    x, axis = array_and_axis(arr, axis)
    return wrap(_core.lazy_take_along_axis(unwrap(x), indices_along(x, indices, axis), axis))


def require_ours(name: str, array: Any) -> None:
    if not isinstance(array, ndarray):
        raise TypeError(f"{name} changes its first argument, which must be one of outcore's arrays")


def put_along_axis(arr: ndarray, indices: Any, values: Any, axis: int | None) -> None:
    require_ours("put_along_axis", arr)
    x, axis = array_and_axis(arr, axis)
    places, given = indices_along(x, indices, axis), unwrap(asarray(values, dtype=x.dtype))
    arr[...] = reshape(wrap(_core.lazy_put_along_axis(unwrap(x), places, given, axis)), arr.shape)


def put(a: ndarray, ind: Any, v: Any, mode: str = "raise") -> None:
    require_ours("put", a)
    places = in_mode(ravel(as_indices(ind)), a.size, mode)
    values = ravel(asarray(v, dtype=a.dtype))
    if values.size == 0:
        return
    if values.size not in (1, places.size):
        values = take(values, arange(places.size), mode="wrap")
    put_along_axis(a, places, values, None)


def repeat_by_counts(x: ndarray, counts: ndarray, axis: int) -> ndarray:
    """`counts` is a mask or has an integer for each position. It is computed now, for the shape."""
    # A mask of whole rows is far smaller than they are, and may have taken passes over them.
    if unwrap(counts).depth > 0 and 8 * counts.nbytes <= x.nbytes and counts.size < x.size:
        counts = counts.copy().persist()
    sums = np.asarray(wrap(_core.lazy_sum_stretches(unwrap(counts))))
    return wrap(_core.lazy_repeat(unwrap(x), unwrap(counts), axis, sums.tolist()))


def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    mask = asarray(condition).astype(bool)
    if mask.ndim != 1:
        raise ValueError("the condition must have one axis")
    x, axis = array_and_axis(a, axis)
    length = min(mask.size, x.shape[axis])
    if mask.size > length and mask[length:].any():
        raise IndexError(f"the condition is true beyond axis {axis} with size {length}")
    return deliver(repeat_by_counts(x[along(axis, slice(length))], mask[:length], axis), out)


def extract(condition: Any, arr: Any) -> Any:
    return compress(ravel(condition), arr)


def nonzero(a: Any) -> tuple[ndarray, ...]:
    x = asarray(a)
    if x.ndim == 0:
        raise ValueError("nonzero needs an array with at least one axis")
    flat = repeat_by_counts(arange(x.size), ravel(x.astype(bool)), 0)
    if x.ndim == 1:
        return (flat,)
    return tuple(
        flat // max(math.prod(x.shape[axis + 1 :]), 1) % max(x.shape[axis], 1)
        for axis in range(x.ndim)
    )


class Selection:
    """A key with index arrays or masks, as a basic key and then one index along one axis.

    `basic` keeps the indexed axes whole. `gathered` puts them side by side and merges them.
    """

    def __init__(self, shape: tuple[int, ...], key: tuple[Any, ...]) -> None:
        self.basic: list[Any] = []
        self.axes: list[int] = []
        """The axes that arrays index, after the basic key."""
        self._arrays: list[tuple[ndarray, tuple[int, ...], int]] = []
        """Each with the lengths of its axes, and the first one's number in the array."""
        named = sum(map(axes_named_by, key))
        if named > len(shape):
            raise IndexError(f"too many indices: the array has {len(shape)} axes, not {named}")
        if sum(entry is ... for entry in key) > 1:
            raise IndexError("an index can only have a single ellipsis ('...')")
        source = kept = 0
        advanced: list[tuple[int, int]] = []
        for at, entry in enumerate(key):
            count = len(shape) - named if entry is ... else axes_named_by(entry)
            if not (entry is ... or entry is None or isinstance(entry, slice)):
                advanced.append((at, kept))
            if isinstance(entry, ndarray):
                self._add_array(entry, shape[source : source + count], source, kept)
                kept += max(count, 1)
            else:
                self.basic.append(entry)
                kept += count if entry is ... else entry is None or isinstance(entry, slice)
            source += count
        # As in NumPy, the index's axes come first if slices separate its arrays and integers.
        is_adjacent = advanced[-1][0] - advanced[0][0] == len(advanced) - 1
        self.place = advanced[0][1] if is_adjacent else 0

    def _add_array(self, entry: ndarray, lengths: tuple[int, ...], source: int, kept: int) -> None:
        if entry.dtype != bool:
            entry = as_indices(entry)
        elif entry.shape != lengths:
            raise IndexError(f"a mask of shape {entry.shape} does not fit axes of {lengths}")
        self.basic += [slice(None)] * len(lengths) or [None]
        self.axes += range(kept, kept + max(len(lengths), 1))
        self._arrays.append((entry, lengths, source))

    def only_mask(self) -> ndarray | None:
        first = self._arrays[0][0]
        return ravel(first) if len(self._arrays) == 1 and first.dtype == bool else None

    def orthogonal_indices(self) -> list[ndarray] | None:
        """They are there if each array varies along its own axis alone, as those of `ix_` do."""
        count = len(self._arrays)
        if self._arrays[0][0].ndim != count:
            return None
        for at, (array, _, _) in enumerate(self._arrays):
            shape = (1,) * (count - array.ndim) + array.shape
            if array.dtype == bool or len(shape) != count or not 0 < shape[at] == array.size:
                return None
        for array, (length,), source in self._arrays:
            require_in_bounds(array, length, source)
        return [ravel(array) for array, _, _ in self._arrays]

    def merged_indices(self) -> ndarray:
        parts = [
            (nonzero(ravel(array))[0] if array.dtype == bool else array, math.prod(lengths), source)
            for array, lengths, source in self._arrays
        ]
        shapes = [indices.shape for indices, _, _ in parts]
        try:
            shape = np.broadcast_shapes(*shapes)
        except ValueError:
            raise IndexError(f"index arrays of shapes {shapes} cannot be broadcast") from None
        merged = broadcast_to(asarray(0), shape)
        for indices, length, source in parts if math.prod(shape) > 0 else ():
            require_in_bounds(indices, length, source)
            if len(parts) == 1:
                return indices
            checked = wrap(_core.lazy_checked_indices(unwrap(indices), length, source))
            merged = merged * length + checked
        is_known = all(unwrap(indices).elements() is not None for indices, _, _ in parts)
        return merged.persist() if is_known and merged.size <= MOST_CONVERTED else merged

    def _places(self) -> list[int]:
        return list(range(self.place, self.place + len(self.axes)))

    def side_by_side(self, x: ndarray) -> ndarray:
        return moveaxis(x[tuple(self.basic)], self.axes, self._places())

    def replaced(self, shape: Sequence[int], lengths: Sequence[int]) -> tuple[int, ...]:
        """`shape`, which `side_by_side` gave, with `lengths` for the indexed axes."""
        return (*shape[: self.place], *lengths, *shape[self.place + len(self.axes) :])

    def gathered(self, x: ndarray) -> ndarray:
        """`x` comes from `side_by_side`."""
        length = math.prod(x.shape[self.place : self.place + len(self.axes)])
        return reshape(x, self.replaced(x.shape, [length]))

    def moved_back(self, x: ndarray) -> ndarray:
        return moveaxis(x, self._places(), self.axes)


def axes_named_by(entry: Any) -> int:
    if isinstance(entry, ndarray) and entry.dtype == bool:
        return entry.ndim
    return 0 if entry is None or entry is ... else 1


def get_items(x: ndarray, key: tuple[Any, ...]) -> ndarray:
    selection = Selection(x.shape, key)
    part = selection.side_by_side(x)
    if (mask := selection.only_mask()) is not None:
        return repeat_by_counts(selection.gathered(part), mask, selection.place)
    if (each_axis := selection.orthogonal_indices()) is not None:
        for axis, indices in enumerate(each_axis, selection.place):
            part = take(part, indices, axis)
        return part
    return asarray(take(selection.gathered(part), selection.merged_indices(), selection.place))


def set_items(x: ndarray, key: tuple[Any, ...], value: ndarray) -> ndarray:
    """Returns the new value of all of `x`."""
    selection = Selection(x.shape, key)
    part, indices, axis = selection.side_by_side(x), selection.merged_indices(), selection.place
    shape = selection.replaced(part.shape, indices.shape)
    while value.ndim > len(shape) and value.shape[0] == 1:
        value = value[0]
    values = reshape(broadcast_to(value, shape), selection.replaced(part.shape, [indices.size]))
    old = selection.gathered(part)
    places = shared_indices(indices, axis, old.ndim)
    new = wrap(_core.lazy_put_along_axis(unwrap(old), places, unwrap(values), axis))
    result = x.copy()
    result[tuple(selection.basic)] = selection.moved_back(reshape(new, part.shape))
    return result
