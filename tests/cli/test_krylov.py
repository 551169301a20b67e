"""`solve` by iteration, and `matmul` with a sparse A."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg
from matrices import MIB, TYPES, random
from sparse_cases import dominant, poisson, residual, save, scattered

METHODS = "cg", "bicgstab", "gmres"


def system(outcore, a, b):
    return "solve", save("a.npz", a), outcore.save("b.npy", b), "-o", "x.npy"


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("preconditioner", ["none", "jacobi", "ilu"])
def test_the_residual_is_the_true_one(outcore, dtype, method, preconditioner):
    a = dominant(scattered((900, 900), 4000, dtype), hermitian=method == "cg")
    b = random((900, 2), dtype)
    tolerance = 100 * np.finfo(dtype).eps ** 0.9
    how = "--method", method, "--preconditioner", preconditioner, "--tol", tolerance, "--tile", 250
    outcome = outcore.ok(*system(outcore, a, b), *how)
    x = np.load("x.npy")
    assert (x.dtype, outcome.result["method"], outcome.json["warnings"]) == (dtype, method, [])
    assert outcome.result["residual"] == pytest.approx(residual(a, x, b), rel=0.02)
    assert outcome.result["residual"] <= tolerance


@pytest.mark.parametrize("restart", [5, 40])
def test_gmres_takes_as_many_iterations_as_scipys(outcore, restart):
    a = poisson(9) + sp.diags([0.5], [1], (729, 729))
    b = random(729)
    norms = []
    scipy.sparse.linalg.gmres(
        a, b, atol=0, restart=restart, callback=norms.append, callback_type="pr_norm"
    )
    how = "--method", "gmres", "--preconditioner", "none", "--restart", restart, "--tol", 1e-5
    assert outcore.ok(*system(outcore, a, b), *how).result["iterations"] == len(norms)


@pytest.mark.parametrize("method", METHODS)
def test_incomplete_factors_are_exact_without_fill_and_save_iterations_with(outcore, method):
    def iterations(a, preconditioner):
        words = *system(outcore, a, random(a.shape[0])), "--method", method
        return outcore.ok(*words, "--preconditioner", preconditioner).result["iterations"]

    assert iterations(sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (500, 500)), "ilu") == 1
    assert iterations(poisson(20), "ilu") < 0.6 * iterations(poisson(20), "jacobi")


def with_a_full_row(order):
    """The row is longer than a block."""
    row = sp.csr_matrix(
        (np.full(order, 1e-3), (np.full(order, 70), np.arange(order))), (order,) * 2
    )
    return dominant(scattered((order, order), 5 * order) + row, hermitian=True)


@pytest.mark.parametrize(
    ("method", "preconditioner", "make"),
    [
        ("cg", "jacobi", lambda: poisson(64)),
        ("cg", "ilu", lambda: with_a_full_row(200_000)),
        ("bicgstab", "ilu", lambda: poisson(60)),
        ("gmres", "jacobi", lambda: with_a_full_row(200_000)),
    ],
)
def test_the_bits_do_not_depend_on_budget_threads_or_devices(outcore, method, preconditioner, make):
    a = make()
    b = random(a.shape[0])
    how = "--method", method, "--preconditioner", preconditioner, "--tol", 1e-3, "--restart", 9
    words = *system(outcore, a, b), *how, "--tile", 30_000
    outcore.ok(*words, "--threads", 1)
    expected = np.load("x.npy")
    assert residual(a, expected, b) <= 1e-3
    spilled = outcore.ok(*words, "--memory", outcore.least(*words))
    assert spilled.json["memory"]["scratch_bytes"] > 10 * MIB
    assert np.load("x.npy").tobytes() == expected.tobytes()
    for options in ("--threads", 5), ("--device", "emulated:3", "--device-memory", "12M"):
        outcore.ok(*words, *options)
        assert np.load("x.npy").tobytes() == expected.tobytes()


def test_a_device_gets_only_the_parts_of_the_vector_that_it_needs(outcore):
    a = poisson(64)
    words = "solve", save("a.npz", a), "--keep-unconverged", "--device", "emulated:2"
    few, many = (outcore.ok(*words, "--max-iterations", n).json["traffic"] for n in (2, 12))
    assert 0 < (many["between_devices_bytes"] - few["between_devices_bytes"]) / 10 < a.shape[0]
    assert (many["to_device_bytes"] - few["to_device_bytes"]) / 10 < a.shape[0]


def test_an_iteration_reads_only_what_does_not_fit_and_writes_nothing(outcore):
    a = dominant(sp.kron(sp.eye(100), scattered((1000, 1000), 40_000)), hermitian=True)
    words = "solve", save("a.npz", a), "--tol", 0, "--keep-unconverged", "--max-iterations"
    plan = outcore.ok(*words, 1).json["plan"]
    budget = "--memory", 19 * MIB + plan["vector_bytes"] + plan["matrix_bytes"] // 2
    few, many = (outcore.ok(*words, n, *budget).json["traffic"] for n in (3, 9))
    assert many["disk_write_bytes"] == pytest.approx(few["disk_write_bytes"], abs=MIB)
    read = (many["disk_read_bytes"] - few["disk_read_bytes"]) / 6
    assert 0.4 < read / plan["matrix_bytes"] < 0.6
    predicted = outcore.ok(*words, 9, *budget, "--dry-run", "--method", "cg").json["traffic"]
    assert predicted["disk_read_bytes"] == pytest.approx(read, rel=0.2)


@pytest.mark.parametrize(
    ("order", "hermitian", "method"),
    [(2000, True, "sparse"), (20_001, True, "cg"), (20_001, False, "bicgstab")],
)
def test_auto_iterates_where_the_factors_would_fill_in(outcore, order, hermitian, method):
    a = dominant(scattered((order, order), 3 * order), hermitian)
    assert outcore.ok("solve", save("a.npz", a), "-o", "x.npy").result["method"] == method
    np.testing.assert_allclose(np.load("x.npy"), 1, atol=1e-5)


def test_auto_goes_on_with_gmres_where_cg_finds_the_matrix_indefinite(outcore):
    a = sp.kron(sp.eye(10_001), [[1.0, 2.0], [2.0, 1.0]])
    b = random(20_002)
    outcome = outcore.ok(*system(outcore, a, b), "--preconditioner", "jacobi")
    assert outcome.result["method"] == "gmres"
    assert "not positive definite" in outcome.json["warnings"][0]
    assert residual(a, np.load("x.npy"), b) <= 1e-8


@pytest.mark.parametrize("method", METHODS)
def test_no_convergence_fails_unless_the_iterate_is_wanted_and_it_can_be_resumed(outcore, method):
    a, b = poisson(12), random(12**3)
    words = *system(outcore, a, b), "--method", method
    failure = outcore.fails(1, *words, "--max-iterations", 7, saying="did not converge")
    kept = outcore.ok(*words, "--max-iterations", 7, "--keep-unconverged").result
    assert (kept["iterations"], kept["converged"]) == (7, False)
    assert f"{residual(a, np.load('x.npy'), b):.2e}" in failure.stderr
    outcore.ok(*words, "--x0", Path("x.npy").rename("x0.npy"))
    assert outcore.ok(*words, "--x0", Path("x.npy").rename("x0.npy")).result["iterations"] == 0
    outcore.fails(2, *words, "--x0", outcore.save("x0.npy", b[1:]), saying="x0.npy: the shapes")


@pytest.mark.parametrize(
    ("a", "saying"),
    [
        ([[2, 1], [0, 2]], "not symmetric"),
        ([[2, 1j], [1j, 2]], "not symmetric"),
        ([[2, 0], [0, 0]], "not positive definite, as CG needs: the diagonal element in row 2"),
        ([[1, 2], [2, 1]], "not positive definite"),
    ],
)
def test_cg_says_why_a_matrix_does_not_suit_it(outcore, a, saying):
    words = system(outcore, np.array(a), np.array([1.0, -1.0]))
    outcore.fails(1, *words, "--method", "cg", saying=saying)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [0, 1e-300, 1e300])
def test_a_right_hand_side_of_any_size_or_none(outcore, method, scale):
    a = poisson(5)
    guess = "--x0", outcore.save("x0.npy", np.full(125, scale * 3 or 1))
    outcore.ok(*system(outcore, a, a @ np.full(125, scale)), "--method", method, *guess)
    np.testing.assert_allclose(np.load("x.npy"), scale, rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_tolerance_that_rounding_rules_out_is_not_reached(outcore, method):
    words = system(outcore, poisson(10).astype(np.float32), random(1000, np.float32))
    words = *words, "--method", method, "--tol", 1e-12
    outcore.fails(1, *words, saying="rounding keeps the true residual")
    kept = outcore.ok(*words, "--keep-unconverged").result
    assert 1e-12 < kept["residual"] < 1e-6
    assert not kept["converged"]


@pytest.mark.parametrize("method", METHODS)
def test_single_precision_has_a_tolerance_that_it_can_reach(outcore, method):
    def words(order):
        a = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (order, order), dtype=np.float32)
        b = (1 + random(order) / 10).astype(np.float32)
        return *system(outcore, a, b), "--method", method, "--preconditioner", "ilu"

    for order, least, most in (10, 0, 1e-5), (100, 1e-5, 3e-4):
        result = outcore.ok(*words(order)).result
        assert (result["converged"], result["tolerance"]) == (True, 3e-4)
        assert least <= result["residual"] <= most
    outcore.fails(1, *words(2000), saying="--precision double")
    assert outcore.ok(*words(2000), "--precision", "double").result["residual"] <= 1e-8


@pytest.mark.parametrize("method", ["bicgstab", "gmres"])
def test_a_system_with_an_empty_row_is_solved_only_if_it_has_a_solution(outcore, method):
    a = sp.diags([2.0, 0, 3, 4])
    outcore.ok(*system(outcore, a, np.array([2.0, 0, 3, 8])), "--method", method)
    np.testing.assert_allclose(np.load("x.npy"), [1, 0, 1, 2])
    outcore.fails(1, *system(outcore, a, np.ones(4)), "--method", method, saying="not converge")


def test_a_batch_job_logs_the_residual_unless_it_is_quiet(outcore):
    words = [outcore.program, "solve", save("a.npz", poisson(10)), "--method", "cg"]
    loud, quiet = (
        subprocess.run(words + more, capture_output=True, text=True, check=True)
        for more in ([], ["--quiet"])
    )
    assert "iteration 1: residual" in loud.stderr
    assert "by CG" in loud.stdout
    assert quiet.stderr == ""


def test_options_of_iterations_get_a_warning_with_a_direct_method(outcore):
    words = "solve", outcore.save("a.npy", np.eye(3)), "--tol", 1e-3
    assert "--tol has no effect" in outcore.ok(*words).json["warnings"][0]
    assert outcore.ok(*words, "--method", "cg").result["residual"] == 0


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("columns", [(), (1,), (19,)])
@pytest.mark.parametrize("banded", [False, True])
def test_a_sparse_matrix_multiplies_a_dense_one(outcore, dtype, columns, banded):
    a = scattered((3000, 2100), 9000, dtype)
    if banded:
        a = sp.diags(random(4, dtype), [-700, -1, 0, 333], a.shape, dtype=dtype)
    b = random((2100, *columns), dtype)
    words = "matmul", save("a.npz", a), outcore.save("b.npy", b), "-o", "c.npy"
    for options in (), ("--tile", 100, "--device", "emulated:2"):
        outcore.ok(*words, *options)
        np.testing.assert_allclose(np.load("c.npy"), a @ b, atol=50 * np.finfo(dtype).eps)


def test_unsorted_text_with_repeats_is_multiplied_in_the_least_budget(outcore):
    dice = np.random.default_rng(0)
    rows = np.concatenate([dice.integers(0, 40_000, 600_000), np.full(300_000, 7)])
    cols = dice.integers(0, 500_000, len(rows))
    a = sp.coo_matrix((dice.integers(-9, 9, len(rows)), (rows, cols)), (50_000, 500_000))
    scipy.io.mmwrite("a.mtx", a)
    b = dice.integers(-9, 9, (500_000, 3))
    words = "matmul", "a.mtx", outcore.save("b.npy", b), "-o", "c.npy"
    assert outcore.ok(*words, "--memory", outcore.least(*words)).json["memory"]["scratch_bytes"] > 0
    np.testing.assert_array_equal(np.load("c.npy"), a @ b)


@pytest.mark.parametrize("preconditioner", ["none", "ilu"])
def test_rounding_is_not_blamed_where_there_is_no_solution(outcore, preconditioner):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (30, 30)).tolil()
    line[0, 0] = line[-1, -1] = 1
    b = np.random.default_rng(0).standard_normal(900)
    files = save("a.npz", sp.kronsum(line, line)), outcore.save("b.npy", b - b.mean() + 0.05)
    method = "--method", "gmres", "--preconditioner", preconditioner, "--precision", "single"
    outcore.fails(1, "solve", *files, *method, saying="did not converge")
