"""What the estimator and the sampler share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._backend import Simulator


@dataclass(slots=True)
class PrimitiveOptions:
    """As Aer's. Both hold options of the `Simulator`, and each run reads them again."""

    backend_options: dict[str, Any] = field(default_factory=dict)
    run_options: dict[str, Any] = field(default_factory=dict)


class Primitive:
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

    def _fields(self) -> dict[str, Any]:
        fields = {**self.options.backend_options, **self.options.run_options}
        return {"seed_simulator" if name == "seed" else name: fields[name] for name in fields}

    def _start_run(self) -> tuple[Simulator, np.random.Generator]:
        backend = self.backend.with_options(**self._fields())
        seed = backend.options.seed_simulator if self.seed is None else self.seed
        return backend, np.random.default_rng(seed)


def sets_of(pub: Any) -> Any:
    """A row for each set of values, or None if the circuit has no parameters."""
    parameters = pub.circuit.parameters
    if not parameters:
        return None
    return pub.parameter_values.as_array(parameters).reshape(-1, len(parameters))
