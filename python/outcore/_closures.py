"""Finds tasks that would see a later value of a variable than the one they were recorded with."""

import dis
import functools
import numbers
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from ._errors import InputError


@functools.lru_cache(256)
def globals_read_by(code: CodeType) -> frozenset[str]:
    own = frozenset(op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    return own.union(*(globals_read_by(c) for c in code.co_consts if isinstance(c, CodeType)))


def outer_variables(function: FunctionType) -> Iterator[tuple[object, str, Any]]:
    """For each that has a value: the cell or the dict that holds it, its name, and that value."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            value = cell.cell_contents
        except ValueError:
            continue
        yield cell, name, value
    for name in globals_read_by(function.__code__):
        if name in function.__globals__:
            yield function.__globals__, name, function.__globals__[name]


def reachable_variables(function: object) -> Iterator[tuple[object, str, Any]]:
    """Those of the function, and of the functions of its own module that it names."""
    while isinstance(function, functools.partial):
        function = function.func
    waiting = [function] if type(function) is FunctionType else []
    seen = set(waiting)
    while waiting:
        caller = waiting.pop()
        for home, name, value in outer_variables(caller):
            yield home, name, value
            is_helper = type(value) is FunctionType and value.__globals__ is caller.__globals__
            if is_helper and value not in seen:
                seen.add(value)
                waiting.append(value)


def is_same(old: Any, new: Any) -> bool:
    """A loop may bind a name again to an equal value."""
    if old is new or type(old) is not type(new):
        return old is new
    if isinstance(old, tuple | list):
        return len(old) == len(new) and all(map(is_same, old, new))
    if isinstance(old, FunctionType):
        return old.__code__ is new.__code__ and is_same(*map(bound_values, (old, new)))
    if isinstance(old, np.ndarray):
        return bool(old.__array_interface__ == new.__array_interface__)
    return isinstance(old, numbers.Number | str | slice | range) and bool(old == new)


def bound_values(function: FunctionType) -> tuple[Any, ...]:
    return function.__defaults__, [id(cell) for cell in function.__closure__ or ()]


class OuterVariables:
    """Those of one graph's functions. A `lambda` in a loop reads the loop's variable when it is
    called, so every task would get the last value."""

    def __init__(self) -> None:
        self._seen: dict[tuple[int, str], tuple[object, Any]] = {}

    def check(self, task: str, function: object) -> None:
        for home, name, value in reachable_variables(function):
            _, first = self._seen.setdefault((id(home), name), (home, value))
            if not is_same(first, value):
                raise InputError(
                    f'task "{task}": the variable {name} has changed since an earlier task was '
                    "added, and both would see only its last value; pass it with functools.partial"
                    f", or as a default argument {name}={name}"
                )
