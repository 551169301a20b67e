"""A `SamplerV2`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit.primitives import BaseSamplerV2, BitArray, DataBin, SamplerPubResult
from qiskit.primitives.containers.sampler_pub import SamplerPub

from ._backend import Simulator
from ._jobs import PrimitiveJob
from ._primitive import Primitive, PrimitiveOptions, sets_of
from ._shots import sample


@dataclass(slots=True)
class SamplerOptions(PrimitiveOptions):
    default_shots: int | None = None


class SamplerV2(Primitive, BaseSamplerV2):  # type: ignore[misc]
    """Takes the place of Qiskit's `StatevectorSampler` and of Aer's `SamplerV2`. Other keywords are
    those of `Simulator`, such as `noise_model` and `memory`."""

    options: SamplerOptions

    def __init__(
        self,
        backend: Any = None,
        *,
        default_shots: int | None = None,
        seed: int | np.random.Generator | None = None,
        options: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        given: dict[str, Any] = {"default_shots": default_shots, **(options or {})}
        self.options = SamplerOptions(**given)
        super().__init__(backend, seed, keywords)

    @property
    def default_shots(self) -> int:
        """Unless it is given, it is the simulator's `shots`."""
        shots = self.options.default_shots
        return (
            int(self._fields().get("shots", self.backend.options.shots)) if shots is None else shots
        )

    def run(self, pubs: Iterable[Any], *, shots: int | None = None) -> PrimitiveJob:
        shots = self.default_shots if shots is None else shots
        return self._run_pubs([SamplerPub.coerce(pub, shots) for pub in pubs])

    def _run_pub(self, pub: Any, backend: Simulator, random: np.random.Generator) -> Any:
        circuit, sets = pub.circuit, sets_of(pub)
        arrays = {
            register: np.zeros((pub.size, pub.shots, (register.size + 7) // 8), np.uint8)
            for register in circuit.cregs
        }
        found = []
        for _ in range(pub.size if sets is None else min(1, pub.size)):
            found += sample(circuit, sets, pub.shots, random, backend.keywords)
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
