"""Every kind of input gives NumPy's answer, unchanged and within the budget."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import zarr

import outcore

A = np.random.default_rng(0).random((70, 50))
B = np.random.default_rng(1).random((50, 3))


def saved(a):
    np.save("a.npy", a)
    return "a.npy"


def changed_privately(a):
    mapped = np.load(saved(np.zeros_like(a)), "c")
    mapped[:] = a
    return mapped


def in_hdf5(a):
    return h5py.File("a.h5", "w").create_dataset("a", data=a, chunks=(16, 9), compression="gzip")


def in_zarr(a):
    stored = zarr.open("a.zarr", mode="w", shape=a.shape, chunks=(16, 9), dtype=a.dtype)
    stored[:] = a
    return stored


def named(name):
    return lambda a: Path(saved(a)).rename(name)


FORMS = {
    "array": lambda a: a,
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(np.repeat(a, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "part": lambda a: np.pad(a, 5)[5:-5, 5:-5],
    "big-endian": lambda a: a.astype(">f8"),
    "lists": lambda a: a.tolist(),
    "text path": saved,
    "option-like path": named("--json.npy"),
    "odd path": named("[é a,b].npy"),
    "memmap": lambda a: np.load(saved(a), "r"),
    "part of a memmap": lambda a: np.load(saved(np.pad(a, 5)), "r+")[5:-5, 5:-5],
    "private memmap": changed_privately,
    "hdf5": in_hdf5,
    "zarr": in_zarr,
    **{
        form: lambda a, form=form: sp.csr_array(a).asformat(form)
        for form in ("csr", "csc", "coo", "bsr", "lil", "dok")
    },
    "old sparse": sp.csr_matrix,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_product(form):
    source = FORMS[form](A.copy())
    for _ in range(2):
        np.testing.assert_allclose(outcore.matmul(source, B, tile=32), A @ B, rtol=1e-13)
    assert outcore.matmul(source, B, dry_run=True).tasks > 0


@pytest.mark.parametrize("dtype", ["?", "i1", "u4", "i8", "f2", "f4", "c8", "c16"])
def test_types_promote_as_in_numpy(dtype):
    a, b = (A * 9).astype(dtype), B.astype(np.float32)
    product = outcore.matmul(a, b)
    assert product.dtype == (a @ b).dtype
    np.testing.assert_allclose(product, a @ b, rtol=1e-5)


def test_a_sparse_matrix_keeps_its_repeats_and_their_order():
    a = sp.csr_array(([1.0, 2.0, 3.0, 4.0], [1, 0, 1, 1], [0, 3, 4]), (2, 2))
    np.testing.assert_array_equal(outcore.matmul(a, np.eye(2)), [[2, 4], [0, 4]])
    assert a.indices.tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize(
    "view", [lambda a: a, lambda a: np.asarray(a).T, lambda a: outcore.Dataset(a, missing=0)]
)
def test_an_output_cannot_replace_a_mapped_input(view):
    a = view(np.load(saved(2 * np.eye(3)), "r"))
    Path("link.npy").symlink_to("a.npy")
    graph = outcore.Graph(outcore.Runtime())
    for call in (
        lambda: outcore.matmul(a, np.eye(3), out="link.npy"),
        lambda: outcore.solve(np.eye(3), a, out=Path("a.npy")),
        lambda: outcore.factor(np.eye(3)).solve(a, out="a.npy"),
        lambda: graph.save(graph.load(a, 3), "a.npy"),
    ):
        with pytest.raises(outcore.InputError, match="one of the inputs"):
            call()
    np.testing.assert_array_equal(np.load("a.npy"), 2 * np.eye(3))


def test_labels_in_another_order_are_not_paired_by_position():
    a, b = pd.DataFrame([[1, 0], [1, 1]], list("pq"), list("xy")), pd.Series([3, 5])
    assert outcore.matmul(a, b.set_axis(list("xy"))).tolist() == [3, 8]
    assert outcore.solve(a, b).tolist() == [3, 2]
    for call, labels in (outcore.matmul, "yx"), (outcore.solve, "qp"):
        with pytest.raises(outcore.InputError, match="another order"):
            call(a, b.set_axis(list(labels)))
    with pytest.raises(outcore.InputError, match="another order"):
        outcore.factor(a).solve(b.set_axis(list("qp")))


def test_an_input_is_let_go_afterwards():
    a = A.copy()
    before = sys.getrefcount(a)
    outcore.matmul(a, B)
    with pytest.raises(outcore.InputError):
        outcore.matmul(a, a)
    assert sys.getrefcount(a) == before


@pytest.mark.parametrize(
    ("a", "error", "saying"),
    [
        ("absent.npy", FileNotFoundError, "absent.npy"),
        (np.array([["a"]]), ValueError, "<a>: its elements are of type <U1"),
        (None, ValueError, "of type object"),
        (np.ones((2, 2, 2)), ValueError, "<a>: .*dimensions"),
        (np.array([[1, np.nan], [0, 1]]), ValueError, r"<a>: element \[0, 1\] is NaN"),
        (np.ma.masked_equal(np.eye(2), 0), ValueError, "masked"),
        (A, ValueError, "<a>: the matrix must be square"),
    ],
)
def test_a_bad_input_is_named(a, error, saying):
    with pytest.raises(error, match=saying):
        outcore.solve(a, np.ones(2))


@pytest.mark.parametrize(
    "source",
    [
        "np.load('a.npy')",
        "np.load('a.npy')[::-1]",
        "np.load('a.npy', 'r')",
        "np.load('a.npy', 'r')[:, ::-1]",
        "np.lib.stride_tricks.as_strided(np.load('a.npy', 'r'))",
        "h5py.File('a.h5')['a']",
        "'a.npy'",
    ],
)
def test_an_input_is_not_copied_into_memory(added_mib, source):
    a = np.random.default_rng(0).random((3000, 3000))  # 69 MiB.
    saved(a)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", data=a, chunks=(200, 200))
    call = "assert np.allclose(outcore.solve(a, memory='32M'), 1)"
    assert added_mib(f"import h5py; a = {source}", call) <= 32


def test_nor_is_a_sparse_one(added_mib):
    setup = """
    import scipy.sparse as sp
    a = sp.diags([-1.0] * 15 + [40.0] + [-1.0] * 15, range(-15, 16), (200_000, 200_000), "csr")
    """
    assert added_mib(setup, "assert np.allclose(outcore.solve(a, memory='40M'), 1)") <= 40


@pytest.mark.parametrize("rows", [1750, 2280, 3000])
def test_a_result_is_mapped_unless_it_fits_in_the_budget(added_mib, rows):
    call = """
    c = outcore.matmul(a, a.T, memory='40M')
    assert isinstance(c, np.memmap) == (len(a) > 2000) and c[-1, 7] == 4
    """
    assert added_mib(f"a = np.ones(({rows}, 4))", call) <= 40
