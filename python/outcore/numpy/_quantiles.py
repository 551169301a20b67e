"""Exact medians and quantiles, from sorted lines. The methods are those of Hyndman and Fan ("Sample
quantiles in statistical packages", 1996), under NumPy's names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._array import deliver, ndarray
from ._axes import axes_of
from ._conversion import asarray
from ._creation import full
from ._elementwise import isnan, where
from ._errors import lacking
from ._gathering import take_along_axis
from ._manipulation import moveaxis, reshape
from ._sorting import sort
from ._types import inexact

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

Axes = int | Sequence[int] | None

# The parameters alpha and beta of the methods that interpolate.
CONTINUOUS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
ROUNDED = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}
DISCRETE = {*ROUNDED, "inverted_cdf", "closest_observation"}


def rank_of(q: NDArray[np.float64], count: Any, method: str) -> Any:
    """Where the quantile lies among `count` sorted elements. `count` may be a lazy array."""
    if method in CONTINUOUS:
        alpha, beta = CONTINUOUS[method]
        return count * q + (alpha + q * (1 - alpha - beta)) - 1
    if method == "inverted_cdf":
        return np.ceil(count * q - 1)
    if method == "averaged_inverted_cdf":
        return (np.ceil(count * q - 1) + np.floor(count * q)) / 2
    if method == "closest_observation":
        return np.rint(count * q) - 1
    linear = (count - 1) * q
    if method in ROUNDED:
        return ROUNDED[method](linear)
    if method == "midpoint":
        return (np.floor(linear) + np.ceil(linear)) / 2
    if method != "linear":
        raise ValueError(f"method={method!r} is not a method of quantiles")
    return linear


class Neighbours:
    """The two elements of each line between which each quantile lies. The quantiles take the place
    of the reduced axes."""

    def __init__(
        self, a: Any, q: NDArray[np.float64], axis: Axes, method: str, skips_nan: bool
    ) -> None:
        x = asarray(a)
        self._reduced = sorted(axes_of(axis, x.ndim))
        self._shape, self._q_shape = x.shape, q.shape
        lines = self._lines_of(x)
        along = self._axis
        length, has_nan = lines.shape[along], x.dtype.kind in "fc"
        ordered = sort(lines, along)
        count: Any = length
        if skips_nan and has_nan:
            count = (~isnan(ordered)).sum(along, keepdims=True)
        rank = rank_of(
            q.reshape([-1 if n == along else 1 for n in range(lines.ndim)]), count, method
        )
        last = np.maximum(count - 1, 0)
        rank = np.minimum(np.maximum(rank, 0), last)
        self.fraction = asarray(rank - np.floor(rank))
        # One pass picks all that is needed. NaN is sorted last, and spoils its line.
        ranks = [np.floor(rank), np.ceil(rank), rank * 0 + last]
        picked = take_along_axis(ordered, np.concatenate(ranks, along).astype(np.int64), along)
        self.below, self.above, greatest = (
            picked[(slice(None),) * along + (slice(n * q.size, (n + 1) * q.size),)]
            for n in range(3)
        )
        if has_nan:
            self.below = where(isnan(greatest), greatest, self.below)

    def _lines_of(self, x: ndarray) -> ndarray:
        """Merges the reduced axes. An empty line becomes one NaN."""
        reduced = self._reduced
        self._axis = axis = reduced[-1] + 1 - len(reduced) if reduced else 0
        moved = moveaxis(x, reduced, list(range(axis, axis + len(reduced))))
        before, after = moved.shape[:axis], moved.shape[axis + len(reduced) :]
        if length := math.prod(x.shape[n] for n in reduced):
            return reshape(moved, (*before, length, *after))
        return full((*before, 1, *after), np.nan, dtype=inexact(x.dtype))

    def shaped(self, result: ndarray, keepdims: bool) -> ndarray:
        lengths = [1 if n in self._reduced else each for n, each in enumerate(self._shape)]
        kept = [each for n, each in enumerate(lengths) if keepdims or n not in self._reduced]
        return reshape(moveaxis(result, self._axis, 0), (*self._q_shape, *kept))


def median_of(a: Any, axis: Axes, keepdims: bool, skips_nan: bool) -> ndarray:
    pair = Neighbours(a, np.array(0.5), axis, "linear", skips_nan)
    dtype = inexact(pair.below.dtype)
    below, above = (each.astype(np.result_type(dtype, "f4")) for each in (pair.below, pair.above))
    middle = where(pair.fraction == 0, below, (below + above) / 2)
    return pair.shaped(middle.astype(dtype), keepdims)


def quantile_of(
    a: Any,
    q: Any,
    whole: int,
    axis: Axes,
    method: str,
    keepdims: bool,
    weights: Any,
    skips_nan: bool,
) -> ndarray:
    """`q` counts from 0 to `whole`."""
    x, fractions = asarray(a), np.asarray(q, np.float64) / whole
    if weights is not None:
        raise lacking("quantiles with weights=")
    if x.dtype.kind == "c":
        raise TypeError("complex numbers have no quantiles")
    if not np.all((fractions >= 0) & (fractions <= 1)):
        raise ValueError(f"q must lie between 0 and {whole}")
    pair = Neighbours(x, np.asarray(fractions), axis, method, skips_nan)
    if method in DISCRETE:
        return pair.shaped(pair.below, keepdims)
    dtype = inexact(x.dtype)
    if type(q) not in (int, float):
        dtype = np.result_type(dtype, inexact(np.asarray(q).dtype))
    below, above, part = (each.astype(dtype) for each in (pair.below, pair.above, pair.fraction))
    gap = above - below
    between = where(part < 0.5, below + gap * part, above - gap * (1 - part))
    return pair.shaped(where(below == above, below, between), keepdims)


def median(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    return deliver(median_of(a, axis, keepdims, False), out)


def nanmedian(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    return deliver(median_of(a, axis, keepdims, True), out)


def quantile_function(name: str, whole: int, skips_nan: bool) -> Any:
    def function(
        a: Any,
        q: Any,
        axis: Axes = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Any = None,
    ) -> Any:
        return deliver(quantile_of(a, q, whole, axis, method, keepdims, weights, skips_nan), out)

    function.__name__ = function.__qualname__ = name
    return function


quantile = quantile_function("quantile", 1, False)
percentile = quantile_function("percentile", 100, False)
nanquantile = quantile_function("nanquantile", 1, True)
nanpercentile = quantile_function("nanpercentile", 100, True)
