from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from matrices import TYPES, as_complex, backward_error, positive_definite, random, with_condition


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("method", ["cholesky", "lu"])
@pytest.mark.parametrize(
    ("n", "sides", "tile"), [(1, (), 8), (37, (1,), 8), (131, (70,), 32), (333, (3,), 250)]
)
def test_solutions_and_determinants_agree_with_lapack(outcore, dtype, method, n, sides, tile):
    a = positive_definite(n, dtype) if method == "cholesky" else random((n, n), dtype)
    b = random((n, *sides), dtype, seed=1)
    files = outcore.save("a.npy", a), outcore.save("b.npy", b)
    result = outcore.ok("solve", *files, "-o", "x.npy", "--tile", tile, "--method", method).result
    x = np.load("x.npy")
    eps = np.finfo(dtype).eps
    assert (x.shape, x.dtype) == (b.shape, b.dtype)
    lapack = scipy.linalg.solve(a, b)
    assert np.abs(x - lapack).max() <= 10 * eps * np.linalg.cond(a, 1).real * np.abs(lapack).max()
    assert backward_error(a, x, b) < 4 * max(backward_error(a, lapack, b), eps)
    assert result["backward_error"] == pytest.approx(backward_error(a, x, b), rel=0.1, abs=2e-16)
    sign, log = np.linalg.slogdet(a.astype(np.complex128))
    assert result["log_abs_det"] == pytest.approx(log, abs=3000 * eps, rel=30 * eps)
    assert as_complex(result["det_sign"]) == pytest.approx(sign, abs=3000 * eps)
    assert (result["method"], result["n"]) == (method, n)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("method", ["cholesky", "lu"])
def test_at_the_least_budget_the_solution_without_b_is_all_ones(outcore, dtype, method):
    a = positive_definite(1100, dtype)
    words = "solve", outcore.save("a.npy", a if method == "cholesky" else a[::-1]), "-o", "x.npy"
    outcome = outcore.ok(*words, "--memory", outcore.least(*words))
    assert outcome.result["method"] == method
    assert outcome.json["warnings"] == []
    np.testing.assert_allclose(np.load("x.npy"), np.ones(1100), atol=1000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("method", ["cholesky", "lu"])
@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
def test_a_fixed_tile_gives_the_same_bits_anywhere(outcore, method, dtype):
    a = positive_definite(900, dtype) if method == "cholesky" else random((900, 900), dtype)
    outcore.save("a.npy", a)
    outcore.save("f.npy", np.asfortranarray(a))
    outcore.save("b.npy", random((900, 150), dtype, seed=1))
    for sides in (["b.npy"], []):
        words = *sides, "-o", "x.npy", "--tile", 112
        devices = "--device", "emulated:3", "--device-memory", "2M"
        seen = set()
        for matrix, *options in (
            ("a.npy", "--threads", 1, "--device", "cpu"),
            ("f.npy", "--threads", 16, "--device", "cpu"),
            ("a.npy", "--threads", 3, "--memory", outcore.least("solve", "a.npy", *words)),
            ("a.npy", "--device", "emulated:1"),
            ("a.npy", *devices, "--memory", outcore.least("solve", "a.npy", *words, *devices)),
        ):
            outcome = outcore.ok("solve", matrix, *words, *options)
            assert outcome.result["method"] == method
            on_devices = any("emulated" in str(option) for option in options)
            assert (outcome.json["traffic"]["to_device_bytes"] > 0) == on_devices
            seen.add((Path("x.npy").read_bytes(), str(outcome.result)))
        assert len(seen) == 1


def test_pivots_are_found_in_other_tiles(outcore):
    a = random((96, 96))
    a[:64, :32] *= 1e-18
    outcome = outcore.ok("solve", outcore.save("a.npy", a), "--tile", 16)
    assert outcome.result["backward_error"] < 1e-15


def unsuitable_matrices():
    far = positive_definite(200)
    far[190, 150] += 1e-9
    large = positive_definite(200)
    large[199, 0] = 1e3
    symmetric = random((200, 200), np.complex128)
    imaginary = positive_definite(200, np.complex128)
    imaginary[150, 150] += 1e-6j
    negative = positive_definite(200)
    negative[170, 170] = -1
    indefinite = positive_definite(200)
    indefinite[120, 40] = indefinite[40, 120] = 50
    hidden = positive_definite(200)
    hidden[150, 40] += 0.01
    units = np.where(np.arange(200) % 199 == 0, 1e18, 1)
    return {
        "asymmetric beside large rows": (units[:, None] * hidden * units, 2, "row 151 differs"),
        "slightly asymmetric": (far, 2, "row 151 differs from column 151"),
        "asymmetric, and its triangle indefinite": (large, 2, "not symmetric"),
        "complex symmetric": (symmetric + symmetric.T + 400 * np.eye(200), 2, "Hermitian"),
        "imaginary diagonal": (imaginary, 2, "Hermitian"),
        "negative diagonal": (negative, 2, "column 171"),
        "indefinite": (indefinite, 1, "not positive definite: the pivot in column 121"),
    }


@pytest.mark.parametrize("name", unsuitable_matrices())
def test_what_cholesky_refuses_auto_solves_by_lu(outcore, name):
    a, status, saying = unsuitable_matrices()[name]
    x = np.abs(a.diagonal()) ** -0.5
    words = "solve", "a.npy", outcore.save("b.npy", a @ x), "-o", "x.npy", "--tile", 32
    for layout in np.asfortranarray, np.ascontiguousarray:
        outcore.save("a.npy", layout(a))
        outcore.fails(status, *words, "--method", "cholesky", saying=saying)
    assert outcore.ok(*words, "--memory", outcore.least(*words)).result["method"] == "lu"
    np.testing.assert_allclose(np.load("x.npy"), x, rtol=1e-9)


@pytest.mark.parametrize("column", [0, 77, 99])
def test_a_zero_pivot_names_its_column(outcore, column):
    a = random((100, 100))
    a[:, column] = 0
    words = "solve", outcore.save("a.npy", a), "-o", "x.npy", "--tile", 48
    outcore.fails(
        1, *words, saying=f"a.npy: the matrix is singular: zero pivot in column {column + 1} "
    )


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("condition", [1e1, 1e6, 1e11, 1e14])
@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_the_condition_estimate_is_close_and_warns(outcore, symmetric, condition, scale):
    a = with_condition(150, condition, symmetric)
    outcome = outcore.ok("solve", outcore.save("a.npy", scale * a), "--tile", 64)
    assert outcome.result["method"] == ("cholesky" if symmetric else "lu")
    assert 0.3 < outcome.result["rcond"] * np.linalg.cond(a, 1) < 10
    assert ("nearly singular" in outcome.stderr) == (condition > 1e12)


@pytest.mark.parametrize("method", ["cholesky", "lu"])
def test_any_two_nearly_equal_columns_are_noticed(outcore, method):
    for column in range(1, 40):
        a = np.eye(40)
        a[0, column] = a[column, 0] = 1 - 1e-15
        outcome = outcore.ok("solve", outcore.save("a.npy", a), "--method", method)
        assert "nearly singular" in outcome.stderr


def test_a_solution_that_overflows_is_not_written(outcore):
    files = outcore.save("a.npy", np.eye(3) * 1e-300), outcore.save("b.npy", np.full(3, 1e300))
    outcore.fails(1, "solve", *files, "-o", "x.npy", saying="overflows")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("f4", "f8"),
        ("f4", "c8"),
        ("f8", "c8"),
        ("i2", "f4"),
        ("i4", "f4"),
        ("u1", "c8"),
        ("i8", "i8"),
    ],
)
def test_mixed_types_promote_as_in_numpy(outcore, first, second):
    a, b = np.array([[4, 1], [2, 3]], first), np.array([6, 8], second)
    outcore.ok("solve", outcore.save("a.npy", a), outcore.save("b.npy", b), "-o", "x.npy")
    x = np.load("x.npy")
    assert x.dtype == (np.float64 if second == "i8" else np.result_type(a, b))
    np.testing.assert_allclose(x, [1, 2], rtol=1e-6)


def test_single_precision_is_checked_against_the_double_input(outcore):
    a, b = random((50, 50)), random(50, seed=1)
    words = "solve", outcore.save("a.npy", a), outcore.save("b.npy", b), "--precision", "single"
    result = outcore.ok(*words, "-o", "x.npy").result
    assert np.load("x.npy").dtype == np.float32
    assert result["backward_error"] == pytest.approx(backward_error(a, np.load("x.npy"), b))
    outcore.save("a.npy", a * 1e60)
    outcore.fails(2, *words, saying="too large for the working precision")
    outcore.save("a.npy", a * 1e-60)
    outcore.fails(2, *words, saying="too small for the working precision")


@pytest.mark.parametrize(("n", "sides"), [(0, 2), (3, 0), (3, 2)])
def test_empty_and_zero_right_hand_sides(outcore, n, sides):
    files = outcore.save("a.npy", 2 * np.eye(n)), outcore.save("b.npy", np.zeros((n, sides)))
    assert outcore.ok("solve", *files, "-o", "x.npy").result["backward_error"] == 0
    np.testing.assert_array_equal(np.load("x.npy"), np.zeros((n, sides)), strict=True)
