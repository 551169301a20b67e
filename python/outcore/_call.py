"""One call of a workload: its inputs, its command line, and its results."""

import contextlib
import inspect
import json
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._blas import blas_threads
from ._errors import InputError
from ._lending import Piece, as_npy, as_npz
from ._options import Path, check_keywords, word, words
from ._plan import Plan
from ._staging import stage

Source = Any  # A path, an array, a sparse matrix or a dataset.


def open_session(options: Mapping[str, Any], check: bool = False) -> _core.Session:
    return _core.Session([b"solve", *words(options), b"unused"], check)


def room_for_results(session: _core.Session) -> int:
    """The budget, less the code and the buffers that stay in the process after a run."""
    return max(session.budget() - (16 << 20), 1 << 20)


def is_dataset(source: Any) -> bool:
    has_elements = isinstance(getattr(source, "dtype", None), np.dtype | str)
    is_sliced = (
        has_elements and bool(getattr(source, "shape", ())) and hasattr(source, "__getitem__")
    )
    return is_sliced and not isinstance(source, np.ndarray)


def read_summary(text: bytes, options: Mapping[str, Any]) -> dict[str, Any]:
    """Also voices its warnings, as from the caller's line."""
    summary: dict[str, Any] = json.loads(text)
    if options.get("summary") is not None:
        options["summary"].clear()
        options["summary"].update(summary)
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in summary["warnings"]:
        warnings.warn(message, RuntimeWarning, stacklevel=level)
    return summary


class Files(contextlib.ExitStack):
    """Gives inputs and results the names by which a session knows them, until it is closed."""

    def __init__(self, session: _core.Session, dry_run: bool = False) -> None:
        super().__init__()
        self.session = session
        self.dry_run = dry_run
        self.folder: str | None = None

    def temporary(self, name: str) -> str:
        if self.folder is None:
            scratch = os.fsdecode(self.session.scratch())
            self.folder = self.enter_context(tempfile.TemporaryDirectory("", "outcore-", scratch))
        return os.path.join(self.folder, name)

    def lend(self, name: str, pieces: list[Piece]) -> bytes:
        self.session.lend(word(name), pieces)
        self.callback(self.session.take_back, word(name))
        return word(name)

    def input(self, role: str, source: Source) -> bytes:
        name = f"<{role}>"
        if isinstance(source, str | os.PathLike):
            if not self.dry_run:  # That also takes descriptions.
                os.stat(source)
            return word(source)
        if hasattr(source, "tocoo"):
            return self.lend(name, as_npz(name, source))
        if np.ma.is_masked(source):
            raise InputError(f"{name}: it has masked elements; give them values with filled()")
        if not is_dataset(source):
            return self.lend(name, as_npy(name, np.asarray(source)))
        if self.dry_run:
            return self.input(role, np.broadcast_to(np.zeros((), source.dtype), source.shape))
        path = self.temporary(name.replace("/", "_"))
        stage(name, source, path, self.session.budget())
        return word(path)

    def program(self, role: str, source: Path) -> bytes:
        """Text with a line end or a semicolon is the program itself."""
        if isinstance(source, str) and ("\n" in source or ";" in source):
            return self.lend(f"<{role}>", [(source.encode(), None)])
        os.stat(source)
        return word(source)


class Call(Files):
    def __init__(self, name: str, known: Any, options: Mapping[str, Any], dry_run: bool) -> None:
        check_keywords(name, options, known)
        for keyword in "machine", "sweep":
            if options.get(keyword) and not dry_run:
                raise InputError(f"{keyword} needs dry_run=True")
        elsewhere = options.get("machine") is not None
        budget = {"memory": None if elsewhere else options.get("memory")}
        session = open_session({**budget, "scratch": options.get("scratch"), "device": "cpu"})
        super().__init__(session, dry_run)
        self.name = name
        self.options = {"quiet": True, **options, "dry_run": dry_run}
        self.room = room_for_results(session)

    def output(self, name: str, given: Path | None) -> Path:
        """Where a result goes. A resumed run must name the same file."""
        if given is not None:
            return as_path(given)
        if self.options.get("checkpoint") is None or self.dry_run:
            return self.temporary(name)
        os.makedirs(self.options["checkpoint"], exist_ok=True)
        path = os.path.join(self.options["checkpoint"], f"outcore-result-{name}")
        self.callback(remove_if_there, path)
        return path

    def command(self, inputs: Sequence[bytes], options: Mapping[str, Any]) -> list[bytes]:
        name, *algorithm = map(word, self.name.split("."))
        return [name, *algorithm, *words({**self.options, **options}), *map(as_operand, inputs)]

    def run(self, inputs: Sequence[bytes], **options: Any) -> dict[str, Any]:
        title = (
            f"outcore.{self.name}({', '.join(name.decode(errors='replace') for name in inputs)})"
        )
        with blas_threads():
            summary = self.session.run(self.command(inputs, options), title)
        return read_summary(summary, self.options)

    def plan(self, inputs: Sequence[bytes], **options: Any) -> Plan:
        page = self.options.get("report") or self.temporary("plan.html")
        summary = self.run(inputs, **options, report=page)
        memory, traffic = summary["memory"], summary["traffic"]
        with open(page, encoding="utf-8", errors="replace") as file:
            return Plan(
                summary["time"]["predicted_s"],
                summary["tasks"],
                memory["peak_bytes"],
                memory["scratch_bytes"],
                traffic["disk_read_bytes"],
                traffic["disk_write_bytes"],
                file.read(),
            )

    def result(self, path: Path, given: Path | None) -> NDArray[Any]:
        array = open_result(path, given is not None, self.room)
        self.room -= 0 if isinstance(array, np.memmap) else array.nbytes
        return array


def array_from(call: Call, inputs: list[bytes], **options: Any) -> NDArray[Any] | Plan:
    """For a command with one `.npy` output, which the keyword `out` may name."""
    out = call.options.pop("out", None)
    require_npy(out)
    path = call.output("result.npy", out)
    if call.dry_run:
        return call.plan(inputs, output=path, **options)
    call.run(inputs, output=path, **options)
    return call.result(path, out)


def as_operand(name: bytes) -> bytes:
    """So that a file's name is not taken for an option or a list."""
    return b"./" + name if name.startswith((b"-", b"[", b"+")) else name


def remove_if_there(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def as_path(out: Any) -> Path:
    if not isinstance(out, str | os.PathLike):
        raise TypeError(f"out names a file, and takes no {type(out).__name__}")
    return out


def require_npy(path: Path | None) -> None:
    if path is not None and not os.fspath(as_path(path)).lower().endswith(".npy"):
        raise InputError(f"{path}: the name of this output must end in .npy")


def open_result(path: Path, is_callers: bool, room: int) -> NDArray[Any]:
    """The caller's own file is mapped, for reading. Another is mapped only if it is too large."""
    fits = os.path.getsize(path) <= room
    array: NDArray[Any] = np.load(path, "r" if is_callers else None if fits else "r+")
    return array
