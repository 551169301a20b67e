"""`graph bfs|pagerank|components|color` and `convert`."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from matrices import MIB
from sparse_cases import Reference, dominant, first_fit, save, scattered, skewed_edges

ALGORITHMS = "bfs", "pagerank", "components", "color"


def check(outcore, algorithm, graph, *words):
    """Returns the outcome, and leaves each vertex's value in out.csv."""
    outcome = outcore.ok("graph", algorithm, *words, "-o", "out.csv")
    result = outcome.result
    assert result["vertices"] == len(graph.ids)
    if algorithm == "bfs":
        levels = graph.levels(graph.ids.dtype.type(result["source"]))
        np.testing.assert_array_equal(graph.column("out.csv", "level"), levels)
        assert result["level_sizes"] == np.bincount(levels[levels >= 0]).tolist()
    elif algorithm == "pagerank":
        ranks = graph.column("out.csv", "pagerank", float)
        assert abs(ranks - graph.ranks()).sum() < 1e-8
        best = np.argsort(-ranks, kind="stable")[:10]
        assert list(result["top"].items()) == [(str(graph.ids[n]), ranks[n]) for n in best]
    elif algorithm == "components":
        names = graph.components()
        np.testing.assert_array_equal(graph.column("out.csv", "component", names.dtype), names)
        sizes = np.unique(names, return_counts=True)[1]
        assert (result["components"], result["largest_component"]) == (len(sizes), sizes.max())
    else:
        colors = graph.column("out.csv", "color")
        assert graph.is_proper(colors)
        assert result["colors"] == colors.max() + 1
    return outcome


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("seed", range(6))
def test_small_graphs_agree_with_scipy(outcore, algorithm, seed):
    edges = skewed_edges(5 * 3**seed, 4 * 4**seed, seed)
    options = ("--undirected",) * (seed % 2) + ("--tile", 1 + 9 * seed) * (seed % 3 > 0)
    graph = Reference(edges, undirected=seed % 2 == 1)
    np.savetxt("g.txt", edges, "%d")
    result = check(outcore, algorithm, graph, "g.txt", *options).result
    pairs = seed % 2 == 1 or algorithm == "color"
    assert result["edges"] == (sp.triu(graph.a + graph.a.T) if pairs else graph.a).nnz
    assert algorithm != "bfs" or result["source"] == graph.ids[graph.a.getnnz(axis=1).argmax()]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("undirected", [False, True])
def test_a_graph_beyond_the_budget_gives_the_same_bits(outcore, algorithm, undirected):
    # The hub's row is longer than a block.
    star = np.column_stack([np.full(300_000, 77), np.arange(300_000)])
    edges = np.vstack([skewed_edges(100_000, 1_500_000), star])
    words = outcore.save("g.npy", edges), "--tile", 20_000, *["--undirected"] * undirected
    least = outcore.least("graph", algorithm, *words, "-o", "out.csv")
    graph = Reference(edges, undirected)
    outcome = check(outcore, algorithm, graph, *words, "--memory", least)
    assert outcome.json["memory"]["scratch_bytes"] > 10 * MIB
    expected = Path("out.csv").read_bytes()
    in_large_chunks = "--threads", 1, "--memory", least + 32 * MIB
    for options in ("--threads", 5), ("--device", "emulated:2"), in_large_chunks:
        outcore.ok("graph", algorithm, *words, "-o", "out.csv", *options)
        assert Path("out.csv").read_bytes() == expected


@pytest.mark.parametrize("distance", [1, 2])
def test_colours_are_those_of_first_fit_by_falling_degree(outcore, distance):
    edges = skewed_edges(3000, 9000)
    graph = Reference(edges)
    words = "graph", "color", outcore.save("g.npy", edges), "--distance", distance, "--tile", 500
    assert outcore.ok(*words, "-o", "out.csv").result["colors"] > (3, 300)[distance - 1]
    np.testing.assert_array_equal(graph.column("out.csv", "color"), graph.first_fit(distance))


@pytest.mark.parametrize("side", ["rows", "columns"])
def test_a_partial_colouring_is_first_fit_on_one_side(outcore, side):
    # The full lines need many windows of colours, and the first that is wide overflows.
    dice = np.random.default_rng(0)
    hubs = dice.random((3, 2500)) < [[0.9], [0.5], [0.3]]
    late = sp.hstack([sp.random(9000, 600, 0.025, random_state=0), sp.csr_matrix((9000, 1900))])
    a = sp.vstack([hubs, late, scattered((700, 2500), 3000)]).astype(bool).tocsc()
    words = "graph", "color", save("a.npz", a if side == "columns" else a.T), "--partial", side
    result = outcore.ok(*words, "--tile", 700, "-o", "c.npy").result
    expected = first_fit((a.T @ a).tocsr(), a.getnnz(axis=0))
    np.testing.assert_array_equal(np.load("c.npy"), expected)
    assert (result["vertices"], result["colors"]) == (2500, expected.max() + 1)
    words = "graph", "color", outcore.write("g.txt", "1 5\n1 6\n"), "--partial", side
    outcore.fails(2, *words, saying="--format matrix, or --format edges")
    assert outcore.ok(*words, "--format", "edges").result["colors"] == 1 + (side == "columns")


def test_a_star_takes_few_passes_at_distance_two(outcore):
    star = np.column_stack([np.zeros(200_000, int), 1 + np.arange(200_000)])
    words = "graph", "color", outcore.save("g.npy", star), "--distance", 2, "-o", "c.npy"
    assert outcore.ok(*words, "--memory", outcore.least(*words)).json["tasks"] < 600
    np.testing.assert_array_equal(np.load("c.npy"), np.arange(200_001))


def test_pagerank_restarts_where_it_is_told(outcore):
    graph = Reference(edges := skewed_edges(300, 900))
    a, b = graph.ids[[5, 77]]
    weights = np.zeros(len(graph.ids))
    weights[[5, 77]] = 1, 3
    words = "graph", "pagerank", outcore.save("g.npy", edges), "-o", "out.csv"
    for options in (
        ("--source", a, *("--source", b) * 3),
        ("--personalization", outcore.write("p.csv", f"\ufeffpage,w\r\n{b},1.5\r\n{a},.5\r\n")),
        ("--personalization", outcore.write("p.txt", f"vertex\n{a}\n\n{b} 2\n# more\n{b}\n")),
        ("--personalization", outcore.save("p.npy", weights)),
    ):
        outcore.ok(*words, *options)
        found = graph.column("out.csv", "pagerank", float)
        assert abs(found - graph.ranks(restarts=weights)).sum() < 1e-8
    for name, saying in (
        (outcore.write("p.csv", f"{a},1\n-5,1\n"), 'p.csv:2: "-5" is not a vertex'),
        (outcore.write("q.csv", f"{a},-1\n"), "q.csv:1: the weight -1 is negative"),
        (outcore.write("s.csv", f"{a},2\n{b},\n"), f's.csv:2: the weight of "{b}" is missing'),
        (outcore.write("t.tsv", f"id\tw\n{a}\t\n"), "t.tsv:2: the weight of"),
        (outcore.write("u.csv", f"Weight,page\n{a},{b}\n"), 'u.csv:1: "Weight,page" has the weig'),
        (outcore.write("v.txt", f"share node\n{a} {b}\n"), "put the column of vertices first"),
        (outcore.write("r.csv", f"{a},0\n"), "no vertex a weight above 0"),
        (outcore.save("p.npy", weights[1:]), f"has {len(weights) - 1} weights"),
        (outcore.save("q.npy", -weights), f"vertex {a} has the weight -1"),
    ):
        outcore.fails(2, *words, "--personalization", name, saying=saying)


@pytest.mark.parametrize("words", [("pagerank", "--top", 150_000), ("bfs", "--source", 0)])
def test_the_least_budget_holds_a_long_result(outcore, words):
    path = np.column_stack([np.arange(150_000), 1 + np.arange(150_000)])
    edges = np.vstack([path, np.random.default_rng(0).integers(0, 1000, (1_500_000, 2))])
    words = "graph", words[0], outcore.save("g.npy", edges), *words[1:], "-o", "out.csv"
    result = outcore.ok(*words, "--memory", outcore.least(*words)).result
    assert len(result.get("top") or result["level_sizes"]) > 149_000


def test_a_search_reads_only_the_blocks_of_its_frontier(outcore):
    clique = np.argwhere(np.ones((3000, 3000), bool)).astype(np.int32)
    path = np.column_stack([np.arange(3000, 3200), np.arange(3001, 3201)]).astype(np.int32)
    outcore.ok("convert", outcore.save("g.npy", np.vstack([clique, path])), "-o", "g")
    words = "graph", "bfs", "g", "--memory", outcore.least("graph", "bfs", "g")
    short, long, wide = (outcore.ok(*words, "--source", source) for source in (3200, 3000, 0))
    assert (long.result["level_sizes"], wide.result["level_sizes"]) == ([1] * 201, [1, 2999])
    base = short.json["traffic"]["disk_read_bytes"]
    assert long.json["traffic"]["disk_read_bytes"] < base + 3 * MIB
    assert wide.json["traffic"]["disk_read_bytes"] > base + 20 * MIB


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_least_budget_grows_with_neither_edges_nor_ids(outcore, algorithm):
    def least(edges):
        return outcore.least("graph", algorithm, outcore.save("g.npy", edges))

    ring = np.column_stack([np.arange(500_000), np.roll(np.arange(500_000), 1)])
    usual = least(ring)
    assert least(np.vstack([ring, np.random.default_rng(0).permutation(ring)] * 4)) <= usual + MIB
    assert least(ring * 2 * 10**12) <= usual + MIB
    assert usual <= least(ring[:9]) + 32 * len(ring)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("dtype", "first"), [(np.int64, -(2**63)), (np.uint64, 2**63)])
def test_ids_take_all_64_bits(outcore, algorithm, dtype, first):
    edges = skewed_edges(500, 900).astype(dtype) * dtype(9 * 10**15 + 1) + dtype(first)
    np.savetxt("g.csv", edges[:400], "%d", ",", header="source,target", comments="")
    np.savetxt("h.tsv", edges[400:], "%d", "\t")
    source = ("--source", edges[0, 0]) * (algorithm == "bfs")
    check(outcore, algorithm, Reference(edges), "g.csv", "h.tsv", *source)


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "sssp", "scc"])
@pytest.mark.parametrize(("text", "vertices"), [("", 0), ("# none\n\n", 0), ("p edge 3 0\n", 3)])
def test_a_graph_may_have_no_edges(outcore, algorithm, text, vertices):
    result = outcore.ok("graph", algorithm, outcore.write("g.txt", text), "-o", "out.csv").result
    assert (result["vertices"], result["edges"]) == (vertices, 0)
    assert len(Path("out.csv").read_text().splitlines()) == vertices + 1
    assert result.get("components", vertices) == vertices
    assert sum(result.get("top", {}).values()) == pytest.approx(bool(vertices and "top" in result))


def test_bad_requests_are_named(outcore):
    path = outcore.write("g.txt", "1 2\n2 5\n")
    for source in 3, -1, 10**30, "one":
        outcore.fails(2, "graph", "bfs", path, "--source", source, saying=f"source {source} is not")
    outcore.fails(2, "graph", "bfs", outcore.write("h.txt", "1 2\n\n3\n"), saying="h.txt:3")
    outcore.fails(2, "graph", "pagerank", path, "--damping", 1.5, saying="--damping 1.5")
    outcore.fails(1, "graph", "pagerank", path, "--max-iterations", 2, saying="did not converge")
    outcore.fails(2, "graph", "bfs", path, "-o", path, saying="input")
    outcore.fails(2, "graph", "bfs", save("a.npz", np.ones((2, 3))), saying="square")


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "sssp", "scc"])
def test_a_dry_run_predicts_and_writes_nothing(outcore, algorithm):
    words = "graph", algorithm, outcore.save("g.npy", skewed_edges(9000, 90_000)), "-o", "out.csv"
    assert outcore.ok(*words, "--dry-run").json["time"]["predicted_s"] > 0
    assert outcore.ok(*words, "--sweep").json["recommended_bytes"] > 0
    assert not Path("out.csv").exists()
    outcore.ok(*words, "--report", "r.html", "--trace", "t.json")
    assert json.loads(Path("t.json").read_text())["traceEvents"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("prefix", ["", "é"])
def test_vectors_hold_what_the_table_does(outcore, algorithm, prefix):
    np.savetxt("g.txt", skewed_edges(300, 400) * 7 - 50, f"{prefix}%d", encoding="utf-8")
    words = "graph", algorithm, "g.txt", "--format", "names" if prefix else "edges"
    outcore.ok(*words, "-o", "out.csv")
    outcore.ok(*words, "-o", "values.npy", "--vertices", "ids.npy")
    values, ids = np.load("values.npy"), np.load("ids.npy")
    if prefix:
        ids = np.char.decode(ids.view(f"S{ids.shape[1]}")[:, 0], "utf-8")
        values = ids[values] if algorithm == "components" else values
    table = np.loadtxt("out.csv", str, delimiter=",", skiprows=1, encoding="utf-8")
    np.testing.assert_array_equal(ids, table[:, 0].astype(ids.dtype))
    np.testing.assert_array_equal(values, table[:, 1].astype(values.dtype))


def test_a_vector_alone_needs_vertices_that_count_from_zero(outcore):
    path = np.column_stack([np.arange(300_000), np.arange(300_000) // 2])
    words = "graph", "bfs", outcore.save("g.npy", path), "--undirected", "--source", 1
    outcore.ok(*words, "-o", "x.npy", "--memory", outcore.least(*words, "-o", "x.npy"))
    np.testing.assert_array_equal(np.load("x.npy")[1:], np.frexp(np.arange(1, 300_000))[1] - 1)
    words = "graph", "bfs", outcore.save("g.npy", path[:9] + 1), "-o", "y.npy"
    outcore.fails(2, *words, saying="are not 0 to 8")
    outcore.fails(2, *words, "--vertices", "./y.npy", saying="both the values and the vertices")
    outcore.fails(2, *words, "--vertices", "g.npy", saying="one of the inputs")
    outcore.fails(2, *words, "--vertices", "v.csv", saying="name their file .npy")


def load_folder(name):
    arrays = tuple(np.load(f"{name}/{part}.npy") for part in ("data", "indices", "indptr"))
    return sp.csr_matrix(arrays, json.loads(Path(name, "format.json").read_text())["shape"])


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_convert_writes_what_scipy_reads(outcore, dtype):
    a = scattered((90_000, 7000), 1_500_000, dtype)
    sp.save_npz("a.npz", a.tocsc(), compressed=False)
    words = "convert", "a.npz", "-o", "a"
    outcore.ok(*words, "--memory", outcore.least(*words))
    folder = load_folder("a")
    assert (folder.dtype, folder.has_canonical_format, (folder != a).nnz) == (dtype, True, 0)


def test_a_converted_matrix_gives_the_bits_of_its_text(outcore):
    scipy.io.mmwrite("a.mtx", dominant(scattered((3000, 3000), 9000), hermitian=True))
    outcore.ok("convert", "a.mtx", "-o", "a")
    for name in "a.mtx", "a":
        outcore.ok("solve", name, "--method", "cg", "-o", f"{name}.npy")
    assert Path("a.mtx.npy").read_bytes() == Path("a.npy").read_bytes()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("undirected", [False, True])
def test_a_converted_graph_keeps_its_ids(outcore, algorithm, undirected):
    edges = skewed_edges(2000, 9000) * 10**14
    outcore.ok("convert", outcore.save("g.npy", edges), "-o", "g", *["--undirected"] * undirected)
    check(outcore, algorithm, Reference(edges, undirected), "g")


@pytest.mark.parametrize("plain", [0, 1])
def test_convert_replaces_only_a_folder_of_its_own(outcore, plain):
    path = outcore.write("g.txt", "1 2\n")
    outcore.ok("convert", path, "-o", "g")
    outcore.ok("convert", outcore.write("g.txt", "1 2\n2 3\n"), "-o", "g", plain=plain)
    outcore.fails(2, "convert", "g", "-o", "g", saying="input")
    Path("g/notes.txt").write_text("mine")
    outcore.fails(2, "convert", outcore.write("g.txt", "1 2\n"), "-o", "g", saying="notes.txt")
    assert load_folder("g").nnz == 2


@pytest.mark.parametrize(
    "text",
    [
        "\t0\t1\n0\t5\t6\n1\t6\t7\n",
        " 0 1\n0 5 6\n1 6 7\n",
        ";0;1\n0;5;6\n1;6;7\n",
        " a b\n0 5 6\n1 6 7\n",
        '"V1" "V2"\n"1" 5 6\n"2" 6 7\n',
        '"to" "from"\n"1" 6 5\n"2" 7 6\n',
        "# weight,source,target\n9,5,6\n9,6,7\n",
        "# edges from a to b\n5 6\n6 7\n",
    ],
)
def test_row_names_and_commented_headers_give_the_clean_files_graph(outcore, text):
    outcore.ok("graph", "bfs", outcore.write("g.txt", text), "--source", 5, "-o", "o.csv")
    assert Path("o.csv").read_text() == "vertex,level\n5,0\n6,1\n7,2\n"


def test_what_a_spreadsheet_or_a_split_has_damaged_is_named(outcore):
    for text in "#N/A\t2\n2\t3\n", "1\t2\n#REF!\t3\n", "1.23457E+11,2\n":
        outcore.fails(2, "graph", "bfs", outcore.write("g.txt", text), saying="is not an edge")
    parts = outcore.write("p1.csv", "target,source\n2,1\n"), outcore.write("p2.csv", "3,2\n")
    outcore.fails(2, "graph", "bfs", *parts, saying="p2.csv: it has no header")
    outcore.fails(2, "graph", "bfs", parts[0], "-o", "o.npz", saying="name it .csv")
    gaps = outcore.write("g.csv", "source,target,weight\n1,2,50\n2,3,\n")
    outcore.fails(2, "convert", gaps, "-o", "g", saying="g.csv:3")
    assert outcore.ok("graph", "bfs", outcore.write("g.txt", " 0 1\n 1 2\n")).result["edges"] == 2


def test_an_option_of_another_algorithm_gets_a_warning(outcore):
    words = "graph", "bfs", outcore.write("g.txt", "1 2\n"), "--source", 1, "--damping", 0.5
    assert outcore.ok(*words).json["warnings"] == ["--damping has no effect on this algorithm"]
