"""Real files against reference values. OUTCORE_DATA names a folder with `matrices/`, `formats/`,
`graphs/` and `circuits/`, each with its `expected.json`."""

import gzip
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from random_circuit import check_counts
from sparse_cases import Reference

DATA = os.environ.get("OUTCORE_DATA")
CIRCUITS = Path(DATA or ".").resolve() / "circuits"


def references(folder, having=None):
    if not DATA:
        return [pytest.param(None, None, marks=pytest.mark.skip(reason="OUTCORE_DATA is not set"))]
    root = Path(DATA).resolve() / folder
    files = json.loads((root / "expected.json").read_text())["files"]
    files = {name: expected for name, expected in files.items() if having in (None, *expected)}
    return [pytest.param(root / name, expected, id=name) for name, expected in files.items()]


@pytest.mark.parametrize(("path", "expected"), references("matrices"))
def test_suitesparse_matrices_at_a_fifth_of_their_dense_size(outcore, path, expected):
    budget = max(8 * expected["n"] ** 2 // 5, outcore.least("solve", path))
    if expected["kind"] == "singular":
        outcore.fails(1, "solve", path, "--memory", budget, saying="singular")
        return
    method = "cholesky" if expected["kind"] == "spd" else "lu"
    result = outcore.ok("solve", path, "--method", method, "--memory", budget).result
    assert result["det_sign"] == expected["det_sign"]
    assert result["log_abs_det"] == pytest.approx(expected["log_abs_det"], rel=1e-6)
    assert result["backward_error"] < 1e-13
    assert 0.5 < result["rcond"] * expected["cond1_est"] < 3


@pytest.mark.parametrize(("path", "expected"), references("matrices", "jacobi_cg_iterations"))
def test_jacobi_cg_on_suitesparse_matrices(outcore, path, expected):
    outcome = outcore.ok("solve", path, "--method", "cg")
    assert outcome.result["nonzeros"] == expected["nnz"]
    # The reference stops on the unscaled residual alone.
    assert 0.95 < outcome.result["iterations"] / expected["jacobi_cg_iterations"] < 2
    assert outcome.result["scaled_residual"] <= 1e-8
    assert outcome.result["residual"] < max(2 * expected["cg_true_relres"], 1e-8)


@pytest.mark.parametrize("kind", ["directed", "undirected"])
@pytest.mark.parametrize(("path", "expected"), references("graphs"))
def test_graphs(outcore, path, expected, kind):
    def result(algorithm, *options):
        return outcore.ok("graph", algorithm, path, f"--{kind}", *options).result

    search = result("bfs", "--source", expected["bfs_source"])
    assert search["level_sizes"] == expected[f"bfs_levels_{kind}"]
    assert search["vertices"] == expected["vertices"]
    pairs = expected["edges_undirected_simple"] + expected["self_loops"]
    assert search["edges"] == expected.get(f"edges_{kind}", pairs)

    top = {str(each["id"]): each["value"] for each in expected[f"pagerank_top5_{kind}"]}
    assert result("pagerank", "--top", 5)["top"] == pytest.approx(top, abs=1e-9)

    parts = result("components")
    assert parts["components"] == expected["weak_components"]
    assert parts["largest_component"] == expected["largest_component"]

    assert result("color", "-o", "c.csv")["colors"] == expected["greedy_largest_first_colours"]
    edges = re.findall(r"^(?:e )?(\d+)\s+(\d+)", path.read_text(), re.MULTILINE)
    graph = Reference(np.array(edges, np.int64))
    assert graph.is_proper(graph.column("c.csv", "color"))

    result("scc", "-o", "s.csv")
    roots = graph.components("strong" if kind == "directed" else "weak")
    np.testing.assert_array_equal(graph.column("s.csv", "component"), roots)
    paths = result("sssp", "--source", expected["bfs_source"])
    sizes = search["level_sizes"]
    assert (paths["reached"], paths["longest_distance"]) == (sum(sizes), len(sizes) - 1)


@pytest.mark.parametrize(("path", "expected"), references("formats"))
def test_matrix_market_variants(outcore, path, expected):
    dense = np.array(expected["dense_rows"]) + 1j * np.array(expected.get("dense_rows_imag", 0))
    for name in (path, outcore.write("a.mtx.gz", gzip.compress(path.read_bytes()))):
        np.testing.assert_array_equal(outcore.read_back(name, expected["shape"][1]), dense)


def in_three_ways(outcore, *words):
    """In memory, at the least budget in small tiles, and on emulated devices."""
    whole = outcore.ok(*words, "--device", "cpu")
    qubits = whole.result["simulated_qubits"]
    tiled = *words, "--tile", max(7, qubits - 4)
    spilled = outcore.ok(*tiled, "--memory", outcore.least(*tiled))
    assert qubits < 18 or spilled.json["memory"]["scratch_bytes"] > 0
    return whole.result, spilled.result, outcore.ok(*tiled, "--device", "emulated:2").result


def beyond_memory(outcore, *words):
    spilled = outcore.ok(*words, "--device", "cpu", "--memory", "200M")
    assert spilled.json["memory"]["scratch_bytes"] > 0
    return [spilled.result]


@pytest.mark.parametrize(("path", "expected"), references("circuits", having="top"))
def test_circuits_states(outcore, path, expected):
    tolerance = 1e-5 if "SINGLE" in expected.get("note", "") else 1e-9
    values = {f"{p}{n}": value for p in "ZX" for n, value in enumerate(expected[p.lower()])}
    top = {each["bits"]: each["probability"] for each in expected["top"]}
    words = "circuit", path, "--top", 8, "--amplitudes", outcore.write("a.txt", "\n".join(top))
    words = *words, *(f"--expect={pauli}" for pauli in values)
    is_large = expected["qubits"] > 24
    for result in (beyond_memory if is_large else in_three_ways)(outcore, *words):
        assert result["qubits"] == expected["qubits"]
        assert result["expect"] == pytest.approx(values, abs=tolerance)
        found = {bits: abs(complex(*value)) ** 2 for bits, value in result["amplitudes"].items()}
        close = {"rel": 100 * tolerance, "abs": 1e-18}
        assert found == pytest.approx(top, **close)
        assert found == pytest.approx(top, abs=tolerance)
        assert list(result["top"].values()) == pytest.approx(list(top.values()), **close)
        assert expected["tie_at_cut"] or result["top"].keys() == top.keys()


@pytest.mark.parametrize(("path", "expected"), references("circuits", having="exact"))
def test_circuits_counts(outcore, path, expected):
    for result in in_three_ways(outcore, "circuit", path, "--shots", 20000, "--seed", 1):
        check_counts(result["counts"], expected["exact"], 20000)


@pytest.mark.parametrize(("path", "expected"), references("circuits", having="error"))
def test_circuits_that_are_refused(outcore, path, expected):
    outcore.fails(2, "circuit", path, saying=expected["error"].split(",")[0] + ":")


@pytest.mark.skipif(not DATA, reason="OUTCORE_DATA is not set")
def test_large_circuits_with_known_outcomes(outcore):
    def top_and_gates(name):
        path = CIRCUITS / name
        words = "circuit", path, "--precision", "single", "--memory", "512M", "--top", 27
        lines = re.findall(r"^c*x (.*);", path.read_text(), re.MULTILINE)
        gates = [[int(n) for n in re.findall(r"\[(\d+)\]", line)] for line in lines]
        return outcore.ok(*words, "--device", "cpu").result["top"], gates

    top, gates = top_and_gates("adder_n28.qasm")
    bits = 0
    for *controls, target in gates:
        bits ^= all(bits >> n & 1 for n in controls) << target
    assert top == {f"{bits:028b}": 1}

    top, gates = top_and_gates("bv_n30.qasm")
    secret = sum(1 << qubits[0] for qubits in gates if len(qubits) == 2)
    halves = {f"{last}{secret:029b}": 0.5 for last in "01"}
    assert {bits: p for bits, p in top.items() if p > 1e-9} == pytest.approx(halves)

    top, _ = top_and_gates("wstate_n27.qasm")
    assert top == pytest.approx({f"{1 << n:027b}": 1 / 27 for n in range(27)}, abs=1e-5)
