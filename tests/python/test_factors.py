"""Kept factors of matrices that need scaling or refinement."""

import numpy as np
import pytest
import scipy.sparse as sp

import outcore

DICE = np.random.default_rng(0)


def test_unstable_factors_are_replaced_even_where_ones_are_solved_exactly():
    a = np.eye(45) - np.tril(np.ones((45, 45)), -1)
    a[:, -1] = 1
    x = DICE.random((45, 20))
    b = a @ x
    with outcore.factor(a, tile=16) as factors:
        a[:] = np.nan
        for columns in slice(None), 3:
            np.testing.assert_allclose(factors.solve(b[:, columns]), x[:, columns], atol=1e-13)


def test_factors_of_a_badly_scaled_matrix_are_accurate():
    rows, columns = 10 ** DICE.uniform(-40, 40, (2, 60))
    a = rows[:, None] * (4 * np.eye(60) + np.eye(60, k=1) - np.eye(60, k=-1)) * columns
    x = (1 + DICE.random(60)) / columns
    with outcore.factor(a) as factors:
        np.testing.assert_allclose(factors.solve(a @ x), x, rtol=1e-13)


def test_factors_give_no_solution_that_cannot_be_trusted():
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        outcore.factor(np.arange(1, 10).reshape(3, 3) / 10)
    a = np.eye(80) - np.triu(np.ones((80, 80)), 1)
    with outcore.factor(a) as factors:
        with pytest.raises(np.linalg.LinAlgError, match="no digit"):
            factors.solve(a @ DICE.random(80))
        np.testing.assert_allclose(factors.solve(np.ones(80)), 2.0 ** np.arange(80)[::-1])


@pytest.mark.parametrize("options", [{}, {"method": "ldlt"}, {"precision": "mixed"}])
def test_factors_outlast_their_process_in_a_file(tmp_path, options):
    a, b = DICE.standard_normal((90, 90)), DICE.random((90, 2))
    a += a.T
    path, summary, expected = tmp_path / "a.factors", {}, np.linalg.solve(a, b)
    assert outcore.factor(a, out=path, dry_run=True, **options).disk_write_bytes > a.nbytes / 2
    assert not path.exists()
    with outcore.factor(a, out=path, tile=32, summary=summary, **options) as factors:
        np.testing.assert_allclose(factors.solve(b), expected, rtol=1e-9)
    assert summary["result"]["mixed_precision"] == ("precision" in options)
    np.testing.assert_allclose(outcore.solve(str(path), b, memory="32M"), expected, rtol=1e-9)
    with outcore.factor(path) as again:
        assert (again.method, again.rcond) == (options.get("method", "lu"), factors.rcond)
        assert again.log_abs_det == pytest.approx(np.linalg.slogdet(a)[1], abs=1e-2)
        np.testing.assert_allclose(again.solve(b[:, 0]), expected[:, 0], rtol=1e-9)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(outcore.InputError, match=r"a\.factors: the factor file is cut short"):
        outcore.factor(path)


@pytest.mark.parametrize(
    "options", [{"method": "ldlt"}, {"precision": "mixed"}, {"pivoting": "tournament"}]
)
def test_the_other_dense_methods_keep_their_factors(options):
    a, x = DICE.standard_normal((70, 70)), DICE.random((70, 40))
    a += a.T
    a[:20, :20] = 0
    b = a @ x
    np.testing.assert_allclose(outcore.solve(a, b, **options), x, atol=1e-11)
    with outcore.factor(a, tile=16, **options) as factors:
        a[:] = np.nan
        np.testing.assert_allclose(factors.solve(b), x, atol=1e-11)


def test_a_sparse_matrix_keeps_sparse_factors(tmp_path):
    a = sp.random(300, 300, 0.01, random_state=0, format="csr") + sp.eye(300, k=1) + sp.eye(300)
    b = DICE.random((300, 2)) + 1j
    expected = np.linalg.solve(a.toarray(), b)
    np.testing.assert_allclose(outcore.solve(a, b, method="sparse"), expected, rtol=1e-9)
    summary = {}
    outcore.factor(a, dry_run=True, summary=summary)
    assert summary["plan"]["method"] == "sparse"
    for out in None, tmp_path / "a.factors":
        with outcore.factor(a, out=out) as factors:
            assert factors.method == "sparse"
            assert factors.log_abs_det == pytest.approx(np.linalg.slogdet(a.toarray())[1])
            np.testing.assert_allclose(factors.solve(b), expected, rtol=1e-9)
