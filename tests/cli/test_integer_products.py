"""A product of integers is exact, or refused. Python's own integers give the answers."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from sparse_cases import save


def integers(shape, bits, seed=0):
    return np.random.default_rng(seed).integers(-(2**bits), 2**bits, shape)


def exactly(a, b):
    return np.asarray(a.astype(object) @ b.astype(object)).tolist()


def product(outcore, a, b, sparse=False, output="c.npy"):
    left = save("a.npz", a) if sparse else outcore.save("a.npy", a)
    return "matmul", left, outcore.save("b.npy", b), "-o", output, "--tile", 150


@pytest.mark.parametrize(("bits", "dtype"), [(22, "float64"), (28, "int64")])
@pytest.mark.parametrize(
    ("left", "right"), [((20, 170), (170, 190)), ((160, 70), (70,)), ((70,), (70,))]
)
def test_a_dense_product_is_exact_up_to_64_bits(outcore, left, right, bits, dtype):
    a, b = integers(left, bits), integers(right, bits, seed=1).astype(np.int32)
    assert outcore.ok(*product(outcore, a, b)).result["dtype"] == dtype
    assert np.load("c.npy").dtype == dtype
    assert np.load("c.npy").tolist() == exactly(a, b)


def test_large_integers_fit_the_least_budget_and_are_written_as_text(outcore):
    a, b = integers((30, 2000), 26), integers((2000, 400), 26, seed=1)
    words = product(outcore, a, b, output="c.mtx")
    outcore.ok(*words, "--memory", outcore.least(*words))
    np.testing.assert_array_equal(scipy.io.mmread("c.mtx"), a @ b, strict=True)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("bits", "options"), [(53, []), (24, ["--precision", "single"])])
def test_the_last_integer_that_fits_is_kept_and_the_next_is_not_rounded(
    outcore, sparse, bits, options
):
    a, b = np.eye(200, dtype=bool), np.ones(200, np.uint64)
    b[180] = 2**bits - 1
    outcore.ok(*product(outcore, a, b, sparse), *options)
    assert np.load("c.npy").tolist() == b.tolist()
    b[180] += 2
    outcore.fails(2, *product(outcore, a, b, sparse), *options, saying="cannot be exact")


@pytest.mark.parametrize(
    ("sparse", "bits", "options", "saying"),
    [
        (False, 31, [], "the limit is 63"),
        (True, 27, [], "the limit is 53"),
        (False, 12, ["--precision", "single"], "leave out --precision single"),
        (True, 12, ["--precision", "single"], "leave out --precision single"),
    ],
)
def test_sums_that_are_too_large_are_refused_unless_a_factor_is_real(
    outcore, sparse, bits, options, saying
):
    a, b = integers((160, 170), bits), integers((170, 3), bits, seed=1)
    outcore.fails(2, *product(outcore, a, b, sparse), *options, saying=saying)
    outcore.ok(*product(outcore, a, b.astype(float), sparse), *options)
    np.testing.assert_allclose(np.load("c.npy"), a @ b.astype(float), atol=4**bits / 1000)


def test_a_pattern_counts_as_integers(outcore):
    scipy.io.mmwrite("a.mtx", sp.coo_matrix(np.ones((2, 3))), field="pattern")
    words = "matmul", "a.mtx", outcore.save("b.npy", np.full(3, 2**52 + 1)), "-o", "c.npy"
    outcore.fails(2, *words, saying="cannot be exact")
