"""Reductions along axes, and over groups."""

import builtins
import math
import operator
from typing import Any

from .. import _core
from ._array import cast, deliver, ndarray, unwrap, wrap
from ._axes import axes_of
from ._conversion import asarray
from ._elementwise import isclose, isnan, sqrt
from ._manipulation import broadcast_to, moveaxis
from ._types import BOOL, FLOAT64, INT64, as_dtype, result_type
from ._ufunc import combine

# fmt: off
__all__ = [
    "all", "allclose", "amax", "amin", "any", "argmax", "argmin", "array_equal", "average",
    "count_nonzero", "max", "mean", "min", "nanargmax", "nanargmin", "nanmax", "nanmean", "nanmin",
    "nanprod", "nanstd", "nansum", "nanvar", "prod", "ptp", "reduce_groups", "std", "sum", "var",
]
# fmt: on

# What joins a reduction's result to its `initial`, and what it makes of the elements left out.
JOINS = {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"}
NEUTRAL = {"sum": False, "prod": True, "any": False, "all": True}


def reduce(
    name: str,
    a: Any,
    axis: Any,
    keepdims: bool,
    *,
    dtype: Any = None,
    initial: Any = None,
    where: Any = True,
    skips_nan: bool = False,
    correction: float = 0,
) -> ndarray:
    x = asarray(a) if dtype is None else asarray(a).astype(dtype)
    shape, labels = x.shape, None
    # NumPy lets a single number be reduced along an axis.
    axes = () if not shape and axis in (0, -1) else axes_of(axis, len(shape))
    if name in ("min", "max") and initial is not None:
        initial = asarray(initial, x.dtype)
    if where is not True:
        mask, stand_in = broadcast_to(asarray(where, BOOL), shape), NEUTRAL.get(name, initial)
        if name in ("mean", "var"):
            labels = unwrap(mask.astype(INT64) - 1)
        elif stand_in is None:
            raise ValueError(f"{name} has no identity, so with where it needs initial")
        else:
            x = combine("where", mask, x, stand_in)
    kept = [1 if n in axes else side for n, side in enumerate(shape) if keepdims or n not in axes]
    if name in ("min", "max") and initial is not None and x.size == 0:
        return broadcast_to(initial, kept).copy()
    value = _core.lazy_reduce(
        name, unwrap(x), axes, skips_nan, correction, labels, int(labels is not None)
    )
    if keepdims or labels is not None:
        value = _core.lazy_reshape(value, kept)
    if dtype is not None and (name != "var" or as_dtype(dtype).kind != "c"):
        value = cast(value, as_dtype(dtype))
    if initial is None:
        return wrap(value)
    join = f"f{name}" if skips_nan and name in ("min", "max") else JOINS[name]
    return combine(join, wrap(value), asarray(initial, value.dtype))


def total(name: str, skips_nan: bool) -> Any:
    def function(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        result = reduce(
            name, a, axis, keepdims, dtype=dtype, initial=initial, where=where, skips_nan=skips_nan
        )
        return deliver(result, out, "unsafe")

    return named(function, name, skips_nan)


def extreme(name: str, skips_nan: bool) -> Any:
    def function(
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        result = reduce(name, a, axis, keepdims, initial=initial, where=where, skips_nan=skips_nan)
        return deliver(result, out, "unsafe")

    return named(function, name, skips_nan)


def place_of(name: str, skips_nan: bool) -> Any:
    def function(
        a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False
    ) -> Any:
        x = asarray(a)
        result = reduce(
            name, x, axis if axis is None else operator.index(axis), keepdims, skips_nan=skips_nan
        )
        # NumPy raises here, so the places are computed now.
        if skips_nan and x.dtype.kind in "fc" and (result.persist() < 0).any():
            raise ValueError("All-NaN slice encountered")
        return deliver(result, out)

    return named(function, name, skips_nan)


def truth(name: str) -> Any:
    def function(
        a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
    ) -> Any:
        return deliver(
            reduce(name, asarray(a).astype(BOOL, copy=False), axis, keepdims, where=where), out
        )

    return named(function, name, False)


def centre(skips_nan: bool) -> Any:
    def function(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        *,
        where: Any = True,
    ) -> Any:
        result = reduce("mean", a, axis, keepdims, dtype=dtype, where=where, skips_nan=skips_nan)
        return deliver(result, out, "unsafe")

    return named(function, "mean", skips_nan)


def spread(name: str, skips_nan: bool) -> Any:
    def function(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        correction: float | None = None,
    ) -> Any:
        if correction is not None and ddof != 0:
            raise ValueError("ddof and correction cannot both be given")
        x = asarray(a)
        if dtype is not None and x.dtype.kind == "c":
            dtype = result_type(as_dtype(dtype), 1j)
        less = float(ddof if correction is None else correction)
        result = reduce(
            "var", x, axis, keepdims, dtype=dtype, where=where, skips_nan=skips_nan, correction=less
        )
        return deliver(sqrt(result) if name == "std" else result, out, "unsafe")

    return named(function, name, skips_nan)


def named(function: Any, name: str, skips_nan: bool) -> Any:
    function.__name__ = function.__qualname__ = f"nan{name}" if skips_nan else name
    function.__doc__ = f"As `numpy.{function.__name__}`."
    return function


sum, nansum = total("sum", False), total("sum", True)
prod, nanprod = total("prod", False), total("prod", True)
min, nanmin = extreme("min", False), extreme("min", True)
max, nanmax = extreme("max", False), extreme("max", True)
argmin, nanargmin = place_of("argmin", False), place_of("argmin", True)
argmax, nanargmax = place_of("argmax", False), place_of("argmax", True)
mean, nanmean = centre(False), centre(True)
var, nanvar = spread("var", False), spread("var", True)
std, nanstd = spread("std", False), spread("std", True)
all, any = truth("all"), truth("any")
amin, amax = min, max


def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    x = asarray(a)
    return deliver(max(x, axis, keepdims=keepdims) - min(x, axis, keepdims=keepdims), out)


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return sum(asarray(a).astype(BOOL), axis, keepdims=keepdims)


def over_axes(part: ndarray, x: ndarray, axes: tuple[int, ...], what: str) -> ndarray:
    """`part` has an element for each of `x`'s, or for each position along those axes."""
    if part.ndim == x.ndim and (len(axes) < x.ndim or axes == tuple(sorted(axes))):
        return broadcast_to(part, x.shape)
    if part.shape != tuple(x.shape[axis] for axis in axes):
        raise ValueError(
            f"{what} of shape {part.shape} do not fit the axes {axes} of shape {x.shape}"
        )
    return moveaxis(part[(..., *[None] * (x.ndim - len(axes)))], range(len(axes)), axes)


def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    """Weights that sum to zero give NaN or infinity, where NumPy raises."""
    x = asarray(a)
    axes = axes_of(axis, x.ndim)
    if weights is None:
        result = mean(x, axes, keepdims=keepdims)
        scale = asarray(math.prod(x.shape[each] for each in axes), result.dtype)
    else:
        weights = over_axes(asarray(weights), x, axes, "weights")
        dtype = result_type(x, weights, *[FLOAT64] * (x.dtype.kind in "biu"))
        scale = sum(weights, axes, dtype, keepdims=keepdims)
        result = sum(x.astype(dtype) * weights, axes, keepdims=keepdims) / scale
    return (result, broadcast_to(scale, result.shape).copy()) if returned else result


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    return bool(all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a, b = asarray(a1), asarray(a2)
    return a.shape == b.shape and bool(
        all((a == b) | (isnan(a) & isnan(b)) if equal_nan else a == b)
    )


def reduce_groups(
    a: Any,
    labels: Any,
    reduction: str = "sum",
    axis: Any = 0,
    *,
    groups: int | None = None,
    skip_nan: bool = False,
    ddof: float = 0,
) -> ndarray:
    """Reduces the elements that have the same label, in one pass.

        climatology = reduce_groups(u, month, "mean", axis=0, groups=12)

    `labels` holds an integer for each position along `axis`, which may be several axes, or one for
    each element. A label outside `range(groups)` belongs to no group. Without `groups`, the labels
    are computed now to find the largest. In the result, the groups replace the first of the axes.

    `reduction` is "sum", "prod", "min", "max", "argmin", "argmax", "any", "all", "mean", "var",
    "std" or "count". For an empty group, "min" and "max" give NaN or an integer type's extreme, and
    "argmin" and "argmax" give -1.
    """
    x = asarray(a)
    axes, labels = axes_of(axis, x.ndim), asarray(labels)
    if labels.dtype.kind not in "biu":
        raise TypeError(f"labels are integers, and not {labels.dtype}")
    if groups is None:
        groups = int(max(labels.astype(INT64), initial=-1)) + 1
    if reduction == "count":
        x = ~isnan(x) if skip_nan else broadcast_to(True, x.shape)
    name = {"count": "sum", "std": "var"}.get(reduction, reduction)
    spread_out = unwrap(over_axes(labels, x, axes, "labels"))
    # With no groups the library would reduce without labels.
    value = _core.lazy_reduce(
        name, unwrap(x), axes, skip_nan, ddof, spread_out, builtins.max(groups, 1)
    )
    result = moveaxis(wrap(value)[:groups], 0, builtins.min(axes, default=0)).copy()
    return combine("sqrt", result) if reduction == "std" else result
