"""Time steps on a grid."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from numpy.typing import NDArray

from ._call import Call, Source
from ._options import Options, Path, pairs
from ._plan import Plan

if TYPE_CHECKING:
    from typing_extensions import Unpack

Fields = dict[str, NDArray[Any]]


class StencilOptions(Options, total=False):
    set: Mapping[str, float | str]
    inputs: Mapping[str, Source]
    out: Mapping[str, Path | None] | None
    every: int | None
    first_step: int | None
    depth: int | None


@overload
def stencil(
    program: Path, steps: int, *, dry_run: Literal[False] = False, **options: Unpack[StencilOptions]
) -> Fields: ...
@overload
def stencil(
    program: Path, steps: int, *, dry_run: Literal[True], **options: Unpack[StencilOptions]
) -> Plan: ...
def stencil(
    program: Path, steps: int, *, dry_run: bool = False, **options: Unpack[StencilOptions]
) -> Fields | Plan:
    """Takes time steps, and returns the fields by their names.

    `program` is a file in the stencil language, or its text. `set` gives its params other values,
    and `inputs` gives arrays for its inputs, fields, series and points. `out` picks the fields and
    records to keep: each name with a `.npy`, `.vti` or `.png` file, or with None to have it only
    returned. `every` also saves those files as the run goes.
    """
    with Call("stencil", StencilOptions, options, dry_run) as call:
        source = [call.program("program", program)]
        given = call.options.pop("inputs", None) or {}
        out = call.options.pop("out", None)
        flags = {
            "steps": steps,
            "set": pairs(options.get("set")),
            "in": pairs({name: call.input(name, array) for name, array in given.items()}),
        }
        if options.get("every") and (out is None or None in out.values()):
            raise TypeError("stencil() with every needs a file for each name in out")
        if out is None:
            out = dict.fromkeys(call.session.fields(call.command(source, flags)))
        paths = {name: call.output(f"{n}.npy", out[name]) for n, name in enumerate(out)}
        if dry_run:
            return call.plan(source, out=pairs(paths), **flags)
        call.run(source, out=pairs(paths), **flags)
        arrays = (name for name, path in paths.items() if os.fspath(path).lower().endswith(".npy"))
        return {name: call.result(paths[name], out[name]) for name in arrays}
