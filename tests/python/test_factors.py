"""Kept factors of matrices that need scaling or refinement."""

import numpy as np
import pytest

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
