"""One call of a workload: its operands, its run, and its results."""

import contextlib
import importlib
import inspect
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from . import _core, _idle, _kept
from ._arrays import MIB, Source
from ._blas import blas_threads
from ._checkpoints import identity_of, label_of, write_sparse
from ._errors import BudgetError, Error, InputError
from ._inputs import Inputs
from ._messages import in_python
from ._options import Defaults, Path, as_text, check_keywords, for_core, make_session, with_defaults
from ._plan import Plan, add_to_summary
from ._reading import WiderSlice
from ._results import KeptArray, NamedFile, NewArray, Out, PassingFile, Result, room_for_results
from ._tiles import Array, Runtime

T = TypeVar("T")
Report = dict[str, Any]

# A runtime has these already, or cannot take them afterwards.
OF_RUNTIMES = "memory scratch threads device device_memory gpus mpi emulate machine checkpoint"

# NumPy would import these during a call. A child forked in mid-import would wait for its end.
for module in "numpy.ma", "gzip":
    importlib.import_module(module)


def is_ours(package: str | None) -> bool:
    return package is not None and package.partition(".")[0] == __package__


def warn(message: str) -> None:
    """As from the caller's line."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and is_ours(frame.f_globals.get("__package__")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def runtime_among(operands: Iterable[object]) -> Runtime | None:
    """That of the first operand that is a runtime, or an array of one."""
    for each in operands:
        if isinstance(each, Array | Runtime):
            return each._runtime if isinstance(each, Array) else each
    return None


def is_brief(options: Mapping[str, Any], *operands: Source) -> bool:
    """Whether a direct solve or a product is sure to end within milliseconds."""
    arrays = [each for each in operands if each is not None]
    is_small = all(type(each) is np.ndarray and sum(each.shape) <= 256 for each in arrays)
    return is_small and options.keys() <= Defaults.__annotations__.keys() - {"device", "gpus"}


def expected_bytes(rows: Source, columns: Source) -> int:
    """A bound on a result with the rows of one operand and the columns of another, or else 0."""
    shapes = [getattr(each, "shape", None) for each in (rows, columns)]
    if not shapes[0] or not shapes[1]:
        return 0
    is_real = all(getattr(getattr(x, "dtype", None), "kind", "f") != "c" for x in (rows, columns))
    return int(shapes[0][0] * (shapes[1][1] if len(shapes[1]) > 1 else 1) * (8 if is_real else 16))


class Call(Inputs):
    blas_count: int | None = None
    """The threads of the BLAS libraries during the work, if its tasks may call Python."""

    def __init__(
        self,
        name: str,
        known: Any,
        options: Mapping[str, Any],
        dry_run: bool,
        operands: Iterable[object] = (),
    ) -> None:
        """`known` is the function's `TypedDict`. If one of `operands` belongs to a runtime, the
        call runs there."""
        check_keywords(name, options, known)
        for keyword in "machine", "sweep":
            if options.get(keyword) and not dry_run:
                raise InputError(f"{keyword} needs dry_run=True")
        if options.get("checkpoint_every") is not None and options.get("checkpoint") is None:
            raise InputError("checkpoint_every needs checkpoint")
        given = with_defaults(options)
        self.runtime = runtime_among(operands)
        for keyword in OF_RUNTIMES.split() if self.runtime else ():
            if options.get(keyword) is not None:
                raise InputError(
                    f"{name}() runs on the runtime of its arrays, and takes no {keyword}"
                )
        super().__init__(self.runtime._session if self.runtime else make_session(given))
        self.name, self.options, self.dry_run = name, given, dry_run
        self.has_checkpoints = "checkpoint" in self.options and not dry_run
        # A checkpoint knows a dataset by its values, wherever they are stored.
        self.reads_stores = not self.has_checkpoints
        self.is_capped = "memory" in self.options or self.runtime is not None
        self.is_as_stored = False
        """Whether the inputs are given in the form by which a checkpoint of 0.1.0 knows them."""
        self._start()

    def _start(self) -> None:
        self._names: list[str] = []
        self._results_bytes = 0
        """What the budget holds for results, beyond the MiB that it always does."""
        self._admitted_bytes = self._room = 0
        self._passing_files: list[str] = []
        self._plan: Plan | None = None

    def perform(self, attempt: Callable[[], T]) -> T | Plan:
        """`attempt` names the operands, calls `run`, and takes the results. Some failures that come
        before any work show a better way, and it is then called again."""
        self.is_sparing, self.types, self.files = False, {}, []
        while True:
            try:
                value = attempt()
                return self._plan or value
            except Error as error:
                if not self._learn_from(error):
                    raise
            finally:
                self.close()

    def _learn_from(self, error: Error) -> bool:
        """Returns whether another attempt may succeed."""
        if isinstance(error, WiderSlice):
            self.types.update({each.reader.name: each.reader.dtype for each in self.readings})
            return True
        if isinstance(error, BudgetError) and not self.is_sparing:
            self.is_sparing = bool(self.in_place or self._results_bytes or self.files)
            return self.is_sparing
        if self.has_checkpoints and not self.is_as_stored and "is of other inputs" in str(error):
            self.is_as_stored = True
            return True
        return False

    def close(self) -> None:
        super().close()
        for path in self._passing_files:
            with contextlib.suppress(FileNotFoundError):
                os.remove(path)
        self._start()

    def input(self, name: str, source: Source) -> _core.Input:
        self._names.append(os.fspath(label_of(name, source)))
        if isinstance(source, Array):
            source._require_contents()
        if self.is_as_stored and hasattr(source, "tocoo"):
            write_sparse(source, path := self.temporary(name))
            source = path
        return super().input(name, source)

    def text(self, name: str, source: Path) -> tuple[_core.TextInput, Any]:
        """A program and its label. Text with a line end or a semicolon is the program itself."""
        if isinstance(source, str) and ("\n" in source or ";" in source):
            self._names.append(name)
            return _core.TextInput.of(name, source.encode()), name
        os.stat(source)
        self._names.append(os.fspath(source))
        return _core.TextInput(as_text(source)), source

    def result(self, name: str, out: Out, expected: int = 0) -> Result:
        """Where an array of `expected` bytes, if those are known, goes. The inputs come first."""
        if isinstance(out, Runtime):
            if out is not self.runtime:
                raise InputError("out names another runtime than that of the inputs")
            return self._hold(KeptArray(out))
        if out is not None:
            if not isinstance(out, str | os.PathLike):
                raise TypeError(f"out names a file or a Runtime, and takes no {type(out).__name__}")
            self.refuse_as_output(out)
            return NamedFile(out)
        if self.has_checkpoints:
            # A checkpoint would have to keep all of a result that goes to memory.
            os.makedirs(self.options["checkpoint"], exist_ok=True)
            self._passing_files.append(path := self.path_in_checkpoint(name))
            return PassingFile(path)
        if expected > MIB and self.is_capped and not self.is_sparing:
            self._results_bytes += expected if expected <= self.budget // 4 else 0
        return self._hold(NewArray(self.session, self._admit))

    def _hold(self, result: Result) -> Result:
        self.held.append(result)
        return result

    def path_in_checkpoint(self, name: str) -> str:
        return os.path.join(self.options.get("checkpoint", ""), f"outcore-result-{name}")

    def _admit(self, size: int, budget: int) -> bool:
        # The default budget leaves a fifth of the memory free.
        room = MIB + self._results_bytes if self.is_capped else max(MIB, budget // 8)
        is_admitted = self._admitted_bytes + size <= room
        self._admitted_bytes += size if is_admitted else 0
        return is_admitted

    def take(self, result: Result, is_always_loaded: bool = False) -> Any:
        if self.dry_run:
            return None
        array = result.take(sys.maxsize if is_always_loaded else self._room)
        self._room -= array.nbytes if type(array) is np.ndarray else 0
        return array

    def run(
        self,
        workload: Callable[[_core.Session, _core.Keywords], Report],
        labels: Mapping[str, Any],
        **keywords: Any,
    ) -> Report:
        """`labels` are what a checkpoint knows the operands by. `keywords` replace the caller's."""
        options = self.options
        keywords = {
            "command": self.name.partition(".")[0],
            "title": f"outcore.{self.name}({', '.join(self._names)})".encode(errors="replace"),
            "wants_summary": self.dry_run or "summary" in options,
            **options,
            **keywords,
            "dry_run": self.dry_run,
            "is_brief": keywords.get("is_brief") and not self.readings,
        }
        for keyword in options.keys() & {"trace", "report"}:
            self.refuse_as_output(options[keyword])
        if self.has_checkpoints:
            own = {key: options[key] for key in options.keys() - {"out", "inputs", "summary"}}
            keywords["identity"] = identity_of({**own, **labels})
        if self.dry_run:
            keywords["report"] = options.get("report") or self.temporary("plan.html")
            keywords["is_report_unasked"] = not options.get("report") and not options.get("trace")
        report = self.run_beside_inputs(lambda: workload(self.session, for_core(keywords)))
        messages = [each for reading in self.readings for each in reading.reader.doubts]
        messages += map(in_python, report["warnings"])
        if report["summary"]:
            report["summary"] = {**json.loads(report["summary"]), "warnings": messages}
            for plan in self.earlier_plans:
                add_to_summary(report["summary"], plan)
        if "summary" in options:
            options["summary"].clear()
            options["summary"].update(report["summary"])
        if self.dry_run:
            self._plan = self._plan_from(report["summary"], keywords["report"])
        self.leave_room(report["budget"])
        for message in messages:
            warn(message)
        return report

    def leave_room(self, budget: int) -> None:
        """For the results that have passed through files. A `Runtime` keeps its memory."""
        self._room = MIB if self.runtime else room_for_results(budget) - self.kept_bytes()

    def run_beside_inputs(self, work: Callable[[], T]) -> T:
        """The engine gets what the datasets and the results leave of the budget."""
        _idle.make_way_for()
        short = self.shortest() if "machine" not in self.options else None
        reserved = self.reading_bytes() + self._results_bytes + _kept.count_bytes()
        # With all of the budget taken, the engine only names the least that it needs beside that.
        self.session.reserve(reserved + (self.budget if short else 0))
        try:
            with self.being_read(), blas_threads(self.blas_count):
                return work()
        except Error as error:
            least = error.least_memory if isinstance(error, BudgetError) else 0
            if short:
                least = max(least - self.budget, self.least_bytes(short))
                raise short.refusal(self.budget, least) from None
            has_caches = any(each.kept_bytes for each in self.readings)
            if self.is_sparing and has_caches and least > self.budget:
                largest = max(self.readings, key=lambda each: each.kept_bytes)
                raise largest.refusal(self.budget, least) from None
            raise
        finally:
            self.session.reserve(0)

    def _plan_from(self, summary: Report, page: Path) -> Plan:
        memory, traffic = summary["memory"], summary["traffic"]
        with open(page, encoding="utf-8", errors="replace") as file:
            return Plan(
                summary["time"]["predicted_s"],
                summary["tasks"],
                max([memory["peak_bytes"], *(each.peak_bytes for each in self.readings)]),
                memory["scratch_bytes"],
                traffic["disk_read_bytes"],
                traffic["disk_write_bytes"],
                file.read(),
                tuple(
                    (point["budget_bytes"], point["predicted_s"])
                    for point in summary.get("sweep", ())
                    if point["predicted_s"] is not None
                ),
            )
