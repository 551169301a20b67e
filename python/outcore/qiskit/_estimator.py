"""An `EstimatorV2`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit.primitives import BaseEstimatorV2, DataBin, PubResult
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from qiskit.quantum_info import SparseObservable, SparsePauliOp

from .._circuit import CircuitResult
from ._backend import Simulator
from ._jobs import PrimitiveJob
from ._primitive import Primitive, PrimitiveOptions, sets_of
from ._shots import draw_seed, without_idle_delays
from ._states import run_circuit


def in_paulis(terms: Mapping[str, float]) -> Any:
    """An observable may have projectors, or no terms at all."""
    if set("".join(terms)) <= set("IXYZ"):
        return terms or {"I": 0}
    return SparsePauliOp.from_sparse_observable(SparseObservable.from_list(list(terms.items())))


@dataclass(slots=True)
class EstimatorOptions(PrimitiveOptions):
    default_precision: float = 0.0


class EstimatorV2(Primitive, BaseEstimatorV2):  # type: ignore[misc]
    """Takes the place of Qiskit's `StatevectorEstimator` and of Aer's `EstimatorV2`.

    Values are exact where the circuit has one final state. A precision then adds Gaussian noise of
    that size. Otherwise they are means over 1 / precision² trajectories, or with no precision over
    `trajectories`. Other keywords are those of `Simulator`, such as `noise_model` and `memory`.
    """

    options: EstimatorOptions

    def __init__(
        self,
        backend: Any = None,
        *,
        default_precision: float = 0.0,
        seed: int | np.random.Generator | None = None,
        trajectories: int | None = None,
        options: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        given: dict[str, Any] = {"default_precision": default_precision, **(options or {})}
        self.options, self.trajectories = EstimatorOptions(**given), trajectories
        super().__init__(backend, seed, keywords)

    @property
    def default_precision(self) -> float:
        return self.options.default_precision

    def run(self, pubs: Iterable[Any], *, precision: float | None = None) -> PrimitiveJob:
        precision = self.default_precision if precision is None else precision
        return self._run_pubs([EstimatorPub.coerce(pub, precision) for pub in pubs])

    def _estimate(
        self, pub: Any, backend: Simulator, sets: Any, observables: Any, seed: int
    ) -> CircuitResult:
        observed = (
            n
            for terms in observables
            for label in terms
            for n, letter in enumerate(reversed(label))
            if letter != "I"
        )
        wanted = math.ceil(pub.precision**-2) if pub.precision else None
        return run_circuit(
            without_idle_delays(pub.circuit, observed),
            parameters=sets,
            observables=list(map(in_paulis, observables)),
            trajectories=min(max(2, wanted or self.trajectories or backend.options.shots), 1 << 40),
            seed=seed,
            **backend.keywords,
        )

    def _run_pub(self, pub: Any, backend: Simulator, random: np.random.Generator) -> Any:
        sets, observables = sets_of(pub), np.asarray(pub.observables).ravel()
        set_at, observable_at = (
            np.broadcast_to(np.arange(each.size).reshape(each.shape), pub.shape).ravel()
            for each in (pub.parameter_values, pub.observables)
        )
        # Broadcasting gives each set a list of observables. Sets with equal lists run together.
        places: dict[int, list[int]] = {}
        for place, number in enumerate(set_at.tolist()):
            places.setdefault(0 if sets is None else number, []).append(place)
        calls: dict[tuple[int, ...], list[int]] = {}
        for number, own in places.items():
            calls.setdefault(tuple(observable_at[own].tolist()), []).append(number)
        values, errors, trajectories = np.zeros(pub.size), np.zeros(pub.size), 0
        for listed, numbers in calls.items():
            rows = None if sets is None else sets[numbers]
            seed = draw_seed(random)
            result = self._estimate(pub, backend, rows, observables[list(listed)], seed)
            where = [places[number] for number in numbers]
            values[where], errors[where] = result.values, result.errors
            trajectories = result.trajectories
        if pub.precision and not trajectories:
            values, errors[:] = random.normal(values, pub.precision), pub.precision
        data = DataBin(
            evs=values.reshape(pub.shape), stds=errors.reshape(pub.shape), shape=pub.shape
        )
        metadata = {
            "target_precision": pub.precision,
            "trajectories": trajectories,
            "circuit_metadata": pub.circuit.metadata,
        }
        return PubResult(data, metadata=metadata)
