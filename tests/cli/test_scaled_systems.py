"""Systems that are badly scaled, unstable or singular: a solve is accurate, or it fails."""

import signal

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from matrices import as_complex, backward_error, positive_definite, random
from sparse_cases import poisson, residual, save

N = 125


def units(decades, seed, count=N):
    return 10 ** np.random.default_rng(seed).uniform(-decades, decades, count)


def unknowns(shape=N):
    return 1 + np.random.default_rng(0).random(shape)


def direct(outcore, a, b, tile=48):
    files = outcore.save("a.npy", a), outcore.save("b.npy", b)
    return "solve", *files, "-o", "x.npy", "--tile", tile


def wilkinson(n):
    a = np.eye(n) - np.tril(np.ones((n, n)), -1)
    a[:, -1] = 1
    return a


PATTERNS = {
    "dense": lambda: random((N, N)) + 20 * np.eye(N),
    "complex": lambda: random((N, N), np.complex128) + 30 * np.eye(N),
    "mesh": lambda: poisson(5).toarray(),
    "chain": lambda: sp.diags([-1.1, 4, 1.7], [-1, 0, 1], (N, N)).toarray(),
}


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    ("of_rows", "of_columns", "single"),
    [(15, 0, False), (0, 15, False), (60, 60, False), (6, 6, True)],
)
def test_a_matrix_that_is_only_badly_scaled_is_solved(
    outcore, pattern, of_rows, of_columns, single
):
    core, rows, columns = PATTERNS[pattern](), units(of_rows, 1), units(of_columns, 2)
    a, x = rows[:, None] * core * columns, unknowns((N, 2)) / columns[:, None]
    outcome = outcore.ok(*direct(outcore, a, a @ x), *["--precision", "single"] * single)
    np.testing.assert_allclose(np.load("x.npy"), x, rtol=1e-4 if single else 1e-12)
    assert outcome.json["warnings"] == []
    sign, log = np.linalg.slogdet(core)
    expected = log + np.log(rows * columns).sum()
    assert outcome.result["log_abs_det"] == pytest.approx(expected, abs=1e-3 if single else 1e-8)
    assert as_complex(outcome.result["det_sign"]) == pytest.approx(sign, abs=1e-4)


def test_rcond_is_that_of_the_matrix_as_it_is_given(outcore):
    core, columns = PATTERNS["dense"](), units(15, 2)
    a, inverse = core * columns, np.linalg.inv(core) / columns[:, None]
    result = outcore.ok(*direct(outcore, a, random(N))).result
    assert 0.9 < result["rcond"] * np.linalg.norm(a, 1) * np.linalg.norm(inverse, 1) < 5


def test_scales_that_do_no_harm_cost_no_further_pass(outcore):
    def read(a, x, method):
        outcome = outcore.ok(*direct(outcore, a, a @ x))
        assert (outcome.result["method"], outcome.json["warnings"]) == (method, [])
        np.testing.assert_allclose(np.load("x.npy"), x, rtol=1e-12)
        return outcome.json["traffic"]["disk_read_bytes"] / a.nbytes

    a, scales = positive_definite(N), units(30, 1)
    assert read(scales[:, None] * a * scales, unknowns() / scales, "cholesky") < 1.7
    a[::10] = 1e30 * np.eye(N)[::10]
    assert read(a, unknowns(), "lu") < 2.7  # Cholesky is tried first.


def test_a_zero_pivot_that_only_the_scales_cause_is_avoided(outcore):
    a = np.array([[2, 1e20, 1e20], [1, 1, 0], [1, 0, 1]])
    outcore.ok(*direct(outcore, a, a @ [1, 2, 3]))
    np.testing.assert_allclose(np.load("x.npy"), [1, 2, 3], rtol=1e-14)


def test_unknowns_that_have_no_effect_are_mentioned(outcore):
    a = PATTERNS["dense"]() * units(15, 2)
    assert "have no effect" in outcore.ok("solve", outcore.save("a.npy", a)).json["warnings"][0]


@pytest.mark.parametrize(
    ("n", "dtype"), [(30, np.float64), (100, np.complex128), (300, np.float32)]
)
def test_growth_in_lu_is_mended(outcore, n, dtype):
    a, x = wilkinson(n), unknowns(n)
    b = (a @ x).astype(dtype)
    result = outcore.ok(*direct(outcore, a.astype(dtype), b)).result
    np.testing.assert_allclose(np.load("x.npy"), x, rtol=10 * n * np.finfo(dtype).eps)
    error = backward_error(a, np.load("x.npy"), b)
    assert result["backward_error"] == pytest.approx(error, rel=0.1, abs=3e-16)
    assert result["log_abs_det"] == pytest.approx((n - 1) * np.log(2), rel=1e-5)


def test_refinement_fits_the_least_budget_and_gives_the_same_bits_anywhere(outcore):
    a, x = wilkinson(1000), unknowns((1000, 3))
    words = direct(outcore, a, a @ x, tile=150)
    outcore.ok(*words)
    expected = np.load("x.npy")
    np.testing.assert_allclose(expected, x, rtol=1e-10)
    for options in ("--memory", outcore.least(*words)), ("--device", "emulated:2"):
        outcore.ok(*words, *options)
        assert np.load("x.npy").tobytes() == expected.tobytes()
    outcore.ok(*words, ranks=2)
    assert np.load("x.npy").tobytes() == expected.tobytes()
    outcore.ok(*words[:-2], "--memory", outcore.least(*words[:-2]))
    np.testing.assert_allclose(np.load("x.npy"), x, rtol=1e-10)


def singular_matrices():
    dependent = random((80, 80))
    dependent[:, 60] = dependent[:, 3] + 0.3 * dependent[:, 40]
    floating = 0.1 * poisson(5).toarray()
    floating -= np.diag(floating.sum(axis=1))
    return {
        "small": np.arange(1, 10).reshape(3, 3) / 10,
        "hilbert": scipy.linalg.hilbert(14),
        "dependent": dependent,
        "gram": random((50, 49)) @ random((50, 49)).T,
        "triangular": np.eye(80) - np.triu(np.ones((80, 80)), 1),  # All of its pivots are 1.
        "floating": floating,
        "floating and scaled": units(5, 1)[:, None] * floating * units(5, 2),
    }


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", singular_matrices())
def test_a_solution_with_no_digit_to_trust_is_not_written(outcore, name, dtype):
    a = outcore.save("a.npy", singular_matrices()[name].astype(dtype))
    outcore.fails(1, "solve", a, "-o", "x.npy", "--tile", 32, saying="singular")


def test_a_solution_that_underflows_is_not_written(outcore):
    words = direct(outcore, 1e300 * np.eye(3), np.full(3, 1e-300))
    outcore.fails(1, *words, saying="not accurate")


def iterative(outcore, a, b, method):
    files = save("a.npz", a), outcore.save("b.npy", b)
    return "solve", *files, "-o", "x.npy", "--method", method, "--tile", 50


def with_penalties(a, penalty):
    a = a.tolil()
    for row in range(0, N, 12):
        a[row, row] = penalty
    return a.tocsr()


@pytest.mark.parametrize("method", ["cg", "bicgstab", "gmres"])
@pytest.mark.parametrize("preconditioner", ["none", "jacobi", "ilu"])
@pytest.mark.parametrize(
    ("dtype", "penalty"), [(np.float64, 1e200), (np.complex128, 1e30), (np.float32, 1e30)]
)
def test_penalty_rows_do_not_hide_the_others(outcore, method, preconditioner, dtype, penalty):
    a = poisson(5).astype(dtype)
    if dtype == np.complex128:
        a = a + sp.diags([0.1j, -0.1j], [-1, 1], a.shape)
    a, x = with_penalties(a, penalty), unknowns((N, 2))
    x[::24, 1] = 0
    # This guess is right on the boundary alone.
    guess = outcore.save("x0.npy", x * (np.arange(N) % 12 == 0)[:, None] * [1, 0])
    words = iterative(outcore, a, (a @ x).astype(dtype), method)
    outcome = outcore.ok(*words, "--preconditioner", preconditioner, "--x0", guess)
    assert (outcome.result["converged"], outcome.json["warnings"]) == (True, [])
    np.testing.assert_allclose(np.load("x.npy"), x, atol=1e-3 if dtype == np.float32 else 1e-6)


@pytest.mark.parametrize("method", ["bicgstab", "gmres"])
@pytest.mark.parametrize("preconditioner", ["none", "jacobi", "ilu"])
def test_scaled_rows_take_about_as_many_iterations(outcore, method, preconditioner):
    def iterations(a):
        b = a @ unknowns()
        words = *iterative(outcore, a, b, method), "--preconditioner", preconditioner
        result = outcore.ok(*words).result
        np.testing.assert_allclose(np.load("x.npy"), unknowns(), rtol=1e-6)
        assert result["residual"] == pytest.approx(residual(a, np.load("x.npy"), b), rel=1e-3)
        assert max(result["residual"], result["scaled_residual"]) <= 1e-8
        return result["iterations"]

    assert iterations(sp.diags(units(20, 1)) @ poisson(5)) < 1.5 * iterations(poisson(5))


@pytest.mark.parametrize("method", ["cg", "bicgstab", "gmres"])
def test_scaled_columns_are_not_taken_for_scaled_rows(outcore, method):
    scales = sp.diags(units(5, 1))
    a, x = scales @ poisson(5) @ scales, unknowns() / scales.diagonal()
    a = a if method == "cg" else poisson(5) @ scales
    outcore.ok(*iterative(outcore, a, a @ x, method))
    np.testing.assert_allclose(np.load("x.npy"), x, rtol=1e-6)


def test_cg_goes_on_until_the_smallest_rows_are_solved(outcore):
    scales = sp.diags(units(3, 1))
    a = scales @ poisson(5) @ scales
    outcore.ok(*iterative(outcore, a, a @ unknowns(), "cg"))
    np.testing.assert_allclose(np.load("x.npy"), unknowns(), rtol=1e-3)


def test_rounding_in_a_huge_row_does_not_prevent_convergence(outcore):
    b = random(N) * (np.arange(N) != 7)
    a = sp.diags(np.where(b == 0, 1e30, 1)) @ poisson(5)
    result = outcore.ok(*iterative(outcore, a, b, "bicgstab")).result
    assert result["scaled_residual"] <= 1e-8 < result["residual"]
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.solve(poisson(5).A, b), atol=1e-7)


@pytest.mark.parametrize("scales", [units(12, 1), np.full(N, 1e100), np.full(N, 1e-100)])
def test_scales_do_not_fool_the_sparse_test_for_symmetry(outcore, scales):
    core, scales = poisson(5).tolil(), sp.diags(scales)
    outcore.ok(*iterative(outcore, scales @ core @ scales, scales @ unknowns(), "cg"))
    row = np.argmin(scales.diagonal()[:-1])
    core[row, row + 1] -= 0.001
    words = iterative(outcore, scales @ core @ scales, unknowns(), "cg")
    outcore.fails(1, *words, saying="not symmetric")


def test_a_sparse_row_that_single_precision_loses_is_refused(outcore):
    a = sp.diags(np.where(np.arange(N) == 7, 1e-60, 1)) @ poisson(5)
    words = *iterative(outcore, a, a @ unknowns(), "gmres"), "--precision", "single"
    outcore.fails(2, *words, saying="too small for single precision")


@pytest.mark.parametrize("method", ["lu", "bicgstab"])
def test_a_scaled_solve_that_is_stopped_again_and_again_gives_the_same_bits(outcore, method):
    a = sp.diags(units(15, 1)) @ poisson(5)
    words = *iterative(outcore, a, a @ unknowns(), method), "--threads", 1
    outcore.ok(*words)
    expected = np.load("x.npy").tobytes()
    for stops in range(30):
        fault = {"kill": 2 + stops**2, "signal": int(signal.SIGTERM)}
        outcome = outcore.run(*words, "--checkpoint", "ck", **fault)
        if outcome.status != 75:
            break
    assert (outcome.status, stops > 2) == (0, True), outcome.stderr
    assert np.load("x.npy").tobytes() == expected


@pytest.mark.parametrize("method", ["cg", "bicgstab", "gmres"])
@pytest.mark.parametrize("penalty", [1e4, 1e8, 1e10, 1e15])
def test_a_penalty_that_ties_unknowns_gives_the_solution_or_fails(outcore, method, penalty):
    a, b = poisson(6).tolil(), np.full(216, 0.01)
    for i in range(20):
        a[np.ix_([i, -1 - i], [i, -1 - i])] += penalty * np.array([[1, -1], [-1, 1]])
    a[50, 50] += penalty
    b[50] = penalty
    sp.save_npz("a.npz", a.tocsr())
    words = "solve", "a.npz", outcore.save("b.npy", b), "--method", method, "-o", "x.npy"
    outcome = outcore.run(*words)
    if outcome.status != 0:
        assert outcome.status == 1 and (penalty > 1e10 or (method != "cg" and penalty > 1e4))
        return
    assert penalty < 1e15
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.solve(a.toarray(), b), atol=1e-4)
