"""One call of a workload: its inputs, its command line, and its results."""

import contextlib
import importlib
import inspect
import json
import os
import shutil
import warnings
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._blas import blas_threads
from ._datasets import Reader, as_array, is_dataset
from ._errors import BudgetError, Error, InputError
from ._lending import Piece, as_npy, as_npz, mapped_file
from ._options import Path, check_keywords, word, words
from ._plan import Plan
from ._staging import Staging

Source = Any  # A path, an array, a sparse matrix or a dataset.

# NumPy would import these during a call. A child forked in mid-import would wait for its end.
for module in "numpy.ma", "gzip":
    importlib.import_module(module)


def open_session(options: Mapping[str, Any], check: bool = False) -> _core.Session:
    return _core.Session([b"solve", *words(options), b"unused"], check)


def room_for_results(session: _core.Session) -> int:
    """The budget, less the code and the buffers that stay in the process after a run."""
    return max(session.budget() - (16 << 20), 1 << 20)


def resident_bytes() -> int:
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def remove_folder(folder: str, owner: int) -> None:
    """A forked child leaves its parent's files alone."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def refuse_input_as_output(path: Path, inputs: Sequence[str]) -> None:
    for each in inputs:
        if os.path.exists(path) and os.path.exists(each) and os.path.samefile(path, each):
            raise InputError(f"{path}: the output is one of the inputs, which are never changed")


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
        self.mapped: list[str] = []
        """The files of the inputs that are memmaps. The engine knows only their memory."""
        self.kept_bytes = 0
        """What the datasets' libraries go on holding once they are read."""

    def temporary(self, name: str) -> str:
        if self.folder is None:
            # `tempfile` takes a lock, which a forked child might inherit.
            scratch = os.path.abspath(os.fsdecode(self.session.scratch()))
            self.folder = os.path.join(scratch, f"outcore-{os.urandom(8).hex()}")
            os.mkdir(self.folder, 0o700)
            self.callback(weakref.finalize(self, remove_folder, self.folder, os.getpid()))
        return os.path.join(self.folder, name)

    def output(self, name: str, given: Path | None) -> Path:
        """Where a result goes. The inputs must have been named."""
        if given is None:
            return self.temporary(name)
        refuse_input_as_output(as_path(given), self.mapped)
        return given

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
        if hasattr(source, "tocoo") and not is_dataset(source):
            return self.lend(name, as_npz(name, source))
        if isinstance(getattr(source, "_matrix", None), _core.Matrix):
            raise InputError(f"{name}: a tiled array is no input; save it, or give its to_numpy()")
        source = as_array(source)
        reader = Reader(name, source) if is_dataset(source) else None
        array = reader.source if reader else source
        if isinstance(array, np.ndarray) and (path := mapped_file(array)):
            self.mapped.append(path)
        if reader is None:
            return self.lend(name, as_npy(name, source))
        staging = Staging(reader, self.session.budget(), self.kept_bytes)
        self.kept_bytes = staging.kept_bytes
        return self.stage(staging)

    def stage(self, staging: Staging) -> bytes:
        if staging.least_bytes > staging.budget:
            raise staging.refusal()
        # The blocks of earlier runs may fill the budget. They are at most all that is resident.
        if resident_bytes() + staging.peak_bytes > staging.budget:
            self.session.spill()
        path = self.temporary(staging.reader.name.replace("/", "_"))
        staging.write(path)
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
        self.stagings: list[Staging] = []

    def stage(self, staging: Staging) -> bytes:
        """If the budget is too small, `run` refuses, since it can tell what all the call needs."""
        self.stagings.append(staging)
        if self.dry_run or any(each.least_bytes > each.budget for each in self.stagings):
            name = staging.reader.name
            return self.lend(name, as_npy(name, staging.placeholder()))
        path, name = super().stage(staging), staging.reader.name
        if self.options.get("checkpoint") is None:
            return path
        # A resumed run must name the same inputs, and a temporary file's name differs.
        return self.lend(name, as_npy(name, np.load(os.fsdecode(path), "r")))

    def run_beside_datasets(
        self, inputs: Sequence[bytes], options: Mapping[str, Any], title: str
    ) -> bytes:
        """The engine gets what their libraries leave of the budget."""
        largest = max(self.stagings, key=lambda each: each.least_bytes)
        is_short = largest.least_bytes > largest.budget
        # No run fits in a MiB, so with that the engine only names its own least.
        memory = 1 << 20 if is_short else largest.budget - self.kept_bytes
        try:
            return self.session.run(self.command(inputs, {**options, "memory": memory}), title)
        except BudgetError as error:
            if not is_short and (not self.kept_bytes or error.least_memory <= memory):
                raise
            raise largest.refusal(error.least_memory + self.kept_bytes) from None
        except Error:
            if not is_short:
                raise
            raise largest.refusal() from None

    def output(self, name: str, given: Path | None) -> Path:
        """A resumed run must name the same file."""
        if given is not None or self.options.get("checkpoint") is None or self.dry_run:
            return super().output(name, given)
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
            if self.stagings and self.options.get("machine") is None:
                summary = self.run_beside_datasets(inputs, options, title)
            else:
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
                max(
                    [
                        memory["peak_bytes"] + self.kept_bytes,
                        *(each.peak_bytes for each in self.stagings),
                    ]
                ),
                memory["scratch_bytes"],
                traffic["disk_read_bytes"],
                traffic["disk_write_bytes"],
                file.read(),
            )

    def result(self, path: Path, given: Path | None) -> NDArray[Any]:
        array = open_result(path, given is not None, self.room - self.kept_bytes)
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
