"""`outcore.qiskit`, and noise and gradients of Qiskit's circuits, against Qiskit and Aer."""

import numpy as np
import pandas as pd
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Clbit, Parameter, ParameterVector
from qiskit.circuit.library import (
    QFTGate,
    UnitaryGate,
    XGate,
    efficient_su2,
    get_standard_gate_name_mapping,
    qaoa_ansatz,
)
from qiskit.primitives import BackendSamplerV2, StatevectorEstimator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import (
    Kraus,
    Pauli,
    SparseObservable,
    SparsePauliOp,
    Statevector,
    random_quantum_channel,
    random_statevector,
    random_unitary,
)
from qiskit_aer import AerSimulator, noise
from scipy import stats

import outcore
from outcore.qiskit import EstimatorV2, SamplerV2, Simulator

SHOTS = 10_000


def hamiltonian(qubits, seed=0):
    dice = np.random.default_rng(seed)
    labels = ["".join(dice.choice(list("IIXYZ"), qubits)) for _ in range(6)]
    return SparsePauliOp(labels, dice.normal(size=6))


def values_for(circuit, *shape):
    return np.random.default_rng(0).uniform(0.2, 2, (*shape, circuit.num_parameters))


def require_alike(ours, theirs):
    table = [[counts.get(key, 0) for key in {*ours, *theirs}] for counts in (ours, theirs)]
    assert stats.chi2_contingency(table).pvalue > 1e-4


@pytest.mark.parametrize(
    ("sets", "shape"), [((), ()), ((3,), ()), ((), (2,)), ((3,), (3,)), ((2, 1, 3), (2, 1))]
)
def test_the_estimator_broadcasts_as_qiskits_does(sets, shape):
    circuit = efficient_su2(4, reps=1)
    observables = np.empty(shape, object)
    for n, place in enumerate(np.ndindex(shape)):
        observables[place] = hamiltonian(4, n)
    pubs = [(circuit, observables.tolist(), values_for(circuit, *sets)), (QuantumCircuit(1), "Z")]
    results = (each.run(pubs).result() for each in (EstimatorV2(), StatevectorEstimator()))
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours.data.evs, theirs.data.evs, atol=1e-13, strict=True)
        np.testing.assert_array_equal(ours.data.stds, theirs.data.stds, strict=True)


def test_projectors_and_a_precision():
    circuit = QuantumCircuit(2)
    circuit.ry(Parameter("t"), 0)
    pub = circuit, SparseObservable("I1"), np.ones((400, 1))
    data, again = (EstimatorV2(seed=1).run([pub], precision=0.1).result()[0].data for _ in "12")
    assert abs(data.evs.mean() - np.sin(0.5) ** 2) < 0.02
    assert 0.09 < data.evs.std() < 0.11
    assert (data.stds == 0.1).all()
    assert (data.evs == again.evs).all()


def every_gate():
    """With all kinds of expression, and names that OpenQASM does not allow."""
    x, y, z = Parameter("x y"), Parameter("sin"), ParameterVector("θ", 1)[0]
    angles = [x, -y, x - (y - z), -(x**2), (x * y) ** z, 1 / (x / y), (x + 1e-3).log() * z.cos()]
    angles += [abs(z - 3), (-x) * (y + 1), 2**-z, (x / 4).arcsin(), 0.4]
    circuit, dice = QuantumCircuit(5, global_phase=x), np.random.default_rng(0)
    for gate in get_standard_gate_name_mapping().values():
        if gate.name not in ("measure", "reset", "delay", "global_phase"):
            gate = gate.base_class(*(angles[n] for n in dice.integers(12, size=len(gate.params))))
            circuit.append(gate, dice.permutation(5)[: gate.num_qubits].tolist())
    return circuit


def with_blocks():
    circuit = qaoa_ansatz(SparsePauliOp(["ZZIII", "IZIIZ"], [1, -0.5]), reps=2)
    circuit.append(QFTGate(3), [4, 0, 2])
    return circuit


@pytest.mark.parametrize("make", [every_gate, with_blocks])
def test_gradients_from_an_initial_state_match_finite_differences(make):
    circuit, start, observable = make(), random_statevector(32, seed=1), hamiltonian(5)

    def energy(row):
        state = start.evolve(circuit.assign_parameters(row))
        return state.expectation_value(observable).real

    rows, steps = values_for(circuit, 2), 1e-6 * np.eye(circuit.num_parameters)
    common = {"observable": observable, "gradient": True, "initial_state": start}
    result = outcore.circuit(circuit, parameters=rows, **common)
    slopes = [(energy(rows[1] + step) - energy(rows[1] - step)) / 2e-6 for step in steps]
    assert result.parameters == [each.name for each in circuit.parameters]
    np.testing.assert_allclose(result.values[:, 0], list(map(energy, rows)), atol=1e-12)
    np.testing.assert_allclose(result.gradients[1, 0], slopes, atol=1e-7)
    alone = outcore.circuit(circuit, set=rows[1], state=True, **common)
    np.testing.assert_allclose(alone.gradients[0, 0], slopes, atol=1e-7)
    expected = start.evolve(circuit.assign_parameters(rows[1]))
    np.testing.assert_allclose(alone.state, expected.data, atol=1e-12)


def test_a_gradient_out_of_core_matches_the_parameter_shift():
    circuit, observable = efficient_su2(17, reps=1, entanglement="circular"), hamiltonian(17)
    observable += SparsePauliOp(["X" + "I" * 16, "I" * 15 + "YZ"])
    row, chosen = values_for(circuit), [0, 16, 33, 34, 67]
    shifts = np.pi / 2 * np.eye(68)[chosen]
    plus, minus = (
        outcore.circuit(circuit, parameters=row + by, observable=observable).values[:, 0]
        for by in (shifts, -shifts)
    )
    result = outcore.circuit(circuit, set=row, observable=observable, gradient=True, tile=13)
    np.testing.assert_allclose(result.gradients[0, 0, chosen], (plus - minus) / 2, atol=1e-12)


def test_some_parameters_may_be_fixed_and_others_named():
    circuit, turns, fixed = QuantumCircuit(1), ParameterVector("t", 2), Parameter("fixed")
    with circuit.for_loop(range(3)) as counter:
        circuit.rx(turns[0] * counter + turns[1] * fixed, 0)
    sets = {turns: [[0.1, 0.2], [0.3, 0.4]]}
    result = outcore.circuit(circuit, parameters=sets, set={fixed: 2}, expect="Z", gradient=True)
    np.testing.assert_allclose(result.gradients[:, 0], -np.outer(np.sin([1.5, 3.3]), [3, 6]))
    with pytest.raises(outcore.InputError, match="need values, from set=: fixed"):
        outcore.circuit(circuit, parameters=sets, expect="Z")


def test_values_go_by_their_labels_and_observables_may_be_single_strings():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("b"), 0)
    circuit.rz(Parameter("a"), 0)
    asked, expected = {"observables": ["Z", Pauli("-X")]}, [[np.cos(1), -np.sin(1)]]
    values = {"b": 1.0, "a": 0.0}
    for given in {"set": pd.Series(values)}, {"set": pd.Series([0.0, 1])}, {"parameters": [values]}:
        np.testing.assert_allclose(outcore.circuit(circuit, **given, **asked).values, expected)
    with pytest.raises(outcore.InputError, match="give many as parameters="):
        outcore.circuit(circuit, set=np.ones((2, 2)))
    with pytest.raises(TypeError, match="several as observables="):
        outcore.circuit(circuit, set=values, observable=[Pauli("X")])
    with pytest.raises(outcore.InputError, match="no single state for gradient="):
        outcore.circuit(circuit, set=values, gradient=True, noise=rich_model(), **asked)


def test_an_angle_that_qiskit_prints_wrongly_is_refused():
    a, b, c = map(Parameter, "abc")
    circuit = QuantumCircuit(1)
    circuit.rx((a / b) ** 2 / (-c * c), 0)
    with pytest.raises(outcore.InputError, match="with another meaning"):
        outcore.circuit(circuit, parameters=[[1, 2, 3]], expect="Z")


def dynamic_circuit():
    first, wide = ClassicalRegister(1, "first"), ClassicalRegister(10, "wide")
    circuit = QuantumCircuit(QuantumRegister(3), first, wide)
    circuit.ry(Parameter("t"), 0)
    circuit.cx(0, 1)
    circuit.measure(0, first[0])
    with circuit.if_test((first, 1)):
        circuit.h(2)
        circuit.cx(2, 1)
    circuit.reset(0)
    circuit.append(XGate(label="slow"), [0])
    circuit.id(1)
    circuit.measure([0, 1, 2], [wide[0], wide[9], wide[4]])
    return circuit


def rich_model():
    model, relax = noise.NoiseModel(), noise.thermal_relaxation_error
    pair = noise.depolarizing_error(0.1, 2).compose(relax(5, 8, 1).expand(relax(6, 3, 1, 0.2)))
    model.add_all_qubit_quantum_error(pair, "cx")
    model.add_quantum_error(
        noise.QuantumError(Kraus(random_quantum_channel(4, seed=1))), "cx", [2, 1]
    )
    mixture = [(random_unitary(2, seed=2).data, 0.3), (np.eye(2), 0.7)]
    model.add_all_qubit_quantum_error(noise.mixed_unitary_error(mixture), ["h", "ry", "reset"])
    model.add_all_qubit_quantum_error(noise.amplitude_damping_error(0.3), ["slow", "measure"])
    model.add_all_qubit_quantum_error(noise.pauli_error([("X", 1)]), "x")
    model.add_all_qubit_quantum_error(noise.reset_error(0.1, 0.2), "id")
    model.add_all_qubit_readout_error([[0.9, 0.1], [0.25, 0.75]])
    model.add_readout_error([[1, 0], [0.05, 0.95]], [2])
    return model


@pytest.mark.parametrize("model", [None, rich_model()], ids=["ideal", "noisy"])
def test_shots_of_a_dynamic_circuit_match_aers(model):
    circuit, angles = dynamic_circuit(), [[1.0], [2.5]]
    sampler = SamplerV2(seed=1, options={"backend_options": {"noise_model": model}})
    result, again = (sampler.run([(circuit, angles)], shots=SHOTS).result()[0] for _ in "12")
    assert result.data.wide == again.data.wide
    assert (result.data.first.shape, result.data.wide.num_bits) == ((2,), 10)
    bound = circuit.assign_parameters(angles[1])
    theirs = AerSimulator(noise_model=model).run(bound, shots=SHOTS // 4, seed_simulator=1)
    expected = theirs.result().get_counts()
    joined = result.join_data().get_counts(1)
    require_alike({f"{key[:-1]} {key[-1]}": count for key, count in joined.items()}, expected)
    ours = Simulator(noise_model=model, seed_simulator=2).run(bound, shots=SHOTS, memory=True)
    require_alike(ours.result().get_counts(), expected)
    memory = ours.result().get_memory()
    require_alike(
        *(
            dict(zip(*np.unique(half, return_counts=True), strict=True))
            for half in (memory[: SHOTS // 2], memory[SHOTS // 2 :])
        )
    )


def test_noisy_expectation_values_match_the_density_matrix():
    circuit = QuantumCircuit(3)
    circuit.ry(1, [0, 2])
    circuit.cx([0, 2], 1)
    circuit.append(noise.PauliError(["XI", "ZY", "II"], [0.1, 0.2, 0.7]), [2, 0])
    circuit.append(Kraus(random_quantum_channel(2, seed=3)).to_instruction(), [1])
    circuit.append(UnitaryGate(random_unitary(4, seed=4)), [0, 1])
    circuit.reset(2)
    observables = [hamiltonian(3, seed) for seed in range(3)]
    estimator = EstimatorV2(noise_model=rich_model(), seed=1)
    data = estimator.run([(circuit, observables)], precision=4e-3).result()[0].data
    circuit.save_density_matrix()
    aer = AerSimulator(method="density_matrix", noise_model=rich_model())
    matrix = aer.run(circuit, shots=1).result().data()["density_matrix"]
    assert (data.stds < 1e-2).all()
    assert (
        abs(data.evs - [matrix.expectation_value(h) for h in observables]) < 4 * data.stds
    ).all()


def test_a_scheduled_circuit_has_the_noise_of_its_device():
    device = GenericBackendV2(5, seed=1)
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    circuit.delay(450_000, 1)
    circuit.measure_all()
    ours = Simulator.from_backend(device, seed_simulator=1)
    circuit = transpile(circuit, ours, scheduling_method="alap", seed_transpiler=1)
    theirs = AerSimulator.from_backend(device, seed_simulator=1)
    counts = [each.run(circuit, shots=SHOTS).result().get_counts() for each in (ours, theirs)]
    require_alike(*counts)
    assert counts[0]["01"] > SHOTS / 20


def test_the_backend_serves_the_transpiler_and_qiskits_own_sampler():
    circuit = QuantumCircuit(QuantumRegister(3), [Clbit()], ClassicalRegister(2, "c"))
    circuit.append(QFTGate(2), [0, 2])
    circuit.x(1)
    odds = Statevector(circuit).probabilities_dict([0, 2])
    circuit.measure([1, 0, 2], range(3))
    for model in None, rich_model():
        backend = Simulator(noise_model=model)
        assert transpile(circuit, backend).count_ops().keys() <= set(backend.operation_names)
    with pytest.raises(outcore.InputError, match="gates inside 'qft'; transpile"):
        backend.run(circuit)
    counts = SamplerV2(seed=1).run([circuit]).result()[0].data.c.get_counts()
    require_alike(counts, {key: round(SHOTS * p) for key, p in odds.items()})
    circuit = transpile(dynamic_circuit(), Simulator())
    sampler = BackendSamplerV2(backend=Simulator(memory="100M"))
    assert sampler.run([(circuit, [0])]).result()[0].data.wide.get_int_counts() == {1: 1024}
    assert Simulator().run(QuantumCircuit(1, 2)).result().get_counts() == {"00": 1024}


def test_states_are_set_and_saved_as_in_aer():
    circuit, turn = QuantumCircuit(3, 1), Parameter("t")
    circuit.set_statevector(random_statevector(8, seed=1))
    circuit.save_statevector("first")
    circuit.ry(turn, 2)
    circuit.cx(2, 0)
    circuit.save_statevector()
    circuit.measure(0, 0)
    options = {"parameter_binds": [{turn: [1, 2]}], "shots": SHOTS, "seed_simulator": 1}
    ours = Simulator().run(transpile(circuit, Simulator()), **options).result()
    theirs = AerSimulator().run(circuit, **options).result()
    for n in 0, 1:
        for get in lambda of, n: of.get_statevector(n), lambda of, n: of.data(n)["first"]:
            np.testing.assert_allclose(get(ours, n).data, get(theirs, n).data, atol=1e-14)
        require_alike(ours.get_counts(n), theirs.get_counts(n))
    circuit.save_statevector("last")
    with pytest.raises(outcore.InputError, match="cannot follow a measurement"):
        Simulator().run(circuit, **options)


@pytest.mark.parametrize("qubits", [range(14), [1, 0]], ids=["loaded", "prepared"])
def test_initialize_gives_its_state(qubits):
    circuit, start = QuantumCircuit(len(qubits)), random_statevector(2 ** len(qubits), seed=1)
    circuit.initialize(start, qubits)
    observable = hamiltonian(len(qubits))
    found = EstimatorV2().run([(transpile(circuit, Simulator()), observable)]).result()[0].data.evs
    np.testing.assert_allclose(found, start.expectation_value(observable, list(qubits)), atol=1e-12)


def test_options_are_outcores_or_aers_or_refused():
    circuit = efficient_su2(20, reps=1)
    pub = circuit, "Z" * 20, values_for(circuit)
    with pytest.raises(outcore.BudgetError):
        EstimatorV2(options={"backend_options": {"max_memory_mb": 1}}).run([pub])
    with pytest.raises(TypeError, match="fusion_enable"):
        Simulator(fusion_enable=False)
    with pytest.raises(outcore.InputError, match="only the method"):
        Simulator(method="stabilizer")
    with pytest.raises(TypeError, match="as default_precision="):
        EstimatorV2(precision=0.01)
    with pytest.raises(outcore.InputError, match="or parameter_binds: θ"):
        Simulator().run(circuit)
    with pytest.raises(outcore.InputError, match="set at index 1 has a NaN"):
        EstimatorV2().run([(*pub[:2], [pub[2], pub[2] * np.nan])])


def test_a_primitives_options_may_change_between_runs():
    estimator, circuit = EstimatorV2(), QuantumCircuit(1)
    estimator.options.default_precision = 0.25
    estimator.options.run_options["seed_simulator"] = 1
    data, again = (estimator.run([(circuit, "Z")]).result()[0].data for _ in "12")
    assert (data.evs, data.stds) == (again.evs, 0.25)
    with pytest.raises(AttributeError, match="resilience_level"):
        estimator.options.resilience_level = 1


def test_aers_noise_and_connections_are_taken_over():
    circuit, model = QuantumCircuit(3), noise.NoiseModel()
    circuit.x(0)
    circuit.cx([0, 1, 0], [1, 2, 2])
    circuit.measure_all()
    model.add_all_qubit_readout_error([[0, 1], [1, 0]])
    noisy = AerSimulator(noise_model=model)
    assert Simulator.from_backend(noisy).run(circuit).result().get_counts() == {"100": 1024}
    sampler = SamplerV2(mode=noisy, shots=7)
    assert sampler.run([circuit]).result()[0].data.meas.get_counts() == {"100": 7}
    line = Simulator(basis_gates=["rz", "sx", "cz"], coupling_map=[[0, 1], [1, 2]])
    routed = transpile(circuit, line, optimization_level=0)
    assert routed.count_ops().keys() == {"rz", "sx", "cz", "barrier", "measure"}
    assert routed.count_ops()["cz"] > 3
    assert line.run(routed).result().get_counts() == {"011": 1024}
