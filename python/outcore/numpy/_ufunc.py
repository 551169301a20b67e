"""How an element-wise function is applied: the types of its operands, and NumPy's keywords."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .. import numpy as namespace
from .._arrays import SCALARS
from .._core import Expression
from ._array import deliver, ndarray, unwrap, wrap
from ._conversion import asarray
from ._errors import lacking
from ._types import BOOL, FLOAT64, WEAK, DType, as_dtype, result_type, weak_beside

COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
OF_FLOATS = {"atan2", "copysign", "heaviside", "hypot", "logaddexp", "logaddexp2", "nextafter"}
# So many leading operands have no say in the type of a Python number.
APART = {"where": 1, "ldexp": 2, "logical_and": 2, "logical_or": 2, "logical_xor": 2}


def constant(name: str, number: Any, dtype: DType) -> Expression:
    try:
        element = np.array(number, dtype)
    except OverflowError:
        # These functions do not compute in the array's integer type.
        if name in COMPARISONS:
            element = np.array(math.inf if number > 0 else -math.inf)
        elif name == "divide" or name in OF_FLOATS:
            element = np.array(
                number, FLOAT64 if name == "divide" else np.promote_types(dtype, "f2")
            )
        else:
            raise
    return _core.lazy_array(SCALARS[element.dtype], element)


def combine(name: str, *operands: Any) -> ndarray:
    """Applies one of the library's functions."""
    apart = APART.get(name, 0)
    given = [x if type(x) in WEAK and n >= apart else asarray(x) for n, x in enumerate(operands)]
    arrays = [x for x in given if type(x) is ndarray]
    if len(arrays) == len(given):
        values = [unwrap(x) for x in given]
    else:
        peers = given[apart:]
        if len(peers) == 2 and len(arrays) - apart == 1:
            dtype = weak_beside(arrays[-1].dtype, type(peers[peers[0] is arrays[-1]]))
        else:
            dtype = result_type(*peers)
        values = [unwrap(x) if type(x) is ndarray else constant(name, x, dtype) for x in given]
    result = wrap(_core.lazy_map(_core.lazy_functions[name][0], values))
    return in_order_of(result, arrays) if any(x._is_permuted for x in arrays) else result


def in_order_of(result: ndarray, operands: Sequence[ndarray]) -> ndarray:
    """NumPy lays a result out as its operands lie, unless they disagree."""
    orders = [[axis + result.ndim - x.ndim for axis in x._order()] for x in operands]
    longest = max(orders, key=len)
    agree = all(order == [axis for axis in longest if axis in order] for order in orders)
    return result._lay_out(longest) if agree else result


class ufunc:
    """An element-wise function, with NumPy's keywords `out`, `where`, `dtype` and `casting`."""

    def __init__(
        self,
        name: str,
        reduce: str = "",
        accumulate: str = "",
        composed: Callable[..., Any] | None = None,
        nout: int = 1,
    ) -> None:
        """`reduce` and `accumulate` name the functions that do that. `composed` stands in for a
        function that the library lacks."""
        self.__name__, self.nout = name, nout
        self.nin = composed.__code__.co_argcount if composed else _core.lazy_functions[name][1]
        self._reduce, self._accumulate, self._composed = reduce, accumulate, composed

    def __repr__(self) -> str:
        return f"<outcore.numpy.ufunc {self.__name__!r}>"

    def __call__(
        self,
        *operands: Any,
        out: Any = None,
        where: Any = True,
        dtype: Any = None,
        casting: Any = "same_kind",
    ) -> Any:
        name = self.__name__
        if len(operands) == self.nin + self.nout and out is None:
            operands, out = operands[: self.nin], operands[self.nin :]
        if len(operands) != self.nin:
            raise TypeError(f"{name}() takes {self.nin} operands, but {len(operands)} were given")
        if dtype is not None and (dtype := as_dtype(dtype)) != BOOL:
            operands = tuple(
                x if type(x) in WEAK and self.nin > 1 else asarray(x).astype(dtype, casting=casting)
                for x in operands
            )
        result = self._composed(*operands) if self._composed else combine(name, *operands)
        if dtype is not None and result.dtype != dtype:
            result = result.astype(dtype, casting=casting)
        if out is None:
            # NumPy leaves the elements undefined that `where` excludes.
            return result
        results = result if self.nout > 1 else (result,)
        pairs = zip(results, out if isinstance(out, tuple) else (out,), strict=True)
        delivered = tuple(deliver_where(each, target, where, casting) for each, target in pairs)
        return delivered if self.nout > 1 else delivered[0]

    def reduce(
        self, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None, **keywords: Any
    ) -> Any:
        if not self._reduce:
            raise lacking(f"{self.__name__}.reduce")
        if dtype is None:
            return getattr(namespace, self._reduce)(array, axis, out=out, **keywords)
        result = getattr(namespace, self._reduce)(asarray(array, dtype), axis, **keywords)
        return deliver(result.astype(dtype), out)

    def accumulate(self, array: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
        if not self._accumulate:
            raise lacking(f"{self.__name__}.accumulate")
        result = getattr(namespace, self._accumulate)(asarray(array, dtype), axis=axis)
        return deliver(asarray(result, dtype), out)

    def outer(self, a: Any, b: Any, /, **keywords: Any) -> Any:
        b = asarray(b)
        return self(asarray(a)[(..., *[None] * b.ndim)], b, **keywords)


def deliver_where(result: ndarray, out: Any, mask: Any, casting: Any) -> Any:
    if out is not None and mask is not True:
        result = combine("where", mask, result.astype(out.dtype, casting=casting), out)
    return deliver(result, out, casting)
