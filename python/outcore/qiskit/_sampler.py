"""A `SamplerV2`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from qiskit.primitives import BaseSamplerV2, BitArray, DataBin, PrimitiveResult, SamplerPubResult
from qiskit.primitives.containers.sampler_pub import SamplerPub

from ._backend import simulator_for
from ._jobs import PrimitiveJob
from ._shots import sample


def sets_of(pub: Any) -> Any:
    """A row for each set of values, or None if the circuit has no parameters."""
    parameters = pub.circuit.parameters
    if not parameters:
        return None
    return pub.parameter_values.as_array(parameters).reshape(-1, len(parameters))


class SamplerV2(BaseSamplerV2):  # type: ignore[misc]
    """Takes the place of Qiskit's `StatevectorSampler` and of Aer's `SamplerV2`. Other keywords are
    those of `Simulator`, such as `noise_model` and `memory`."""

    def __init__(
        self,
        backend: Any = None,
        *,
        default_shots: int = 1024,
        seed: int | np.random.Generator | None = None,
        options: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        self.backend = simulator_for(backend, options or {}, keywords)
        self.default_shots, self.seed = default_shots, seed

    @classmethod
    def from_backend(cls, backend: Any, **keywords: Any) -> SamplerV2:
        return cls(backend, **keywords)

    def run(self, pubs: Iterable[Any], *, shots: int | None = None) -> PrimitiveJob:
        shots = self.default_shots if shots is None else shots
        coerced = [SamplerPub.coerce(pub, shots) for pub in pubs]
        seed = self.backend.options.seed_simulator if self.seed is None else self.seed
        random = np.random.default_rng(seed)
        results = [self._run_pub(pub, random) for pub in coerced]
        return PrimitiveJob(PrimitiveResult(results, metadata={"version": 2}))

    def _run_pub(self, pub: Any, random: np.random.Generator) -> Any:
        circuit, sets = pub.circuit, sets_of(pub)
        arrays = {
            register: np.zeros((pub.size, pub.shots, (register.size + 7) // 8), np.uint8)
            for register in circuit.cregs
        }
        found = []
        for _ in range(pub.size if sets is None else min(1, pub.size)):
            found += sample(circuit, sets, pub.shots, random, self.backend.keywords)
        for n, outcomes in enumerate(found):
            order = outcomes.shuffled(random)
            for register, array in arrays.items():
                bits = outcomes.bits[:, [circuit.find_bit(bit).index for bit in register]]
                array[n] = np.packbits(bits, axis=1, bitorder="little")[order, ::-1]
        data = {
            register.name: BitArray(array.reshape(pub.shape + array.shape[1:]), register.size)
            for register, array in arrays.items()
        }
        metadata = {"shots": pub.shots, "circuit_metadata": circuit.metadata}
        return SamplerPubResult(DataBin(**data, shape=pub.shape), metadata=metadata)
