"""Each workload beside NumPy, SciPy or Qiskit."""

import html
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, QuantumRegister, Qubit
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy.sparse import csgraph

import outcore

DICE = np.random.default_rng(0)
GENERAL = DICE.random((150, 150)) + 1j * DICE.random((150, 150))
MATRICES = {"lu": GENERAL, "cholesky": GENERAL.real @ GENERAL.real.T + np.eye(150)}


@pytest.mark.parametrize("method", MATRICES)
@pytest.mark.parametrize("shape", [(150,), (150, 1), (150, 70), (150, 0)])
def test_a_solve_and_kept_factors_give_what_numpy_does(method, shape):
    a, b, summary = MATRICES[method].copy(), DICE.random(shape), {}
    expected = np.linalg.solve(a, b)
    x = outcore.solve(a, b, memory="1G", summary=summary)
    assert type(x) is np.ndarray
    np.testing.assert_allclose(x, expected, atol=1e-9, strict=True)
    assert summary["result"]["method"] == method

    with outcore.factor(a, tile=64) as factors:
        sign, log = np.linalg.slogdet(a)
        assert (factors.det_sign, factors.log_abs_det) == pytest.approx((sign, log))
        assert factors.method == method
        a[:] = np.nan
        with pytest.raises(ValueError, match="needs 150 rows"):
            factors.solve(np.ones(3))
        with pytest.raises(ValueError, match="NaN"):
            factors.solve(np.full(150, np.nan))
        for scale in 1, 2:
            np.testing.assert_allclose(factors.solve(scale * b), scale * expected, atol=1e-9)
    with pytest.raises(ValueError, match="closed"):
        factors.solve(b)


def test_factors_beyond_the_budget_serve_many_solves(added_mib):
    setup = "a = np.random.default_rng(0).random((2500, 2500)); b = a @ np.arange(2500)"
    call = """
    factors = outcore.factor(a, memory="32M")
    for scale in range(3):
        assert np.allclose(factors.solve(scale * b), scale * np.arange(2500), atol=1e-3)
    """
    assert added_mib(setup, call) <= 32


def test_an_iterative_solve_takes_its_options():
    a = sp.diags([-1.0, 2.5, -1.0], [-1, 0, 1], (500, 500), "csc")
    x, summary = DICE.random(500), {}
    np.testing.assert_allclose(outcore.solve(a, a @ x, method="cg", tol=1e-12), x, atol=1e-10)
    outcore.solve(a, a @ x, method="gmres", x0=x, restart=5, summary=summary)
    assert summary["result"]["iterations"] == 0
    with pytest.raises(np.linalg.LinAlgError, match="residual"):
        outcore.solve(a, x, method="cg", max_iterations=1)
    with pytest.warns(RuntimeWarning) as caught:
        outcore.solve(a, x, method="cg", max_iterations=1, keep_unconverged=True)
    assert caught[0].filename == __file__


def test_out_names_the_file_of_the_result():
    a = GENERAL.real
    product = outcore.matmul(a, a, out=Path("c.npy"))
    assert not product.flags.writeable
    np.testing.assert_allclose(np.load("c.npy"), a @ a)
    np.testing.assert_array_equal(product, np.load("c.npy"))
    assert outcore.matmul(a[0], a[1]) == pytest.approx(a[0] @ a[1])
    with pytest.raises(ValueError, match="never changed"):
        outcore.matmul("c.npy", a, out="c.npy")


def test_errors_are_ordinary_exceptions():
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        outcore.solve(np.zeros((3, 3)), np.ones(3))
    with pytest.raises(TypeError, match="'memroy'"):
        outcore.solve(GENERAL, memroy="1G")
    with pytest.raises(ValueError, match="lots"):
        outcore.solve(GENERAL, memory="lots")
    with pytest.raises(MemoryError) as refusal:
        outcore.solve(GENERAL, memory=1e6)
    least = pickle.loads(pickle.dumps(refusal.value)).least_memory
    np.testing.assert_allclose(outcore.solve(GENERAL, memory=least), 1)


def test_a_dry_run_returns_a_plan_that_draws_itself():
    name = "<b>.npy"
    np.save(name, GENERAL)
    plan = outcore.solve(name, dry_run=True, out="x.npy")
    assert not Path("x.npy").exists()
    assert plan.disk_read_bytes >= GENERAL.nbytes
    assert "<svg" in plan.page
    assert name not in plan.page
    assert html.escape(plan.page) in plan._repr_html_()
    large = outcore.factor("spd:8000", memory="100M", dry_run=True)
    assert large.scratch_bytes > 100 << 20 >= large.peak_bytes


HEAT = """
param r = 0.1
grid 40, 30 f64
field u = 0
field v = 1
stage [1:-1, 1:-1] { u' = u + r * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4 * u) }
"""


def test_a_stencil_takes_and_returns_arrays():
    start = DICE.random((40, 30))
    u = start.copy()
    for _ in range(7):
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
    options = {"set": {"r": 0.2}, "inputs": {"u": start}}
    fields = outcore.stencil(HEAT, 7, **options)
    assert set(fields) == {"u", "v"}
    np.testing.assert_allclose(fields["u"], u, rtol=1e-12)
    Path("heat.stencil").write_text(HEAT)
    assert set(outcore.stencil("heat.stencil", 7, out={"u": "u.npy", "v": "v.png"}, **options)) == {
        "u"
    }
    np.testing.assert_array_equal(np.load("u.npy"), fields["u"])
    with pytest.raises(ValueError, match="<program>:3:"):
        outcore.stencil(HEAT.replace("grid", "grid ,"), 1)


def test_a_stencil_plays_frames_and_says_where_it_stopped():
    frames = DICE.random((40, 130, 130))
    head = "frames m backwards; grid like m f64; field u = 0; stage { u' = u + m }\n"
    sums = np.cumsum(frames[::-1], 0)
    whole = outcore.stencil(
        head + "record w = u at (:, :)", 40, inputs={"m": frames}, out={"w": None}
    )
    np.testing.assert_array_equal(whole["w"], sums, strict=True)
    text = head + "record least = min(u); stop when least > 5"
    copy = head + "record w = m at (:, :)"
    kept = outcore.stencil(copy, 40, inputs={"m": frames[::-1]}, out={"w": outcore.Runtime()})
    result = outcore.stencil(text, 40, inputs={"m": kept["w"]}, out={"least": None})
    steps = np.argmax(sums.min((1, 2)) > 5) + 1
    assert (result.stopped, result.steps, whole.stopped, whole.steps) == (True, steps, False, 40)
    np.testing.assert_array_equal(result["least"], sums.min((1, 2))[:steps], strict=True)


@pytest.mark.parametrize("seed", range(6))
def test_a_qiskit_circuit_gives_qiskits_state_with_its_phase(seed):
    circuit = random_circuit(5, 6, max_operands=4, seed=seed)
    circuit.unitary(np.linalg.qr(GENERAL[:4, :4])[0], [3, 1])
    circuit.global_phase = seed
    state = Statevector(circuit)
    terms = {"ZIXIY": 0.5, "IIIZZ": -2}
    result = outcore.circuit(
        circuit, state=True, expect="ZZIII", observable=terms, amplitudes=["00110"]
    )
    np.testing.assert_allclose(result.state, state.data, atol=1e-9)
    assert result.amplitudes["00110"] == pytest.approx(state.data[6], abs=1e-9)
    assert result.expect["ZZIII"] == pytest.approx(
        state.expectation_value(SparsePauliOp("ZZIII")), abs=1e-9
    )
    weighted = SparsePauliOp.from_list(list(terms.items()))
    assert result.observable == pytest.approx(state.expectation_value(weighted), abs=1e-9)


def test_qubits_keep_their_places_whatever_their_registers():
    circuit = QuantumCircuit(QuantumRegister(1, "z"), [Qubit()])
    circuit.rx(Parameter("angle"), 0)
    result = outcore.circuit(circuit, set=np.array([np.pi]), observable=SparsePauliOp(["IZ", "IZ"]))
    assert (list(result.top), result.observable) == (["01"], pytest.approx(-2))
    with pytest.raises(ValueError, match="need values, from set=: angle"):
        outcore.circuit(circuit)


def test_a_circuit_with_parameters_and_feedback_is_sampled():
    circuit = QuantumCircuit(2, 2)
    circuit.ry(Parameter("θ"), 0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(1)
    circuit.measure(1, 1)
    counts = outcore.circuit(circuit, set={"θ": np.pi / 3}, shots=4000, seed=1).counts
    assert counts == pytest.approx({"00": 3000, "11": 1000}, abs=150)
    text = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[2]; x q[1];'
    assert outcore.circuit(text).top == {"10": 1}


def test_graph_algorithms_agree_with_scipy():
    a = sp.random(300, 300, 0.005, "csr", random_state=1)
    levels = csgraph.shortest_path(a, unweighted=True, directed=False, indices=5)
    found = outcore.graph.bfs(a, source=5, undirected=True)
    np.testing.assert_array_equal(found.vertices, np.arange(300))
    np.testing.assert_array_equal(found.values, np.where(np.isinf(levels), -1, levels))
    count, labels = csgraph.connected_components(a, connection="weak")
    parts = outcore.graph.components(a)
    assert parts.result["components"] == count
    np.testing.assert_array_equal(parts.values, np.unique(labels, return_index=True)[1][labels])
    colours, (rows, columns) = outcore.graph.color(a).values, a.nonzero()
    assert all((colours[rows] != colours[columns]) | (rows == columns))
    np.testing.assert_allclose(outcore.graph.apsp(a), csgraph.shortest_path(a))

    walk = a.toarray() + (np.diff(a.indptr) == 0)[:, None] * 1.0
    walk /= walk.sum(axis=1, keepdims=True)
    ranks = np.linalg.solve(np.eye(300) - 0.7 * walk.T, np.full(300, 0.3 / 300))
    np.testing.assert_allclose(outcore.graph.pagerank(a, damping=0.7).values, ranks, atol=1e-9)


@pytest.mark.parametrize("far", [np.int64(-(2**62)), np.uint64(2**63 + 1)])
def test_vertices_keep_their_ids(far):
    edges = np.array([[7, far], [far, 9], [20, 21]], far.dtype)
    parts = outcore.graph.components(edges)
    least = min(7, int(far))
    expected = {7: least, 9: least, int(far): least, 20: 20, 21: 20}
    assert dict(zip(parts.vertices.tolist(), parts.values.tolist(), strict=True)) == expected
    assert outcore.graph.components(edges, out="parts.csv").result["components"] == 2
    assert Path("parts.csv").read_text().startswith("vertex,")
