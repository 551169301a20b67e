"""Lazy arrays: their inputs and outputs, the budget, loops, ranks and checkpoints."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr
from lazy_support import assert_same

import outcore
import outcore.numpy as lazy

CUBE = np.random.default_rng(0).normal(size=(40, 64, 50)).astype("f4")
CUBE[3, 4, 5] = np.nan


class Sliced:
    """It notes how many elements are read, and can fail after so many."""

    def __init__(self, array, fails_after=np.inf):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.read, self.fails_after = 0, fails_after

    def __getitem__(self, box):
        self.read += self.array[box].size
        if self.read > self.fails_after:
            self.fails_after = np.inf
            raise KeyboardInterrupt
        return self.array[box]


@pytest.mark.parametrize("path", ["x.npy", "x.zarr", "x.h5", "x"])
def test_what_is_saved_is_loaded_again(path):
    lazy.save(path, lazy.asarray(CUBE).T * 2)
    assert_same(lazy.load("x.npy" if path == "x" else path), CUBE.T * 2)


def test_a_store_gets_its_chunks_and_several_arrays_come_from_one_reading():
    source = Sliced(CUBE)
    x = lazy.asarray(source)
    lazy.save({"a.zarr": x + 1, "b.zarr": x * 2}, chunks=(40, 8, 5), compressors=None)
    assert source.read == CUBE.size
    stored = zarr.open_array("b.zarr")
    assert (stored.chunks, stored.compressors) == ((40, 8, 5), ())
    assert_same(stored[:], CUBE * 2)


def test_datasets_are_read_where_they_lie_and_only_as_far_as_needed():
    with h5py.File("scan.h5", "w") as file:
        file["exchange/data"] = CUBE
        file["other"] = CUBE[0].astype(">f8")
    zarr.create_array("c.zarr", data=CUBE, chunks=(7, 64, 20))
    np.save("c.npy", CUBE)
    with h5py.File("scan.h5") as file:
        sources = file["exchange/data"], zarr.open_array("c.zarr"), np.load("c.npy", "r")
        arrays = [*map(lazy.asarray, sources), lazy.load("scan.h5", dataset="exchange/data")]
        for mean in outcore.compute(*(x.mean(0) for x in arrays)):
            assert_same(mean, CUBE.mean(0))
        assert_same(lazy.asarray(file["other"]), CUBE[0].astype("f8"))
    source = Sliced(CUBE)
    x = lazy.asarray(source) + 1
    assert outcore.plan(x.sum()).tasks > 0 and source.read == 0
    assert float(x[9, 8, 7]) == CUBE[9, 8, 7] + 1 and source.read < CUBE.size // 10


@pytest.mark.parametrize("other", ["c", "./c.npy", "link.npy"])
def test_two_arrays_are_not_saved_to_one_file(other):
    os.symlink("c.npy", "link.npy")
    with pytest.raises(outcore.InputError, match="two results"):
        lazy.save({"c.npy": CUBE, other: CUBE + 1})
    assert not os.path.exists("c.npy")


def test_an_input_is_never_replaced_or_changed():
    np.save("c.npy", CUBE)
    for x in lazy.load("c.npy"), lazy.asarray(np.load("c.npy", "r")):
        x[0] = 0
        with pytest.raises(outcore.InputError, match="inputs"):
            lazy.save("c.npy", x + 1)
    assert_same(np.load("c.npy"), CUBE)


@pytest.mark.parametrize("kind", ["small", "large", "strided", "swapped", "mapped", "file"])
def test_a_numpy_array_that_changes_later_gives_its_old_values_or_an_error(kind):
    a = np.ones((10, 10) if kind == "small" else (1200, 1000), ">f8" if kind == "swapped" else "f8")
    if kind in ("mapped", "file"):
        np.save("a.npy", a)
        os.utime("a.npy", (0, 0))
        a = np.load("a.npy", "r+")
    given = np.load("a.npy", "r") if kind == "file" else a.T[::2] if kind == "strided" else a
    with outcore.config(memory="36M"):
        y, own = lazy.asarray(given) + 1, lazy.array(given)
        assert float(y.min()) == 2
        a[-2, -2] = 5
        assert float(own.max()) == 1
        if kind == "small":
            assert float(y.max()) == 2
        else:
            with pytest.raises(outcore.InputError, match="changed"):
                float(y.max())


@pytest.mark.parametrize("view", ["x", "x.T", "x[::-1, 3::2]", "x[:, None, :9] * x[5, :4, None]"])
def test_a_writable_array_is_checked_and_read_in_place(view):
    a = np.random.default_rng(0).random((2100, 1003))
    y = 2 * eval(view, {"x": lazy.asarray(a)}) + 1
    assert_same(y.compute(), 2 * eval(view, {"x": a}) + 1)
    a[-1, 3] = 5
    with pytest.raises(outcore.InputError, match="changed"):
        y.compute()


def test_a_numpy_array_can_be_the_target():
    a = np.ones(CUBE.shape, "f4")
    a += lazy.asarray(CUBE)
    assert type(a) is np.ndarray
    assert_same(a, CUBE + 1)


@pytest.mark.parametrize("memory", ["36M", None])
def test_a_persisted_array_no_longer_needs_its_sources(memory):
    source = Sliced(np.arange(2e6))
    with outcore.config(memory=memory):
        [x] = outcore.persist(lazy.asarray(source) * 2)
        assert float(x.sum()) == source.array.sum() * 2 and float(x[-1]) == 4e6 - 2
    assert source.read == source.array.size


def test_a_long_loop_reads_its_input_once_and_its_expressions_stay_short():
    start = np.linspace(0, 1, 20_000)
    source = Sliced(start)
    x, wanted = lazy.asarray(source), start
    for step in range(1500):
        x, wanted = x * 0.999 + 0.01, wanted * 0.999 + 0.01
        if step > 1400:
            x, wanted = x / x.max(), wanted / wanted.max()
    assert x._value.depth < 200 and x._value.passes < 20
    assert_same(x, wanted)
    assert source.read == start.size


def test_the_workloads_take_lazy_arrays():
    a = np.random.default_rng(1).normal(size=(500, 500))
    system, b = lazy.asarray(a) + 60 * lazy.eye(500), lazy.arange(500.0)
    assert outcore.solve(system, b, dry_run=True).tasks > 0
    assert_same(outcore.solve(system, b), np.linalg.solve(a + 60 * np.eye(500), np.arange(500.0)))
    assert_same(
        outcore.matmul(system.T, b, memory="40M"), (a.T + 60 * np.eye(500)) @ np.arange(500)
    )


def test_a_workload_reads_a_loaded_array_from_its_own_file():
    np.save("a.npy", a := np.diag(np.arange(1.0, 401)))
    for system in lazy.load("a.npy"), lazy.asarray(Sliced(a)), (lazy.load("a.npy") * 1).persist():
        assert_same(outcore.solve(system, np.ones(400)), 1 / np.arange(1.0, 401))
    with pytest.raises(outcore.InputError, match="inputs"):
        outcore.solve(lazy.load("a.npy"), out="a.npy")


def test_a_budget_that_is_too_small_is_refused_with_one_that_works():
    x = lazy.asarray(source := Sliced(CUBE))
    with pytest.raises(outcore.BudgetError) as refusal:
        lazy.save("y.npy", x - x.mean(0), memory="8M")
    assert source.read == 0 and not os.path.exists("y.npy")
    summary = {}
    lazy.save("y.npy", x - x.mean(0), memory=refusal.value.least_memory, summary=summary)
    assert summary["tasks"] > 0
    assert_same(np.load("y.npy"), CUBE - CUBE.mean(0))


@pytest.mark.parametrize("memory", ["1M", "2M", "4M"])
def test_a_budget_too_small_for_the_plan_itself_is_refused(memory):
    np.lib.format.open_memmap("x.npy", "w+", float, (3000, 2000))
    x = lazy.load("x.npy")
    for value in x.sum(), x.T @ x, (x - x.mean(0)) / x.std(0):
        with pytest.raises(outcore.BudgetError, match="the least that works"):
            outcore.plan(value, memory=memory)


@pytest.mark.parametrize("mebibytes", [20, 24, 30])
def test_a_dry_run_has_the_traffic_of_a_run_without_a_report(mebibytes):
    np.save("x.npy", np.ones((3000, 2000)))
    x, summary = lazy.load("x.npy"), {}
    plan = lazy.save("y.npy", x - x.mean(0), memory=mebibytes << 20, dry_run=True)
    lazy.save("y.npy", x - x.mean(0), memory=mebibytes << 20, summary=summary)
    assert plan.scratch_bytes == summary["memory"]["scratch_bytes"]
    assert plan.disk_read_bytes == summary["traffic"]["disk_read_bytes"] > 48_000_000


def test_a_workloads_dry_run_includes_computing_a_lazy_input():
    np.save("x.npy", np.ones((1000, 500)))
    x, b, summary = lazy.load("x.npy"), np.ones((500, 2)), {}
    plan = outcore.matmul(x + 1, b, dry_run=True, sweep=True, memory="60M")
    outcore.matmul(x + 1, b, memory="60M", summary=summary)
    assert plan.tasks > summary["tasks"] and plan.predicted_seconds > 0
    assert plan.disk_read_bytes >= 2 * x.nbytes and plan.scratch_bytes >= x.nbytes
    assert len(plan.curve) > 1 and sorted(plan.curve) == list(plan.curve)
    assert outcore.matmul(lazy.map_blocks(np.sin, x), b, dry_run=True).predicted_seconds is None


def test_the_budget_caps_the_process(added_mib):
    setup = """
        import outcore.numpy as lazy
        held = np.ones((96, 512, 512), "f4")
    """
    call = """
        outcore.config(memory="48M")
        lazy.save("u.zarr", lazy.arange(96, dtype="f4")[:, None, None] * held, compressors=None)
        u = lazy.load("u.zarr")
        anomaly = np.asarray(((u - u.mean(0)) / u.std(0)).transpose(1, 0, 2))
        assert abs(anomaly[9, 95, 9] - 47.5 / np.arange(96).std()) < 1e-5
        assert float(u.persist()[7].max()) == 7
    """
    assert added_mib(setup, call) <= 48


def test_an_interrupted_save_goes_on_from_its_checkpoint():
    np.save("c.npy", values := np.arange(4e6).reshape(2000, -1))

    def save(source, **options):
        x = lazy.asarray(source) + lazy.load("c.npy")
        lazy.save("y.npy", x - x.mean(0), checkpoint="state", tile=1 << 18, **options)

    # The dataset is first read through, so that the checkpoint knows it.
    with pytest.raises(KeyboardInterrupt):
        save(Sliced(values, fails_after=1.5 * values.size))
    assert not os.path.exists("y.npy")
    save(Sliced(values), summary=(summary := {}))
    assert summary["resumed"]
    assert_same(np.load("y.npy"), 2 * (values - values.mean(0)))


SCRIPT = """
import numpy, outcore, outcore.numpy as np
outcore.config(mpi=True, memory="96M", threads=1)
cube, u, summary = numpy.load("c.npy"), np.load("c.npy"), {}
np.save("y.zarr", u - np.nanmean(u, 0), tile=1 << 15, summary=summary)
assert summary["plan"]["ranks"] == outcore.count_ranks() == 2
assert numpy.allclose(np.load("y.zarr").compute(), cube - numpy.nanmean(cube, 0), 0, 1e-5, True)
noise = np.random.default_rng().random(2_000_000).persist()
try:
    np.save("c.npy", u + 1)
except outcore.InputError:
    x = outcore.solve(np.eye(300) * 2, np.ones(300))
    open(f"rank{outcore.this_rank()}", "w").write(f"{x.sum():.3f} {noise.mean():.12f}")
"""


@pytest.mark.skipif(not shutil.which("mpirun"), reason="MPI is not installed")
def test_a_script_runs_under_mpirun():
    np.save("c.npy", CUBE)
    allowed = {f"OMPI_ALLOW_RUN_AS_ROOT{end}": "1" for end in ("", "_CONFIRM")}
    command = ["mpirun", "-n", "2", "--oversubscribe", sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, env={**os.environ, **allowed}, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    first, second = (Path(f"rank{rank}").read_text() for rank in range(2))
    assert first == second and first.startswith("150.000 0.")


def test_a_loop_of_assignments_to_slices_stays_inside_the_budget(added_mib):
    loop = """
        u = xp.zeros((1501, 2007))
        u[0], u[700:800, 900:1000] = 1, 5
        for _ in range(12):
            around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
            u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
            u[:, 0], u[-1] = u[:, 1], 0
        xp.save(name, u)
    """
    setup = "import outcore.numpy as xp; outcore.config(memory='36M'); name = 'ours.npy'"
    assert added_mib(setup, loop) <= 36
    added_mib("xp, name = np, 'theirs.npy'", loop)
    assert (np.load("ours.npy") == np.load("theirs.npy")).all()
