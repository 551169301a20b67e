"""What the estimator and the sampler share."""

from __future__ import annotations

import abc
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from qiskit.primitives import PrimitiveResult

from ._backend import Simulator
from ._jobs import PrimitiveJob

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(slots=True)
class PrimitiveOptions:
    """As Aer's. Both hold options of the `Simulator`, and each run reads them again."""

    backend_options: dict[str, Any] = field(default_factory=dict)
    run_options: dict[str, Any] = field(default_factory=dict)


class Primitive(abc.ABC):
    options: PrimitiveOptions

    def __init__(
        self, backend: Any, seed: int | np.random.Generator | None, keywords: dict[str, Any]
    ) -> None:
        backend = keywords.pop("mode", backend)  # IBM's primitives call it that.
        fields = {**keywords, **self._fields()}
        self.backend = (
            Simulator(**fields) if backend is None else Simulator.from_backend(backend, **fields)
        )
        self.seed = seed

    @classmethod
    def from_backend(cls, backend: Any, **keywords: Any) -> Self:
        return cls(backend, **keywords)

    def _fields(self) -> dict[str, Any]:
        fields = {**self.options.backend_options, **self.options.run_options}
        return {"seed_simulator" if name == "seed" else name: fields[name] for name in fields}

    def _run_pubs(self, pubs: list[Any]) -> PrimitiveJob:
        backend = self.backend.with_options(**self._fields())
        seed = backend.options.seed_simulator if self.seed is None else self.seed
        random = np.random.default_rng(seed)
        results = [self._run_pub(pub, backend, random) for pub in pubs]
        return PrimitiveJob(PrimitiveResult(results, metadata={"version": 2}))

    @abc.abstractmethod
    def _run_pub(self, pub: Any, backend: Simulator, random: np.random.Generator) -> Any: ...


def sets_of(pub: Any) -> Any:
    """A row for each set of values, or None if the circuit has no parameters."""
    parameters = pub.circuit.parameters
    if not parameters:
        return None
    return pub.parameter_values.as_array(parameters).reshape(-1, len(parameters))
