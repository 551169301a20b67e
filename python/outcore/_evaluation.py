"""Computes expressions: into NumPy's arrays, into files, or into values that are kept."""

import mmap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core, _kept
from ._arrays import MIB, shared_mapping
from ._call import Call
from ._checkpoints import label_of
from ._core import Expression
from ._datasets import Reader
from ._inputs import Inputs
from ._options import Defaults, Options, Path, as_text
from ._origins import Origin, from_nameless, from_own, is_raw
from ._plan import Plan
from ._reading import pieces_of
from ._results import NewArray, Result

T = TypeVar("T")


def bytes_in(value: Expression) -> int:
    return value.size * value.dtype.itemsize


def at_hand(value: Expression, options: Mapping[str, Any]) -> NDArray[Any] | None:
    """Its elements, if it is small and in memory, and no account of a run is asked for."""
    is_plain = options.keys() <= Defaults.__annotations__.keys()
    return value.elements() if is_plain and bytes_in(value) <= MIB else None


class Evaluation(Call):
    blas_count = 1

    def __init__(self, name: str, options: Mapping[str, Any], dry_run: bool = False) -> None:
        super().__init__(name, Options, options, dry_run)
        self.budget = _kept.budget_for(options)
        self._unplanned: Sequence[Expression] = ()

    def _copy(self, reader: Reader) -> _core.Input:
        """Copying a dataset is work, so a budget that is too small anyway is refused before it."""
        values, self._unplanned = self._unplanned, ()
        if values and not self.dry_run:
            shaping = self.options.keys() & {*Defaults.__annotations__, "tile"}
            plan_for(values, {key: self.options[key] for key in shaping})
        return super()._copy(reader)

    def evaluate(
        self,
        values: Sequence[Expression],
        make_result: Callable[[int], Result],
        take: Callable[[int, Result], T],
    ) -> Any:
        """Returns what `take` makes of each value's result, or in a dry run the plan."""

        def attempt() -> list[T]:
            # A computation may replace parts of an expression, and so drop an origin.
            self.held.append(origins := _core.lazy_origins(values))
            inputs = {id(origin): origin(self) for origin in origins}
            results = [self._hold(make_result(n)) for n in range(len(values))]
            pairs = [
                (
                    value,
                    each.target_for(value, self.budget)
                    if isinstance(each, NewArray)
                    else each.output,
                )
                for value, each in zip(values, results, strict=True)
            ]
            labels = {"output": [label_of("", each.label) for each in results]}
            self.run(_core.lazy_compute, labels, inputs=inputs, assignments=pairs)
            self.options.get("summary", {}).pop("result", None)  # That describes one matrix.
            return [] if self.dry_run else [take(n, each) for n, each in enumerate(results)]

        self._unplanned = values
        return self.perform(attempt)

    def to_arrays(self, values: Sequence[Expression]) -> Any:
        return self.evaluate(
            values,
            lambda n: self.result(f"{n}.npy", None, bytes_in(values[n])),
            lambda _, result: self.take(result),
        )

    def to_files(
        self, values: Sequence[Expression], files: Sequence[tuple[Path, _core.Output]]
    ) -> Any:
        def make_result(n: int) -> Result:
            result = Result()
            result.label, result.output = files[n]
            self.refuse_as_output(result.label)
            return result

        return self.evaluate(values, make_result, lambda n, result: None)

    def to_kept(self, values: Sequence[Expression], room: int) -> Any:
        """As many as fit in `room` stay in memory, and the others go to scratch."""

        def make_result(n: int) -> Result:
            size = bytes_in(values[n])
            fits = not self.is_sparing and self._results_bytes + size <= room
            self._results_bytes += size if fits else 0
            return NewArray(self.session, lambda *_: fits or size <= _kept.UNCOUNTED_BYTES)

        def take(_: int, result: Any) -> Any:
            return result.written()

        return self.evaluate(values, make_result, take)


def to_numpy(values: Sequence[Expression], options: Mapping[str, Any]) -> list[NDArray[Any]]:
    """New arrays. One that does not fit in the budget is the mapping of a nameless file."""
    found = [at_hand(value, options) for value in values]
    waiting = [value for value, elements in zip(values, found, strict=True) if elements is None]
    computed = iter(Evaluation("compute", options).to_arrays(waiting) if waiting else ())
    return [next(computed) if elements is None else elements.copy() for elements in found]


def fill(target: NDArray[Any], value: Expression) -> None:
    """The whole value is computed first, since it may depend on the target."""
    [result] = to_numpy([value], {})
    mapping = shared_mapping(result)
    if mapping is None:
        target[...] = result
        return
    whole = tuple(slice(0, side) for side in result.shape)
    for piece in pieces_of(whole, result.shape, result.itemsize):
        target[piece] = result[piece]
        mapping.madvise(mmap.MADV_DONTNEED)


def plan_for(values: Sequence[Expression], options: Mapping[str, Any]) -> Plan:
    plan: Plan = Evaluation("plan", options, dry_run=True).to_arrays(values)
    return plan


def keep(values: Sequence[Expression], options: Mapping[str, Any]) -> list[Expression]:
    """Expressions for the same values that need no more computing."""
    waiting = [value for value in values if at_hand(value, options) is None]
    places = Evaluation("persist", options).to_kept(waiting, _kept.room(options)) if waiting else []
    kept = {
        id(value): from_own(place) if isinstance(place, np.ndarray) else from_nameless(place, value)
        for value, place in zip(waiting, places, strict=True)
    }
    return [kept.get(id(value), value) for value in values]


def as_input(value: Expression, call: Inputs, name: str) -> _core.Input:
    """For a workload. Unless it is an input itself, it is computed first, in the same budget."""
    if (elements := at_hand(value, {})) is not None:
        return call.array(name, elements)
    if value.depth == 0 and value.elements() is None:
        origins: list[Origin] = _core.lazy_origins([value])
        if not origins:
            return _core.lazy_open(call.session, value)
        if not is_raw(origins[0]):
            call.held.append(origins[0])
            return origins[0](call)
    keys = call.options.keys() & {*Defaults.__annotations__, "machine"}
    options = {key: call.options[key] for key in keys} | {"memory": call.budget}
    if call.dry_run:
        plan = Evaluation("plan", options, dry_run=True).to_kept([value], 0)
        # The value waits on scratch, and the workload reads it at least once.
        size = bytes_in(value) if bytes_in(value) > _kept.UNCOUNTED_BYTES else 0
        scratch, read = plan.scratch_bytes + size, plan.disk_read_bytes + size
        call.earlier_plans.append(replace(plan, scratch_bytes=scratch, disk_read_bytes=read))
        return call.array(name, np.broadcast_to(np.zeros((), value.dtype), value.shape))
    # The blocks of earlier runs may fill the budget.
    call.session.reserve(call.budget // 2)
    call.session.reserve(0)
    evaluation = Evaluation("compute", options)
    [place] = evaluation.to_kept([value], 0)
    call.files += evaluation.files
    if isinstance(place, np.ndarray):
        return call.array(name, place)
    call.held.append(place)
    return _core.Input(as_text(place.path))
