"""Runs that are killed or stopped at chosen writes, and go on."""

import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from jobs import JOBS, prepare, take_results

KEPT = "--checkpoint", "ck"
OFTEN = *KEPT, "--checkpoint-every", 0.01
FIRST = "ck/outcore.manifest"
SMALL = "30M"
# These are all reading and writing, so they start again.
UNKEPT = {"convert", "rmat"}
pytestmark = pytest.mark.usefixtures("cache_of_kernels")


def contents():
    return {path.name: path.read_bytes() for path in Path("ck").iterdir()}


def remove_what_a_kill_leaves():
    """A folder, or a file that is about to replace another, has a hidden name."""
    for path in Path("out").glob(".outcore-*"):
        (shutil.rmtree if path.is_dir() else Path.unlink)(path)


def stop(outcore, words, number=signal.SIGTERM):
    """Signals the run part of the way through: at so small a budget it writes all the time."""
    outcome = outcore.run(*words, *KEPT, "--memory", SMALL, kill=50, signal=int(number))
    assert outcome.status == 75, outcome.stderr
    assert "run the same command again" in outcome.json["error"]


@pytest.mark.parametrize("name", JOBS)
def test_a_run_that_is_killed_again_and_again_gives_the_same_bits(outcore, name):
    words = prepare(outcore, name)
    expected = take_results(outcore.ok(*words))
    dice = random.Random(name)
    least = outcore.least(*words, *KEPT)
    resumed = 0
    for attempt in range(40):
        had_one = Path(FIRST).exists()
        budget = ("--memory", least) if attempt > 1 and attempt % 2 == 0 else ()
        point = dice.randint(1, 10) + round(6 * 1.8**attempt)
        # However fast the run is, one kill follows its first checkpoint.
        fault = {"kill": 1, "after": FIRST} if attempt == 1 else {"kill": point}
        outcome = outcore.run(*words, *OFTEN, *budget, "--threads", 1 + attempt % 3, **fault)
        resumed += had_one
        if outcome.status != 128 + signal.SIGKILL:
            break
        remove_what_a_kill_leaves()
    assert outcome.status == 0, outcome.stderr
    assert outcome.peak <= outcome.json["memory"]["budget_bytes"]
    assert outcome.json["resumed"] == had_one
    assert resumed > 0 or name in UNKEPT
    assert take_results(outcome) == expected
    assert not contents()


@pytest.mark.parametrize("name", ["lu", "matmul", "heat", "waves", "circuit", "cg", "bfs"])
def test_a_run_goes_on_with_other_ranks(outcore, name):
    words = prepare(outcore, name)
    expected = take_results(outcore.ok(*words))
    for attempt, ranks in enumerate([3, 1, 4, 2] * 5):
        fault = {"kill": round(3 * 2.5**attempt), "signal": (10, 9)[attempt % 2], "after": FIRST}
        if ranks > 1:
            fault["rank"] = 1 if ranks == 4 else 0
        outcome = outcore.run(*words, *OFTEN, ranks=ranks, **fault)
        if outcome.status not in (75, 128 + signal.SIGKILL):
            break
        if outcome.status != 75:
            remove_what_a_kill_leaves()
    assert outcome.status == 0, outcome.stderr
    assert outcome.json["resumed"]
    assert take_results(outcome) == expected
    assert not contents()


def test_each_moment_of_the_first_checkpoints_is_survived(outcore):
    a = outcore.save("a.npy", np.random.default_rng(0).random((64, 64)))
    words = "matmul", a, a, "--tile", 32, "-o", "c.npy", "--threads", 1
    outcore.ok(*words)
    expected = Path("c.npy").read_bytes()
    for point in range(1, 50):
        Path("c.npy").unlink()
        if outcore.run(*words, *KEPT, "--checkpoint-every", 1e-9, kill=point).status != 0:
            outcore.ok(*words, *KEPT)
        assert Path("c.npy").read_bytes() == expected


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1, signal.SIGINT])
def test_a_signal_writes_a_checkpoint_which_pins_the_tiles(outcore, number):
    words = [word for word in prepare(outcore, "cholesky") if word not in ("--tile", 200)]
    small = outcore.ok(*words, *KEPT, "--memory", SMALL)
    expected = take_results(small)
    stop(outcore, words, number)
    assert not list(Path("out").iterdir())
    Path("ck/notes.txt").write_text("mine")
    Path("ck/outcore.log.txt").write_text("mine")
    outcome = outcore.ok(*words, *KEPT)
    assert outcome.json["resumed"]
    assert outcome.json["plan"]["tile"] == small.json["plan"]["tile"]
    assert take_results(outcome) == expected
    assert set(contents()) == {"notes.txt", "outcore.log.txt"}
    assert outcore.ok(*words).json["plan"]["tile"] != small.json["plan"]["tile"]


@pytest.mark.parametrize(
    ("job", "name"),
    [("cholesky", "manifest"), ("cholesky", "blocks.0"), ("matmul", "log.1.0")],
)
def test_a_damaged_checkpoint_is_reported_and_left(outcore, job, name):
    words, path = prepare(outcore, job), Path(f"ck/outcore.{name}")
    stop(outcore, words)
    whole = contents()
    data = whole[path.name]
    # In each page, since some hold only what earlier checkpoints left.
    flipped = np.frombuffer(data, np.uint8).copy()
    flipped[60::4096] ^= 1
    for damaged in flipped.tobytes(), data[:60], b"":
        path.write_bytes(damaged)
        outcore.fails(2, *words, *KEPT, saying=f"{path.name}: the checkpoint is damaged")
        assert contents() == {**whole, path.name: damaged}
    if name != "manifest":
        path.unlink()
        outcore.fails(2, *words, *KEPT, saying="is missing")


def test_a_manifest_beyond_the_budget_is_refused_unread(outcore):
    words = prepare(outcore, "matmul")
    Path("ck").mkdir()
    with Path("ck/outcore.manifest").open("wb") as file:
        file.truncate(1 << 30)
    outcore.fails(2, *words, *KEPT, "--memory", "100M", saying="more than the budget")


def test_a_checkpoint_of_other_inputs_or_options_is_refused_and_left(outcore):
    words = prepare(outcore, "matmul")
    stop(outcore, words)
    whole = contents()
    outcore.fails(2, *words, *KEPT, "--precision", "single", saying="without --precision single")
    outcore.fails(2, *words, *KEPT, "--device", "emulated", saying="made on the CPU")
    b = np.load("b.npy")
    np.save("b.npy", np.where(np.arange(b.size).reshape(b.shape) == 123_456, 0, b))
    outcore.fails(2, *words, *KEPT, saying="other inputs (b.npy differs)")
    assert contents() == whole
    np.save("b.npy", b)
    assert outcore.ok(*words, *KEPT).json["resumed"]


def test_two_runs_cannot_share_a_folder(outcore):
    words = "stencil", ROOT / "examples/stencil/acoustic.stencil", "--steps", 10**9, *OFTEN
    with subprocess.Popen(outcore.command(words), stderr=subprocess.DEVNULL) as first:
        try:
            while first.poll() is None and not Path("ck/outcore.manifest").exists():
                time.sleep(0.05)
            outcore.fails(2, *words, saying="another run is using")
        finally:
            first.terminate()
    assert first.returncode == 75


def test_snapshots_that_were_published_are_not_kept_or_written_again(outcore):
    words = prepare(outcore, "waves")
    for point in range(20, 10_000, 20):
        assert outcore.run(*words, *KEPT, kill=point, signal=10).status == 75
        if Path("out/p_000120.png").exists():
            break
    Path("out/p_000060.png").unlink()
    assert "outcore.log.1.0" not in contents()
    outcore.ok(*words, *KEPT)
    assert not Path("out/p_000060.png").exists()
    assert Path("out/p_000180.png").exists()


def test_a_full_disk_leaves_the_last_checkpoint(outcore):
    words = prepare(outcore, "cholesky")
    expected = take_results(outcore.ok(*words))
    slowly = *words, *KEPT, "--checkpoint-every", 1e-9, "--threads", 1
    outcore.fails(1, *slowly, saying="cannot write", writes=1 << 20, after=FIRST)
    outcome = outcore.ok(*words, *KEPT)
    assert outcome.json["resumed"]
    assert take_results(outcome) == expected


def test_bad_options_are_refused_and_a_dry_run_leaves_nothing(outcore):
    words = "generate", "spd", 10, "-o", "a.npy"
    outcore.fails(2, *words, "--checkpoint-every", 1, saying="--checkpoint")
    outcore.fails(2, *words, *KEPT, "--checkpoint-every", 0, saying="more than 0")
    outcore.fails(2, *words, "--checkpoint", outcore.write("file", ""), saying="file: cannot")
    outcore.ok(*words, *KEPT, "--dry-run")
    assert not Path("ck").exists()
    assert outcore.ok(*words, *KEPT).json["checkpoints"]["count"] == 0
