"""A matrix for SciPy's iterative methods. Only `outcore.operator` imports this, and so SciPy."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator

from . import _core
from ._arrays import DTYPES, Source
from ._call import Call
from ._errors import InputError
from ._options import Placement


class Operator(LinearOperator):  # type: ignore[misc]
    """A matrix in blocks, from `outcore.operator`. They last until it is closed or collected."""

    def __init__(self, a: Source, options: Placement) -> None:
        call = Call("operator", Placement, options, False, [a])

        def attempt() -> Any:
            return call.run(_core.operator, {}, a=call.input("<a>", a), keeps_runtime=True)

        report: Any = call.perform(attempt)
        super().__init__(DTYPES[report["scalar"]], report["shape"])
        self._turn = threading.Lock()
        self._held: _core.Operator | None = report["operator"]

    def _apply(self, adjoint: bool, given: Any) -> NDArray[Any]:
        held = self._held
        if held is None:
            raise InputError("this operator has been closed")
        x = given.toarray() if hasattr(given, "toarray") else np.asarray(given)
        if x.dtype.kind not in "biufc":
            raise InputError(f"the vectors' elements are of type {x.dtype}, and no numbers")
        dtype = np.result_type(self.dtype, np.complex64) if x.dtype.kind == "c" else self.dtype
        x = np.require(x[:, None] if x.ndim == 1 else x, dtype, ["C", "A"])
        y = np.empty((self.shape[adjoint], x.shape[1]), dtype)
        # A real matrix takes a complex column as two real ones.
        with self._turn:
            held.apply(adjoint, x.view(self.dtype), y.view(self.dtype))
        return y

    def _matmat(self, x: Any) -> NDArray[Any]:
        return self._apply(False, x)

    def _rmatmat(self, x: Any) -> NDArray[Any]:
        return self._apply(True, x)

    def _matvec(self, x: Any) -> NDArray[Any]:
        return self._apply(False, x).reshape(-1)

    def _rmatvec(self, x: Any) -> NDArray[Any]:
        return self._apply(True, x).reshape(-1)

    def close(self) -> None:
        """Gives the memory and the scratch space back."""
        self._held = None

    def __enter__(self) -> Operator:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
