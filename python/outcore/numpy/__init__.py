"""NumPy's functions, and the Python Array API standard, on arrays that are larger than memory.

    import outcore, outcore.numpy as np
    outcore.config(memory="400M")
    u = np.load("u.zarr")
    np.save("anomaly.zarr", (u - u.mean(0)) / u.std(0))

The arrays are lazy: a function only notes what is to be done. `save`, `outcore.compute`,
`numpy.asarray`, `float` and `print` do the work, within the budget of `outcore.config`.
"""

from typing import Any

import numpy as _numpy

from . import fft as fft
from . import lib as lib
from . import linalg as linalg
from . import random as random
from ._array import ndarray as ndarray
from ._blockwise import *
from ._conversion import *
from ._creation import *
from ._einsum import *
from ._elementwise import *
from ._errors import lacking_name as _lacking_name
from ._files import *
from ._fitting import *
from ._gathering import *
from ._histograms import *
from ._inspection import VERSIONS as _VERSIONS
from ._inspection import __array_namespace_info__ as __array_namespace_info__
from ._manipulation import *
from ._neighbours import *
from ._products import *
from ._quantiles import *
from ._reductions import *
from ._scans import *
from ._sets import *
from ._sorting import *
from ._types import *

__array_api_version__ = _VERSIONS[-1]
bool = _numpy.bool_

# These are NumPy's own, since they have nothing to do with the elements of an array.
_OF_NUMPY = """
    e euler_gamma inf nan newaxis pi dtype bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64
    float16 float32 float64 complex64 complex128 int_ intc intp uint uintp byte ubyte short ushort
    half single double csingle cdouble generic number integer signedinteger unsignedinteger inexact
    floating complexfloating issubdtype promote_types errstate seterr geterr printoptions
    set_printoptions get_printoptions ndindex s_ index_exp exceptions
""".split()
globals().update({name: getattr(_numpy, name) for name in _OF_NUMPY if hasattr(_numpy, name)})


def __getattr__(name: str) -> Any:
    raise _lacking_name(__name__, name)
