"""Graphs of Python functions."""

import gc
from functools import partial

import numpy as np
import pytest

import outcore
from outcore import read, update, write


@pytest.fixture
def runtime():
    return outcore.Runtime(memory="64M", threads=3)


def increment(view):
    view += 1


def run(runtime, function, *accesses):
    graph = outcore.Graph(runtime)
    graph.task(function, *accesses)
    graph.run()


@pytest.mark.parametrize("shape", [(11,), (11, 7), (11, 7, 5), (5, 3, 6, 4), (0, 3)])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_arrays_of_any_axes_are_loaded_changed_and_saved(runtime, shape, dtype):
    values = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    values *= 1 + 2j if values.dtype.kind == "c" else 1
    graph = outcore.Graph(runtime)
    a = graph.load(values, 4)
    b = runtime.zeros(shape, 4, dtype)
    for source, target in zip(a, b.tiles(), strict=True):
        graph.task(
            lambda y, x, own: np.add(x, own, out=y), write(target), read(source), read(source)
        )
        graph.task(increment, update(target))
    graph.save(b, "b.npy")
    assert graph.plan().tasks >= 2 * len(a.tiles())
    graph.run()
    np.testing.assert_array_equal(np.load("b.npy"), 2 * values + 1, strict=True)
    np.testing.assert_array_equal(b, 2 * values + 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_graph_that_spills_gives_the_serial_result(seed):
    dice = np.random.default_rng(seed)
    runtime = outcore.Runtime(memory="34M", threads=3)
    a, serial = runtime.zeros((2000, 2000), 250), np.zeros((2000, 2000))

    def mix(number, sources, target):
        target[:] = (3 * target + sum(sources) + number) % 1009

    graph = outcore.Graph(runtime)
    for number in range(150):
        target, *sources = (a.tiles()[n] for n in dice.permutation(64)[:3])
        graph.task(partial(mix, number), read(sources), update(target))
        mix(number, [serial[tile.slices] for tile in sources], serial[target.slices])
    assert graph.plan().scratch_bytes > 0
    graph.run()
    np.testing.assert_array_equal(a.to_numpy(), serial)


def test_a_graph_runs_again_and_fetches_each_time(runtime):
    a, graph = runtime.zeros(5, 3), outcore.Graph(runtime)
    graph.task(increment, update(a[-1]))
    copy = graph.fetch(a[1])
    for count in 1, 2:
        graph.run()
        assert copy.tolist() == [count, count]
    with pytest.raises(ValueError, match="cannot change"):
        graph.task(increment, update(a[0]))


def test_a_read_view_cannot_be_changed(runtime):
    a = runtime.zeros(5, 5)
    with pytest.raises(ValueError, match="read-only"):
        run(runtime, increment, read(a[0]))
    with pytest.raises(ValueError, match="WRITEABLE"):
        run(runtime, lambda view: view.setflags(write=True), read(a[0]))


@pytest.mark.parametrize("keep", [lambda view: view, lambda view: view[1:].T, memoryview])
def test_a_view_that_outlives_its_task_reaches_no_block_and_no_freed_memory(keep):
    runtime, kept = outcore.Runtime(memory="64M"), []
    a, b = runtime.zeros((500, 500), 500), runtime.zeros((500, 500), 500)
    run(runtime, increment, update(b[0, 0]))
    with pytest.raises(outcore.InputError, match="kept a view"):
        run(runtime, lambda view: kept.append(keep(view)), update(a[0, 0]))
    run(runtime, increment, update(b[0, 0]))
    np.asarray(kept[0])[:] = 7
    assert (b.to_numpy() == 2).all()
    del runtime, a, b
    gc.collect()
    assert np.asarray(kept[0]).sum() >= 0


def test_a_view_in_garbage_is_not_kept(runtime):
    def with_a_cycle(view):
        cycle = [view]
        cycle.append(cycle)
        view += 1

    a = runtime.zeros(1, 1)
    run(runtime, with_a_cycle, update(a[0]))
    assert a.to_numpy() == 1


def test_a_tasks_exception_comes_out_with_its_traceback(runtime):
    def fail(view):
        raise KeyError("mine")

    a, b = runtime.zeros(5, 5), runtime.zeros(5, 5)
    run(runtime, increment, update(b[0]))
    with pytest.raises(KeyError, match="mine") as caught:
        run(runtime, fail, update(a[0]))
    assert (b.to_numpy() == 1).all()
    caught.traceback[-1].locals["view"][:] = 9
    assert (b.to_numpy() == 1).all()
    with pytest.raises(ValueError, match="lost"):
        a.to_numpy()


def test_a_task_cannot_use_its_runtime_but_may_drop_its_arrays(runtime):
    a, others = runtime.zeros(1, 1), [runtime.zeros(1, 1)]
    run(runtime, increment, update(others[0][0]))
    run(runtime, lambda view: others.clear(), update(a[0]))
    with pytest.raises(RuntimeError, match="one call at a time"):
        run(runtime, lambda view: runtime.zeros(1, 1), read(a[0]))


def test_checking_shows_a_write_that_leaves_elements_out():
    runtime = outcore.Runtime(check=True)
    a = runtime.zeros(2, 2)
    run(runtime, lambda view: view[:1].fill(1), write(a[0]))
    np.testing.assert_array_equal(a, [1, np.nan])


def test_a_wrong_task_is_refused_and_the_graph_goes_on(runtime):
    a, graph = runtime.zeros((4, 4), 2), outcore.Graph(runtime)
    with pytest.raises(IndexError, match="outside a grid"):
        a[2, 0]
    with pytest.raises(TypeError, match="read"):
        graph.task(increment, a[0, 0])
    with pytest.raises(TypeError, match="list of tiles"):
        read(a)
    with pytest.raises(ValueError, match="more than once"):
        graph.task(np.copyto, update(a[0, 0]), read(a[0, :]))
    with pytest.raises(ValueError, match="another runtime"):
        graph.task(increment, update(outcore.Runtime().zeros(1, 1)[0]))
    graph.task(increment, update(a[0, 0]))
    graph.run()
    assert a.to_numpy().sum() == 4
