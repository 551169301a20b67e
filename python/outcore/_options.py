"""The keywords that all calls share, and their defaults."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _core, _progress
from ._errors import InputError
from ._messages import protect

if TYPE_CHECKING:
    from typing_extensions import Unpack

Path = str | os.PathLike[str]


class Resources(TypedDict, total=False):
    memory: str | int | None
    scratch: Path | None
    threads: int | None
    quiet: bool | None


class Defaults(Resources, total=False):
    device: str | None
    device_memory: str | int | None
    gpus: int | None
    mpi: bool | None


class Placement(Defaults, total=False):
    emulate: Path | None
    precision: Literal["single", "double", "mixed"] | None
    tile: int | None
    summary: dict[str, Any] | None


class Options(Placement, total=False):
    checkpoint: Path | None
    checkpoint_every: float | None
    trace: Path | None
    report: Path | None
    machine: Path | None
    sweep: bool


# The library takes these as text.
TEXTS = {
    "memory",
    "device_memory",
    "scratch",
    "emulate",
    "machine",
    "checkpoint",
    "trace",
    "report",
}

_defaults: dict[str, Any] = {}


class config:
    """Sets defaults for all later calls, on all threads. As a context manager it sets them for the
    length of its block.

        outcore.config(memory="2G", scratch="/scratch")
        with outcore.config(threads=1):
            ...

    It takes `memory`, `scratch`, `threads`, `quiet`, `device`, `device_memory` and `gpus`. A call's
    own keyword comes first, and None removes a default. If neither gives `memory`, the environment
    variable `OUTCORE_MEMORY` does.

    With `mpi=True`, the ranks that `mpirun` or `srun` has started share the work of every call.
    They must all make the same calls, and each gets the results.
    """

    def __init__(self, **defaults: Unpack[Defaults]) -> None:
        check_keywords("config", defaults, Defaults)
        make_session(defaults)  # A wrong value is refused now, and not by some later call.
        if defaults.get("mpi"):
            _core.count_ranks()  # MPI is started on the thread that will end it.
        self._before = {keyword: _defaults.get(keyword) for keyword in defaults}
        _defaults.update(defaults)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *failure: object) -> None:
        _defaults.update(self._before)


def with_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """It leaves out what is None."""
    layers = {"memory": os.environ.get("OUTCORE_MEMORY") or None}, _defaults.copy(), given
    return {key: value for layer in layers for key, value in layer.items() if value is not None}


def check_keywords(function: str, given: Mapping[str, Any], known: Any) -> None:
    """`known` is the function's `TypedDict`."""
    for keyword in given.keys() - known.__annotations__.keys():
        raise TypeError(f"{function}() got an unexpected keyword argument {keyword!r}")


def as_text(value: object) -> bytes:
    text = os.fsencode(value if isinstance(value, os.PathLike | bytes) else str(value))
    if b"\0" in text or not text:
        raise InputError(f"{value!r} is empty or holds a null character")
    protect(os.fsdecode(text))
    return text


def as_texts(values: Mapping[Any, object] | None) -> dict[bytes, bytes]:
    return {as_text(name): as_text(value) for name, value in (values or {}).items()}


def for_core(options: Mapping[str, Any]) -> _core.Keywords:
    keywords = dict(options)
    for keyword in TEXTS.intersection(options):
        if (value := options[keyword]) is not None:
            keywords[keyword] = as_text(int(value) if isinstance(value, float) else value)
    return _core.Keywords(keywords)


def make_session(options: Mapping[str, Any]) -> _core.Session:
    quiet = options.get("quiet")
    logs = quiet is not None and not quiet and not _progress.is_watched()
    show = None if quiet or logs else _progress.show
    return _core.Session(for_core({**options, "show": show, "logs": logs}))
