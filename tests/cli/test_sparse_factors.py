"""Sparse factors, and how `auto` chooses for a sparse matrix. NumPy and SciPy give the answers."""

import json
import os
from pathlib import Path

import hard_systems as hard
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from conftest import ROOT
from hard_systems import componentwise_error
from sparse_cases import save, scattered

SPARSE = "--method", "sparse"
MATRICES = Path(os.environ.get("OUTCORE_DATA", "/nowhere"), "matrices")


def twisted(a):
    """A complex Hermitian matrix with the eigenvalues of a symmetric one."""
    turns = sp.diags(np.exp(1j * np.arange(a.shape[0])))
    return turns @ a @ turns.conj()


def shuffled(a):
    dice = np.random.default_rng(0)
    rows, cols = (sp.diags(10.0 ** dice.uniform(-8, 8, a.shape[0])) for _ in range(2))
    return (rows @ a @ cols).tocsr()[dice.permutation(a.shape[0])]


def arrow(order):
    a = sp.lil_matrix(sp.diags(np.arange(2.0, order + 2)))
    a[-30:, :-30] = scattered((30, order - 30), 3 * order)
    a[:-30, -30:] = scattered((order - 30, 30), 3 * order, seed=1)
    return a


def bipartite(order):
    block = scattered((order, order), 4 * order) + 3 * sp.eye(order)
    return sp.bmat([[None, block], [block.T, None]])


# Each is the matrix, and its factorization.
SMALL = {
    "elasticity": lambda: (hard.elasticity(7, 5, 5), "cholesky"),
    "complex definite": lambda: (twisted(hard.laplacian(8, 8, 8)), "cholesky"),
    "barely indefinite": lambda: (hard.laplacian(8, 8, 8) - 0.4 * sp.eye(512), "ldlt"),
    "stokes": lambda: (hard.stokes(14, 13, viscosity=1e-6), "ldlt"),
    "complex hermitian": lambda: (twisted(hard.stokes(5, 5, 6)), "ldlt"),
    "no diagonal": lambda: (bipartite(200), "ldlt"),
    "helmholtz": lambda: (hard.helmholtz(24, 22, points_per_wave=3.3), "ldlt"),
    "convection": lambda: (hard.convection(8, 8, 8, speed=40), "lu"),
    "shuffled": lambda: (shuffled(hard.convection(22, 22)), "lu"),
    "complex general": lambda: (scattered((400, 400), 3000, complex) + sp.eye(400, k=1), "lu"),
    "arrow": lambda: (arrow(500), "lu"),
    "diagonal": lambda: (sp.diags(np.arange(-99.5, 100)), "ldlt"),
    "one element": lambda: (sp.csr_matrix([[3.0]]), "cholesky"),
}


def sides_for(a, columns):
    x = np.random.default_rng(1).uniform(1, 2, (a.shape[0], columns))
    return a @ x


def solved(outcore, a, b, *options, **more):
    words = "solve", save("a.npz", a), outcore.save("b.npy", b), "-o", "x.npy", *options
    return outcore.ok(*words, **more), np.load("x.npy")


def sign_of(result):
    return complex(*result["det_sign"]) if "complex" in result["dtype"] else result["det_sign"]


@pytest.mark.parametrize("tile", [(), ("--tile", 12)], ids=["bundles", "tiles"])
@pytest.mark.parametrize("name", SMALL)
def test_each_kind_of_matrix_is_solved_and_gives_its_determinant(outcore, name, tile):
    a, factorization = SMALL[name]()
    a = sp.csr_matrix(a)
    b = sides_for(a, 3)
    outcome, x = solved(outcore, a, b, *SPARSE, *tile)
    result = outcome.result
    assert outcome.json["plan"]["factors"]["factorization"] == factorization
    assert componentwise_error(a, x, b) < 1e-12
    assert result["componentwise_error"] == pytest.approx(componentwise_error(a, x, b), abs=1e-15)
    # Refinement would hide factors that are only nearly right.
    assert result["refinements"] <= 2
    sign, log_abs = np.linalg.slogdet(a.toarray())
    assert result["log_abs_det"] == pytest.approx(log_abs, abs=1e-5)
    assert sign_of(result) == pytest.approx(sign, abs=1e-5)


def test_rcond_is_a_bound_that_is_exact_for_a_positive_inverse(outcore):
    for a, slack in (hard.laplacian(20, 20), 1 + 1e-9), (hard.stokes(12, 12), 30):
        true = 1 / np.linalg.cond(a.toarray(), np.inf)
        rcond = outcore.ok("solve", save("a.npz", a), *SPARSE).result["rcond"]
        assert true * (1 - 1e-9) <= rcond <= true * slack


DEFAULT = {
    "elasticity": lambda: hard.elasticity(30, 9, 9),
    "diffusion": lambda: hard.diffusion(28),
    "stokes": lambda: hard.stokes(100, 100),
    "helmholtz": lambda: hard.helmholtz(170, 170),
    "real helmholtz": lambda: hard.helmholtz(170, 170, absorbs=False),
}


@pytest.mark.parametrize("name", DEFAULT)
def test_hard_systems_are_solved_by_default_settings(outcore, name):
    a = DEFAULT[name]()
    b = np.random.default_rng(0).standard_normal(a.shape[0])
    outcome, x = solved(outcore, a, b)
    assert outcome.result["method"] == "sparse" and outcome.json["plan"]["reason"]
    assert x.shape == b.shape and componentwise_error(a, x, b) < 1e-12


@pytest.mark.skipif(not MATRICES.exists(), reason="OUTCORE_DATA is not set")
def test_the_public_matrices_are_solved_by_default_settings(outcore):
    for name, known in json.loads((MATRICES / "expected.json").read_text())["files"].items():
        if known["kind"] == "singular":
            outcore.fails(1, "solve", MATRICES / name, saying="singular")
            continue
        a = sp.csr_matrix(scipy.io.mmread(MATRICES / name))
        result = outcore.ok("solve", MATRICES / name, "-o", "x.npy").result
        assert componentwise_error(a, np.load("x.npy"), a @ np.ones(a.shape[0])) < 1e-12, name
        assert result["log_abs_det"] == pytest.approx(known["log_abs_det"], abs=1e-5), name
        assert result["det_sign"] == known["det_sign"], name


def dependent_row():
    a = hard.convection(20, 20).tolil()
    a[7] = 0.3 * a[100] - 0.7 * a[300]
    return a


SINGULAR = {
    "neumann": lambda: hard.laplacian(9, 9, 9, walls=False),
    "free pressure": lambda: hard.stokes(30, 30, pins_pressure=False),
    "complex": lambda: (1 + 2j) * hard.laplacian(15, 15, walls=False),
    "dependent row": dependent_row,
    "empty row": lambda: sp.diags(np.arange(100.0)),
    "too few columns": lambda: sp.csr_matrix([[1.0, 0, 0], [2, 0, 0], [1, 1, 1]]),
    "zero": lambda: sp.csr_matrix((5, 5)),
}


@pytest.mark.parametrize("name", SINGULAR)
def test_a_singular_matrix_is_named_as_that(outcore, name):
    """Its right-hand side is consistent, so the residual alone would not show it."""
    words = "solve", save("a.npz", SINGULAR[name]()), "-o", "x.npy", *SPARSE
    outcore.fails(1, *words, saying="a.npz: the matrix is singular")


def test_a_nearly_singular_matrix_is_solved_with_a_warning(outcore):
    a = hard.laplacian(20, 20, walls=False) + 1e-13 * sp.eye(400)
    outcome, x = solved(outcore, a, np.ones(400), *SPARSE)
    assert x == pytest.approx(1e13, rel=0.05)
    assert "nearly singular" in outcome.json["warnings"][0]


def test_refinement_makes_up_for_replaced_pivots(outcore):
    a = (hard.laplacian(12, 18) - 3 * sp.eye(216)).tocsr()
    outcome, x = solved(outcore, a, np.ones(216), *SPARSE, "--tile", 4)
    assert outcome.result["perturbed_pivots"] > 0 and outcome.result["refinements"] > 0
    assert componentwise_error(a, x, np.ones(216)) < 1e-12


def test_factors_that_are_too_poor_are_refused_and_auto_goes_on(outcore):
    a = (hard.laplacian(12, 12) - (4 + 1e-11) * sp.eye(144)).tocsr()
    b = np.random.default_rng(0).random(144)
    outcome, x = solved(outcore, a, b, "--tile", 4)
    assert outcome.result["method"] == "lu" and "not accurate" in outcome.json["plan"]["reason"]
    assert componentwise_error(a, x, b) < 1e-12
    outcore.fails(1, "solve", "a.npz", "b.npy", *SPARSE, "--tile", 4, saying="is not accurate")


def test_the_bits_do_not_depend_on_the_budget_the_threads_the_ranks_or_the_devices(outcore):
    for a in hard.stokes(11, 11, 11), 1j * hard.convection(25, 25, 25):
        words = "solve", save("a.npz", a), *SPARSE, "--tile", 160, "-o", "x.npy"
        first = outcore.ok(*words)
        x = np.load("x.npy")
        least = "--memory", first.json["memory"]["minimum_bytes"]
        for options, ranks in (
            ((*least, "--threads", 3), 1),
            (("--device", "emulated:2"), 1),
            ((), 2),
        ):
            other = outcore.ok(*words, *options, ranks=ranks)
            assert other.result == first.result
            np.testing.assert_array_equal(np.load("x.npy"), x)
    assert first.json["plan"]["factors"]["ordering"] == "nested dissection"


def test_no_front_has_to_fit_and_a_dry_run_predicts_the_run(outcore):
    a = scattered((5000, 5000), 30_000) + 5 * sp.eye(5000)
    words = "solve", save("a.npz", a), *SPARSE, "-o", "x.npy", "--memory", "36M"
    dry = outcore.ok(*words, "--dry-run")
    assert not Path("x.npy").exists()
    run = outcore.ok(*words)
    factors = run.json["plan"]["factors"]
    assert dry.json["plan"]["factors"] == factors
    assert 8 * factors["largest_front"] ** 2 > 36 << 20
    scratch = run.json["memory"]["scratch_bytes"]
    assert dry.json["memory"]["scratch_bytes"] == pytest.approx(scratch, rel=0.2)
    assert np.load("x.npy") == pytest.approx(1, abs=1e-10)


def test_the_fill_is_that_of_the_elimination(outcore):
    band = sp.diags([-1.0, -1, 5, -1, -1], [-2, -1, 0, 1, 2], (500, 500))
    plan = outcore.ok("solve", save("a.npz", band), *SPARSE, "--dry-run").json["plan"]
    assert plan["factors"]["entries"] == 3 * 500 - 3


def test_other_budgets_and_machines_can_be_planned_for(outcore):
    words = "solve", save("a.npz", hard.convection(26, 26, 26)), *SPARSE
    here = outcore.ok(*words, "--sweep").json
    assert here["sweep"][0]["scratch_bytes"] > 0 == here["sweep"][-1]["scratch_bytes"]
    there = outcore.ok(*words, "--machine", outcore.machine("m.json", example="cluster.json")).json
    assert there["plan"]["factors"] == here["plan"]["factors"]
    outcore.fails(2, "solve", "spd:100", *SPARSE, "--dry-run", saying="only describes")


def test_the_budget_that_a_refusal_names_holds_the_ordering_too(outcore):
    words = "solve", save("a.npz", hard.convection(35, 35, 35)), *SPARSE
    ordering = "nested dissection"
    least = outcore.ok(*words, "--memory", outcore.least(*words)).json["memory"]["minimum_bytes"]
    assert outcore.ok(*words, "--memory", least).json["plan"]["factors"]["ordering"] == ordering


def test_many_sides_and_all_types(outcore):
    a = hard.convection(12, 12)
    b = sides_for(a, 150)
    assert componentwise_error(a, solved(outcore, a, b, *SPARSE)[1], b) < 1e-12
    assert solved(outcore, a, b[:, :0], *SPARSE)[1].shape == (144, 0)
    mixed = b[:, :70] + 1j * b[:, 70:140]
    assert componentwise_error(a, solved(outcore, a, mixed, *SPARSE)[1], mixed) < 1e-12
    for a_type, b_type in ("f4", "f4"), ("f4", "c8"), ("c8", "f4"):
        single, sides = a.astype(a_type), b[:, :2].astype(b_type)
        outcome, x = solved(outcore, single, sides, *SPARSE)
        assert x.dtype == np.result_type(a_type, b_type)
        error = componentwise_error(single.astype(complex), x, sides)
        assert outcome.result["componentwise_error"] == pytest.approx(error, rel=1e-3)
        assert error < 1e-7


def test_auto_has_no_cliff_and_says_why(outcore):
    def choice(a, *options):
        outcome = outcore.ok("solve", save("a.npz", a), *options)
        return outcome.result["method"], outcome.json["plan"]["reason"]

    assert choice(hard.laplacian(27, 27, 27))[0] == choice(hard.laplacian(28, 28, 28))[0]
    assert choice(hard.laplacian(40, 40, 40))[0] == "cg"
    assert choice(hard.laplacian(7, 7))[0] == "cholesky"
    full = scattered((200, 200), 40_000)
    assert choice(full) == ("lu", "the matrix is so full that its factors are dense")
    assert choice(hard.laplacian(30, 30), "--tol", 1e-4)[0] == "cg"


def test_auto_goes_on_to_the_factors_when_iteration_fails(outcore):
    a = hard.helmholtz(40, 40, absorbs=False)
    outcome, x = solved(outcore, a, np.ones(1600), "--max-iterations", 20)
    assert outcome.result["method"] == "sparse"
    assert "so the matrix was factored" in outcome.json["plan"]["reason"]
    assert componentwise_error(a, x, np.ones(1600)) < 1e-12


def test_auto_iterates_where_the_factors_do_not_fit_or_do_not_exist(outcore):
    words = "solve", save("a.npz", hard.laplacian(200, 200) + sp.eye(40_000))
    assert outcore.ok(*words).result["method"] == "sparse"
    small = outcore.ok(*words, "--memory", outcore.least(*words))
    assert small.result["method"] == "cg" and "budget" in small.json["plan"]["reason"]
    a = hard.laplacian(150, 150, walls=False)
    b = sides_for(a, 1)
    outcome, x = solved(outcore, a, b)
    assert "singular" in outcome.json["warnings"][-1]
    assert np.linalg.norm(b - a @ x) < 1e-7 * np.linalg.norm(b)


@pytest.mark.parametrize("name", ["elasticity", "stokes", "helmholtz", "shuffled"])
def test_a_factor_file_gives_the_same_solution_without_the_matrix(outcore, name):
    a = sp.csr_matrix(SMALL[name]()[0])
    b = sides_for(a, 2) * (1 + 1j)
    direct, x = solved(outcore, a, b, *SPARSE, "--tile", 20)
    words = "factor", "a.npz", "-o", "a.factors", "--tile", 20
    size = outcore.ok(*words, "--dry-run").json["plan"]["factor_file_bytes"]
    assert outcore.ok(*words).result["method"] == "sparse"
    assert Path("a.factors").stat().st_size == size
    Path("a.npz").unlink()
    stored = outcore.ok("solve", "a.factors", "b.npy", "-o", "y.npy")
    assert stored.result["log_abs_det"] == direct.result["log_abs_det"]
    assert componentwise_error(a, np.load("y.npy"), b) < 1e-12
    np.testing.assert_allclose(np.load("y.npy"), x, rtol=1e-5)


def test_a_factor_file_is_streamed_through_a_small_budget(outcore):
    a = hard.convection(26, 26, 26)
    outcore.ok("factor", save("a.npz", a), "-o", "a.factors", ranks=2)
    words = "solve", "a.factors", "-o", "x.npy"
    least = outcore.least(*words)
    assert least < Path("a.factors").stat().st_size
    outcore.ok(*words, "--memory", least)
    assert np.load("x.npy") == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize("name", ["sparse-ldlt", "sparse-lu"])
def test_a_sparse_file_of_version_1_solves(outcore, name):
    folder = ROOT / "tests/stored/factors-1" / name
    a = sp.load_npz(folder / "a.npz")
    b = np.arange(1.0, a.shape[0] + 1)
    outcore.ok("solve", folder / "a.factors", outcore.save("b.npy", b), "-o", "x.npy")
    assert componentwise_error(a, np.load("x.npy"), b) < 1e-12
