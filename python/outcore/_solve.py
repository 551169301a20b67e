"""Linear systems."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _core
from ._arrays import Source
from ._call import Call, expected_bytes, is_brief
from ._checkpoints import label_of
from ._datasets import labels_of, require_same_order
from ._errors import InputError
from ._options import Defaults, Options, Path, Placement, check_keywords
from ._plan import Plan
from ._results import Out

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SolveOptions(Options, total=False):
    out: Out
    method: (
        Literal["auto", "cholesky", "lu", "ldlt", "sparse", "cg", "bicgstab", "gmres", "minres"]
        | None
    )
    pivoting: Literal["auto", "partial", "tournament"] | None
    preconditioner: Literal["auto", "none", "jacobi", "ilu", "amg"] | None
    tol: float | None
    max_iterations: int | None
    restart: int | None
    x0: Source
    modes: Source
    keep_unconverged: bool


class KeepOptions(Placement, total=False):
    method: Literal["auto", "cholesky", "lu", "ldlt", "sparse"] | None
    pivoting: Literal["auto", "partial", "tournament"] | None


class FactorOptions(Options, total=False):
    method: Literal["auto", "cholesky", "lu", "ldlt", "sparse"] | None
    pivoting: Literal["auto", "partial", "tournament"] | None
    out: Path | None


@overload
def solve(
    a: Source, b: Source = None, *, dry_run: Literal[False] = False, **options: Unpack[SolveOptions]
) -> Any: ...
@overload
def solve(
    a: Source, b: Source = None, *, dry_run: Literal[True], **options: Unpack[SolveOptions]
) -> Plan: ...
def solve(
    a: Source, b: Source = None, *, dry_run: bool = False, **options: Unpack[SolveOptions]
) -> Any:
    """Returns x with a @ x = b, as `numpy.linalg.solve` does. Without b, x is all ones.

    The path of a factor file, from `factor`, may stand for a.

    For a dense matrix, `method` is by default Cholesky or LU, whichever suits. For a sparse one it
    is sparse factors or an iteration, whichever is predicted to be faster. The iterative methods
    take `preconditioner`, `tol`, `max_iterations`, `restart`, `x0`, `modes` and `keep_unconverged`.
    `help(outcore)` describes `out` and the other keywords.

    Raises `SolveError`, a `numpy.linalg.LinAlgError`, if there is no solution to be had.
    """
    out, x0, modes = options.get("out"), options.get("x0"), options.get("modes")
    call = Call("solve", SolveOptions, options, dry_run, [a, b, x0, modes, out])
    require_same_order(labels_of(a, 0), b)
    operands = {"b": b, "x0": x0, "modes": modes}
    given = {role: each for role, each in operands.items() if each is not None}

    def attempt() -> Any:
        inputs = {role: call.input(f"<{role}>", each) for role, each in {"a": a, **given}.items()}
        x = call.result("result.npy", out, expected_bytes(b, b))
        labels = {"A": label_of("<a>", a), "output": x.label}
        if b is not None:
            labels["B"] = label_of("<b>", b)
        if x0 is not None:
            labels["x0"] = x0 if isinstance(x0, str | os.PathLike) else "<x0>"
        if modes is not None:
            labels["modes"] = label_of("<modes>", modes)
        call.run(_core.solve, labels, **inputs, out=x.output, is_brief=is_brief(options, a, b))
        return call.take(x)

    return call.perform(attempt)


class Factors:
    """A matrix in its factors, from `factor`.

    They lie in their file, or else on scratch until they are closed or collected.
    """

    method: str
    """`cholesky`, `lu`, `ldlt` or `sparse`."""
    log_abs_det: float
    det_sign: complex
    rcond: float
    """An estimate of the reciprocal of the condition number. Sparse factors give an upper bound."""

    def __init__(self, a: Source, options: Mapping[str, Any]) -> None:
        call = Call("factor", KeepOptions, options, False, [a])

        def attempt() -> Any:
            keywords = {"command": "solve", "keeps_runtime": True, "wants_summary": True}
            return call.run(_core.factor, {}, a=call.input("<a>", a), **keywords)

        report: Any = call.perform(attempt)
        result = report["summary"]["result"]
        self._labels = labels_of(a, 0)
        self._turn = threading.Lock()
        self._open: tuple[Call, _core.Factors] | None = call, report["factors"]
        self.method, self.log_abs_det, self.rcond = map(
            result.get, ("method", "log_abs_det", "rcond")
        )
        sign = result["det_sign"]
        self.det_sign = complex(*sign) if isinstance(sign, list) else sign

    def solve(self, b: Source, *, out: Out = None) -> Any:
        """Returns x with a @ x = b, in the factors' type. Each call reads them, in its turn."""
        if self._open is None:
            raise InputError("these factors have been closed")
        call, factors = self._open
        require_same_order(self._labels, b)

        def attempt() -> Any:
            right, x = call.input("<b>", b), call.result("x.npy", out, expected_bytes(b, b))
            call.run_beside_inputs(lambda: factors.solve(right, x.output))
            call.leave_room(call.budget)
            return call.take(x)

        with self._turn:
            return call.perform(attempt)

    def close(self) -> None:
        """Gives the scratch space back, or closes the file."""
        self._open = None

    def __enter__(self) -> Factors:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def write_factors(a: Source, path: Path, options: FactorOptions, dry_run: bool) -> Plan | None:
    call = Call("factor", FactorOptions, options, dry_run, [a])

    def attempt() -> None:
        source = call.input("<a>", a)
        call.refuse_as_output(path)
        labels = {"A": label_of("<a>", a), "output": path}
        call.run(_core.factor_to_file, labels, a=source, out=os.fsencode(path))

    return call.perform(attempt)


@overload
def factor(
    a: Source, *, dry_run: Literal[False] = False, **options: Unpack[FactorOptions]
) -> Factors: ...
@overload
def factor(a: Source, *, dry_run: Literal[True], **options: Unpack[FactorOptions]) -> Plan: ...
def factor(a: Source, *, dry_run: bool = False, **options: Unpack[FactorOptions]) -> Factors | Plan:
    """Factors a, for many solves. Once this returns, a is no longer needed.

    With `out`, the factors go to a file of that name, which outlasts the process. Its path then
    stands for a, both in `solve` and here, with any budget. Only with `out` does it take a
    checkpoint, a trace or a report.
    """
    if (out := options.get("out")) is not None:
        if not isinstance(out, str | os.PathLike):
            raise TypeError(f"out names a file, and takes no {type(out).__name__}")
        if (planned := write_factors(a, out, options, dry_run)) is not None:
            return planned
        shared = Defaults.__annotations__.keys() | {"tile", "emulate"}
        factors = Factors(out, {key: value for key, value in options.items() if key in shared})
        factors._labels = labels_of(a, 0)
        return factors
    options.pop("out", None)
    if not dry_run:
        return Factors(a, options)
    check_keywords("factor", options, KeepOptions)
    # A solve would iterate on a large sparse matrix.
    if hasattr(a, "tocoo") and options.get("method") in (None, "auto"):
        options["method"] = "lu" if options.get("precision") == "mixed" else "sparse"
    plan: Plan = solve(a, dry_run=True, **options)
    return plan
