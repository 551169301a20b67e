"""LDLT, mixed precision and tournament pivoting."""

from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from matrices import (
    TYPES,
    as_complex,
    backward_error,
    indefinite,
    positive_definite,
    random,
    saddle_point,
    with_condition,
)

LDLT = "--method", "ldlt"
MIXED = "--precision", "mixed"
TOURNAMENT = "--method", "lu", "--pivoting", "tournament"


def solve(outcore, a, *options, sides=3, **how):
    """Checks the solution and the figures against LAPACK's."""
    b = random((len(a), sides), a.dtype, seed=1)
    files = outcore.save("a.npy", a), outcore.save("b.npy", b)
    outcome = outcore.ok("solve", *files, "-o", "x.npy", *options, **how)
    x, result, eps = np.load("x.npy"), outcome.result, np.finfo(a.dtype).eps
    assert (x.shape, x.dtype) == (b.shape, b.dtype)
    lapack = scipy.linalg.lu_solve(scipy.linalg.lu_factor(a), b)
    assert backward_error(a, x, b) < 4 * max(backward_error(a, lapack, b), eps)
    assert result["backward_error"] == pytest.approx(backward_error(a, x, b), rel=0.1, abs=2e-16)
    of_factors = np.finfo(np.float32).eps if result["mixed_precision"] else eps
    condition = np.linalg.cond(a, 1).real
    sign, log = np.linalg.slogdet(a.astype(np.complex128))
    doubt = min(30 * of_factors * (condition + abs(log) + len(a)), 0.5)
    assert result["log_abs_det"] == pytest.approx(log, abs=doubt)
    assert as_complex(result["det_sign"]) == pytest.approx(sign, abs=doubt)
    assert 0.5 < result["rcond"] * condition < 10
    return outcome


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("n", "tile"), [(1, 8), (37, 8), (131, 32), (150, 150)])
def test_ldlt_solves_an_indefinite_matrix(outcore, dtype, n, tile):
    outcome = solve(outcore, indefinite(n, dtype), *LDLT, "--tile", tile, sides=40)
    assert (outcome.result["method"], outcome.json["warnings"]) == ("ldlt", [])


def hard_for_tiles():
    order = np.random.default_rng(0).permutation(96)
    pairs = np.zeros((97, 97))
    pairs[order[::2], order[1::2]] = pairs[96, 96] = 1
    nearly_zero = saddle_point(100)
    nearly_zero[:50, :50] = 1e-15 * indefinite(50)
    low_rank = saddle_point(100)
    low_rank[:50, :50] = random((50, 3)) @ random((50, 3)).T
    symmetric = random((100, 100), np.complex128)
    return {
        "zero blocks": saddle_point(100),
        "complex zero blocks": saddle_point(66, np.complex128),
        "a permutation": pairs + pairs.T,
        "the reversal": np.eye(65)[::-1],
        "a tiny leading block": nearly_zero,
        "a leading block of low rank": low_rank,
        "complex symmetric": symmetric + symmetric.T,
        "complex symmetric zero blocks": saddle_point(100) * (1 + 2j),
    }


@pytest.mark.parametrize("name", hard_for_tiles())
def test_ldlt_needs_no_regular_leading_blocks(outcore, name):
    outcome = solve(outcore, hard_for_tiles()[name], *LDLT, "--tile", 16)
    assert (outcome.result["method"], outcome.json["warnings"]) == ("ldlt", [])


@pytest.mark.parametrize("options", [LDLT, MIXED, (*LDLT, *MIXED)])
@pytest.mark.parametrize("matrix", [indefinite, saddle_point])
def test_small_unknowns_of_a_badly_scaled_matrix_are_accurate(outcore, options, matrix):
    units = 10 ** np.random.default_rng(0).uniform(-8, 8, 90)
    a = units[:, None] * matrix(90) * units
    files = outcore.save("a.npy", a), outcore.save("b.npy", a @ (1 / units))
    outcore.ok("solve", *files, "-o", "x.npy", "--tile", 32, *options)
    np.testing.assert_allclose(np.load("x.npy"), 1 / units, rtol=1e-10)


@pytest.mark.parametrize("options", [LDLT, MIXED, TOURNAMENT])
def test_a_singular_matrix_is_refused_though_b_lies_in_its_range(outcore, options):
    factor = random((80, 79))
    words = "solve", "a.npy", "-o", "x.npy", "--tile", 16, *options
    for a in (factor * np.sign(random(79))) @ factor.T, np.zeros((80, 80)):
        outcore.save("a.npy", (a + a.T) / 2)
        outcore.fails(1, *words, saying="singular")


def test_ldlt_refuses_an_unsymmetric_matrix_and_leaves_a_doubtful_one_to_lu(outcore):
    a = indefinite(80)
    a[70, 20] += 1e-6
    words = "solve", outcore.save("a.npy", a), "--tile", 32, *LDLT
    for precision in (), MIXED:
        outcore.fails(2, *words, *precision, saying="as LDLT needs: row 21 differs from column 21")
    outcore.save("a.npy", with_condition(80, 3e14, symmetric=True))
    outcome = outcore.ok(*words)
    assert outcome.result["method"] == "lu"
    assert "LU took over" in outcome.stderr and "nearly singular" in outcome.stderr


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize(
    ("method", "matrix", "options"),
    [
        ("cholesky", positive_definite, ()),
        ("lu", lambda n, dtype: random((n, n), dtype), ()),
        ("lu", lambda n, dtype: positive_definite(n, dtype) + 9 * np.eye(n)[::-1], ()),
        ("lu", lambda n, dtype: random((n, n), dtype), TOURNAMENT),
        ("ldlt", indefinite, LDLT),
    ],
)
def test_mixed_precision_gives_the_accuracy_of_double(outcore, dtype, method, matrix, options):
    outcome = solve(outcore, matrix(140, dtype), *MIXED, "--tile", 48, *options)
    result = outcome.result
    assert (result["method"], result["mixed_precision"]) == (method, True)
    assert result["refinements"] > 0
    assert outcome.json["warnings"] == []


@pytest.mark.parametrize(
    ("a", "method"),
    [
        (with_condition(120, 1e11, symmetric=False), "lu"),
        (with_condition(120, 1e11, symmetric=True), "cholesky"),
        (random((120, 120)) * 1e60, "lu"),
    ],
    ids=["ill-conditioned", "and positive", "out of range"],
)
def test_double_precision_takes_over_where_single_fails(outcore, a, method):
    outcome = solve(outcore, a, *MIXED, "--tile", 48)
    assert (outcome.result["method"], outcome.result["mixed_precision"]) == (method, False)
    assert "single precision was not enough" in outcome.stderr


def test_mixed_precision_widens_single_inputs_and_takes_text_and_empty_ones(outcore):
    a = random((30, 30), np.float32)
    np.savetxt("a.csv", a, delimiter=",")
    for name in outcore.save("a.npy", a), "a.csv":
        outcore.ok("solve", name, "-o", "x.npy", *MIXED)
        np.testing.assert_allclose(np.load("x.npy"), np.ones(30), rtol=1e-12)
    for n, sides in (0, 2), (3, 0), (3, 2):
        files = outcore.save("a.npy", 2 * np.eye(n)), outcore.save("b.npy", np.zeros((n, sides)))
        outcore.ok("solve", *files, "-o", "x.npy", *MIXED, *LDLT)
        np.testing.assert_array_equal(np.load("x.npy"), np.zeros((n, sides)), strict=True)
    outcore.fails(2, "matmul", *files, "-o", "c.npy", *MIXED, saying="mixed")


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("n", "tile"), [(5, 8), (41, 40), (150, 7), (200, 40)])
def test_a_tournament_is_as_accurate_as_partial_pivoting(outcore, dtype, n, tile):
    outcome = solve(outcore, random((n, n), dtype), *TOURNAMENT, "--tile", tile)
    assert (outcome.json["plan"]["pivoting"], outcome.result["refinements"]) == ("tournament", 0)


def test_a_tournament_passes_over_singular_matches_and_names_a_zero_column(outcore):
    a = np.eye(190)[np.random.default_rng(0).permutation(190)]
    assert solve(outcore, a, *TOURNAMENT, "--tile", 9).result["refinements"] == 0
    a[:, 77] = 0
    words = "solve", outcore.save("a.npy", a), *TOURNAMENT, "--tile", 9
    outcore.fails(1, *words, saying="zero pivot in column 78 ")


@pytest.mark.parametrize(
    ("matrix", "options"),
    [(indefinite, LDLT), (saddle_point, LDLT), (indefinite, MIXED), (indefinite, TOURNAMENT)],
)
def test_a_fixed_tile_gives_the_same_bits_anywhere(outcore, matrix, options):
    words = "solve", outcore.save("a.npy", matrix(700)), "-o", "x.npy", "--tile", 64, *options
    seen = set()
    for ranks, *place in (
        (1, "--threads", 1),
        (1, "--threads", 3, "--memory", outcore.least(*words) + (matrix is saddle_point) * 2**21),
        (1, "--device", "emulated:2", "--device-memory", "1M"),
        (4,),
    ):
        outcome = outcore.ok(*words, *place, ranks=ranks)
        seen.add((Path("x.npy").read_bytes(), str(outcome.result)))
    assert len(seen) == 1
    np.testing.assert_allclose(np.load("x.npy"), 1, rtol=1e-9)


@pytest.mark.parametrize("options", [LDLT, MIXED, TOURNAMENT])
def test_the_least_budget_is_enough_and_a_dry_run_plans_for_it(outcore, options):
    words = "solve", outcore.save("a.npy", indefinite(1200)), "-o", "x.npy", *options
    words = *words, "--memory", outcore.least(*words)
    planned = outcore.ok(*words, "--dry-run").json
    assert not Path("x.npy").exists()
    outcome = outcore.ok(*words)
    assert outcome.json["memory"]["scratch_bytes"] > 0
    assert 0.3 < planned["tasks"] / outcome.json["tasks"] < 3
    np.testing.assert_allclose(np.load("x.npy"), 1, rtol=1e-9)


def test_many_ranks_take_a_tournament_unless_the_tile_is_given(outcore):
    assert solve(outcore, random((400, 400)), ranks=4).json["plan"]["pivoting"] == "tournament"
    name = outcore.machine("m.json", lambda of: of["cluster"].update(nodes=16), "cluster.json")
    words = "solve", "general:60000", "--method", "lu", "--tile", 2000, "--machine", name
    partial, tournament = outcore.ok(*words).json, outcore.ok(*words, *TOURNAMENT[2:]).json
    assert partial["plan"]["pivoting"] == "partial"
    assert tournament["time"]["predicted_s"] < partial["time"]["predicted_s"] / 2


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize("options", [LDLT, MIXED, TOURNAMENT])
def test_the_plug_ins_host_code_solves_against_a_stand_in_for_cuda(outcore, options):
    a = random((200, 200), np.complex128)
    on_gpu = "--device", "cuda", "--memory", "4G"
    outcome = solve(outcore, a + a.T, *options, "--tile", 30, *on_gpu)
    assert outcome.json["traffic"]["to_device_bytes"] > a.nbytes / 4
    assert outcome.json["warnings"] == []
