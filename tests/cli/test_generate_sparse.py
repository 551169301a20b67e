"""`generate poisson3d` and `generate rmat`, in each format."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

NAMES = ["a.mtx", "a.MTX.gz", "a.npz", "a.npy", "a.txt", "a.tsv.gz", "a.csv", "a.el", "a.edges"]


def laplacian(points):
    line = sp.diags([-1, 2, -1], [-1, 0, 1], (points, points))
    one = sp.identity(points)
    plane = sp.kron(line, one) + sp.kron(one, line)
    matrix = (sp.kron(plane, one) + sp.kron(sp.kron(one, one), line)).tocsr()
    matrix.eliminate_zeros()
    return matrix


def entries_in(name):
    """A row for each entry, in the file's order: its place and, if the file has it, its value."""
    if name.endswith(".npy"):
        return np.load(name)
    if name.endswith(".npz"):
        matrix = sp.load_npz(name).tocoo()
        return np.column_stack([matrix.row, matrix.col, matrix.data])
    with (gzip.open if name.endswith(".gz") else open)(name, "rt") as file:
        if ".mtx" in name.lower():
            matrix = scipy.io.mmread(file)
            return np.column_stack([matrix.row, matrix.col, matrix.data])
        if ".csv" in name:
            assert file.readline().startswith("source,target")
        return np.loadtxt(file, int, delimiter="," if ".csv" in name else "\t", ndmin=2)


@pytest.mark.parametrize(
    ("name", "points"), [*((name, 5) for name in NAMES), ("a.npz", 1), ("a.npz", 2), ("a.mtx", 10)]
)
def test_poisson_is_the_sum_of_kronecker_products(outcore, name, points):
    result = outcore.ok("generate", "poisson3d", points, "-o", name, "--tile", 7).result
    expected = laplacian(points)
    listed = sp.tril(expected) if "mtx" in name.lower() else expected
    assert (result["rows"], result["entries"]) == (points**3, listed.nnz)
    places = expected.tocoo()
    columns = [places.row, places.col] + ([] if name == "a.npy" else [places.data])
    assert sorted(map(tuple, entries_in(name))) == sorted(zip(*columns, strict=True))


@pytest.mark.parametrize("name", NAMES)
def test_each_format_lists_the_same_edges(outcore, name):
    outcore.ok("generate", "rmat", 7, "-o", "edges.npy", "--seed", 3)
    result = outcore.ok("generate", "rmat", 7, "-o", name, "--seed", 3).result
    edges = np.load("edges.npy")
    assert (edges.dtype, edges.shape, result["entries"]) == (np.int64, (2048, 2), 2048)
    np.testing.assert_array_equal(entries_in(name)[:, :2], edges)


@pytest.mark.parametrize(
    ("kind", "banner", "layout", "side"),
    [("poisson3d", ("real", "symmetric"), "csr", 27), ("rmat", ("pattern", "general"), "coo", 8)],
)
def test_files_say_what_they_hold(outcore, kind, banner, layout, side):
    outcore.ok("generate", kind, 3, "-o", "a.mtx")
    assert scipy.io.mminfo("a.mtx")[-2:] == banner
    outcore.ok("generate", kind, 3, "-o", "a.npz", "--precision", "single")
    matrix = sp.load_npz("a.npz")
    assert (matrix.format, matrix.dtype, matrix.shape) == (layout, np.float32, (side, side))
    with zipfile.ZipFile("a.npz") as archive:
        assert archive.testzip() is None


def test_rmat_has_graph_500s_skew_and_shuffled_vertices(outcore):
    scale = 12
    hubs = set()
    for seed in range(3):
        outcore.ok("generate", "rmat", scale, "-o", "a.npy", "--seed", seed)
        sources, targets = np.load("a.npy").T
        assert 0 <= min(sources.min(), targets.min()) < max(sources.max(), targets.max()) < 2**scale
        hub = np.bincount(sources).argmax()
        hubs.add(hub)
        for edges, chance in [
            (sources == hub, 0.57 + 0.19),
            (targets == hub, 0.57 + 0.19),
            ((sources == hub) & (targets == hub), 0.57),
            (sources == targets, 0.57 + 0.05),
        ]:
            expected = len(edges) * chance**scale
            assert abs(edges.sum() - expected) < 4 * expected**0.5
    assert len(hubs) == 3


@pytest.mark.parametrize(
    ("kind", "size", "name"),
    [
        ("rmat", 16, "a.txt"),
        ("rmat", 13, "a.csv.gz"),
        ("rmat", 16, "a.npz"),
        ("poisson3d", 60, "a.npz"),
    ],
)
def test_the_bytes_do_not_depend_on_the_resources(outcore, kind, size, name):
    words = "generate", kind, size, "-o", name
    outcore.ok(*words)
    expected = Path(name).read_bytes()
    least = outcore.least(*words)
    assert least <= 24 << 20
    for options in ("--memory", least), ("--tile", 101, "--threads", 3, "--memory", "24M"):
        assert outcore.ok(*words, *options).json["memory"]["scratch_bytes"] == 0
        assert Path(name).read_bytes() == expected


@pytest.mark.parametrize(("name", "error"), [("a.npz", 0), ("a.npy", 0), ("a.mtx", 0.15)])
def test_a_dry_run_predicts_the_file(outcore, name, error):
    words = "generate", "rmat", 12, "-o", name, "--tile", 50
    planned = outcore.ok(*words, "--dry-run").json
    assert not outcore.snapshot()
    measured = outcore.ok(*words).json
    assert planned["tasks"] == measured["tasks"]
    size = Path(name).stat().st_size
    assert measured["traffic"]["disk_write_bytes"] == size
    assert planned["traffic"]["disk_write_bytes"] == pytest.approx(size, rel=error)


@pytest.mark.parametrize(("kind", "largest"), [("poisson3d", 1290), ("rmat", 30)])
def test_every_size_below_2_to_the_31_rows_fits_a_small_budget(outcore, kind, largest):
    outcore.ok("generate", kind, largest, "-o", "a.npz", "--memory", "24M", "--dry-run")
    outcore.fails(2, "generate", kind, largest + 1, "-o", "a.npz", saying=f"use 1 to {largest}")


@pytest.mark.parametrize("name", ["a.bin", "a.npz.gz", "a.gz", "a"])
def test_other_names_are_refused(outcore, name):
    outcore.fails(2, "generate", "rmat", 4, "-o", name, saying=".csv, .el or .edges")


@pytest.mark.parametrize("name", ["a.npz", "a.txt", "a.mtx.gz"])
def test_a_full_disk_leaves_the_older_file(outcore, name):
    words = "generate", "rmat", 13, "-o", outcore.write(name, "older")
    outcore.fails(1, *words, saying="not enough disk space", free_bytes=8192)
    outcore.fails(1, *words, saying="No space left", writes=200_000, plain=1)
    outcore.fails(1, *words, saying="No space left", fsync=1)
