"""The values that a call gives to a circuit's parameters."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._errors import InputError
from ._options import Path
from ._qiskit import free_parameters, input_numbered


@dataclass(frozen=True)
class Inputs:
    settings: Any = None
    """For `--set`."""
    table: Path | None = None
    """For `--parameters`."""
    varying: Sequence[Any] = ()
    """The parameters of a Qiskit circuit that become inputs of its text."""
    bound: Any = None
    """The values of its other parameters and variables."""


def as_table(names: Sequence[str], rows: Any) -> str:
    try:
        values = np.asarray(rows)
        is_real = values.dtype.kind in "biuf"
    except ValueError:
        is_real = False
    if not is_real:
        raise InputError("parameters: the values must be real numbers, as many for each parameter")
    if values.ndim != 2 or values.shape[1] != len(names) or not values.size:
        raise InputError(
            f"parameters: expected one or more sets of {len(names)} values, and found the shape "
            f"{values.shape}"
        )
    if not (is_finite := np.isfinite(values).all(axis=1)).all():
        raise InputError(f"parameters: the set at index {is_finite.argmin()} has a NaN or infinity")
    lines = (",".join(map(repr, row.tolist())) for row in values.astype(float, copy=False))
    return "\n".join([",".join(names), *lines, ""])


def as_rows(columns: Sequence[Any]) -> Any:
    if len({np.shape(each) for each in columns}) > 1:
        raise InputError("parameters: each parameter must have the same number of values")
    return np.transpose(columns)


def as_columns(sets: Any) -> Any:
    """A list of dicts becomes one dict of lists."""
    if not isinstance(sets, list | tuple) or not sets or not hasattr(sets[0], "items"):
        return sets
    if any(not hasattr(each, "items") or set(each.keys()) != set(sets[0].keys()) for each in sets):
        raise InputError("parameters: each set must have values for the same parameters")
    return {key: [each[key] for each in sets] for key, _ in sets[0].items()}


def as_values(values: Any) -> Any:
    """What `set=` gives, as a dict or a list. A pandas `Series` goes by its labels."""
    if values is None or isinstance(values, Mapping):
        return values
    if np.ndim(values) > 1:
        raise InputError("set: this takes one value for each parameter; give many as parameters=")
    if not hasattr(values, "items"):
        return values
    is_unlabelled = list(values.keys()) == list(range(len(values)))
    return list(values) if is_unlabelled else dict(values.items())


def inputs_of_text(values: Any, sets: Any) -> Inputs:
    if sets is None or isinstance(sets, str | os.PathLike):
        return Inputs(values, sets)
    if not hasattr(sets := as_columns(sets), "items"):
        raise TypeError("for OpenQASM, parameters= is a file, or maps each input to its values")
    columns = dict(sets.items())
    for name in columns:
        if not str(name).isidentifier():
            raise InputError(f"parameters: {name!r} is not the name of an input")
    return Inputs(values, as_table(list(map(str, columns)), as_rows(list(columns.values()))))


def by_name(given: Any) -> dict[str, Any]:
    """A `ParameterVector` stands for its elements, whose values lie along the last axis."""
    named: dict[str, Any] = {}
    for key, value in given.items():
        if hasattr(key, "params"):
            elements = np.moveaxis(np.asarray(value), -1, 0)
            named.update(zip((each.name for each in key), elements, strict=True))
        else:
            named[getattr(key, "name", key)] = value
    return named


def inputs_of_circuit(circuit: Any, values: Any, sets: Any, has_gradient: bool) -> Inputs:
    if sets is None and (values is None or not has_gradient):
        return Inputs(bound=values)
    free = free_parameters(circuit)
    if isinstance(sets, str | os.PathLike):
        raise TypeError("for a Qiskit circuit, parameters= is an array or a dict, and no file")
    if values is not None and not isinstance(values, Mapping):
        if sets is not None or len(values) != len(free):
            raise InputError(
                "set: a list has a value for every parameter, and no parameters= beside it"
            )
        values = dict(zip(free, values, strict=True))
    fixed = by_name(values or {})
    if sets is None:
        varying = [each for each in free if each.name in fixed]
        settings = {
            input_numbered(n).name: float(fixed.pop(each.name)) for n, each in enumerate(varying)
        }
        return Inputs(settings, None, varying, fixed or None)
    varying = [each for each in free if each.name not in fixed]
    if hasattr(sets := as_columns(sets), "items"):
        columns = by_name(sets)
        for name in columns.keys() - {each.name for each in varying}:
            raise InputError(f"parameters: the circuit has no parameter {name!r} without a value")
        varying = [each for each in varying if each.name in columns]
        sets = as_rows([columns[each.name] for each in varying])
    names = [input_numbered(n).name for n in range(len(varying))]
    return Inputs(None, as_table(names, sets), varying, fixed or None)
