from pathlib import Path

import numpy as np
import pytest
import scipy.io
from matrices import TYPES, random


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((70, 45), (45, 101)),
        ((1, 100), (100, 1)),
        ((50, 1), (1, 50)),
        ((40, 70), (70,)),
        ((70,), (70, 40)),
        ((70,), (70,)),
        ((4, 0), (0, 5)),
        ((0, 3), (3, 5)),
    ],
)
def test_products_equal_numpys(outcore, dtype, left, right):
    a, b = random(left, dtype), random(right, dtype, seed=1)
    files = outcore.save("a.npy", a), outcore.save("b.npy", b)
    outcore.ok("matmul", *files, "-o", "c.npy", "--tile", 32)
    c = np.load("c.npy")
    assert (c.shape, c.dtype) == (np.shape(a @ b), dtype)
    np.testing.assert_allclose(c, a @ b, atol=300 * np.finfo(dtype).eps)


def test_a_product_has_the_same_bits_at_any_budget(outcore):
    a = random((1001, 1001))
    words = "matmul", outcore.save("a.npy", a), "a.npy", "-o", "c.npy", "--tile", 150
    outcore.ok(*words, "--threads", 1, "--device", "cpu")
    expected = Path("c.npy").read_bytes()
    np.testing.assert_allclose(np.load("c.npy"), a @ a, atol=1e-11)
    for options in ([], ["--device", "emulated:2", "--device-memory", "1M"]):
        outcome = outcore.ok(*words, *options, "--memory", outcore.least(*words, *options))
        assert outcome.json["memory"]["scratch_bytes"] > 0
        assert Path("c.npy").read_bytes() == expected


def test_a_product_that_overflows_is_not_written(outcore):
    outcore.save("a.npy", np.full((3, 3), 1e20, np.float32))
    outcore.fails(1, "matmul", "a.npy", "a.npy", "-o", "c.npy", saying="overflows")


@pytest.mark.parametrize("kind", ["spd", "general"])
def test_a_random_matrix_depends_only_on_its_seed(outcore, kind):
    words = "generate", kind, 1200, "--seed", 5
    outcore.ok(*words, "-o", "a.npy")
    a = np.load("a.npy")
    assert np.array_equal(a, a.T) == (kind == "spd")
    assert (np.linalg.eigvalsh(a).min() > 0) == (kind == "spd")
    assert np.std(a[np.triu_indices(1200, 1)]) == pytest.approx(3**-0.5, rel=0.01)
    for options in (["--tile", 77], ["--memory", outcore.least(*words, "-o", "b.npy")]):
        outcore.ok(*words, "-o", "b.npy", *options)
        np.testing.assert_array_equal(np.load("b.npy"), a)
    outcore.ok("generate", kind, 1200, "--seed", 6, "-o", "b.npy")
    assert not np.array_equal(np.load("b.npy"), a)


@pytest.mark.parametrize("name", ["c.mtx", "C.MTX.gz"])
@pytest.mark.parametrize("dtype", TYPES)
def test_matrix_market_output_reads_back_exactly(outcore, name, dtype):
    a = random((90, 70), dtype)
    files = outcore.save("a.npy", a), outcore.save("eye.npy", np.eye(70, dtype=dtype))
    outcore.ok("matmul", *files, "-o", name, "--tile", 32)
    np.testing.assert_array_equal(scipy.io.mmread(name).astype(dtype), a)
