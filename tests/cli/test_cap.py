"""Every command, from its least budget up, on few and on many threads. GNU time reads the peak.

`OUTCORE_BUDGETS=N` tries N budgets, each with every count of threads.
"""

import itertools
import os

import numpy as np
import pytest
from jobs import JOBS, prepare
from matrices import MIB

THREADS = 16, 1, 3
pytestmark = pytest.mark.usefixtures("cache_of_kernels")


def settings():
    """What is added to the least budget, mostly little, and the threads."""
    count = int(os.environ.get("OUTCORE_BUDGETS", 0))
    extras = sorted({round(extra - 1) * MIB for extra in np.geomspace(1, 64, count or 4)})
    return itertools.product(extras, THREADS) if count else zip(extras, itertools.cycle(THREADS))


def sweep(outcore, *words):
    least = {threads: outcore.least(*words, "--threads", threads) for threads in THREADS}
    assert len(set(least.values())) == 1 or words[0] == "circuit"
    too_small = "--threads", 1, "--memory", least[1] - 1
    outcore.fails(3, *words, *too_small, saying=f"that works is {least[1] // MIB}M")
    for extra, threads in settings():
        outcome = outcore.ok(*words, "--memory", least[threads] + extra, "--threads", threads)
        assert outcome.peak <= least[threads] + extra
        yield outcome


def with_its_own_tiles(words):
    pinned = {n for n, word in enumerate(words) if word in ("--tile", "--depth")}
    return [word for n, word in enumerate(words) if not pinned & {n, n - 1}]


# A refusal can only estimate the least budget of sparse factors, so they have their own tests.
@pytest.mark.parametrize("name", [name for name in JOBS if name != "sparse factors"])
def test_the_peak_stays_within_the_budget_and_is_reported(outcore, name):
    for outcome in sweep(outcore, *with_its_own_tiles(prepare(outcore, name))):
        # The process and a stencil's compiler are resident together, and GNU time takes the larger.
        reported = outcome.json["memory"]["peak_bytes"]
        assert outcome.peak - 2 * MIB <= reported <= outcome.json["memory"]["budget_bytes"]
        assert "fields" in outcome.result or reported <= outcome.peak + 2 * MIB


@pytest.mark.parametrize(
    "options",
    [
        "--report r.html --trace t.json",
        "--checkpoint kept --checkpoint-every 0.05",
        "--device emulated:2",
        "--sweep",
    ],
)
def test_the_budget_covers_what_an_option_adds(outcore, options):
    words = with_its_own_tiles(prepare(outcore, "cholesky"))
    assert list(sweep(outcore, *words, *options.split()))


@pytest.mark.parametrize("factor", [1, 2])
def test_measuring_the_machine_stays_within_its_budget(outcore, factor):
    budget = factor * outcore.least("machine", "--device", "cpu")
    outcome = outcore.run("machine", "--device", "cpu", "--memory", budget)
    assert outcome.status == 0
    assert outcome.peak <= budget
