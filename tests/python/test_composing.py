"""Results that stay in a runtime, and the next calls that take them."""

import os

import numpy as np
import pytest

import outcore
from outcore import read, write

DICE = np.random.default_rng(0)
A, B = DICE.random((60, 60)), DICE.random((60, 5))


@pytest.fixture
def runtime():
    return outcore.Runtime(memory="100M")


def test_a_product_feeds_a_solve_without_a_file(runtime):
    summary = {}
    gram = outcore.matmul(A.T, A, out=runtime)
    x = outcore.solve(gram, outcore.matmul(A.T, B, out=runtime), summary=summary)
    assert isinstance(gram, outcore.Array)
    assert summary["traffic"]["disk_write_bytes"] == 0
    np.testing.assert_allclose(x, np.linalg.solve(A, B), atol=1e-6)
    np.testing.assert_allclose(gram, A.T @ A)
    assert outcore.matmul(A[0], A[1], out=runtime).to_numpy() == pytest.approx(A[0] @ A[1])


def test_tasks_and_workloads_take_each_others_arrays(runtime):
    graph = outcore.Graph(runtime)
    square = graph.load(outcore.matmul(A, A, out=runtime), 16)
    shifted = runtime.zeros(A.shape, 16)
    for source, target in zip(square, shifted, strict=True):
        graph.task(lambda x, y: np.add(x, 1, out=y), read(source), write(target))
    with pytest.raises(outcore.InputError, match=r"call that graph's run\(\) first"):
        outcore.solve(shifted, B)
    graph.run()
    with outcore.factor(shifted) as factors:
        x = factors.solve(B, out=runtime)
    np.testing.assert_allclose(x, np.linalg.solve(A @ A + 1, B), atol=1e-6)


def test_a_stencil_goes_on_from_its_own_fields(runtime):
    doubling = "grid 9, 4 f64\nfield u = 1\nstage { u' = 2 * u }"
    fields = outcore.stencil(doubling, 3, out=runtime)
    assert (outcore.stencil(doubling, 2, inputs=fields)["u"] == 32).all()


def test_a_call_on_a_runtime_takes_no_other_budget_or_runtime(runtime):
    kept = outcore.matmul(A, A, out=runtime)
    with pytest.raises(outcore.InputError, match="takes no memory"):
        outcore.solve(kept, memory="1G")
    with pytest.raises(outcore.InputError, match="another runtime"):
        outcore.solve(kept, outcore.matmul(A, B, out=outcore.Runtime()))
    with outcore.config(memory="1M"):
        np.testing.assert_allclose(outcore.solve(kept), 1, atol=1e-6)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "u8", "f2"])
def test_an_array_has_any_type(runtime, dtype):
    values = DICE.integers(0, 2 if dtype == "?" else 100, (5, 4, 3)).astype(dtype)
    graph = outcore.Graph(runtime)
    a, b = graph.load(values, 2, dtype), runtime.zeros(values.shape, 2, dtype)
    for source, target in zip(a, b, strict=True):
        graph.task(np.copyto, write(target), read(source))
    graph.save(b, "b.npy")
    graph.run()
    for copy in np.load("b.npy"), b.to_numpy():
        np.testing.assert_array_equal(copy, values, strict=True)


def test_nan_and_infinity_are_loaded(runtime):
    values = np.array([1, np.nan, -np.inf])
    np.save("a.npy", values)
    for source in values, values.astype(">f8"), "a.npy", outcore.Dataset(values):
        graph = outcore.Graph(runtime)
        copy = graph.fetch(graph.load(source, 2))
        graph.run()
        np.testing.assert_array_equal(copy, values)


@pytest.mark.parametrize("memory", [None, "100M"])
def test_a_result_that_fits_beside_the_run_is_not_written(memory):
    a, summary = DICE.random((1000, 3)), {}
    product = outcore.matmul(a, a.T, memory=memory, summary=summary)
    assert summary["traffic"]["disk_write_bytes"] == 0
    assert product.flags.owndata
    np.testing.assert_allclose(product, a @ a.T)
    assert not os.listdir("scratch")


@pytest.mark.parametrize("name", ["c.zarr", "c.h5"])
def test_a_store_is_returned_as_its_path_and_feeds_the_next_call(name):
    path = outcore.matmul(A, A, out=name)
    assert path == name
    np.testing.assert_allclose(outcore.matmul(path, B), A @ A @ B)
