"""Graphs of Python functions."""

import gc
import threading
from functools import partial

import numpy as np
import pytest
import zarr

import outcore
import outcore.numpy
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


def test_a_plan_has_a_time_only_if_the_cost_of_every_task_is_known(runtime):
    def plan(flops):
        graph = outcore.Graph(runtime)
        a = graph.load(np.ones((8, 8)), 4)
        graph.task(increment, update(a[0, 0]), flops=1e12)
        graph.task(increment, update(a[0, 1]), flops=flops)
        graph.save(a, "a.npy")
        graph.fetch(a)
        return graph.plan()

    x = outcore.numpy.ones((300, 300))
    assert plan(0).predicted_seconds > 1
    assert outcore.plan((x @ x).sum(0)).predicted_seconds > 0
    for unknown in plan(None), outcore.plan(outcore.numpy.map_blocks(np.sin, x).sum()):
        assert unknown.predicted_seconds is None and unknown.tasks > 0
        assert "an unknown time" in str(unknown)
        assert "time is unknown" in unknown._repr_html_()
    for flops in -1, np.inf, "1G":
        with pytest.raises(outcore.InputError, match="flops must be"):
            plan(flops)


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


def test_a_view_that_another_thread_soon_lets_go_is_not_kept(runtime):
    def lend(view):
        view += 1
        threading.Timer(0.3, len, [view]).start()

    a = runtime.zeros(1, 1)
    run(runtime, lend, update(a[0]))
    assert a.to_numpy() == 1


def test_tasks_write_their_views_to_zarr(runtime):
    values = np.random.default_rng(0).random((160, 160))
    stored, graph = zarr.zeros(values.shape, chunks=(8, 8), store="a.zarr"), outcore.Graph(runtime)
    for tile in graph.load(values, 8):
        graph.task(partial(stored.__setitem__, tile.slices), read(tile))
    graph.run()
    np.testing.assert_array_equal(stored[:], values)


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


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize(
    ("function", "saying"),
    [
        (lambda view: None, r"left element \[0, 0\] of tile \(0, 1\) unset"),
        (lambda view: view[:2].fill(1), r"left element \[2, 0\]"),
        (lambda view: view.flat.__setitem__(slice(1, None), np.nan), r"left element \[0, 0\]"),
        (increment, "used it before setting it"),
        (lambda view: np.ones(view.shape), "returned an array"),
    ],
)
def test_a_write_that_leaves_elements_out_fails(runtime, dtype, function, saying):
    a = runtime.zeros((3, 5), 3, dtype)
    with pytest.raises(outcore.InputError, match=saying):
        run(runtime, function, write(a[0, 1]))
    with pytest.raises(outcore.InputError, match="lost"):
        a.to_numpy()
    run(runtime, lambda view: view.fill(np.nan), write(a[0, 1]))
    assert np.isnan(a.to_numpy()).sum() == 6


def generator(view):
    view += 1
    yield


@pytest.mark.parametrize("function", [lambda view: view + 1, lambda view: (0, view + 1), generator])
def test_a_result_that_is_only_returned_is_not_dropped_in_silence(runtime, function):
    with pytest.raises(outcore.InputError, match="returned an array|did not run"):
        run(runtime, function, update(runtime.zeros(3, 3)[0]))


@pytest.mark.parametrize("result", [lambda view: view, np.copy, np.sum, np.flip, np.diff])
def test_a_task_that_has_changed_its_tile_may_return_something(runtime, result):
    a = runtime.zeros(2, 2)
    run(runtime, lambda view: result(np.add(view, [1, 2], out=view)), update(a[0]))
    assert a.to_numpy().tolist() == [1, 2]


@pytest.mark.parametrize("shape", [(4,), (2, 2, 2)])
def test_an_array_cannot_be_used_before_its_graph_has_run(runtime, shape):
    graph, later, saving = (outcore.Graph(runtime) for _ in range(3))
    a, b = graph.load(np.ones(shape), 2), runtime.zeros(shape, 2)
    graph.task(np.copyto, write(b.tiles()[-1]), read(a.tiles()[0]))
    copy = graph.fetch(a)
    later.task(increment, update(a.tiles()[0]))
    saving.save(b, "b.npy")
    for early in a.to_numpy, b.to_numpy, partial(np.asarray, a), later.run, saving.run:
        with pytest.raises(outcore.InputError, match=r"call that graph's run\(\) first"):
            early()
    assert np.isnan(copy).all()
    for each in graph, later, saving:
        each.run()
    assert (copy.min(), a.to_numpy().max(), np.load("b.npy").max()) == (1, 2, 1)


def test_graphs_that_take_turns_may_start_from_zeros(runtime):
    a, b = runtime.zeros(1, 1), runtime.zeros(1, 1)
    only_planned, there, back = (outcore.Graph(runtime) for _ in range(3))
    for graph, source, target in (only_planned, a, b), (there, a, b), (back, b, a):
        graph.task(lambda x, y: np.add(x, y + 1, out=y), read(source[0]), update(target[0]))
    only_planned.plan()
    for graph in there, back, there, back:
        graph.run()
    assert (a.to_numpy(), b.to_numpy()) == (7, 4)


LOOP = """
for i in range(3):
    def twice(x):
        return 2 * x
    graph.task({}, write(a[i]))
"""


@pytest.mark.parametrize("in_function", [False, True])
def test_a_lambda_that_would_see_a_loops_last_value_is_refused(runtime, in_function):
    def filled_by(function):
        names = {"a": runtime.zeros(3, 1), "graph": outcore.Graph(runtime), "write": write}
        loop = LOOP.format(function)
        exec("def f():" + loop.replace("\n", "\n  ") + "\nf()" if in_function else loop, names)
        names["graph"].run()
        return names["a"].to_numpy().tolist()

    with pytest.raises(outcore.InputError, match="variable i has changed.*i=i"):
        filled_by("lambda view: view.fill(twice(i))")
    assert filled_by("lambda view, i=i: view.fill(twice(i))") == [0, 2, 4]
    with pytest.raises(outcore.InputError, match="variable i has changed"):
        filled_by("(lambda helper: lambda view: view.fill(helper()))(lambda: i)")


@pytest.mark.parametrize(
    "container", [lambda: [0], lambda: [0, 7], lambda: {0: 0, "scale": 7}, lambda: np.zeros(5000)]
)
def test_a_container_that_a_loop_overwrites_for_each_task_is_refused(runtime, container):
    a, graph, shared = runtime.zeros(3, 1), outcore.Graph(runtime), container()
    with pytest.raises(outcore.InputError, match="an argument has been overwritten.*a copy"):
        for i in range(3):
            shared[0] = i
            graph.task(partial(lambda given, view: view.fill(given[0]), shared), write(a[i]))


def test_a_container_may_get_an_element_for_each_task(runtime):
    a, graph = runtime.zeros(3, 1), outcore.Graph(runtime)
    grown, filled, keyed = [], np.full(3, np.nan), {}
    for i in range(3):
        grown.append(i)
        filled[i] = keyed[i] = i
        graph.task(lambda view, i=i: view.fill(grown[i] + filled[i] + keyed[i]), write(a[i]))
    graph.run()
    assert a.to_numpy().tolist() == [0, 3, 6]


@pytest.mark.parametrize("sign", [1, -1])
def test_integers_are_rounded_only_on_request(runtime, sign):
    integers, graph = sign * np.array([2**53, 2**53 + 1]), outcore.Graph(runtime)
    np.save("a.npy", integers)
    for source in integers, integers.tolist(), "a.npy", zarr.array(integers):
        with pytest.raises(outcore.InputError, match="9007199254740993.*dtype=float"):
            graph.load(source, 2)
    exact, rounded = graph.load(integers[:1], 2), graph.load(integers, 2, float)
    graph.run()
    assert exact.to_numpy().tolist() * 2 == rounded.to_numpy().tolist() == [sign * 2**53] * 2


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
