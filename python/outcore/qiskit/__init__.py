"""Qiskit's backend and primitives, on outcore. A program changes only its import:

    from outcore.qiskit import EstimatorV2, SamplerV2
    from outcore.qiskit import Simulator as AerSimulator

Each takes outcore's keywords, such as `memory="2G"`, and otherwise follows `outcore.config`.
"""

from ._backend import Simulator
from ._estimator import EstimatorV2
from ._sampler import SamplerV2

__all__ = ["EstimatorV2", "SamplerV2", "Simulator"]
