"""Time steps on a grid."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _core
from ._arrays import Source
from ._call import Call
from ._checkpoints import label_of
from ._options import Options, Path, as_text, as_texts, for_core
from ._plan import Plan
from ._results import Out
from ._tiles import Runtime

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Fields(dict[str, Any]):
    """The fields and records of a run, by their names."""

    steps: int
    """How many were taken."""
    stopped: bool
    """Whether the condition of a `stop` held after the last of them."""


class StencilOptions(Options, total=False):
    set: Mapping[str, float | str]
    inputs: Mapping[str, Source]
    out: Mapping[str, Out] | Runtime | None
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
    and `inputs` gives arrays for its inputs, fields, frames, series and points. `out` picks the
    fields and records to keep. Each name has a file, a `Runtime` that keeps it, or None to have it
    only returned. `every` also saves those files as the run goes. A `.vti` or `.png` file is left
    out of what is returned. A program with `stop` may take fewer than `steps`: the result's `steps`
    and `stopped` tell.
    """
    given, out = options.get("inputs") or {}, options.get("out")
    if not isinstance(out, Mapping | Runtime | str | os.PathLike | None):
        raise TypeError("stencil() takes a dict for out, such as {'u': 'u.npy', 'trace': None}")
    targets = list(out.values()) if isinstance(out, Mapping) else [out]
    call = Call("stencil", StencilOptions, options, dry_run, [*given.values(), *targets])
    if options.get("every") and not all(isinstance(each, str | os.PathLike) for each in targets):
        raise TypeError("stencil() with every needs a file for each name in out")

    def attempt() -> Fields:
        text, label = call.text("<program>", program)
        inputs = {as_text(name): call.input(f"<{name}>", each) for name, each in given.items()}
        keywords = {"program": text, "steps": steps, "inputs": inputs}
        keywords["set"] = as_texts(options.get("set"))
        if isinstance(out, Mapping):
            wanted = out
        else:
            wanted = dict.fromkeys(_core.list_fields(call.session, for_core(keywords)), out)
        results = {name: call.result(f"{n}.npy", wanted[name]) for n, name in enumerate(wanted)}
        labels = {
            "FILE": label_of(label, label),
            "steps": steps,
            "in": {
                k: v if isinstance(v, str | os.PathLike) else f"<{k}>" for k, v in given.items()
            },
            "out": {name: result.label for name, result in results.items()},
        }
        outputs = {as_text(name): result.output for name, result in results.items()}
        report = call.run(_core.stencil, labels, **keywords, out=outputs, wants_summary=True)
        fields = Fields(
            (name, call.take(result))
            for name, result in results.items()
            if not str(result.label).lower().endswith((".vti", ".png"))
        )
        totals = report["summary"]["result"]
        fields.steps, fields.stopped = totals["steps"], totals["stopped"]
        return fields

    return call.perform(attempt)
