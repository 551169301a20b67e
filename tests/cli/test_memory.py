"""The budget, read from outside, and the traffic that a dry run promises."""

import ctypes
import mmap
import os
import subprocess

import numpy as np
import pytest
from matrices import MIB, positive_definite, random


def cached_bytes(name):
    mapped = np.memmap(name, mode="r")
    pages = (ctypes.c_ubyte * -(-mapped.size // mmap.PAGESIZE))()
    start, size = ctypes.c_void_p(mapped.ctypes.data), ctypes.c_size_t(mapped.size)
    assert ctypes.CDLL(None).mincore(start, size, pages) == 0
    return mmap.PAGESIZE * sum(page & 1 for page in pages)


@pytest.fixture(params=["cholesky", "lu", "matmul"])
def job(request, outcore):
    outcore.ok("generate", "spd" if request.param == "cholesky" else "general", 2500, "-o", "a.npy")
    second = ["a.npy"] if request.param == "matmul" else []
    return ["matmul" if second else "solve", "a.npy", *second, "-o", "out.npy", "--device", "cpu"]


def test_a_dry_run_gives_the_traffic_that_then_reaches_the_disk(outcore, job):
    before = outcore.snapshot()
    planned = outcore.ok(*job, "--memory", "32M", "--dry-run").json
    assert "result" not in planned
    assert outcore.snapshot() == before
    outcome = outcore.ok(*job, "--memory", "32M")
    assert outcome.json["traffic"] == planned["traffic"]
    assert outcome.json["tasks"] == planned["tasks"]
    assert outcome.json["memory"]["scratch_bytes"] == planned["memory"]["scratch_bytes"] > 0
    assert outcome.peak <= planned["memory"]["peak_bytes"]
    if outcome.disk_read + outcome.disk_written == 0:
        pytest.skip("this file system reports no disk traffic")
    assert outcome.disk_read >= 0.99 * planned["traffic"]["disk_read_bytes"]
    assert outcome.disk_written >= 0.99 * planned["traffic"]["disk_write_bytes"]


def test_what_fits_uses_no_scratch_and_leaves_nothing_in_the_page_cache(outcore, job):
    report = outcore.ok(*job).json
    assert report["memory"]["scratch_bytes"] == 0
    assert report["traffic"]["disk_write_bytes"] == os.path.getsize("out.npy")
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", "."], text=True).strip()
    if kind == "tmpfs":
        pytest.skip("the test's folder is in RAM")
    assert cached_bytes("a.npy") + cached_bytes("out.npy") < MIB


@pytest.mark.parametrize("threads", [1, 16])
def test_a_small_solve_takes_little_memory(outcore, threads):
    outcore.save("a.npy", random((100, 100)))
    assert outcore.ok("solve", "a.npy", "--threads", threads).peak < 32 * MIB


@pytest.mark.parametrize("budget", [24, 40, 64])
def test_the_budget_holds_when_lu_follows_a_failed_cholesky(outcore, budget):
    a = positive_definite(2000)
    a[1999, 1998] = a[1998, 1999] = 100
    outcome = outcore.ok(
        "solve", outcore.save("a.npy", a), "--memory", f"{budget}M", "--threads", 16
    )
    assert outcome.result["method"] == "lu"
    assert outcome.peak <= budget * MIB


def test_the_plan_of_very_many_tasks_counts_against_the_budget(outcore):
    words = "solve", outcore.save("a.npy", random((900, 900))), "--tile", 10, "--method", "lu"
    least = outcore.least(*words)
    outcome = outcore.ok(*words, "--memory", least)
    assert outcome.json["tasks"] > 250_000
    assert outcome.peak <= least


@pytest.mark.parametrize("devices", ["cpu", "emulated:3"])
@pytest.mark.parametrize(
    ("n", "sides", "order"), [(3, 300_000, "F"), (3, 300_000, "C"), (900, 2, "C")]
)
def test_every_budget_from_the_least_up_is_accepted_and_names_the_same_least(
    outcore, devices, n, sides, order
):
    outcore.save("a.npy", random((n, n)))
    outcore.save("b.npy", np.array(random((n, sides)), order=order))
    words = "solve", "a.npy", "b.npy", "-o", "x.npy", "--device", devices, "--dry-run"
    least = outcore.least(*words)
    for budget in range(least - 2 * MIB, least + 10 * MIB, MIB):
        outcome = outcore.run(*words, "--memory", budget, "--threads", 16)
        assert outcome.status == (3 if budget < least else 0)
        assert outcome.json["memory"]["minimum_bytes"] == least


def test_a_device_budget_that_is_too_small_names_the_least(outcore):
    words = "solve", outcore.save("a.npy", random((700, 700))), "--device", "emulated:2"
    refusal = outcore.fails(3, *words, "--device-memory", "20K", saying="device memory budget")
    least = refusal.json["memory"]["minimum_device_bytes"]
    assert outcore.ok(*words, "--device-memory", least).result["backward_error"] < 1e-14


@pytest.mark.parametrize(
    ("method", "budget", "share"), [("cholesky", "512M", 0.49), ("auto", "2G", 0.99)]
)
def test_a_dry_run_of_order_200000_works(outcore, method, budget, share):
    n = 200_000
    with open("hole.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (n, n)}
        np.lib.format.write_array_header_1_0(file, header)
        file.truncate(file.tell() + 8 * n * n)
    words = "solve", "hole.npy", "--method", method, "--memory", budget, "--device", "cpu"
    report = outcore.ok(*words, "--dry-run").json
    assert share < report["memory"]["scratch_bytes"] / (8 * n * n) < share + 0.1
    assert report["traffic"]["disk_read_bytes"] > 2 * 8 * n * n


def test_scratch_in_ram_must_be_named_and_must_fit(outcore, monkeypatch):
    mount = "unshare", "--user", "--map-root-user", "--mount", "sh", "-c"
    if subprocess.run([*mount, "mount -t tmpfs none /var/tmp"]).returncode != 0:
        pytest.skip("namespaces cannot be made here")
    outcore.ok("generate", "spd", 2500, "-o", "a.npy")
    os.mkdir("ram")
    monkeypatch.delenv("TMPDIR", raising=False)

    def solve(options):
        # The open program and the working directory outlive a mount that hides their folders.
        mounts = "mount -c -t tmpfs none ram && mount -t tmpfs none /var/tmp"
        script = f'exec 3<"$0" && {mounts} && /proc/self/fd/3 solve a.npy {options}'
        return subprocess.run([*mount, script, outcore.program], capture_output=True, text=True)

    assert solve("--memory 200M").returncode == 0
    done = solve("--memory 24M")
    assert (done.returncode, "/var/tmp is in RAM" in done.stderr) == (2, True)
    done = solve("--memory 24M --scratch ram")
    assert (done.returncode, "outside the budget" in done.stderr) == (0, True)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "10")
    done = solve("--memory 24M --scratch ram")
    assert (done.returncode, "more than is free" in done.stderr) == (1, True)


def test_a_budget_beyond_a_described_machine_is_refused(outcore):
    words = "solve", "spd:100", "--machine", outcore.machine("m.json"), "--memory", "900T"
    outcore.fails(2, *words, saying="give a smaller --memory")
