"""`--preconditioner amg`, `--method minres`, and right-hand sides that iterate together."""

import signal
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hard_systems import diffusion, elasticity, stokes
from matrices import MIB, TYPES, random
from scipy.sparse.linalg import spsolve
from sparse_cases import dominant, poisson, residual, save, scattered

AMG = "--preconditioner", "amg"
CG = "--method", "cg", *AMG


def system(outcore, a, b):
    return "solve", save("a.npz", a), outcore.save("b.npy", b), "-o", "x.npy"


def iterations(outcore, a, *options, tolerance=1e-8):
    """Also checks the solution."""
    b = random(a.shape[0])
    outcome = outcore.ok(*system(outcore, a, b), *options, "--tol", tolerance)
    assert residual(a, np.load("x.npy"), b) <= tolerance
    assert outcome.json["warnings"] == []
    return outcome.result["iterations"]


def assert_near_direct_solution(a, tolerance):
    expected = spsolve(a.tocsc(), np.load("b.npy"))
    assert np.linalg.norm(np.load("x.npy") - expected) <= tolerance * np.linalg.norm(expected)


def cube_and_modes(side):
    points = np.indices((side,) * 3).reshape(3, -1).T[side**2 :]
    shifts = [np.broadcast_to(axis, points.shape) for axis in np.eye(3)]
    turns = [np.cross(axis, points) for axis in np.eye(3)]
    return elasticity(side, side, side), np.stack([each.ravel() for each in shifts + turns], axis=1)


def shuffled(a):
    order = np.random.default_rng(0).permutation(a.shape[0])
    return a[order][:, order]


def test_the_iterations_hardly_grow_with_the_mesh(outcore):
    small, large = (iterations(outcore, poisson(side), *CG) for side in (16, 56))
    assert large <= min(1.5 * small, 16)


def test_elasticity_needs_few_iterations_with_its_rigid_body_modes(outcore):
    a, modes = cube_and_modes(11)
    without = iterations(outcore, a, *CG)
    assert iterations(outcore, a, *CG, "--modes", outcore.save("m.npy", modes)) <= min(
        20, without / 2
    )
    assert_near_direct_solution(a, 1e-7)


def test_modes_may_repeat_each_other_or_come_in_any_order(outcore):
    a, modes = cube_and_modes(9)
    mixed = np.c_[modes[:, ::-1], modes[:, 0] + modes[:, 4], np.zeros(len(modes))]
    assert iterations(outcore, a, *CG, "--modes", outcore.save("m.npy", mixed)) <= 20


def test_diffusion_with_a_contrast_of_1e8(outcore):
    """Some conducting islands touch the walls, and the others float."""
    a = diffusion(40)
    assert iterations(outcore, a, *CG, tolerance=1e-6) <= 35
    exact = random(a.shape[0])
    assert outcore.ok(*system(outcore, a, a @ exact), *CG).result["iterations"] <= 30
    np.testing.assert_allclose(np.load("x.npy"), exact, atol=1e-4)


def test_single_precision_is_named_where_it_makes_a_matrix_indefinite(outcore):
    a, b = diffusion(16), random(16**3)
    words = *system(outcore, a, b), *CG, "--precision", "single"
    outcore.fails(1, *words, saying="rounded to single precision, the matrix is not positive")
    outcore.fails(1, *words, saying="if it should be definite, try --precision double")
    words = *system(outcore, a.astype(np.float32), b), *CG
    outcore.fails(1, *words, saying="store it in double precision")


def test_minres_solves_stokes_and_multigrid_keeps_its_iterations_down(outcore):
    a = stokes(40, 40)
    with_jacobi = iterations(outcore, a, "--method", "minres")
    assert_near_direct_solution(a, 1e-6)
    with_multigrid = iterations(outcore, a, "--method", "minres", *AMG)
    assert_near_direct_solution(a, 1e-6)
    assert with_multigrid < with_jacobi / 5
    assert iterations(outcore, -stokes(120, 120), "--method", "minres", *AMG) < 1.5 * with_multigrid


def test_minres_minimises_the_residual(outcore):
    a, b = poisson(6) - 3 * sp.eye(216), random(216)
    how = "--method", "minres", "--preconditioner", "none", "--keep-unconverged"
    outcore.ok(*system(outcore, a, b), *how, "--max-iterations", 7)
    basis = np.linalg.qr(np.stack([(a**n) @ b for n in range(7)], axis=1))[0]
    best = basis @ np.linalg.lstsq(a @ basis, b, rcond=None)[0]
    np.testing.assert_allclose(np.load("x.npy"), best, atol=1e-9)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("method", ["cg", "minres", "bicgstab", "gmres"])
def test_each_method_and_type_takes_multigrid(outcore, dtype, method):
    shift = sp.diags([0.05j if np.dtype(dtype).kind == "c" else 0.05], [1], (12**3,) * 2)
    a = poisson(12) + shift + (shift.conj().T if method in ("cg", "minres") else 0)
    a, b = a.astype(dtype), random((12**3, 2), dtype)
    tolerance = 100 * np.finfo(dtype).eps ** 0.9
    how = "--method", method, *AMG, "--tol", tolerance, "--tile", 250
    outcome = outcore.ok(*system(outcore, a, b), *how)
    assert residual(a, np.load("x.npy"), b) <= tolerance
    assert outcome.result["iterations"] <= 30
    assert outcome.json["plan"]["multigrid"]["levels"] > 1


def laplacian(edges):
    edges = abs(edges + edges.T)
    return sp.diags(edges.sum(axis=1).A1 + 1e-3) - edges


def with_a_hub(a):
    order = a.shape[0]
    row = sp.csr_matrix((np.ones(order), (np.full(order, 70), np.arange(order))), a.shape)
    return a + 1e-3 * laplacian(row)


AWKWARD = {
    "tiny": lambda: poisson(3),
    "diagonal": lambda: sp.diags(np.arange(1.0, 1000)),
    "line": lambda: sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (3000, 3000)),
    "anisotropic": lambda: sp.kronsum(poisson(4), 1e-4 * poisson(4)),
    "penalties": lambda: poisson(12) + sp.diags(np.where(np.arange(12**3) % 50, 0, 1e12)),
    "hub": lambda: with_a_hub(poisson(30)),
    "expander": lambda: laplacian(scattered((30_000, 30_000), 90_000)),
    "huge values": lambda: poisson(12) * 1e150,
}


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_matrix_gets_small_levels(outcore, name):
    a = AWKWARD[name]().tocsr()
    b = random(a.shape[0])
    outcome = outcore.ok(*system(outcore, a, b), *CG)
    assert residual(a, np.load("x.npy"), b) <= 1e-8
    assert outcome.result["iterations"] <= 60
    assert outcome.json["plan"]["multigrid"]["operator_complexity"] < 3.5


def test_a_singular_system_with_a_solution_is_solved(outcore):
    a = poisson(14)
    a = a - sp.diags(a.sum(axis=1).A1)
    b = a @ random(14**3)
    assert outcore.ok(*system(outcore, a, b), *CG).result["iterations"] <= 20
    assert residual(a, np.load("x.npy"), b) <= 1e-8


def test_the_refusal_of_a_singular_matrix_names_a_method_that_solves_it(outcore):
    a = poisson(8)
    a = a - sp.diags(a.sum(axis=1).A1)
    b = a @ random(8**3)
    outcore.fails(1, *system(outcore, a, b), saying="if the system is consistent, --method minres")
    outcore.ok(*system(outcore, a, b), "--method", "minres")
    assert residual(a, np.load("x.npy"), b) <= 1e-8


def with_modes(outcore):
    a, modes = cube_and_modes(18)
    return a, *CG, "--modes", outcore.save("m.npy", modes)


LARGE = {
    "elasticity": with_modes,
    "shuffled": lambda _: (shuffled(poisson(52)), *CG),
    "stokes": lambda _: (stokes(230, 230), "--method", "minres", *AMG),
}


@pytest.mark.parametrize("name", LARGE)
def test_the_bits_do_not_depend_on_budget_threads_ranks_or_devices(outcore, name):
    a, *how = LARGE[name](outcore)
    b = random(a.shape[0])
    words = *system(outcore, a, b), *how, "--tol", 1e-2, "--tile", 7000
    outcore.ok(*words, "--threads", 1)
    expected = np.load("x.npy")
    assert residual(a, expected, b) <= 1e-2
    spilled = outcore.ok(*words, "--memory", outcore.least(*words))
    assert spilled.json["memory"]["scratch_bytes"] > 5 * MIB
    assert np.load("x.npy").tobytes() == expected.tobytes()
    outcore.ok(*words, "--threads", 5, "--device", "emulated:2", "--device-memory", "12M")
    assert np.load("x.npy").tobytes() == expected.tobytes()
    outcore.ok(*words, "--threads", 1, ranks=3)
    assert np.load("x.npy").tobytes() == expected.tobytes()


def test_a_run_that_is_killed_again_and_again_gives_the_same_bits(outcore):
    a = poisson(36)
    words = *system(outcore, a, random((a.shape[0], 3))), *CG, "--tile", 5000, "--memory", "60M"
    outcore.ok(*words)
    expected = np.load("x.npy")
    Path("x.npy").unlink()
    words = *words, "--checkpoint", "ck", "--checkpoint-every", 0.01
    resumed = 0
    for attempt in range(40):
        resumed += Path("ck/outcore.manifest").exists()
        outcome = outcore.run(*words, kill=round(10 * 1.6**attempt))
        if outcome.status != 128 + signal.SIGKILL:
            break
    assert outcome.status == 0, outcome.stderr
    assert resumed > 0
    assert np.load("x.npy").tobytes() == expected.tobytes()


def test_a_dry_run_allows_for_the_levels(outcore):
    words = "solve", save("a.npz", poisson(40)), *CG
    dry, real = (outcore.ok(*words, *more).json for more in (["--dry-run"], []))
    assert dry["plan"]["matrix_bytes"] == pytest.approx(real["plan"]["matrix_bytes"], rel=0.3)
    assert dry["memory"]["minimum_bytes"] == pytest.approx(real["memory"]["minimum_bytes"], abs=MIB)


def test_wrong_modes_and_matrices_are_refused(outcore):
    words = *system(outcore, poisson(8), random(512)), *CG, "--modes", "m.npy"
    for modes in np.ones((511, 2)), np.ones((512, 33)), np.ones(512, complex):
        outcore.save("m.npy", modes)
        outcore.fails(2, *words, saying="the modes must be real, with 512 rows")
    outcore.save("m.npy", np.full(512, np.nan))
    outcore.fails(2, *words, saying="m.npy")
    assert "--modes has no effect" in outcore.ok(*words[:7], *words[-2:]).json["warnings"][0]
    words = *system(outcore, np.array([[2.0, 1], [0, 2]]), np.ones(2)), "--method", "minres"
    outcore.fails(1, *words, saying="not symmetric (Hermitian, if complex), as MINRES needs")
    words = *system(outcore, np.array([[2.0, 1], [1, 0]]), np.ones(2)), "--method", "minres"
    outcore.fails(1, *words, "--preconditioner", "ilu", saying="in row 2")


@pytest.mark.parametrize(
    ("method", "preconditioner", "is_uneven"),
    [
        ("cg", "jacobi", True),
        ("cg", "amg", False),
        ("minres", "ilu", True),
        ("bicgstab", "ilu", False),
        ("gmres", "jacobi", True),
        ("gmres", "amg", False),
    ],
)
def test_each_column_gets_the_bits_that_it_would_alone(outcore, method, preconditioner, is_uneven):
    a = poisson(9)
    if is_uneven:
        sizes = sp.diags(10 ** np.linspace(0, 3, 729))
        a = sizes @ a @ sizes
    # They end at different times: at once, at the first iteration or two, and late.
    b, x0 = random((729, 35)) * 10.0 ** np.arange(35), np.zeros((729, 35))
    b[:, 1], x0[:, 1] = 0, 1
    x0[:, 2] = spsolve(a.tocsc(), b[:, 2])
    x0[:, 34] = spsolve(a.tocsc(), b[:, 34]) * (1 + 1e-7)
    how = "--method", method, "--preconditioner", preconditioner, "--restart", 7, "--tile", 200

    def solution(columns):
        guess = outcore.save("x0.npy", x0[:, columns])
        outcore.ok(*system(outcore, a, b[:, columns]), *how, "--x0", guess)
        return np.load("x.npy")

    together = solution(slice(None))
    assert residual(a, together[:, 2:], b[:, 2:]) <= 1e-8
    for column in 0, 1, 2, 17, 33, 34:
        np.testing.assert_array_equal(together[:, column], solution(column))


def test_the_columns_share_each_reading_of_the_matrix(outcore):
    a = dominant(sp.kron(sp.eye(40), scattered((500, 500), 40_000)), hermitian=True)
    how = "--method", "cg", "--tol", 0, "--keep-unconverged", "--memory", "45M", "--max-iterations"

    def read_by_an_iteration(columns):
        words = *system(outcore, a, random((20_000, columns))), *how
        few, many = (outcore.ok(*words, n).json["traffic"]["disk_read_bytes"] for n in (3, 6))
        return (many - few) / 3

    assert 0 < read_by_an_iteration(8) < 2.5 * read_by_an_iteration(1)
