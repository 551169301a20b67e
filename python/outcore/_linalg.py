"""Linear systems and products."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any, Literal, overload

from numpy.typing import NDArray

from . import _core
from ._blas import blas_threads
from ._call import (
    Call,
    Files,
    Source,
    array_from,
    open_result,
    open_session,
    read_summary,
    require_npy,
    room_for_results,
)
from ._datasets import labels_of, require_same_order
from ._errors import InputError
from ._options import Options, Path, Placement, check_keywords, word
from ._plan import Plan

if TYPE_CHECKING:
    from typing_extensions import Unpack


class MatmulOptions(Options, total=False):
    out: Path | None


class SolveOptions(MatmulOptions, total=False):
    method: Literal["auto", "cholesky", "lu", "cg", "bicgstab", "gmres"] | None
    preconditioner: Literal["none", "jacobi", "ilu"] | None
    tol: float | None
    max_iterations: int | None
    restart: int | None
    x0: Source
    keep_unconverged: bool


class FactorOptions(Placement, total=False):
    method: Literal["auto", "cholesky", "lu"] | None


@overload
def solve(
    a: Source, b: Source = None, *, dry_run: Literal[False] = False, **options: Unpack[SolveOptions]
) -> NDArray[Any]: ...
@overload
def solve(
    a: Source, b: Source = None, *, dry_run: Literal[True], **options: Unpack[SolveOptions]
) -> Plan: ...
def solve(
    a: Source, b: Source = None, *, dry_run: bool = False, **options: Unpack[SolveOptions]
) -> NDArray[Any] | Plan:
    """Returns x with a @ x = b, as `numpy.linalg.solve` does. Without b, x is all ones.

    `method` is by default Cholesky or LU, whichever suits, and iterative for a sparse matrix of an
    order above 20,000. The iterative ones take `preconditioner`, `tol`, `max_iterations`,
    `restart`, `x0` and `keep_unconverged`. With `out`, x goes to that `.npy` file, and a read-only
    memmap of it is returned. `help(outcore)` lists the other keywords.

    Raises `SolveError`, a `numpy.linalg.LinAlgError`, if there is no solution to be had.
    """
    with Call("solve", SolveOptions, options, dry_run) as call:
        require_same_order(labels_of(a, 0), b)
        inputs = [call.input("a", a), *([] if b is None else [call.input("b", b)])]
        x0 = options.get("x0")
        return array_from(call, inputs, x0=None if x0 is None else call.input("x0", x0))


@overload
def matmul(
    a: Source, b: Source, *, dry_run: Literal[False] = False, **options: Unpack[MatmulOptions]
) -> NDArray[Any]: ...
@overload
def matmul(
    a: Source, b: Source, *, dry_run: Literal[True], **options: Unpack[MatmulOptions]
) -> Plan: ...
def matmul(
    a: Source, b: Source, *, dry_run: bool = False, **options: Unpack[MatmulOptions]
) -> NDArray[Any] | Plan:
    """Returns a @ b, for matrices and vectors. A sparse a stays sparse; the product is dense.

    With `out`, it goes to that `.npy` file, and a read-only memmap of it is returned.
    """
    with Call("matmul", MatmulOptions, options, dry_run) as call:
        require_same_order(labels_of(a, -1), b)
        return array_from(call, [call.input("a", a), call.input("b", b)])


class Factors:
    """A matrix in its factors, from `factor`. They lie on scratch until closed or collected."""

    method: str
    """`cholesky` or `lu`."""
    log_abs_det: float
    det_sign: complex
    rcond: float
    """An estimate of the reciprocal of the condition number, in the 1-norm."""

    def __init__(self, a: Source, options: FactorOptions) -> None:
        session = open_session(options)
        with Files(session) as files, blas_threads():
            factors = _core.Factors(session, files.input("a", a))
        result = read_summary(factors.summary(), options)["result"]
        self._labels = labels_of(a, 0)
        self._turn = threading.Lock()
        self._open: tuple[_core.Session, _core.Factors] | None = session, factors
        self.method, self.log_abs_det, self.rcond = map(
            result.get, ("method", "log_abs_det", "rcond")
        )
        sign = result["det_sign"]
        self.det_sign = complex(*sign) if isinstance(sign, list) else sign

    def solve(self, b: Source, *, out: Path | None = None) -> NDArray[Any]:
        """Returns x with a @ x = b, in the factors' type. Each call reads them, in its turn."""
        if self._open is None:
            raise InputError("these factors have been closed")
        session, factors = self._open
        require_npy(out)
        require_same_order(self._labels, b)
        with self._turn, Files(session) as files, blas_threads():
            name, path = files.input("b", b), files.output("x.npy", out)
            factors.solve(name, word(path))
            return open_result(path, out is not None, room_for_results(session))

    def close(self) -> None:
        """Gives the scratch space back."""
        self._open = None

    def __enter__(self) -> Factors:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


@overload
def factor(
    a: Source, *, dry_run: Literal[False] = False, **options: Unpack[FactorOptions]
) -> Factors: ...
@overload
def factor(a: Source, *, dry_run: Literal[True], **options: Unpack[FactorOptions]) -> Plan: ...
def factor(a: Source, *, dry_run: bool = False, **options: Unpack[FactorOptions]) -> Factors | Plan:
    """Factors a by Cholesky or LU, for many solves. A sparse matrix is factored as a dense one.

    Once this returns, a is no longer needed. It takes no checkpoint, trace or report.
    """
    check_keywords("factor", options, FactorOptions)
    if not dry_run:
        return Factors(a, options)
    with Call("solve", FactorOptions, options, True) as call:
        is_chosen = options.get("method") not in (None, "auto")
        inputs = [call.input("a", a)]
        return (
            call.plan(inputs)
            if is_chosen or not hasattr(a, "tocoo")
            else call.plan(inputs, method="lu")
        )
