"""Volumes from CT scans."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _core
from ._arrays import Source
from ._call import Call
from ._checkpoints import label_of
from ._errors import InputError
from ._options import Options, as_text
from ._plan import Plan
from ._results import Out

if TYPE_CHECKING:
    from typing_extensions import Unpack

Slices = int | tuple[int, int] | slice | range


class ReconstructOptions(Options, total=False):
    out: Out
    method: Literal["fbp", "sirt", "cgls"] | None
    filter: Literal["ramp", "shepp-logan", "cosine", "hamming", "hann"] | None
    truncated: bool
    iterations: int | None
    size: int | None
    voxel: float | None
    slices: Slices | None
    flat: Source | None
    dark: Source | None
    flat_level: float | None
    line_integrals: bool
    remove_rings: bool
    center: float | None
    center_row: float | None
    source_distance: float | None
    detector_distance: float | None
    pixel: float | None
    angles: Source | None
    radians: bool
    arc: float | None


def spell_slices(slices: Slices | None) -> str | None:
    """As the command line does."""
    if isinstance(slices, slice | range):
        if slices.step not in (None, 1) or slices.stop is None:
            raise InputError(f"slices={slices} must have an end, and no step")
        return f"{slices.start or 0}:{slices.stop}"
    if isinstance(slices, tuple | list):
        return ":".join(map(str, slices))
    return None if slices is None else str(slices)


def open_operand(call: Call, name: str, source: Source) -> _core.Input:
    # A pattern that names a series of TIFF files is no file itself.
    if isinstance(source, str | os.PathLike) and "*" in os.path.basename(source):
        return _core.Input(as_text(source))
    return call.input(name, source)


@overload
def reconstruct(
    scan: Source, *, dry_run: Literal[False] = False, **options: Unpack[ReconstructOptions]
) -> Any: ...
@overload
def reconstruct(
    scan: Source, *, dry_run: Literal[True], **options: Unpack[ReconstructOptions]
) -> Plan: ...
def reconstruct(
    scan: Source, *, dry_run: bool = False, **options: Unpack[ReconstructOptions]
) -> Any:
    """Returns the volume (z, y, x) of a CT scan, with z along the axis, in single precision.

    `scan` is an array of the shape (views, rows, columns), a Data Exchange file, or a folder of
    TIFF files. Without `flat` or `flat_level`, and unless the file has flat fields, it holds line
    integrals. `angles` are in degrees. With `source_distance` and `detector_distance`, which are
    both from the source, the beam is a cone. `slices` is one slice, or the first and the one after
    the last. The centre of rotation is found unless `center` gives it, and
    `summary["result"]["center"]` then holds it.

    `out` may also be a folder for TIFF files, or for one slice a `.png` or `.tif` file. Its path is
    then returned. `help(outcore)` describes `out` and the keywords of all workloads, and
    `outcore reconstruct --help` the others.
    """
    out = options.get("out")
    given = {"scan": scan, **{name: options.get(name) for name in ("flat", "dark", "angles")}}
    sources = {name: each for name, each in given.items() if each is not None}
    call = Call("reconstruct", ReconstructOptions, options, dry_run, [*sources.values(), out])
    slices = spell_slices(options.get("slices"))

    def attempt() -> Any:
        inputs = {name: open_operand(call, f"<{name}>", each) for name, each in sources.items()}
        volume = call.result("volume.npy", out)
        labels = {name: label_of(f"<{name}>", each) for name, each in sources.items()}
        labels.update(SCAN=labels.pop("scan"), output=volume.label, slices=slices)
        call.run(_core.reconstruct, labels, **inputs, out=volume.output, slices=slices)
        return call.take(volume)

    return call.perform(attempt)
