"""Sorting, searching and sets. Every sort is stable, whatever `kind` or `stable` says."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _evaluation
from ._array import ndarray, unwrap, wrap
from ._axes import axis_of
from ._conversion import asarray
from ._creation import arange, full
from ._elementwise import imag, isnan, minimum, real
from ._errors import lacking
from ._gathering import take, take_along_axis
from ._manipulation import array_and_axis, concat, ravel, reshape
from ._scans import cumsum
from ._types import result_type

__all__ = [
    "argpartition",
    "argsort",
    "isin",
    "lexsort",
    "partition",
    "searchsorted",
    "sort",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]

FEW_TEST_ELEMENTS = 8


def with_axis(a: Any, axis: int | None, order: Any) -> tuple[ndarray, int]:
    if order is not None:
        raise lacking("sort with order=")
    return array_and_axis(a, axis)


def order_by(keys: Sequence[ndarray], axis: int, descending: bool = False) -> ndarray:
    """The last key counts most. Complex numbers with NaN come last, in NumPy's order."""
    order = None
    for key in keys:
        parts = [key]
        if key.dtype.kind == "c":
            nans = isnan(real(key)).astype(np.int8) * 2 + isnan(imag(key))
            parts = [imag(key), real(key), nans]
        for part in parts:
            ordered = part if order is None else take_along_axis(part, order, axis)
            step = wrap(_core.lazy_sort_with_indices(unwrap(ordered), axis, descending)[1])
            order = step if order is None else take_along_axis(order, step, axis)
    if order is None:
        raise TypeError("lexsort needs at least one key")
    return order


def sort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> ndarray:
    x, axis = with_axis(a, axis, order)
    if x.dtype.kind == "c":
        return take_along_axis(x, order_by([x], axis, descending), axis)
    return wrap(_core.lazy_sort(unwrap(x), axis, descending))


def argsort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> ndarray:
    x = asarray(a)
    x, axis = with_axis(x if x.ndim else ravel(x), axis, order)
    return order_by([x], axis, descending)


def lexsort(keys: Any, axis: int = -1) -> ndarray:
    arrays = [asarray(key) for key in keys]
    if len({key.shape for key in arrays}) > 1:
        raise ValueError("the keys of lexsort must have one shape")
    return order_by(arrays, axis_of(axis, arrays[0].ndim) if arrays else 0)


def require_ranks(a: Any, kth: Any, axis: int | None) -> None:
    x, axis = with_axis(a, axis, None)
    for rank in map(operator.index, np.ravel(kth)):
        if x.size > 0 and not -x.shape[axis] <= rank < x.shape[axis]:
            raise ValueError(f"kth={rank} is out of bounds for {x.shape[axis]} elements")


def partition(
    a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Any = None
) -> ndarray:
    """It sorts, which partitions at every position."""
    require_ranks(a, kth, axis)
    return sort(a, axis, order=order)


def argpartition(
    a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Any = None
) -> ndarray:
    require_ranks(a, kth, axis)
    return argsort(a, axis, order=order)


def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> ndarray:
    if side not in ("left", "right"):
        raise ValueError(f'side={side!r} is not "left" or "right"')
    x, values = asarray(a), asarray(v)
    if "c" in (x.dtype.kind, values.dtype.kind):
        raise lacking("searchsorted of complex numbers")
    if sorter is not None:
        x = take_along_axis(x, sorter, 0)
    return wrap(_core.lazy_searchsorted(unwrap(x), unwrap(values), side == "right"))


def isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> ndarray:
    x, tests = asarray(element), ravel(test_elements)
    if tests.size <= FEW_TEST_ELEMENTS:
        matches = (x == tests[n] for n in range(tests.size))
        found = functools.reduce(operator.or_, matches, full(x.shape, False))
    elif result_type(x, tests).kind == "c":
        ranks = unique_inverse(concat([tests, ravel(x)])).inverse_indices
        found = reshape(isin(ranks[tests.size :], ranks[: tests.size]), x.shape)
    else:
        ordered = sort(tests)
        found = take(ordered, minimum(searchsorted(ordered, x), tests.size - 1)) == x
    return ~found if invert else found


class Runs:
    """The runs of equal elements in a sorted copy of an array.

    Their number is needed for the shapes, so the array is sorted now, and the copy is kept.
    """

    def __init__(self, a: Any, *, with_order: bool = False, equal_nan: bool = False) -> None:
        x = asarray(a)
        self._shape, flat = x.shape, ravel(x)
        if not with_order:
            self._sorted = sort(flat).persist()
        elif x.dtype.kind == "c":
            self._order = argsort(flat).persist()
            self._sorted = take(flat, self._order).persist()
        else:
            both = _core.lazy_sort_with_indices(unwrap(flat), 0, False)
            self._sorted, self._order = map(wrap, _evaluation.keep(list(both), {}))
        later, earlier = self._sorted[1:], self._sorted[:-1]
        differs = later != earlier
        if equal_nan and x.dtype.kind in "fc":
            differs = differs & ~isnan(earlier)
        self._is_first = concat([full(min(x.size, 1), True), differs])
        self._sums = np.asarray(wrap(_core.lazy_sum_stretches(unwrap(self._is_first)))).tolist()

    def _firsts_of(self, x: ndarray) -> ndarray:
        return wrap(_core.lazy_repeat(unwrap(x), unwrap(self._is_first), 0, self._sums))

    def values(self) -> ndarray:
        return self._firsts_of(self._sorted)

    def indices(self) -> ndarray:
        return self._firsts_of(self._order)

    def inverse(self) -> ndarray:
        ranks = unwrap(cumsum(self._is_first) - 1)
        return reshape(wrap(_core.lazy_sort_by_key(unwrap(self._order), ranks, 0)), self._shape)

    def counts(self) -> Any:
        size = self._sorted.size
        starts = self._firsts_of(arange(size))
        return concat([starts[1:], full(min(size, 1), size)]) - starts


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    x = asarray(ar)
    if axis is not None and (axis_of(axis, x.ndim), x.ndim) != (0, 1):
        raise lacking("unique with axis=")
    runs = Runs(x, with_order=return_index or return_inverse, equal_nan=equal_nan)
    wanted = zip(
        (runs.indices, runs.inverse, runs.counts),
        (return_index, return_inverse, return_counts),
        strict=True,
    )
    others = [part() for part, is_wanted in wanted if is_wanted]
    return (runs.values(), *others) if others else runs.values()


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def unique_all(x: Any, /) -> UniqueAllResult:
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: Any, /) -> UniqueCountsResult:
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Any, /) -> UniqueInverseResult:
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: Any, /) -> ndarray:
    return Runs(x).values()
