"""`outcore factor`, and solves with its files."""

import shutil
import signal
import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from conftest import ROOT
from matrices import (
    TYPES,
    backward_error,
    indefinite,
    positive_definite,
    random,
    saddle_point,
    with_condition,
)

PAGE, CONTENTS = 4096, 4088
FIGURES = "method", "n", "dtype", "log_abs_det", "det_sign", "rcond", "mixed_precision"


def general(n, dtype=np.float64):
    return random((n, n), dtype)


def badly_scaled(n, dtype=np.float64):
    """Plain LU does not trust itself with it."""
    return general(n, dtype) * 10 ** np.random.default_rng(0).uniform(-12, 12, n)


KINDS = {
    "cholesky": (positive_definite, ()),
    "lu": (general, ()),
    "tournament": (general, ("--pivoting", "tournament")),
    "ldlt": (indefinite, ("--method", "ldlt")),
    "rotated": (saddle_point, ("--method", "ldlt")),
    "symmetric": (lambda n, dtype: indefinite(n) * dtype(1 + 2j), ("--method", "ldlt")),
    "mixed": (general, ("--precision", "mixed")),
    "scaled": (badly_scaled, ()),
}
CASES = [(kind, dtype) for kind in ("cholesky", "lu", "ldlt") for dtype in TYPES]
CASES += [(kind, np.float64) for kind in ("tournament", "rotated", "mixed", "scaled")]
CASES += [("symmetric", np.complex128), ("mixed", np.complex128)]


def factor(outcore, kind, n, *options, dtype=np.float64, **how):
    matrix, own = KINDS[kind]
    a = matrix(n, dtype)
    outcome = outcore.ok("factor", outcore.save("a.npy", a), "-o", "f", *own, *options, **how)
    assert outcome.json["plan"]["factor_file_bytes"] == Path("f").stat().st_size
    Path("a.npy").unlink()
    return a, outcome


def read_sections(path):
    """A reader that knows only docs/factors.md. It checks no checksums."""
    contents = np.fromfile(path, np.uint8).reshape(-1, PAGE)[:, :CONTENTS].tobytes()
    magic, version, _, text_bytes, blocks = struct.unpack_from("<16s4Q", contents)
    assert (magic, version) == (b"outcore factors\n", 1)
    lines = [line.split() for line in contents[48 : 48 + text_bytes].decode().splitlines()]
    lengths = iter(struct.unpack_from(f"<{blocks}Q", contents, 48 + text_bytes))
    end, sections = 48 + text_bytes + 8 * blocks, {}
    for _, name, count in (line for line in lines if line[0] == "section"):
        for _ in range(int(count)):
            start = -(-end // CONTENTS) * CONTENTS
            end = start + next(lengths)
            sections.setdefault(name, []).append(contents[start:end])
    return dict(line for line in lines if line[0] != "section"), sections


@pytest.mark.parametrize(("kind", "dtype"), CASES)
def test_a_file_solves_with_other_tiles_and_gives_the_figures_of_a(outcore, kind, dtype):
    a, made = factor(outcore, kind, 300, "--tile", 140, dtype=dtype)
    assert made.json["warnings"] == []
    b = outcore.save("b.npy", random((300, 45), dtype, seed=1))
    for tile in (), ("--tile", 33):
        result = outcore.ok("solve", "f", b, "-o", "x.npy", *tile).result
        assert [result[name] for name in FIGURES] == [made.result[name] for name in FIGURES]
        x = np.load("x.npy")
        assert x.dtype == dtype
        assert backward_error(a, x, np.load(b)) < 20 * np.finfo(dtype).eps
    if kind != "scaled":
        outcore.ok("solve", "f", "-o", "x.npy")
        doubt = 10 * np.finfo(dtype).eps / result["rcond"]
        np.testing.assert_allclose(np.load("x.npy"), np.ones(300), atol=doubt)


@pytest.mark.parametrize("kind", ["cholesky", "lu", "mixed"])
def test_a_far_smaller_budget_solves_with_a_file_and_the_other_way_round(outcore, kind):
    a, _ = factor(outcore, kind, 1700, "--tile", 1700)
    b = outcore.save("b.npy", random(1700, np.complex128, seed=1))
    words = "solve", "f", b, "-o", "x.npy"
    least = outcore.least(*words)
    assert least < outcore.least("solve", "spd:1", "--dry-run") + a.nbytes / 2
    planned = outcore.ok(*words, "--memory", least, "--dry-run").json["traffic"]
    traffic = outcore.ok(*words, "--memory", least).json["traffic"]
    assert planned["estimated"] or traffic == planned
    assert backward_error(a, np.load("x.npy"), np.load(b)) < 1e-14

    words = "factor", outcore.save("a.npy", a), "-o", "f", *KINDS[kind][1]
    words = *words, "--memory", outcore.least(*words)
    planned = outcore.ok(*words, "--dry-run").json
    assert outcore.ok(*words).json["plan"] == planned["plan"]
    outcore.ok("solve", "f", b, "-o", "x.npy")
    assert backward_error(a, np.load("x.npy"), np.load(b)) < 1e-14


def test_the_documented_format_holds_lapacks_factors(outcore):
    a, _ = factor(outcore, "lu", 300, "--tile", 200)
    facts, sections = read_sections("f")
    assert (facts["kind"], facts["method"], facts["factor_type"]) == ("dense", "lu", "float64")

    def tile(block, rows):
        strips = np.split(np.frombuffer(block), range(128 * rows, len(block) // 8, 128 * rows))
        return np.hstack([strip.reshape(rows, -1) for strip in strips])

    tiles = [
        tile(block, rows)
        for block, rows in zip(sections["factors"], [200, 200, 100, 100], strict=True)
    ]
    lu, swaps = scipy.linalg.lu_factor(a)
    np.testing.assert_allclose(np.block([tiles[:2], tiles[2:]]), lu, atol=1e-9)
    np.testing.assert_array_equal(np.frombuffer(b"".join(sections["swaps"]), np.int32), swaps)


def test_damaged_truncated_and_newer_files_are_refused_by_name(outcore):
    factor(outcore, "ldlt", 40, "--tile", 30)
    sound = Path("f").read_bytes()

    def refuse(contents, saying):
        outcome = outcore.fails(
            2, "solve", outcore.write("g", contents), "-o", "x.npy", saying=saying
        )
        assert outcome.json["error"].startswith("g: ")

    dice = np.random.default_rng(0)
    for page in range(len(sound) // PAGE):
        damaged = bytearray(sound)
        damaged[page * PAGE + dice.integers(24, PAGE)] ^= 1 << int(dice.integers(8))
        refuse(bytes(damaged), f"damaged: the page at byte {page * PAGE} ")
    for length in 20, 100, PAGE, len(sound) - PAGE, len(sound) - 1:
        refuse(sound[:length], "cut short")
    refuse(sound + b"\0", "damaged")
    refuse(sound[:PAGE] + sound[2 * PAGE : 3 * PAGE] + sound[2 * PAGE :], "damaged")
    refuse(sound[:16] + b"\2" + sound[17:], "has version 2 of the format")
    outcore.ok(
        "factor",
        outcore.save("a.npy", 2 * indefinite(40)),
        "-o",
        "f",
        "--tile",
        30,
        *KINDS["ldlt"][1],
    )
    refuse(sound[:PAGE] + Path("f").read_bytes()[PAGE:], "damaged")


def test_what_does_not_suit_a_file_is_refused(outcore):
    factor(outcore, "cholesky", 20)
    b = outcore.save("b.npy", np.ones(21))
    outcore.fails(2, "solve", "f", b, saying="b.npy: the shapes do not fit")
    outcore.fails(2, "solve", "f", "--method", "lu", saying="f: it holds factors by the method")
    outcore.fails(2, "solve", "f", "--precision", "single", saying="of type float64")
    outcore.fails(2, "matmul", "f", b, "-o", "c.npy", saying="f: it is a factor file")
    outcore.fails(2, "factor", "f", "-o", "g", saying="f: it is a factor file")
    outcore.fails(2, "factor", b, "-o", "g", "--method", "cg", saying="--method")
    a = outcore.save("a.npy", np.eye(3))
    outcore.fails(2, "factor", a, "-o", a, saying="the output is one of the inputs")
    outcore.fails(2, "factor", a, "-o", "no/f", saying="no/f")


def test_a_failure_leaves_the_older_file(outcore):
    factor(outcore, "lu", 20)
    outcore.fails(1, "factor", outcore.save("a.npy", np.ones((9, 9))), "-o", "f", saying="singular")
    words = "factor", outcore.save("a.npy", general(600)), "-o", "f", "--tile", 100
    outcore.fails(1, *words, saying="cannot write", writes=1 << 20)
    before = outcore.snapshot()
    assert outcore.run(*words, kill=10).status == 128 + signal.SIGKILL
    assert outcore.snapshot() == before


def test_a_file_repeats_its_warning_and_may_be_empty(outcore):
    outcore.ok("factor", outcore.save("a.npy", with_condition(50, 1e14, True)), "-o", "f")
    assert "f is nearly singular" in outcore.ok("solve", "f").stderr
    outcore.ok("factor", outcore.save("a.npy", np.eye(0)), "-o", "f")
    outcore.ok("solve", "f", outcore.save("b.npy", np.ones((0, 2))), "-o", "x.npy")
    assert np.load("x.npy").shape == (0, 2)


@pytest.mark.parametrize("kind", ["tournament", "ldlt"])
def test_ranks_and_a_run_that_is_killed_write_the_same_file(outcore, kind):
    a, _ = factor(outcore, kind, 500, "--tile", 64)
    expected = Path("f").read_bytes()
    factor(outcore, kind, 500, "--tile", 64, ranks=4)
    assert Path("f").read_bytes() == expected
    Path("f").unlink()
    words = "factor", outcore.save("a.npy", a), "-o", "f", *KINDS[kind][1], "--tile", 64
    kept = "--checkpoint", "ck", "--checkpoint-every", 0.005
    for attempt in range(20):
        outcome = outcore.run(*words, *kept, kill=round(20 * 1.5**attempt))
        if outcome.status != 128 + signal.SIGKILL:
            break
    assert (outcome.status, attempt > 0) == (0, True), outcome.stderr
    assert Path("f").read_bytes() == expected
    solutions = set()
    for ranks in 1, 3:
        outcore.ok("solve", "f", "-o", "x.npy", "--tile", 100, ranks=ranks)
        solutions.add(Path("x.npy").read_bytes())
    assert len(solutions) == 1
    np.testing.assert_allclose(np.load("x.npy"), 1, rtol=1e-9)


@pytest.mark.parametrize("name", ["cholesky", "lu", "mixed", "rotated", "scaled"])
def test_a_dense_file_of_version_1_solves(outcore, name):
    shutil.copytree(ROOT / "tests/stored/factors-1" / name, ".", dirs_exist_ok=True)
    a = np.load("a.npy")
    b = outcore.save("b.npy", np.ones(len(a)))
    result = outcore.ok("solve", "a.factors", b, "-o", "x.npy").result
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.solve(a, np.load(b)), rtol=1e-10)
    assert result["log_abs_det"] == pytest.approx(np.linalg.slogdet(a)[1], abs=1e-4)
