"""Random arrays of any size. An element follows from the seed, the number of earlier draws and its
own position, and never from the budget, the tiles or the ranks.

The distributions are NumPy's, but the numbers for a seed are not. They come from the counter-based
generator Philox4x32-10 (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3", 2011).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .. import numpy as xp
from .._origins import from_dataset
from .._ranks import agree_on
from ._array import deliver, ndarray, wrap
from ._axes import Shape, integers_of
from ._errors import lacking, lacking_name
from ._sorting import argsort, searchsorted
from ._types import as_dtype
from ._ufunc import combine
from ._views import strides_in_order

# NumPy itself draws from these, which take so many numbers as their parameters.
BY_NUMPY = {
    **dict.fromkeys(["chisquare", "geometric", "logseries", "pareto", "poisson", "power"], 1),
    **dict.fromkeys(["standard_gamma", "standard_t", "weibull", "zipf"], 1),
    **dict.fromkeys(["beta", "binomial", "f", "gamma", "negative_binomial", "vonmises", "wald"], 2),
    **dict.fromkeys(["hypergeometric", "triangular"], 3),
}


class Runs:
    """A dataset whose runs of elements are each drawn by NumPy from a generator of their own."""

    LENGTH = 1 << 16

    def __init__(
        self, key: int, size: int, draw: Callable[[np.random.Generator, int], Any]
    ) -> None:
        self._key, self._draw = key, draw
        self.shape, self.chunks = (size,), (self.LENGTH,)
        self.dtype = draw(np.random.default_rng(0), 1).dtype

    def __getitem__(self, box: tuple[slice]) -> NDArray[Any]:
        start, stop = box[0].start, box[0].stop
        values = np.empty(stop - start, self.dtype)
        for first in range(start - start % self.LENGTH, stop, self.LENGTH):
            generator = np.random.default_rng([self._key, first])
            run = self._draw(generator, min(self.LENGTH, self.shape[0] - first))
            skipped = max(start - first, 0)
            values[first + skipped - start : first + len(run) - start] = run[skipped : stop - first]
        return values


def shape_for(size: Any, *parameters: Any) -> Shape:
    shapes = [xp.shape(each) for each in parameters]
    if size is None:
        return xp.broadcast_shapes(*shapes)
    if xp.broadcast_shapes(integers_of(size), *shapes) != integers_of(size):
        raise ValueError(f"parameters of the shapes {shapes} do not fit the size {size}")
    return integers_of(size)


def require_scale(scale: Any) -> None:
    if xp.any(xp.less(scale, 0)):
        raise ValueError("scale < 0")


class Generator:
    """As `numpy.random.Generator`. `seed` is a `SeedSequence`, or what that takes."""

    def __init__(self, seed: Any = None) -> None:
        if seed is None:
            seed = agree_on(int(np.random.SeedSequence().generate_state(1, np.uint64)[0]))
        self._seeds = (
            seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        )
        self._first_key = int(self._seeds.generate_state(1, np.uint64)[0])
        self._draws = 0

    def spawn(self, n_children: int) -> list["Generator"]:
        return [Generator(each) for each in self._seeds.spawn(n_children)]

    def _key(self) -> int:
        """Philox gives unrelated numbers for different keys, however close."""
        self._draws += 1
        return (self._first_key + self._draws) % 2**64

    def _bits(self, shape: Shape) -> ndarray:
        steps = [[stride] for stride in strides_in_order(shape, range(len(shape)))]
        places = _core.lazy_view(_core.lazy_arange(math.prod(shape)), shape, [0], steps)
        return combine("random_bits", wrap(places), np.uint64(self._key()))

    def _open_unit(self, shape: Shape) -> Any:
        """Uniform between 0 and 1, and never either."""
        return ((self._bits(shape) >> 12).astype(np.int64) + 0.5) * 2.0**-52

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        if (dtype := as_dtype(dtype)).kind != "f":
            raise TypeError(f"Unsupported dtype {dtype} for random")
        digits = np.finfo(dtype).nmant + 1
        bits = self._bits(shape_for(size, *[] if out is None else [out])) >> 64 - digits
        return deliver(bits.astype(np.int64).astype(dtype) * 2.0**-digits, out)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return self.random(shape_for(size, low, high)) * xp.subtract(high, low) + low

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        low, high = (0, low) if high is None else (low, high)
        shape, dtype = shape_for(size, low, high), as_dtype(dtype)
        low, last = (each if type(each) is int else xp.asarray(each) for each in (low, high))
        last = last if endpoint else last - 1
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if xp.any(low > last) or xp.any(low < least) or xp.any(last > most):
            raise ValueError(f"low and high leave no range, or one that {dtype} cannot hold")
        low, last = (
            xp.asarray(each % 2**64 if type(each) is int else each, np.uint64)
            for each in (low, last)
        )
        return (self._up_to(last - low, shape) + low).astype(dtype)

    def _up_to(self, last: ndarray, shape: Shape) -> Any:
        """A draw in the incomplete last round of the range is drawn again, as often as it takes to
        bring the chance of keeping one below 2^-48."""
        count, largest = last + 1, int(last.max(initial=0))
        rounds = math.ceil(48 / max(1, 64 - largest.bit_length()))
        result = None
        for _ in range(rounds):
            bits = self._bits(shape)
            number = (
                xp.where(count == 0, bits, bits % count) if largest == 2**64 - 1 else bits % count
            )
            result = number if result is None else xp.where(bits - number <= ~last, number, result)
        return result

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        """By the method of Box and Muller."""
        shape = shape_for(size, *[] if out is None else [out])
        radius = xp.sqrt(self.standard_exponential(shape, dtype) * 2)
        return deliver(radius * xp.cos(self.random(shape, dtype) * (2 * math.pi)), out)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        require_scale(scale)
        return self.standard_normal(shape_for(size, loc, scale)) * scale + loc

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        return xp.exp(self.normal(mean, sigma, size))

    def standard_exponential(self, size: Any = None, dtype: Any = np.float64) -> Any:
        if as_dtype(dtype).kind != "f":
            raise TypeError(f"Unsupported dtype {dtype} for this distribution")
        return -xp.log(self._open_unit(shape_for(size)).astype(dtype))

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        require_scale(scale)
        return self.standard_exponential(shape_for(size, scale)) * scale

    def rayleigh(self, scale: Any = 1.0, size: Any = None) -> Any:
        require_scale(scale)
        return xp.sqrt(self.standard_exponential(shape_for(size, scale)) * 2) * scale

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        shape = shape_for(size, loc, scale)
        return self.exponential(scale, shape) - self.exponential(scale, shape) + loc

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        require_scale(scale)
        unit = self._open_unit(shape_for(size, loc, scale))
        return xp.log(unit / (1 - unit)) * scale + loc

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        require_scale(scale)
        return loc - xp.log(self.standard_exponential(shape_for(size, loc, scale))) * scale

    def standard_cauchy(self, size: Any = None) -> Any:
        return xp.tan((self._open_unit(shape_for(size)) - 0.5) * math.pi)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        if xp.ndim(x) == 0:
            return argsort(self._bits(integers_of(x)))
        return xp.take(x, self.permutation(xp.shape(x)[axis]), axis=axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if not isinstance(x, ndarray):
            raise lacking(f"shuffle of a {type(x).__name__}; it shuffles lazy arrays")
        x[...] = self.permutation(x, axis)

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0
    ) -> Any:
        shape = shape_for(size)
        count = xp.shape(a)[axis] if xp.ndim(a) else int(a)
        if p is not None:
            p = xp.asarray(p, np.float64)
            if p.shape != (count,) or xp.any(p < 0) or not abs(float(p.sum()) - 1) < 1e-6:
                raise ValueError("p needs a probability for each choice, and they must sum to 1")
        if not replace:
            if math.prod(shape) > (count if p is None else xp.count_nonzero(p)):
                raise ValueError(
                    "Cannot take a larger sample than population when replace is False"
                )
            # The first to arrive of clocks with those rates (Efraimidis and Spirakis, 2006).
            order = (
                self.permutation(count)
                if p is None
                else argsort(self.standard_exponential(count) / p)
            )
            picks = order[: math.prod(shape)].reshape(shape)
        elif p is None:
            picks = self.integers(count, size=shape)
        else:
            ends = xp.cumsum(p)
            picks = searchsorted(ends / ends[-1], self.random(shape), side="right")
        return xp.take(a, picks, axis=axis) if xp.ndim(a) else picks

    def __getattr__(self, name: str) -> Callable[..., ndarray]:
        if name not in BY_NUMPY:
            raise lacking_name("outcore.numpy.random.Generator", name)

        def draw(*arguments: Any, size: Any = None, **keywords: Any) -> ndarray:
            count = BY_NUMPY[name]
            size = arguments[count] if len(arguments) > count else size
            numbers = [as_number(name, each) for each in arguments[:count]]
            named = {
                key: each if key == "dtype" else as_number(name, each)
                for key, each in keywords.items()
            }
            shape = shape_for(size)
            runs = Runs(
                self._key(),
                math.prod(shape),
                lambda source, n: getattr(source, name)(*numbers, size=n, **named),
            )
            is_small = runs.shape[0] <= runs.LENGTH
            flat = (
                xp.asarray(runs[(slice(0, runs.shape[0]),)])
                if is_small
                else wrap(from_dataset(runs))
            )
            return flat.reshape(shape, copy=True)

        return draw


def as_number(name: str, parameter: Any) -> Any:
    if xp.ndim(parameter) > 0:
        raise lacking(f"random.{name} with an array as a parameter")
    return xp.asarray(parameter).item()


class RandomState(Generator):
    """The names of NumPy's legacy generator."""

    def seed(self, seed: Any = None) -> None:
        Generator.__init__(self, seed)

    def rand(self, *shape: int) -> Any:
        return self.random(shape)

    def randn(self, *shape: int) -> Any:
        return self.standard_normal(shape)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self.integers(low, high, size, dtype)

    def random_sample(self, size: Any = None) -> Any:
        return self.random(size)


def default_rng(seed: Any = None) -> Generator:
    return seed if isinstance(seed, Generator) else Generator(seed)


SeedSequence = np.random.SeedSequence
_shared: list[RandomState] = []


def __getattr__(name: str) -> Any:
    """The legacy functions. Their generator is made at the first call, when the ranks are known."""
    if name.startswith("_") or not (hasattr(RandomState, name) or name in BY_NUMPY):
        raise lacking_name(__name__, name)

    def call(*arguments: Any, **keywords: Any) -> Any:
        if not _shared:
            _shared.append(RandomState())
        return getattr(_shared[0], name)(*arguments, **keywords)

    return call
