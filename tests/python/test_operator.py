"""`outcore.operator`, beside SciPy's own products."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, eigsh, lobpcg, svds

import outcore


def random(shape, dtype=float, seed=0):
    dice = np.random.default_rng(seed)
    values = dice.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * dice.standard_normal(shape)
    return values.astype(dtype)


def matrix(kind, dtype):
    if kind == "banded":
        return sp.diags(random(4, dtype), [-300, -1, 0, 133], shape=(900, 700), dtype=dtype).tocsr()
    a = random((900, 700), dtype)
    # Some rows and a whole tile of columns are empty.
    a[100:400] = a[:, 200:400] = 0
    return a if kind == "dense" else sp.csr_array(a * (random(a.shape, seed=1) > 2))


@pytest.mark.parametrize("tile", [None, 200])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize("kind", ["scattered", "banded", "dense"])
def test_the_products_are_scipys(kind, dtype, tile):
    a = matrix(kind, dtype)
    held = outcore.operator(a, tile=tile)
    assert isinstance(held, LinearOperator) and (held.shape, held.dtype) == (a.shape, dtype)
    for columns in (), (1,), (), (3,), (70,), (0,):
        for ours, theirs in (held, a), (held.H, a.conj().T), (held.T, a.T):
            x = np.asfortranarray(random((theirs.shape[1], *columns), dtype, seed=len(columns)))
            y = ours @ x
            assert y.dtype == dtype
            np.testing.assert_allclose(y, theirs @ x, atol=2000 * np.finfo(dtype).eps)


def test_a_real_matrix_takes_complex_and_whole_numbers():
    a = matrix("scattered", float)
    held = outcore.operator(a)
    for x in random((700, 2), complex), random(1400, complex)[::2], np.arange(700):
        np.testing.assert_allclose(held @ x, a @ x, atol=1e-9)


def test_scipys_solvers_take_it():
    a = sp.diags([-1.0, np.arange(1.0, 201) ** 2, -1.0], [-1, 0, 1], shape=(200, 200))
    exact = np.linalg.eigvalsh(a.toarray())
    sp.save_npz("a.npz", a)
    with outcore.operator("a.npz", memory="64M") as held:
        np.testing.assert_allclose(eigsh(held, k=4)[0], exact[-4:])
        found = lobpcg(held, random((200, 4)), maxiter=500, tol=1e-4)[0]
        np.testing.assert_allclose(np.sort(found), exact[-4:])
    with pytest.raises(outcore.InputError, match="closed"):
        held @ np.ones(200)
    np.save("tall.npy", tall := random((3000, 60)))
    found = svds(outcore.operator("tall.npy"), k=3, return_singular_vectors=False)
    np.testing.assert_allclose(np.sort(found), np.linalg.svd(tall, compute_uv=False)[2::-1])


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_a_matrix_beyond_the_budget_stays_in_it_and_gives_the_same_bits(added_mib, kind):
    if kind == "dense":
        np.save(name := "a.npy", a := random((4000, 3000)))
    else:
        block = sp.random(2000, 2000, 0.04, random_state=0)
        a = sp.kron(sp.eye(24) + sp.eye(24, k=1), block, "csr")
        sp.save_npz(name := "a.npz", a, compressed=False)
    call = f"""
        held = outcore.operator("{name}", memory="48M")
        for width in 1, 1, 2, 1:
            y = held.H @ (held @ np.ones((held.shape[1], width)))
        np.save("y.npy", y)
    """
    assert added_mib("import scipy.sparse.linalg", call) < 48
    held, x = outcore.operator(name, threads=1), np.ones((a.shape[1], 1))
    np.testing.assert_array_equal(np.load("y.npy"), held.H @ (held @ x))
    np.testing.assert_allclose(np.load("y.npy"), a.T @ (a @ x), atol=1e-7)


def test_it_keeps_its_own_copy_and_refuses_what_does_not_fit():
    a = random((30, 20))
    held, expected = outcore.operator(a), a.sum(axis=1)
    a[:] = 0
    np.testing.assert_allclose(held @ np.ones(20), expected)
    with pytest.raises(ValueError, match="mismatch"):
        held @ np.ones(30)
    with pytest.raises(outcore.InputError, match="needs a matrix"):
        outcore.operator(np.ones(5))
    with pytest.raises(outcore.BudgetError, match="the least that works"):
        outcore.operator(sp.eye(100), memory="1M")
