"""Functions of each element by itself. The library fuses them."""

import builtins
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import numpy as namespace
from ._array import deliver, ndarray
from ._conversion import asarray
from ._errors import require_default
from ._types import FLOAT64, WEAK, inexact, result_type
from ._ufunc import combine, deliver_where, ufunc

# fmt: off
__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "angle", "arccos", "arccosh", "arcsin", "arcsinh",
    "arctan", "arctan2", "arctanh", "around", "asin", "asinh", "atan", "atan2", "atanh",
    "bitwise_and", "bitwise_count", "bitwise_invert", "bitwise_left_shift", "bitwise_not",
    "bitwise_or", "bitwise_right_shift", "bitwise_xor", "cbrt", "ceil", "choose", "clip", "conj",
    "conjugate", "copysign", "copyto", "cos", "cosh", "deg2rad", "degrees", "divide", "divmod",
    "equal", "exp", "exp2", "expm1", "fabs", "fix", "float_power", "floor", "floor_divide", "fmax",
    "fmin", "fmod", "frexp", "gcd", "greater", "greater_equal", "heaviside", "hypot", "imag",
    "invert", "isclose", "iscomplex", "isfinite", "isinf", "isnan", "isneginf", "isposinf",
    "isreal", "lcm", "ldexp", "left_shift", "less", "less_equal", "log", "log10", "log1p", "log2",
    "logaddexp", "logaddexp2", "logical_and", "logical_not", "logical_or", "logical_xor", "maximum",
    "minimum", "mod", "modf", "multiply", "nan_to_num", "negative", "nextafter", "not_equal",
    "polyval", "positive", "pow", "power", "rad2deg", "radians", "real", "reciprocal", "remainder",
    "right_shift", "rint", "round", "select", "sign", "signbit", "sin", "sinc", "sinh", "spacing",
    "sqrt", "square", "subtract", "tan", "tanh", "true_divide", "trunc", "ufunc", "where",
]
# fmt: on


def _float_power(x1: Any, x2: Any) -> ndarray:
    x1, x2 = asarray(x1), asarray(x2)
    return combine("pow", x1.astype(result_type(x1, x2, FLOAT64)), x2)


def _divmod(x1: Any, x2: Any) -> tuple[ndarray, ndarray]:
    return floor_divide(x1, x2), remainder(x1, x2)


def _modf(x: Any) -> tuple[ndarray, ndarray]:
    x = asarray(x)
    x = x.astype(result_type(x, np.float16))
    whole = trunc(x)
    return copysign(where(isinf(x), 0, x - whole), x), whole


def _frexp(x: Any) -> tuple[ndarray, ndarray]:
    return combine("frexp_mantissa", x), combine("frexp_exponent", x)


abs = absolute = ufunc("abs")
acos = arccos = ufunc("acos")
acosh = arccosh = ufunc("acosh")
add = ufunc("add", "sum", "cumsum")
asin = arcsin = ufunc("asin")
asinh = arcsinh = ufunc("asinh")
atan = arctan = ufunc("atan")
atan2 = arctan2 = ufunc("atan2")
atanh = arctanh = ufunc("atanh")
bitwise_and = ufunc("bitwise_and")
bitwise_count = ufunc("bitwise_count")
bitwise_invert = bitwise_not = invert = ufunc("bitwise_invert")
bitwise_left_shift = left_shift = ufunc("bitwise_left_shift")
bitwise_or = ufunc("bitwise_or")
bitwise_right_shift = right_shift = ufunc("bitwise_right_shift")
bitwise_xor = ufunc("bitwise_xor")
cbrt = ufunc("cbrt")
ceil = ufunc("ceil")
conj = conjugate = ufunc("conj")
copysign = ufunc("copysign")
cos = ufunc("cos")
cosh = ufunc("cosh")
deg2rad = radians = ufunc("deg2rad")
divide = true_divide = ufunc("divide")
equal = ufunc("equal")
exp = ufunc("exp")
exp2 = ufunc("exp2")
expm1 = ufunc("expm1")
fabs = ufunc("fabs")
floor = ufunc("floor")
floor_divide = ufunc("floor_divide")
fmax = ufunc("fmax", "nanmax")
fmin = ufunc("fmin", "nanmin")
fmod = ufunc("fmod")
gcd = ufunc("gcd")
greater = ufunc("greater")
greater_equal = ufunc("greater_equal")
heaviside = ufunc("heaviside")
hypot = ufunc("hypot")
isfinite = ufunc("isfinite")
isinf = ufunc("isinf")
isnan = ufunc("isnan")
lcm = ufunc("lcm")
ldexp = ufunc("ldexp")
less = ufunc("less")
less_equal = ufunc("less_equal")
log = ufunc("log")
log10 = ufunc("log10")
log1p = ufunc("log1p")
log2 = ufunc("log2")
logaddexp = ufunc("logaddexp")
logaddexp2 = ufunc("logaddexp2")
logical_and = ufunc("logical_and", "all")
logical_not = ufunc("logical_not")
logical_or = ufunc("logical_or", "any")
logical_xor = ufunc("logical_xor")
maximum = ufunc("maximum", "max", "cumulative_max")
minimum = ufunc("minimum", "min", "cumulative_min")
multiply = ufunc("multiply", "prod", "cumprod")
negative = ufunc("negative")
nextafter = ufunc("nextafter")
not_equal = ufunc("not_equal")
positive = ufunc("positive")
pow = power = ufunc("pow")
rad2deg = degrees = ufunc("rad2deg")
reciprocal = ufunc("reciprocal")
remainder = mod = ufunc("remainder")
rint = ufunc("rint")
sign = ufunc("sign")
signbit = ufunc("signbit")
sin = ufunc("sin")
sinh = ufunc("sinh")
spacing = ufunc("spacing")
sqrt = ufunc("sqrt")
square = ufunc("square")
subtract = ufunc("subtract")
tan = ufunc("tan")
tanh = ufunc("tanh")
trunc = fix = ufunc("trunc")
divmod = ufunc("divmod", composed=_divmod, nout=2)
float_power = ufunc("float_power", composed=_float_power)
frexp = ufunc("frexp", composed=_frexp, nout=2)
modf = ufunc("modf", composed=_modf, nout=2)


def where(condition: Any, x: Any = None, y: Any = None, /) -> Any:
    if x is None and y is None:
        return namespace.nonzero(condition)
    if x is None or y is None:
        raise ValueError("where() takes both choices or neither")
    return combine("where", condition, x, y)


def real(val: Any) -> ndarray:
    return asarray(val).real


def imag(val: Any) -> ndarray:
    return asarray(val).imag


def angle(z: Any, deg: bool = False) -> Any:
    z = asarray(z)
    radians = atan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / math.pi) if deg else radians


def clip(
    x: Any,
    /,
    min: Any = None,
    max: Any = None,
    out: Any = None,
    *,
    a_min: Any = None,
    a_max: Any = None,
) -> Any:
    x, low, high = asarray(x), a_min if min is None else min, a_max if max is None else max
    if x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is not None and high is not None:
        return deliver(combine("clip", x, low, high), out)
    if low is not None or high is not None:
        return maximum(x, low, out=out) if high is None else minimum(x, high, out=out)
    return deliver(x.copy("K"), out)


def round(a: Any, decimals: int = 0, out: Any = None) -> Any:
    x = asarray(a)
    if decimals == 0 or (decimals > 0 and x.dtype.kind in "iu"):
        result = combine("round", x)
    elif x.dtype.kind == "c":
        result = combine("complex", round(x.real, decimals), round(x.imag, decimals))
    else:
        scale = 10.0 ** builtins.abs(decimals)
        result = rint(x * scale) / scale if decimals > 0 else rint(x / scale) * scale
        result = result.astype(x.dtype)
    return deliver(result, out)


around = round


def isposinf(x: Any) -> Any:
    return isinf(x) & ~signbit(x)


def isneginf(x: Any) -> Any:
    return isinf(x) & signbit(x)


def iscomplex(x: Any) -> Any:
    return imag(x) != 0


def isreal(x: Any) -> Any:
    return imag(x) == 0


def sinc(x: Any) -> Any:
    x = asarray(x)
    turned = math.pi * where(x == 0, 1.0e-20, x)
    return sin(turned) / turned


def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    result = given = asarray(x)
    if given.dtype.kind == "c":
        parts = (nan_to_num(part, True, nan, posinf, neginf) for part in (given.real, given.imag))
        result = combine("complex", *parts)
    elif given.dtype.kind == "f":
        limits = np.finfo(given.dtype)
        for is_replaced, number in [
            (isnan(given), nan),
            (given == math.inf, limits.max if posinf is None else posinf),
            (given == -math.inf, limits.min if neginf is None else neginf),
        ]:
            result = where(is_replaced, asarray(number, given.dtype), result)
    return result.copy("K") if copy else deliver(result, given)


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    a = a if type(a) in WEAK else asarray(a)
    if type(b) in WEAK:
        b = b if type(b) is complex else float(b)
        bound, is_finite = atol + rtol * builtins.abs(b), bool(np.isfinite(b))
    else:
        b = asarray(b)
        b = b.astype(inexact(b.dtype))
        bound, is_finite = atol + rtol * abs(b), isfinite(b)
    is_close = (abs(subtract(a, b)) <= bound) & is_finite | equal(a, b)
    return is_close | (isnan(a) & isnan(b)) if equal_nan else is_close


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    choices = [each if type(each) in WEAK else asarray(each) for each in (*choicelist, default)]
    result = asarray(
        choices.pop(), result_type(default if type(default) in WEAK else asarray(default), *choices)
    )
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = where(condition, choice, result)
    return result


def choose(a: Any, choices: Sequence[Any], out: Any = None, mode: str = "raise") -> Any:
    """With `mode="raise"` the indices are computed now, to check them."""
    require_default("choose", "mode", mode, "raise", "wrap", "clip")
    index, count = asarray(a), len(choices)
    if mode == "raise" and ((index < 0) | (index >= count)).any():
        raise ValueError("invalid entry in choice array")
    index = index % count if mode == "wrap" else clip(index, 0, count - 1)
    return deliver(select([index == n for n in range(count)], choices, choices[0]), out)


def polyval(p: Any, x: Any) -> Any:
    x = asarray(x)
    result = namespace.zeros_like(x)
    for coefficient in asarray(p):
        result = result * x + coefficient
    return result


def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    dtype = result_type(dst, src) if type(src) in WEAK else None
    deliver_where(asarray(src, dtype), dst, where, casting)
