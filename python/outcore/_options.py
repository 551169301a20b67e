"""Keywords, and their words on the command line."""

import os
from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from ._errors import InputError

Path = str | os.PathLike[str]


class Resources(TypedDict, total=False):
    memory: str | int | None
    scratch: Path | None
    threads: int | None


class Placement(Resources, total=False):
    device: str | None
    device_memory: str | int | None
    gpus: int | None
    emulate: Path | None
    precision: Literal["single", "double"] | None
    tile: int | None
    summary: dict[str, Any] | None


class Options(Placement, total=False):
    checkpoint: Path | None
    checkpoint_every: float | None
    trace: Path | None
    report: Path | None
    machine: Path | None
    sweep: bool
    quiet: bool


FLAGS = {
    "dry_run",
    "quiet",
    "sweep",
    "keep_unconverged",
    "directed",
    "undirected",
    "unweighted",
    "zero_edges",
}


def check_keywords(function: str, given: Mapping[str, Any], known: Any) -> None:
    """`known` is the function's `TypedDict`."""
    for keyword in given.keys() - known.__annotations__.keys():
        raise TypeError(f"{function}() got an unexpected keyword argument {keyword!r}")


def word(value: object) -> bytes:
    text = os.fsencode(value if isinstance(value, os.PathLike | bytes) else str(value))
    if b"\0" in text or not text:
        raise InputError(f"{value!r} is empty or holds a null character")
    return text


def words(options: Mapping[str, Any]) -> list[bytes]:
    """None leaves an option out, and a list repeats it."""
    found = []
    for keyword, value in options.items():
        option = b"--" + word(keyword.replace("_", "-"))
        if keyword == "directed" and value is not None and not value:
            found += [] if options.get("undirected") else [b"--undirected"]
        elif keyword in FLAGS:
            found += [option] if value else []
        elif value is not None and keyword != "summary":
            if keyword.endswith("memory") and isinstance(value, float):
                value = int(value)
            values = value if isinstance(value, list) else [value]
            found += [option + b"=" + word(each) for each in values]
    return found


def pairs(values: Mapping[str, Any] | None) -> list[bytes]:
    """For an option that is repeated, each time with NAME=VALUE."""
    return [word(name) + b"=" + word(value) for name, value in (values or {}).items()]
