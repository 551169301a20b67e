"""Functions that move elements. Their results are views wherever NumPy's are."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .. import numpy as namespace
from ._array import cast, deliver, fitted, ndarray, unwrap, wrap
from ._axes import Shape, along, axes_of, axis_of, integers_of
from ._conversion import asarray
from ._errors import require_default
from ._types import WEAK, as_dtype, result_type
from ._views import Indices, Reshaping, direction, repeat_each, reshaped_strides

# fmt: off
__all__ = [
    "append", "argwhere", "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "block",
    "broadcast_arrays", "broadcast_shapes", "broadcast_to", "column_stack", "concat", "concatenate",
    "delete", "diagonal", "dsplit", "dstack", "expand_dims", "flatnonzero", "flip", "fliplr",
    "flipud", "hsplit", "hstack", "ix_", "matrix_transpose", "moveaxis", "ndim", "permute_dims",
    "ravel", "repeat", "reshape", "roll", "rot90", "shape", "size", "split", "squeeze", "stack",
    "swapaxes", "tile", "transpose", "unravel_index", "unstack", "vsplit", "vstack",
]
# fmt: on


def shape(a: Any) -> Shape:
    return () if type(a) in WEAK else tuple(a.shape if hasattr(a, "shape") else asarray(a).shape)


def ndim(a: Any) -> int:
    return len(shape(a))


def size(a: Any, axis: int | None = None) -> int:
    return math.prod(shape(a)) if axis is None else shape(a)[axis]


def reshape(a: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> ndarray:
    x, sides = asarray(a), integers_of(shape)
    if order == "F":
        return reshape(x.T, sides[::-1], copy=copy).T
    require_default("reshape", "order", order, "C")
    known = math.prod(side for side in sides if side != -1)
    if sides.count(-1) == 1 and known > 0:
        sides = tuple(x.size // known if side == -1 else side for side in sides)
    if math.prod(sides) != x.size or min(sides, default=0) < 0:
        raise ValueError(f"cannot reshape array of size {x.size} into shape {shape}")
    strides = reshaped_strides(x.shape, x._element_strides(), sides)
    if strides is None and copy is False:
        raise ValueError("this array cannot be reshaped without a copy")
    if strides is None or copy:
        return wrap(_core.lazy_reshape(unwrap(x), sides))
    result = x._viewed(Reshaping(sides))
    result._strides = strides
    return result


def ravel(a: Any, order: str = "C") -> ndarray:
    x = asarray(a)
    require_default("ravel", "order", order, "C", "F")
    x = x.T if order == "F" else x
    flat = reshape(x, -1)
    # Unlike a reshape, it is a view only if the elements lie together.
    is_together = flat.size <= 1 or flat._element_strides() == [1]
    return flat if is_together or flat._parent is None else flat.copy()


def array_and_axis(a: Any, axis: int | None) -> tuple[ndarray, int]:
    """For a function in which an axis of None means all elements, in C order."""
    x = ravel(a) if axis is None else asarray(a)
    return x, axis_of(axis or 0, x.ndim)


def transpose(a: Any, axes: Any = None) -> ndarray:
    x = asarray(a)
    own = x.shape
    order = range(len(own))[::-1] if axes is None else axes_of(axes, len(own))
    if len(order) != len(own):
        raise ValueError("axes don't match array")
    directions = [direction(axis, len(own)) for axis in order]
    result = x._viewed(Indices(tuple(own[axis] for axis in order), [0] * len(own), directions))
    result._is_permuted = True
    return result


permute_dims = transpose


def matrix_transpose(x: Any, /) -> ndarray:
    if ndim(x) < 2:
        raise ValueError("a matrix has at least two axes")
    return swapaxes(x, -1, -2)


def swapaxes(a: Any, axis1: int, axis2: int) -> ndarray:
    x = asarray(a)
    order, first, second = list(range(x.ndim)), axis_of(axis1, x.ndim), axis_of(axis2, x.ndim)
    order[first], order[second] = second, first
    return transpose(x, order)


def moveaxis(a: Any, source: Any, destination: Any) -> ndarray:
    x = asarray(a)
    sources, destinations = axes_of(source, x.ndim), axes_of(destination, x.ndim)
    if len(sources) != len(destinations):
        raise ValueError("source and destination must have the same number of axes")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(place, axis)
    return transpose(x, order)


def expand_dims(a: Any, axis: Any = 0) -> ndarray:
    x = asarray(a)
    count = x.ndim + len(integers_of(axis))
    new = axes_of(axis, count)
    return x[(*(None if each in new else slice(None) for each in range(count)), ...)]


def squeeze(a: Any, axis: Any = None) -> ndarray:
    x = asarray(a)
    own = x.shape
    gone = [n for n, side in enumerate(own) if side == 1] if axis is None else axes_of(axis, x.ndim)
    if any(own[each] != 1 for each in gone):
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    return x[(*(0 if each in gone else slice(None) for each in range(x.ndim)), ...)]


def flip(m: Any, axis: Any = None) -> ndarray:
    x = asarray(m)
    axes = axes_of(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if each in axes else 1) for each in range(x.ndim))]


def flipud(m: Any) -> ndarray:
    return flip(m, 0)


def fliplr(m: Any) -> ndarray:
    return flip(m, 1)


def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> ndarray:
    x = asarray(m)[...]
    first, second = axes_of(axes, x.ndim)
    for _ in range(k % 4):
        x = swapaxes(flip(x, second), first, second)
    return x


def read_only_view(x: ndarray, indices: Indices) -> ndarray:
    """For a view that shows an element more than once, or moves along two axes at a time."""
    result = x._viewed(indices)
    result._is_writable, result._is_permuted = False, True
    return result


def broadcast_shapes(*shapes: Any) -> Shape:
    return tuple(np.broadcast_shapes(*shapes))


def broadcast_to(array: Any, shape: Any, subok: bool = False) -> ndarray:
    x, sides = asarray(array), integers_of(shape)
    own, new = x.shape, len(sides) - x.ndim
    if new < 0 or any(a not in (1, b) for a, b in zip(own, sides[new:], strict=True)):
        raise ValueError(f"cannot broadcast an array of shape {own} to shape {sides}")
    axes = [None] * new + [axis if side != 1 else None for axis, side in enumerate(own)]
    return read_only_view(
        x, Indices(sides, [0] * x.ndim, [direction(each, x.ndim) for each in axes])
    )


def broadcast_arrays(*arrays: Any, subok: bool = False) -> tuple[ndarray, ...]:
    given = [asarray(each) for each in arrays]
    common = broadcast_shapes(*(x.shape for x in given))
    return tuple(x if x.shape == common else broadcast_to(x, common) for x in given)


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    x = asarray(a)
    own, (first, second) = x.shape, axes_of((axis1, axis2), x.ndim)
    count = max(0, min(own[first] + min(offset, 0), own[second] - max(offset, 0)))
    corner, both = [0] * x.ndim, direction(first, x.ndim)
    both[second] = 1
    if count:
        corner[first], corner[second] = max(-offset, 0), max(offset, 0)
    others = [axis for axis in range(x.ndim) if axis not in (first, second)]
    directions = [*(direction(axis, x.ndim) for axis in others), both]
    return read_only_view(x, Indices((*(own[axis] for axis in others), count), corner, directions))


def one_or_all(arrays: Sequence[ndarray]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def with_axes(a: Any, count: int) -> ndarray:
    """Adds leading axes of length 1 until it has so many."""
    return namespace.array(a, copy=None, ndmin=count)


def atleast_1d(*arrays: Any) -> Any:
    return one_or_all([with_axes(x, 1) for x in arrays])


def atleast_2d(*arrays: Any) -> Any:
    return one_or_all([with_axes(x, 2) for x in arrays])


def atleast_3d(*arrays: Any) -> Any:
    matrices = (with_axes(x, 2) for x in arrays)
    return one_or_all([x[..., None] if x.ndim == 2 else x for x in matrices])


def concat(
    arrays: Any,
    /,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    parts = [asarray(x) if axis is not None else ravel(x) for x in arrays]
    if not parts:
        raise ValueError("need at least one array to concatenate")
    if parts[0].ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    common = result_type(*{x.dtype for x in parts}) if dtype is None else as_dtype(dtype)
    if dtype is not None:
        parts = [x.astype(common, casting=casting) for x in parts]
    values = [cast(unwrap(x), common) for x in parts]
    return deliver(wrap(_core.lazy_concat(values, axis_of(axis or 0, parts[0].ndim))), out, casting)


concatenate = concat


def stack(
    arrays: Any, axis: int = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    parts = [asarray(x) for x in arrays]
    if len({x.shape for x in parts}) > 1:
        raise ValueError("all input arrays must have the same shape")
    return concat([expand_dims(x, axis) for x in parts], axis, out, dtype=dtype, casting=casting)


def vstack(tup: Any, **keywords: Any) -> Any:
    return concat([with_axes(x, 2) for x in tup], 0, **keywords)


def hstack(tup: Any, **keywords: Any) -> Any:
    parts = [with_axes(x, 1) for x in tup]
    return concat(parts, 1 if parts and parts[0].ndim > 1 else 0, **keywords)


def dstack(tup: Any) -> Any:
    return concat([atleast_3d(x) for x in tup], 2)


def column_stack(tup: Any) -> Any:
    return concat([x if x.ndim > 1 else x.reshape(-1, 1) for x in map(asarray, tup)], 1)


def block(arrays: Any) -> Any:
    def depth_of(item: Any) -> int:
        return 1 + depth_of(item[0]) if isinstance(item, list) else 0

    def most_axes(item: Any) -> int:
        return max(map(most_axes, item)) if isinstance(item, list) else ndim(item)

    def join(item: Any, depth: int) -> Any:
        if isinstance(item, list) != (depth > 0):
            raise ValueError("the lists are not all equally deep")
        return (
            concat([join(each, depth - 1) for each in item], -depth)
            if depth
            else with_axes(item, axes)
        )

    axes = max(depth_of(arrays), most_axes(arrays))
    return join(arrays, depth_of(arrays)).copy()


def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concat([arr, values], axis)


def unstack(x: Any, /, *, axis: int = 0) -> tuple[ndarray, ...]:
    rows = moveaxis(x, axis, 0)
    return tuple(rows[row] for row in range(len(rows)))


def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    x = asarray(ary)
    axis = axis_of(axis, x.ndim)
    if ndim(indices_or_sections) > 0:
        edges = [0, *integers_of(indices_or_sections), x.shape[axis]]
    elif (sections := operator.index(indices_or_sections)) > 0:
        each, extra = divmod(x.shape[axis], sections)
        edges = [n * each + min(n, extra) for n in range(sections + 1)]
    else:
        raise ValueError("number sections must be larger than 0.")
    return [x[along(axis, slice(*pair))] for pair in itertools.pairwise(edges)]


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    parts = array_split(ary, indices_or_sections, axis)
    if ndim(indices_or_sections) == 0 and parts[0].shape != parts[-1].shape:
        raise ValueError("array split does not result in an equal division")
    return parts


def vsplit(ary: Any, indices_or_sections: Any) -> list[ndarray]:
    return split(ary, indices_or_sections, 0)


def hsplit(ary: Any, indices_or_sections: Any) -> list[ndarray]:
    return split(ary, indices_or_sections, 1 if ndim(ary) > 1 else 0)


def dsplit(ary: Any, indices_or_sections: Any) -> list[ndarray]:
    return split(ary, indices_or_sections, 2)


def roll(a: Any, shift: Any, axis: Any = None) -> ndarray:
    x = asarray(a)
    if axis is None:
        return roll(ravel(x), shift, 0).reshape(x.shape)
    result = x.copy()
    for steps, each in np.broadcast(integers_of(shift), integers_of(axis)):
        own = axis_of(each, x.ndim)
        if cut := -int(steps) % max(x.shape[own], 1):
            result = concat(array_split(result, [cut], own)[::-1], own)
    return result


def tile(A: Any, reps: Any) -> ndarray:
    counts = integers_of(reps)
    x = with_axes(A, len(counts))
    value = unwrap(x)
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        before, (side, *after) = value.shape[:axis], value.shape[axis:]
        if count != 1:
            copies = _core.lazy_reshape(value, (*before, 1, side, *after))
            copies = _core.lazy_broadcast(copies, (*before, count, side, *after))
            value = _core.lazy_reshape(copies, (*before, count * side, *after))
    return wrap(value)


def repeat(a: Any, repeats: Any, axis: int | None = None) -> ndarray:
    x, counts = ravel(a) if axis is None else with_axes(a, 1), asarray(repeats)
    axis = axis_of(axis or 0, x.ndim)
    if counts.dtype.kind not in "biu" and counts.size:
        raise TypeError(f"repeats are integers, and not {counts.dtype}")
    if (counts < 0).any():
        raise ValueError("repeats may not contain negative values")
    if counts.size == 1:
        return wrap(repeat_each(unwrap(x), int(counts), axis))
    from . import _gathering

    return _gathering.repeat_by_counts(x, wrap(fitted(unwrap(counts), (x.shape[axis],))), axis)


def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    x, axis = array_and_axis(arr, axis)
    if isinstance(obj, int | np.integer):
        row = range(x.shape[axis])[obj]
        return concat(array_split(x, [row, row + 1], axis)[::2], axis)
    is_kept = namespace.ones(x.shape[axis], bool)
    is_kept[obj] = False
    return x[along(axis, is_kept)]


def flatnonzero(a: Any) -> Any:
    return namespace.nonzero(ravel(a))[0]


def argwhere(a: Any) -> Any:
    return stack(namespace.nonzero(with_axes(a, 1)), 1)[:, : ndim(a)]


def ix_(*vectors: Any) -> tuple[ndarray, ...]:
    lines = [flatnonzero(x) if x.dtype == bool else x for x in map(asarray, vectors)]
    return namespace.meshgrid(*lines, copy=False, sparse=True, indexing="ij")


def unravel_index(indices: Any, shape: Any) -> tuple[ndarray, ...]:
    """The indices are computed now, to check them."""
    flat, sides = asarray(indices).copy().persist(), integers_of(shape)
    if ((flat < 0) | (flat >= math.prod(sides))).any():
        raise ValueError(f"an index is out of bounds for an array of shape {sides}")
    flat = flat.astype(np.int64, casting="same_kind")
    return tuple(flat // math.prod(sides[n + 1 :]) % side for n, side in enumerate(sides))
