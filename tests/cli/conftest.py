"""Tests of the built program, as a user runs it. NumPy and SciPy give the independent answers."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OUTCORE_BUILD", ROOT / "build"))
STAND_IN = BUILD / "libcuda_stand_in.so"


@dataclass
class Outcome:
    status: int
    json: dict
    stderr: str
    peak: int  # Bytes resident, as the kernel reports them.
    disk_read: int
    disk_written: int

    @property
    def result(self):
        return self.json["result"]


class Outcore:
    """Runs the program in a fresh directory, which is also its scratch directory."""

    program = BUILD / "outcore"

    def __init__(self, folder):
        self.folder = folder

    def environment(self, **faults):
        preload = {"LD_PRELOAD": str(BUILD / "libfaulty_disk.so")} if faults else {}
        named = {f"FAULT_{name.upper()}": str(value) for name, value in faults.items()}
        return {**os.environ, "TMPDIR": str(self.folder), **preload, **named}

    def launcher(self, ranks):
        if not (BUILD / "liboutcore_mpi.so").exists():
            pytest.skip("it was built without MPI")
        options = "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"
        # The ranks are on this host, and a failed job need not linger. They sleep while they wait.
        # If MPI also yielded in each call, every message would wait for other tests' time slices.
        settings = {
            "pml": "ob1",
            "btl": "self,vader",
            "odls_base_sigkill_timeout": "0",
            "mpi_yield_when_idle": "0",
        }
        tuning = (word for name, value in settings.items() for word in ("--mca", name, value))
        return ["mpirun", *options, *tuning, "-n", str(ranks)]

    def command(self, words, ranks=1):
        return [*(self.launcher(ranks) if ranks > 1 else []), self.program, *map(str, words)]

    def run(self, *words, ranks=1, **faults):
        # A child of this process would inherit its peak, so GNU time stands between.
        done = subprocess.run(
            ["time", "-f", "%M %I %O", *self.command(words, ranks), "--json"],
            env=self.environment(**faults),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
        )
        peak, read, written = map(int, done.stderr.splitlines()[-1].split())
        report = json.loads(done.stdout or "{}")
        return Outcome(done.returncode, report, done.stderr, peak * 1024, read * 512, written * 512)

    def ok(self, *words, **faults):
        """With ranks, the peak is that of the largest process."""
        outcome = self.run(*words, **faults)
        assert outcome.status == 0, outcome.stderr
        assert outcome.peak <= outcome.json["memory"]["budget_bytes"]
        return outcome

    def snapshot(self):
        files = (path for path in self.folder.iterdir() if path.is_file())
        return {path.name: (path.stat().st_size, path.stat().st_mtime_ns) for path in files}

    def fails(self, status, *words, saying, **faults):
        """Also checks that no file was added, removed or changed."""
        before = self.snapshot()
        outcome = self.run(*words, **faults)
        assert outcome.status == status, outcome.stderr
        assert saying in outcome.json["error"]
        assert saying in outcome.stderr
        assert self.snapshot() == before
        return outcome

    def least(self, *words, ranks=1):
        words = *words, "--memory", "1M"
        refusal = self.fails(3, *words, saying="the least that works is", ranks=ranks)
        return refusal.json["memory"]["minimum_bytes"]

    def save(self, name, array):
        np.save(name, array)
        return name

    def write(self, name, contents):
        Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return name

    def machine(self, name, change=lambda machine: None, example="8xh100.json"):
        """Writes a changed copy of an example machine."""
        machine = json.loads((ROOT / "machines" / example).read_text())
        change(machine)
        return self.write(name, json.dumps(machine))

    def read_back(self, name, columns, *options):
        """The matrix that outcore sees in a file: its product with the identity."""
        self.ok("matmul", name, self.save("eye.npy", np.eye(columns)), "-o", "seen.npy", *options)
        return np.load("seen.npy")


def pytest_collection_modifyitems(items):
    """Late in the list, these slow tests would leave one worker busy alone."""
    items.sort(key=lambda item: item.path.name != "test_ranks.py")


@pytest.fixture
def outcore(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # With nowhere to cache its figures, the program measures nothing and plans alike everywhere.
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    return Outcore(tmp_path)


@pytest.fixture
def cache_of_kernels(outcore, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "kernels"))


@pytest.fixture(scope="session")
def first_use(tmp_path_factory):
    """The cache that the first use of the stand-in's two GPUs leaves."""
    if not STAND_IN.exists():
        pytest.skip("built without CUDA")
    folder = tmp_path_factory.mktemp("first_use")
    words = "solve", "spd:9", "--dry-run", "--device", "cuda", "--memory", "4G"
    variables = {**os.environ, "LD_PRELOAD": str(STAND_IN), "XDG_CACHE_HOME": str(folder)}
    subprocess.run([Outcore.program, *words], cwd=folder, env=variables, check=True)
    return folder / "outcore"


@pytest.fixture
def stand_in(outcore, monkeypatch, first_use, tmp_path_factory):
    """No GPU takes part: see support/cuda_stand_in.cpp. Its GPUs have passed their check, and have
    the speeds of an H100, so that plans are alike everywhere. Returns the folder of the cache."""
    cache = tmp_path_factory.mktemp("cache") / "outcore"
    shutil.copytree(first_use, cache)
    (speeds,) = cache.glob("gpus/*.json")
    machine = json.loads((ROOT / "machines" / "8xh100.json").read_text())
    machine["gpus"][0].update(count=2, model="stand-in", memory_gib=1)
    speeds.write_text(json.dumps({**machine, "links": []}))
    monkeypatch.setenv("LD_PRELOAD", str(STAND_IN))
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache.parent))
    return cache
