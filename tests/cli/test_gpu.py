import itertools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from matrices import MIB, TYPES, backward_error, distances, lengths, positive_definite, random
from random_circuit import RandomCircuit, check_dynamic, check_unitary
from random_stencil import RandomStencil
from sparse_cases import Reference, dominant, poisson, residual, save, scattered, skewed_edges
from test_stencil_totals import check_exact_sums, check_guard, check_stop

HAS_GPU = os.path.exists("/dev/nvidiactl") or os.path.exists("/dev/dxg")
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
ON_GPU = "--device", "cuda", "--memory", "4G"


@pytest.mark.skipif(HAS_GPU, reason="needs a machine with no GPU")
def test_asking_for_a_missing_gpu_is_an_error(outcore):
    outcore.fails(2, "solve", outcore.save("a.npy", np.eye(2)), *ON_GPU, saying="no CUDA GPU")


@pytest.fixture(autouse=True)
def one_check_for_all(request, outcore, monkeypatch, tmp_path_factory):
    """With no cache, each run would check its GPUs again."""
    if "stand_in" not in request.fixturenames:
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "gpus"))


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("method", ["cholesky", "lu"])
def test_the_plug_ins_host_code_solves_against_a_stand_in_for_cuda(outcore, dtype, method):
    a = positive_definite(700, dtype) if method == "cholesky" else random((700, 700), dtype)
    b = random((700, 5), dtype, seed=1)
    words = "solve", outcore.save("a.npy", a), outcore.save("b.npy", b), "-o", "x.npy", "--tile", 90
    outcore.fails(3, *words, "--device", "cuda", "--memory", "1G", saying="CUDA libraries")
    outcore.fails(2, *words, "--device", "cuda:2", "--memory", "4G", saying="no CUDA GPU 2")
    refusal = outcore.fails(3, *words, *ON_GPU, "--device-memory", "1M", saying="device memory")
    least = refusal.json["memory"]["minimum_device_bytes"]
    outcome = outcore.ok(*words, *ON_GPU, "--device-memory", least)
    assert outcome.result["method"] == method
    assert outcome.json["traffic"]["to_device_bytes"] > a.nbytes
    assert outcome.json["traffic"]["between_devices_bytes"] > 0
    assert backward_error(a, np.load("x.npy"), b) < 45 * np.finfo(dtype).eps


@pytest.mark.usefixtures("stand_in")
def test_each_failing_call_of_the_stand_in_ends_the_run_cleanly(outcore, monkeypatch):
    a = outcore.save("a.npy", random((64, 64)))
    words = "matmul", a, a, "-o", "c.npy", "--tile", 32, "--device", "cuda:0", "--memory", "4G"
    calls = set()
    for n in itertools.count(1):
        monkeypatch.setenv("FAULT_CUDA", str(n))
        outcome = outcore.run(*words)
        if outcome.status == 0:
            break
        assert (outcome.status, set(outcore.snapshot())) == (1, {a}), outcome.stderr
        assert "unspecified launch failure" in outcome.json["error"]
        calls.add(outcome.json["error"].split(": ")[-2])
    assert calls >= {
        "cudaMalloc",
        "cudaMemcpyAsync",
        "cudaEventSynchronize",
        "launching a CUDA kernel",
    }
    np.testing.assert_allclose(np.load("c.npy"), np.load(a) @ np.load(a), atol=1e-12)


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize("pinnable", [0, 66 * MIB, 1 << 40])
def test_copies_are_right_however_much_of_the_arena_is_pinned(outcore, monkeypatch, pinnable):
    """The arena is pinned in pieces of 64 MiB, so a larger tile lies in several."""
    monkeypatch.setenv("FAULT_PIN", str(pinnable))
    a, b = random((32_000, 280)), random((280, 280), seed=1)
    words = "matmul", outcore.save("a.npy", a), outcore.save("b.npy", b), "-o", "c.npy"
    outcome = outcore.ok(*words, "--tile", len(a), *ON_GPU)
    assert ("could not pin" in outcome.stderr) == (pinnable < a.nbytes)
    np.testing.assert_allclose(np.load("c.npy"), a @ b, atol=1e-11)


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize("seed", range(int(os.environ.get("OUTCORE_SEEDS", 2))))
def test_blocks_that_come_and_go_keep_their_order_whatever_is_delayed(outcore, monkeypatch, seed):
    monkeypatch.setenv("STAND_IN_SEED", str(seed))
    if seed % 2 == 1:
        monkeypatch.setenv("FAULT_PIN", "0")
    a, b = random((240, 240)), random((240, 2), seed=1)
    words = "solve", outcore.save("a.npy", a), outcore.save("b.npy", b), "-o", "x.npy", "--tile", 24
    words += "--device", "cuda:0", "--memory", "4G"
    outcore.ok(*words)
    expected = Path("x.npy").read_bytes()
    refusal = outcore.fails(3, *words, "--device-memory", "1M", saying="device memory")
    least = refusal.json["memory"]["minimum_device_bytes"]
    report = outcore.ok(*words, "--device-memory", least, "--trace", "t.json").json
    assert backward_error(a, np.load("x.npy"), b) < 1e-14
    assert Path("x.npy").read_bytes() == expected

    slices = [e for e in json.loads(Path("t.json").read_text())["traceEvents"] if e["ph"] == "X"]
    assert sum("bytes" not in event.get("args", {}) for event in slices) == report["tasks"]
    slices.sort(key=lambda event: (event["tid"], event["ts"]))
    for before, after in itertools.pairwise(slices):
        assert before["tid"] != after["tid"] or before["ts"] + before["dur"] <= after["ts"] + 1e-3


@pytest.mark.usefixtures("stand_in")
def test_a_run_goes_on_from_its_checkpoint_after_the_gpu_has_failed(outcore, monkeypatch):
    a = outcore.save("a.npy", random((400, 400)))
    words = "matmul", a, a, "-o", "c.npy", "--tile", 32, *ON_GPU
    words += "--checkpoint", "ck", "--checkpoint-every", 1e-9
    monkeypatch.setenv("FAULT_CUDA", "4000")
    assert "unspecified launch failure" in outcore.run(*words).json["error"]
    monkeypatch.delenv("FAULT_CUDA")
    assert outcore.ok(*words).json["resumed"]
    np.testing.assert_allclose(np.load("c.npy"), np.load(a) @ np.load(a), atol=1e-11)


@pytest.mark.usefixtures("stand_in")
def test_a_programs_own_small_kernels_add_up_on_the_host(outcore):
    """The benchmark attaches its kernels as a user does, and checks their sums."""
    command = outcore.program.parent / "gpu_bench", "small-tasks"
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| outcore, each task after the last |" in done.stdout


def check_apsp(outcore, dtype, n, tile):
    weights = lengths(n, dtype)
    words = "graph", "apsp", outcore.save("w.npy", weights), "-o", "d.npy", "--tile", tile, *ON_GPU
    assert outcore.ok(*words).json["traffic"]["to_device_bytes"] >= weights.nbytes
    np.testing.assert_array_equal(np.load("d.npy"), distances(weights))
    weights[n - 7, n - 7] = -1
    outcore.save("w.npy", weights)
    outcore.fails(1, *words, saying=f"negative cycle through vertex {n - 7} ")


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_min_plus_kernels_threads_find_distances_on_the_host(outcore, dtype):
    check_apsp(outcore, dtype, 333, 150)


@needs_gpu
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_finds_distances(outcore, dtype):
    check_apsp(outcore, dtype, 1111, 333)


def check_reconstruction(outcore, side):
    cone = "--source-distance", 2 * side, "--detector-distance", 3 * side
    for geometry in (), cone:
        outcore.ok("generate", "phantom", side, "-o", "scan.npy", "--center", side / 2, *geometry)
        words = "reconstruct", "scan.npy", "--tile", 17, *geometry
        outcore.ok(*words, "-o", "cpu.npy", "--device", "cpu")
        traffic = outcore.ok(*words, "-o", "gpu.npy", *ON_GPU).json["traffic"]
        assert traffic["from_device_bytes"] >= 4 * side**3
        np.testing.assert_allclose(np.load("gpu.npy"), np.load("cpu.npy"), atol=1e-3)


@pytest.mark.usefixtures("stand_in")
def test_the_back_projectors_threads_reconstruct_on_the_host(outcore):
    check_reconstruction(outcore, 43)


@needs_gpu
def test_reconstructs(outcore):
    check_reconstruction(outcore, 203)


def check_stencil(outcore, seed):
    program = RandomStencil(seed, steps=2 + seed % 9)
    tiled, outcome = program.run(outcore, *ON_GPU, "--tile", program.pick([9, 14]), "--depth", 3)
    program.check(tiled)
    assert outcome.json["traffic"]["from_device_bytes"] > 0
    whole, _ = program.run(outcore, *ON_GPU)
    for name, values in whole.items():
        assert tiled[name].tobytes() == values.tobytes()


def check_blow_up(outcore):
    text = "grid 70, 90 f32\nfield a = 0, u = 1\nstage [5:6, 80:] { u' = 1e5 * u }"
    words = "stencil", outcore.write("s.stencil", text), "--steps", 99, "--depth", 5, *ON_GPU
    outcore.fails(1, *words, saying='"u" became NaN or infinite in steps 5 to 9')


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize("seed", range(int(os.environ.get("OUTCORE_SEEDS", 4))))
def test_generated_cuda_passes_nvrtc_and_takes_steps_on_the_host(outcore, seed):
    check_stencil(outcore, seed)


@pytest.mark.usefixtures("stand_in")
def test_generated_cuda_reports_a_blow_up_on_the_host(outcore):
    check_blow_up(outcore)


def check_totals(outcore):
    for check in check_exact_sums, check_guard, check_stop:
        check(outcore, *ON_GPU, "--tile", 16)


@pytest.mark.usefixtures("stand_in")
def test_generated_cuda_sums_exactly_and_stops_on_the_host(outcore):
    check_totals(outcore)


@needs_gpu
def test_sums_exactly_and_stops(outcore):
    check_totals(outcore)


@needs_gpu
@pytest.mark.parametrize("seed", range(12))
def test_takes_a_stencils_steps(outcore, seed):
    check_stencil(outcore, seed)


@needs_gpu
def test_a_stencil_that_blows_up_stops(outcore):
    check_blow_up(outcore)


def check_circuit(outcore, seed):
    qubits = 3 + seed * 5 % 15
    circuit = RandomCircuit(seed, qubits, gates=150)
    for tile in qubits, max(7, qubits - 1 - seed % 4):
        outcome = check_unitary(outcore, circuit, *ON_GPU, "--tile", tile, single=seed % 2 == 0)
        assert outcome.json["traffic"]["from_device_bytes"] > 0
    circuit = RandomCircuit(seed, 15, gates=90, forks=3)
    circuit.add_measurement(0)
    check_dynamic(outcore, circuit, *ON_GPU, "--tile", 13)


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize("seed", range(int(os.environ.get("OUTCORE_SEEDS", 6))))
def test_the_gate_kernels_threads_simulate_circuits_on_the_host(outcore, seed):
    check_circuit(outcore, seed)


@needs_gpu
@pytest.mark.parametrize("seed", range(12))
def test_simulates_circuits(outcore, seed):
    check_circuit(outcore, seed)


def check_sparse_system(outcore, method, dtype, banded):
    a = poisson(14).astype(dtype) if banded else scattered((2744, 2744), 90_000, dtype)
    a, b = dominant(a, hermitian=True), random((2744, 3), dtype)
    words = save("a.npz", a), outcore.save("b.npy", b), "-o", "x.npy", "--tile", 700, *ON_GPU
    outcome = outcore.ok("solve", *words, "--method", method, "--tol", 1e-5)
    assert outcome.json["traffic"]["to_device_bytes"] > a.data.nbytes
    assert residual(a, np.load("x.npy"), b) <= 1e-5
    assert outcore.ok("matmul", *words).json["traffic"]["from_device_bytes"] >= b.nbytes
    np.testing.assert_allclose(np.load("x.npy"), a @ b, atol=1e3 * np.finfo(dtype).eps)


def check_pagerank(outcore):
    star = np.column_stack([np.arange(300_000), np.full(300_000, 77)])
    edges = np.vstack([skewed_edges(9000, 90_000), star])
    words = "graph", "pagerank", outcore.save("g.npy", edges), "-o", "r.csv", *ON_GPU
    assert outcore.ok(*words).json["traffic"]["to_device_bytes"] > 4 * len(star)
    graph = Reference(edges)
    assert abs(graph.column("r.csv", "pagerank", float) - graph.ranks()).sum() < 1e-8


SPARSE_SYSTEMS = pytest.mark.parametrize(
    ("method", "dtype", "banded"),
    [
        ("cg", np.float64, True),
        ("cg", np.float32, False),
        ("bicgstab", np.float32, True),
        ("gmres", np.float64, False),
    ],
)


@pytest.mark.usefixtures("stand_in")
@SPARSE_SYSTEMS
def test_the_sparse_kernels_threads_solve_on_the_host(outcore, method, dtype, banded):
    check_sparse_system(outcore, method, dtype, banded)


@pytest.mark.usefixtures("stand_in")
def test_the_sparse_kernels_threads_rank_on_the_host(outcore):
    check_pagerank(outcore)


@needs_gpu
@SPARSE_SYSTEMS
def test_solves_a_sparse_system(outcore, method, dtype, banded):
    check_sparse_system(outcore, method, dtype, banded)


@needs_gpu
def test_ranks_a_graph(outcore):
    check_pagerank(outcore)


@needs_gpu
def test_the_gpu_is_measured(outcore):
    gpu = outcore.run("machine", *ON_GPU).result["gpus"][0]
    assert gpu["single_gflops"]["product"] > 500
    assert 1 < gpu["upload_gb_per_s"] < gpu["memory_gb_per_s"]


@needs_gpu
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("method", ["cholesky", "lu"])
def test_solves_at_the_least_device_budget(outcore, dtype, method):
    a = positive_definite(2500, dtype) if method == "cholesky" else random((2500, 2500), dtype)
    b = random((2500, 5), dtype, seed=1)
    files = outcore.save("a.npy", a), outcore.save("b.npy", b)
    words = "solve", *files, "-o", "x.npy", "--tile", 300, *ON_GPU
    refusal = outcore.fails(3, *words, "--device-memory", "1M", saying="device memory")
    least = refusal.json["memory"]["minimum_device_bytes"]
    outcome = outcore.ok(*words, "--device-memory", least + 8 * MIB)
    assert outcome.result["method"] == method
    assert outcome.json["traffic"]["to_device_bytes"] > a.nbytes / 2
    assert backward_error(a, np.load("x.npy"), b) < 100 * np.finfo(dtype).eps


@needs_gpu
@pytest.mark.parametrize("dtype", TYPES)
def test_multiplies(outcore, dtype):
    a = random((1500, 1500), dtype)
    outcore.ok("matmul", outcore.save("a.npy", a), "a.npy", "-o", "c.npy", *ON_GPU)
    np.testing.assert_allclose(np.load("c.npy"), a @ a, atol=1e4 * np.finfo(dtype).eps)


@needs_gpu
def test_a_zero_pivot_names_its_column(outcore):
    a = random((500, 500))
    a[:, 333] = 0
    outcore.fails(1, "solve", outcore.save("a.npy", a), *ON_GPU, saying="column 334 ")
