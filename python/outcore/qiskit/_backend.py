"""A `BackendV2`."""

from __future__ import annotations

import copy
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from qiskit import circuit as instructions
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.providers import BackendV2, Options
from qiskit.result import Result
from qiskit.result.models import ExperimentResult, ExperimentResultData
from qiskit.transpiler import Target

from .. import _core
from .._errors import InputError
from .._noise import CHANNELS
from .._options import Placement, check_keywords, make_session
from .._parameters import by_name
from .._qiskit import free_parameters, require_circuit
from ._jobs import BackendJob
from ._shots import Outcomes, draw_seed, sample
from ._states import ON_STATES, SAVE, saved_states, without_saves

CONTROL_FLOW = {
    "if_else": instructions.IfElseOp,
    "switch_case": instructions.SwitchCaseOp,
    "for_loop": instructions.ForLoopOp,
    "while_loop": instructions.WhileLoopOp,
    "break_loop": instructions.BreakLoopOp,
    "continue_loop": instructions.ContinueLoopOp,
    "box": instructions.BoxOp,
}


def make_target(gates: frozenset[str] | None, edges: tuple[tuple[int, ...], ...]) -> Any:
    """By default it has all standard gates, on any number of qubits that are all connected."""
    qubits = 1 + max(map(max, edges)) if edges else None
    places: dict[int, Any] = {0: [()], 1: [(n,) for n in range(qubits or 0)], 2: edges}
    target = Target(num_qubits=qubits)
    for name, operation in get_standard_gate_name_mapping().items():
        if gates is not None and name not in {*gates, "measure", "reset", "delay", "global_phase"}:
            continue
        if not edges:
            target.add_instruction(operation, name=name)
        elif operation.num_qubits in places:
            where = dict.fromkeys(places[operation.num_qubits])
            target.add_instruction(operation, where, name=name)
    others = dict.fromkeys([*CHANNELS, *ON_STATES], instructions.Instruction)
    for name, kind in {**CONTROL_FLOW, **others}.items():
        target.add_instruction(kind, name=name)
    return target


def as_keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """Gives Aer's names for the same things as outcore's keywords."""
    keywords = dict(given)
    if keywords.pop("method", "automatic") not in ("automatic", "statevector"):
        raise InputError(f"method={given['method']!r}: outcore has only the method 'statevector'")
    if "max_parallel_threads" in keywords:
        keywords["threads"] = keywords.pop("max_parallel_threads") or None
    if megabytes := keywords.pop("max_memory_mb", None):
        keywords["memory"] = megabytes << 20
    if keywords.get("device") in ("CPU", "GPU"):
        keywords["device"] = {"CPU": "cpu", "GPU": "cuda"}[keywords["device"]]
    if isinstance(keywords.get("precision"), float):
        raise TypeError(
            "precision= is 'single' or 'double'; give an estimator's as default_precision="
        )
    check_keywords("Simulator", keywords, Placement)
    make_session(keywords)  # A wrong value is refused now.
    return keywords


def noise_of(backend: Any) -> Any:
    """A simulator holds its model. That of a device follows from its calibration."""
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import NoiseModel

    model = getattr(backend.options, "noise_model", None)
    if model is not None or isinstance(backend, AerSimulator):
        return model
    return NoiseModel.from_backend(backend)


class Simulator(BackendV2):  # type: ignore[misc]
    """Takes the place of `AerSimulator`.

    Its options are `shots`, `seed_simulator`, `noise_model`, `basis_gates`, `coupling_map` and
    `memory=True`, which keeps each shot's outcome. It also takes outcore's keywords, among them a
    size as `memory`.
    """

    def __init__(self, *, target: Any = None, **options: Any) -> None:
        super().__init__(name="outcore", backend_version=_core.version)
        self._given_target = target
        self._targets: dict[Any, Any] = {}
        self._keywords: dict[str, Any] = {}
        self.set_options(**options)

    @classmethod
    def from_backend(cls, backend: Any, **options: Any) -> Simulator:
        """With the gates, connections and noise of that device or simulator."""
        if isinstance(backend, Simulator):
            return backend.with_options(**options)
        if "noise_model" not in options:
            options["noise_model"] = noise_of(backend)
        return cls(target=backend.target, **options)

    @classmethod
    def _default_options(cls) -> Any:
        unset = dict.fromkeys(["seed_simulator", "noise_model", "basis_gates", "coupling_map"])
        return Options(shots=1024, memory=False, **unset)

    def set_options(self, **fields: Any) -> None:
        own = {
            name: value
            for name, value in fields.items()
            if name in self.options and (name != "memory" or isinstance(value, bool))
        }
        if others := {name: fields[name] for name in fields.keys() - own.keys()}:
            self._keywords = {**self._keywords, **as_keywords(others)}
        super().set_options(**own)

    def with_options(self, **fields: Any) -> Simulator:
        """A copy, so that this one stays as it is."""
        other = copy.copy(self)
        other._options = copy.copy(self._options)
        other.set_options(**fields)
        return other

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that it gives to `outcore.circuit`."""
        model = self.options.noise_model
        is_ideal = hasattr(model, "is_ideal") and model.is_ideal()
        return {**self._keywords, "noise": None if is_ideal else model}

    @property
    def target(self) -> Any:
        """As in Aer, it has the `basis_gates`, or else those of the noise model."""
        if self._given_target is not None:
            return self._given_target
        listed = self.options.basis_gates or getattr(self.options.noise_model, "basis_gates", None)
        edges = tuple(map(tuple, self.options.coupling_map or ()))
        key = frozenset(listed) if listed else None, edges
        if key not in self._targets:
            self._targets[key] = make_target(*key)
        return self._targets[key]

    @property
    def max_circuits(self) -> None:
        return None

    def run(self, run_input: Any, parameter_binds: Any = None, **options: Any) -> BackendJob:
        """Runs a circuit or a list of them. As in Aer, `parameter_binds` has a dict for each
        circuit, which maps each parameter to its values."""
        own, began = self.with_options(**options), time.perf_counter()
        circuits = list(run_input) if isinstance(run_input, list | tuple) else [run_input]
        if parameter_binds is not None and len(parameter_binds) != len(circuits):
            raise InputError("parameter_binds needs a dict for each circuit")
        if own.options.shots is None or own.options.shots < 1:
            raise InputError("shots must be at least 1")
        random = np.random.default_rng(own.options.seed_simulator)
        order = np.random.default_rng(draw_seed(random))  # So `memory` changes no counts.
        experiments = []
        for circuit, sets in zip(circuits, parameter_binds or [None] * len(circuits), strict=True):
            require_circuit(circuit)
            given = by_name(sets or {})
            if missing := [p.name for p in free_parameters(circuit) if p.name not in given]:
                raise InputError(
                    f"{circuit.name}: these parameters need values, from assign_parameters or "
                    f"parameter_binds: {', '.join(missing)}"
                )
            for outcomes, states in own._simulate(circuit, given or None, random):
                data = own._list_shots(outcomes, order) if outcomes and circuit.clbits else {}
                experiments.append(own._describe(circuit, {**data, **states}))
        result = Result(
            backend_name=self.name,
            backend_version=self.backend_version,
            job_id=str(uuid.uuid4()),
            success=True,
            status="COMPLETED",
            results=experiments,
            time_taken=time.perf_counter() - began,
        )
        return BackendJob(self, result)

    def _simulate(
        self, circuit: Any, sets: Any, random: np.random.Generator
    ) -> Iterator[tuple[Outcomes | None, dict[str, Any]]]:
        """The shots and the saved states, for each of the sets."""
        shots, keywords = self.options.shots, self.keywords
        if SAVE not in circuit.count_ops():
            yield from ((each, {}) for each in sample(circuit, sets, shots, random, keywords))
        elif sets is not None:
            for row in zip(*sets.values(), strict=True):
                bound = circuit.assign_parameters(dict(zip(sets, row, strict=True)))
                yield from self._simulate(bound, None, random)
        else:
            states, rest = saved_states(circuit, keywords), without_saves(circuit)
            yield sample(rest, None, shots, random, keywords)[0] if rest.clbits else None, states

    def _list_shots(self, outcomes: Outcomes, random: np.random.Generator) -> dict[str, Any]:
        rows = np.packbits(outcomes.bits, axis=1, bitorder="little")
        keys = [hex(int.from_bytes(row.tobytes(), "little")) for row in rows]
        counts: Counter[str] = Counter()
        for key, count in zip(keys, outcomes.counts.tolist(), strict=True):
            counts[key] += count
        memory = [keys[n] for n in outcomes.shuffled(random)] if self.options.memory else None
        return {"counts": dict(counts), "memory": memory}

    def _describe(self, circuit: Any, found: Mapping[str, Any]) -> Any:
        header = {
            "name": circuit.name,
            "n_qubits": circuit.num_qubits,
            "memory_slots": circuit.num_clbits,
            "creg_sizes": [[register.name, register.size] for register in circuit.cregs],
            "metadata": circuit.metadata,
        }
        data = ExperimentResultData(**found)
        return ExperimentResult(self.options.shots, True, data, status="DONE", header=header)
