"""Products."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from . import _core
from ._arrays import Source
from ._call import Call, expected_bytes, is_brief
from ._checkpoints import label_of
from ._datasets import labels_of, require_same_order
from ._options import Options, Placement
from ._plan import Plan
from ._results import Out

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._linear_operator import Operator


class MatmulOptions(Options, total=False):
    out: Out


@overload
def matmul(
    a: Source, b: Source, *, dry_run: Literal[False] = False, **options: Unpack[MatmulOptions]
) -> Any: ...
@overload
def matmul(
    a: Source, b: Source, *, dry_run: Literal[True], **options: Unpack[MatmulOptions]
) -> Plan: ...
def matmul(a: Source, b: Source, *, dry_run: bool = False, **options: Unpack[MatmulOptions]) -> Any:
    """Returns a @ b, for matrices and vectors. A sparse a stays sparse; the product is dense.

    `help(outcore)` describes `out` and the other keywords.
    """
    out = options.get("out")
    call = Call("matmul", MatmulOptions, options, dry_run, [a, b, out])
    require_same_order(labels_of(a, -1), b)

    def attempt() -> Any:
        left, right = call.input("<a>", a), call.input("<b>", b)
        product = call.result("result.npy", out, expected_bytes(a, b))
        labels = {"A": label_of("<a>", a), "B": label_of("<b>", b), "output": product.label}
        call.run(
            _core.matmul,
            labels,
            a=left,
            b=right,
            out=product.output,
            is_brief=is_brief(options, a, b),
        )
        return call.take(product)

    return call.perform(attempt)


def operator(a: Source, **options: Unpack[Placement]) -> Operator:
    """Returns a as a SciPy `LinearOperator`, for `eigsh`, `lobpcg`, `svds` and the like.

    The matrix, sparse or dense, is read once, and is not needed afterwards. As much of it as the
    budget allows stays in memory, and each product reads the rest from scratch. Products are in the
    matrix's precision, unless `precision` names another. The vectors are the caller's own arrays,
    and do not count against the budget. It takes no checkpoint, trace, report or dry run.
    """
    from ._linear_operator import Operator

    return Operator(a, options)
