import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.csgraph import floyd_warshall

INF = np.inf
EDGES = "10 20 1.5\n20 30 2\n10 30 9\n20 30 4\n"
DISTANCES = [[0, 1.5, 3.5], [INF, 0, 2], [INF, INF, 0]]
CSV = EDGES.replace(" ", ",")


def matrix(dtype=np.float64, shape=(24, 18)):
    values = np.random.default_rng(0).integers(1, 9, shape)
    values[np.random.default_rng(1).random(shape) < 0.8] = 0
    return (values * (1 + 2j if np.issubdtype(dtype, np.complexfloating) else 1)).astype(dtype)


def save_folder(name, sparse, **replaced):
    Path(name).mkdir()
    arrays = {"indptr": sparse.indptr, "indices": sparse.indices, "data": sparse.data, **replaced}
    for key, array in arrays.items():
        if array is not None:
            np.save(f"{name}/{key}.npy", array)
    return name


def apsp(outcore, name, *options):
    outcore.ok("graph", "apsp", name, "-o", "d.npy", *options)
    return np.load("d.npy")


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    ("layout", "dtype"),
    [("csr", "f8"), ("csc", "i2"), ("coo", "c8"), ("bsr", "f4"), ("dia", "c16"), ("csr", "?")],
)
def test_every_npz_that_scipy_writes_is_read(outcore, layout, dtype, compressed):
    a = matrix(dtype)
    sparse = scipy.sparse.coo_matrix(a)
    sparse = sparse.tobsr((2, 3)) if layout == "bsr" else sparse.asformat(layout)
    scipy.sparse.save_npz("a.npz", sparse, compressed)
    np.testing.assert_array_equal(outcore.read_back("a.npz", 18, "--tile", 7), a)


@pytest.mark.parametrize("layout", ["bsr", "dia"])
def test_padding_in_fortran_order_is_no_edge(outcore, layout):
    a = matrix(shape=(120, 120))
    sparse = scipy.sparse.coo_matrix(a)
    sparse = sparse.tobsr((2, 2)) if layout == "bsr" else scipy.sparse.dia_matrix(np.triu(a, 30))
    expected = floyd_warshall(sparse.toarray())
    sparse.data = np.asfortranarray(sparse.data)
    scipy.sparse.save_npz("a.npz", sparse)
    np.testing.assert_array_equal(apsp(outcore, "a.npz"), expected)


def test_zip64_and_unusual_types_are_read(outcore, monkeypatch):
    a = scipy.sparse.csr_matrix(matrix())
    arrays = {"indptr": a.indptr.astype(">u8"), "indices": a.indices.astype("u1")}
    arrays |= {"data": a.data.astype(">f2"), "shape": a.shape, "format": "csr"}
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    with zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
    assert b"PK\6\6" in Path("a.npz").read_bytes()
    np.testing.assert_array_equal(outcore.read_back("a.npz", 18), a.toarray())


def test_a_bad_npz_is_refused(outcore):
    np.savez("dense.npz", np.eye(2), np.eye(2))
    outcore.fails(2, "solve", "dense.npz", saying="neither one dense array nor a sparse matrix")
    scipy.sparse.save_npz("a.npz", scipy.sparse.csr_matrix([[1.25, 0], [0, 2]]), compressed=False)
    whole = Path("a.npz").read_bytes()
    outcore.fails(2, "solve", outcore.write("b.npz", whole[:-30]), saying="truncated or damaged")
    outcore.write("b.npz", whole.replace(np.float64(1.25).tobytes(), np.float64(3).tobytes()))
    outcore.fails(2, "solve", "b.npz", saying="b.npz: data.npy: it is damaged")
    np.savez("b.npz", format="coo", shape=(2, 2), row=[0, 2], col=[0, 1], data=[1, 1])
    outcore.fails(2, "solve", "b.npz", saying="row.npy: element [1] is 2, which is out of range")


@pytest.mark.parametrize("kind", ["npz", "folder"])
def test_a_sparse_system_is_solved_directly_in_the_least_budget(outcore, kind):
    a = scipy.sparse.csr_matrix(matrix(shape=(500, 500)) + 900 * np.eye(500))
    scipy.sparse.save_npz("a.npz", a)
    b = np.arange(500.0)
    name = "a.npz" if kind == "npz" else save_folder("a", a)
    words = "solve", name, outcore.save("b.npy", b), "-o", "x.npy", "--method", "lu"
    outcore.ok(*words, "--memory", outcore.least(*words))
    np.testing.assert_allclose(a @ np.load("x.npy"), b, atol=1e-9)


def test_a_folder_takes_its_shape_from_either_file_and_needs_no_values(outcore):
    a = scipy.sparse.csr_matrix(matrix())
    outcore.write(save_folder("a", a) + "/format.json", '{"outcore_csr": 1, "shape": [24, 18]}')
    np.testing.assert_array_equal(outcore.read_back("a", 18), a.toarray())
    save_folder("b", a, data=None, shape=a.shape)
    np.testing.assert_array_equal(outcore.read_back("b", 18), a.toarray() != 0)
    outcore.write("a/format.json", json.dumps({"outcore_csr": 3}))
    outcore.fails(2, "solve", "a", saying="a/format.json: the folder is of version 3")


@pytest.mark.parametrize(
    ("arrays", "saying"),
    [
        ({"indptr": [1, 1, 2, 3]}, "indptr.npy: element [0] is 1, but must be 0"),
        ({"indptr": [0, 2, 1, 3]}, "indptr.npy: element [2] is 1, after 2"),
        ({"indptr": [0, 1, 2, 2]}, "indptr.npy: element [3] is 2, but must be the number"),
        ({"indices": [0, -1, 2]}, "indices.npy: element [1] is -1, which is out of range"),
        ({"indices": [0.0, 1, 2]}, "indices.npy: it must be a one-dimensional array of integers"),
        ({"data": [1, 1, np.nan]}, "data.npy: element [2] is NaN"),
        ({"data": [1, 1]}, "data.npy: its shape is (2), but it needs 3"),
        ({"ids": [4, 9, 9]}, "ids.npy: element [2] is 9, after 9"),
    ],
)
def test_a_bad_folder_is_refused_with_file_and_element(outcore, arrays, saying):
    name = save_folder("a", scipy.sparse.eye(3, format="csr"), **arrays)
    outcore.fails(2, "graph", "apsp", name, saying=f"a/{saying}")


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    "contents",
    [
        "# FromNodeId\tToNodeId\n% more\n" + EDGES.replace(" ", "\t").replace("\n", " # x\r\n\r\n"),
        "\ufeffRoads, 2024\n\nu;v;km\n;;\n" + EDGES.replace(" ", ";").replace("\n", ";;\r"),
        "Edges from here to there\n" + EDGES.replace("10", "10.0").replace("\n", " note\n"),
        '"a", "b", "cost"\n"' + EDGES.replace(" ", '", "').replace("\n", '"\n"')[:-1],
        ",source,target,weight\n" + "".join(f"7,{line}\n" for line in CSV.split()),
        ",0,1,2\n" + "".join(f"7,{line}\n" for line in CSV.split()),
        'Label,Weight,To,From\nNew York,1.5,20,10\n"x, y",2,30,20\n',
        "dst\tsrc\tkind\tlength (m)\n20\t10\t\t1.5\n30\t20\tA road\t2\n",
        "# a tab, and then a space\n10\t20\t1.5\n20 30 2\n",
        "c roads\np sp 3 3\na 1 2 1.5\nc more\na 2 3 2\na 2 3 7\n",
        gzip.compress(EDGES[:13].encode(), mtime=0) + gzip.compress(EDGES[13:].encode(), mtime=0),
        npy(np.loadtxt(io.StringIO(EDGES))),
        npy(np.asfortranarray(np.loadtxt(io.StringIO(EDGES)), ">f4")),
    ],
    ids=range(13),
)
def test_edge_lists_as_people_save_them_give_the_same_distances(outcore, contents):
    np.testing.assert_array_equal(apsp(outcore, outcore.write("g", contents)), DISTANCES)


@pytest.mark.parametrize(
    ("contents", "saying"),
    [
        ("1 x\n1 2\n", 'g:1: "1 x" is not an edge'),
        ("x 1\n1 2\n", 'g:1: "x 1" is not an edge'),
        ("1 2\n3\n", 'g:2: "3" is not an edge'),
        ("1 2\n1.5 2\n", 'g:2: "1.5 2" is not an edge'),
        ("alice\n", 'g:1: "alice" is not an edge'),
        ("from,to\nalice,\n", 'g:2: "alice," is not an edge'),
        ("1;2;0,5\n", 'g:1: the value "0,5" has a comma'),
        ("1 2 far\n", 'g:1: the value "far" is not a number'),
        ("from,to,weight\n1,2,3\n2,3,\n", "it has no length"),
        ("id,a,b\n1,2,3\n", 'g:1: the header "id,a,b" is ambiguous'),
        ("from to\n1 5 6\n", "more columns than the header"),
        ("p edge 2 1\ne 1 3\n", "g:2: vertex 3 is out of range"),
        ("p sp 2 2\na 1 2 1\n", "g:1: truncated"),
        (gzip.compress(EDGES.encode(), mtime=0)[:-3], "truncated: the gzip data"),
        (npy([[1, 2], [3, 4.5], [5, 6]]), "g: element [1, 1] is 4.5"),
        ("5 70 1e308\n", "the edge from 5 to 70 is so long"),
    ],
    ids=range(16),
)
def test_a_bad_graph_is_refused_with_its_place_and_cause(outcore, contents, saying):
    outcore.fails(2, "graph", "apsp", outcore.write("g", contents), saying=saying)


@pytest.mark.parametrize("contents", ["", "# nothing\n", "source,target\n"])
def test_a_list_may_have_no_edges(outcore, contents):
    assert apsp(outcore, outcore.write("g", contents)).shape == (0, 0)


def test_a_colouring_file_may_weigh_its_vertices(outcore):
    name = outcore.write("g.col", "c x\np edge 3 2 0\nn 1 7\ne 1 2\ne 2 3\n")
    assert outcore.ok("graph", "apsp", name).result["longest_distance"] == 2


def test_scattered_ids_rise_and_the_least_repeat_counts_in_the_least_budget(outcore):
    generator = np.random.default_rng(0)
    ids = np.sort(generator.integers(-(2**63), 2**63, 300))
    tails, heads = generator.integers(0, 300, (2, 60_000))
    lengths = generator.integers(1, 1000, 60_000)
    edges = np.column_stack([ids[tails], ids[heads], lengths])
    np.savetxt("g.txt", edges, "%d")
    weights = np.full((300, 300), INF)
    np.minimum.at(weights, (tails, heads), lengths)
    for name in ("g.txt", outcore.save("g.npy", edges)):
        least = outcore.least("graph", "apsp", name, "-o", "d.npy")
        found = apsp(outcore, name, "--memory", least)
        np.testing.assert_array_equal(found, floyd_warshall(weights))


def test_a_cycle_is_named_by_the_files_own_id(outcore):
    outcore.write("g", "-5 8 1\n8 8 -1\n")
    save_folder("a", scipy.sparse.csr_matrix([[0, 1], [0, -1]]), ids=[-5, 8])
    for name in ("g", "a"):
        outcore.fails(1, "graph", "apsp", name, saying="through vertex 8, so")


def test_too_many_vertices_are_refused(outcore):
    name = outcore.save("g.npy", np.arange(2**20 + 2, dtype=np.int32).reshape(-1, 2))
    outcore.fails(2, "graph", "apsp", name, saying="more than 1048576 vertices")
