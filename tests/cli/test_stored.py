"""What earlier releases stored still opens, and gives the right answers."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from conftest import ROOT
from scipy.sparse.csgraph import floyd_warshall
from sparse_cases import Reference

STORED = ROOT / "tests" / "stored"
pytestmark = pytest.mark.usefixtures("cache_of_kernels")


def load_a():
    return np.load("a.npy") if Path("a.npy").exists() else scipy.io.mmread("a.mtx").toarray()


def load_edges():
    (path,) = Path().glob("g.*")
    lines = re.findall(r"^(?:e )?([-\d ,]+)$", path.read_text(), re.MULTILINE)
    return np.array([line.replace(",", " ").split() for line in lines], np.int64)


def distances():
    edges = load_edges()
    ids, ends = np.unique(edges[:, :2], return_inverse=True)
    lengths = np.zeros((len(ids), len(ids)))
    lengths[tuple(ends.reshape(-1, 2).T)] = edges[:, 2]
    return floyd_warshall(lengths)


def heat():
    u = np.load("u.npy")
    for _ in range(6):
        p = np.pad(u, 1)
        u = u + 0.125 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u)
    return u


def state():
    amplitudes = np.ones(1)
    for angle in np.arange(1, 10) / 10:
        amplitudes = np.kron([np.cos(angle / 2), np.sin(angle / 2)], amplitudes)
    index = np.arange(512)
    for control, target in re.findall(r"cx q\[(\d)\],q\[(\d)\]", Path("c.qasm").read_text()):
        amplitudes = amplitudes[index ^ (index >> int(control) & 1) << int(target)]
    return amplitudes


def graph():
    return Reference(load_edges()[:, :2])


def solution():
    return np.linalg.solve(load_a(), np.load("b.npy"))


def product():
    return load_a() @ np.load("b.npy")


ANSWERS = {
    "cholesky": solution,
    "lu": solution,
    "cg": lambda: np.ones(4),
    "bicgstab": solution,
    "gmres": solution,
    "matmul": product,
    "integer-matmul": product,
    "sparse-matmul": product,
    "stencil": heat,
    "circuit": state,
    "apsp": distances,
    "bfs": lambda: graph().levels(0),
    "pagerank": lambda: graph().ranks(),
    "components": lambda: graph().components(),
    "color": lambda: graph().first_fit(),
    # These two end as they began: without weights, and directed.
    "pagerank-of-weights": lambda: graph().ranks(),
    "bfs-of-dimacs": lambda: np.insert(graph().levels(6), 12, -1),
}


def resume(outcore, name):
    shutil.copytree(STORED / "checkpoint-1" / name, ".", dirs_exist_ok=True)
    words = Path("command").read_text().split()
    assert outcore.ok(*words, "--checkpoint", "ck").json["resumed"]
    assert not list(Path("ck").iterdir())
    if "x.npy" in words[-1]:
        return np.load("x.npy")
    return np.loadtxt("x.csv", delimiter=",", skiprows=1)[:, 1]


@pytest.mark.parametrize("name", ANSWERS)
def test_a_checkpoint_of_version_1_is_finished(outcore, name):
    np.testing.assert_allclose(resume(outcore, name), ANSWERS[name](), atol=1e-6)


def test_the_branches_of_a_circuit_of_version_1_give_the_counts_of_a_fresh_run(outcore):
    shutil.copytree(STORED / "checkpoint-1" / "circuit-that-measures", ".", dirs_exist_ok=True)
    words = Path("command").read_text().split()
    resumed, fresh = outcore.ok(*words, "--checkpoint", "ck"), outcore.ok(*words)
    assert resumed.json["resumed"]
    assert resumed.result["counts"] == fresh.result["counts"]


def test_a_random_matrix_is_finished_from_version_1(outcore):
    resumed = resume(outcore, "generate")
    outcore.ok("generate", "spd", 12, "-o", "whole.npy")
    np.testing.assert_array_equal(resumed, np.load("whole.npy"))


def test_every_stored_checkpoint_is_tested():
    names = {path.name for path in (STORED / "checkpoint-1").iterdir()}
    assert names == {*ANSWERS, "generate", "circuit-that-measures"}


def test_csr_folders_of_version_1_open(outcore):
    shutil.copytree(STORED / "csr-1", ".", dirs_exist_ok=True)
    np.testing.assert_array_equal(outcore.read_back("matrix", 12), load_a())
    outcore.ok("graph", "apsp", "graph", "-o", "d.npy")
    np.testing.assert_array_equal(np.load("d.npy"), distances())
    outcore.ok("graph", "bfs", "graph", "--source", -20, "-o", "x.csv")
    np.testing.assert_array_equal(graph().column("x.csv", "level"), graph().levels(-20))


def test_a_machine_file_of_version_1_gives_its_speeds(outcore):
    machine = STORED / "machine-1" / "machine.json"
    report = outcore.ok("solve", "general:20000", "--method", "lu", "--machine", machine).json
    at_full_speed = 2 / 3 * 20_000**3 / (2 * 34.12e9)
    assert 0.8 * at_full_speed < report["time"]["predicted_s"] < 1.5 * at_full_speed
