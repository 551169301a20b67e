import numpy as np
import pytest
import scipy.io
import scipy.sparse
from matrices import distances, lengths
from scipy.sparse.csgraph import floyd_warshall

INF = np.inf
BANNER = "%%MatrixMarket matrix coordinate real general\n"


def apsp(outcore, name, *options):
    outcome = outcore.ok("graph", "apsp", name, "-o", "d.npy", *options)
    return np.load("d.npy"), outcome


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("n", "tile"), [(1, 1), (7, 1), (67, 5), (200, 64), (301, 131), (400, 400)]
)
def test_distances_are_scipys(outcore, dtype, n, tile):
    weights = lengths(n, dtype, seed=n)
    found, outcome = apsp(outcore, outcore.save("w.npy", weights), "--tile", tile)
    expected = distances(weights)
    assert found.dtype == dtype
    np.testing.assert_array_equal(found, expected)
    paths = expected[np.isfinite(expected) & ~np.eye(n, dtype=bool)]
    assert outcome.result["vertices"] == n
    assert outcome.result["edges"] == np.isfinite(weights).sum()
    assert outcome.result["reachable_pairs"] == paths.size
    assert outcome.result["longest_distance"] == (paths.max() if paths.size else 0)


def test_the_same_bits_at_any_budget_and_on_devices(outcore):
    weights = np.random.default_rng(0).uniform(1, 2, (900, 900)) ** 9
    name = outcore.save("w.npy", weights)
    reference, _ = apsp(outcore, name, "--tile", 100)
    np.testing.assert_allclose(reference, distances(weights), rtol=1e-14)
    least = outcore.least("graph", "apsp", name, "-o", "d.npy", "--tile", 100)
    found, outcome = apsp(outcore, name, "--tile", 100, "--memory", least)
    assert outcome.json["memory"]["scratch_bytes"] > 0
    np.testing.assert_array_equal(found, reference)
    found, _ = apsp(outcore, name, "--tile", 100, "--device", "emulated:3", "--device-memory", "1M")
    np.testing.assert_array_equal(found, reference)


@pytest.mark.parametrize("mebibytes", [0, 2, 5, 12])
def test_the_budget_holds_with_the_tiles_that_it_picks(outcore, mebibytes):
    weights = lengths(1000)
    name = outcore.save("w.npy", weights)
    least = outcore.least("graph", "apsp", name, "-o", "d.npy")
    found, _ = apsp(outcore, name, "--memory", least + (mebibytes << 20))
    np.testing.assert_array_equal(found, distances(weights))


@pytest.mark.parametrize("order", ["C", "F"])
def test_undirected_takes_the_shorter_way(outcore, order):
    weights = np.abs(lengths(150))
    name = outcore.save("w.npy", np.asarray(weights, order=order))
    found, outcome = apsp(outcore, name, "--undirected", "--tile", 40)
    np.testing.assert_array_equal(found, distances(weights, directed=False))
    assert outcome.result["edges"] == np.tril(np.isfinite(np.minimum(weights, weights.T))).sum()


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_a_sparse_file_has_no_edge_where_it_has_no_entry(outcore, symmetry):
    graph = scipy.sparse.random(120, 120, 0.02, random_state=1)
    graph = graph + graph.T if symmetry == "symmetric" else graph
    scipy.io.mmwrite("w.mtx", graph, symmetry=symmetry, precision=17)
    found, _ = apsp(outcore, "w.mtx", "--tile", 50)
    np.testing.assert_allclose(found, floyd_warshall(graph.tocsr()), rtol=1e-14)


def test_a_listed_zero_is_an_edge_and_of_repeats_the_least_counts(outcore):
    name = outcore.write("w.mtx", BANNER + "3 3 6\n1 2 0\n2 3 5\n2 3 2\n2 3 7\n3 3 4\n3 1 Inf\n")
    found, outcome = apsp(outcore, name)
    np.testing.assert_array_equal(found, [[0, 0, 2], [INF, 0, 2], [INF, INF, 0]])
    assert outcome.result["edges"] == 3


def test_a_pattern_counts_hops(outcore):
    name = outcore.write("w.mtx", BANNER.replace("real", "pattern") + "3 3 2\n1 2\n2 3\n")
    assert apsp(outcore, name)[0][0, 2] == 2


def test_a_dense_zero_is_no_edge_unless_asked_and_doubt_is_refused(outcore):
    found, outcome = apsp(outcore, outcore.save("w.npy", np.array([[0, 0], [3, 0]])))
    np.testing.assert_array_equal(found, [[0, INF], [3, 0]])
    assert not outcome.json["warnings"]
    outcore.write("w.mtx", "%%MatrixMarket matrix array real general\n2 2\n0\ninf\n0\n0\n")
    apart = np.ones((9, 9))
    apart[0, 8], apart[8, 0] = 0, INF
    np.savetxt("w.txt", apart)
    for name in "w.mtx", "w.txt", outcore.save("w.npy", apart):
        words = "graph", "apsp", name, "--tile", 3, "-o", "x.npy"
        outcore.fails(2, *words, saying="--zero-edges or --no-zero-edges")
    np.testing.assert_array_equal(
        apsp(outcore, "w.mtx", "--no-zero-edges")[0], [[0, INF], [INF, 0]]
    )
    assert apsp(outcore, "w.txt", "--zero-edges")[0][0, 8] == 0
    found, outcome = apsp(outcore, "w.mtx", "--zero-edges")
    np.testing.assert_array_equal(found, [[0, 0], [INF, 0]])
    assert not outcome.json["warnings"]


@pytest.mark.parametrize("tile", [7, 100, 300])
def test_a_negative_cycle_is_an_error_that_names_a_vertex_on_it(outcore, tile):
    weights = np.abs(lengths(300))
    weights[3, 250], weights[250, 120], weights[120, 3] = 1, 1, -2.5
    words = "graph", "apsp", outcore.save("w.npy", weights), "-o", "d.npy", "--tile", tile
    outcore.fails(1, *words, saying="w.npy: there is a negative cycle through vertex 250 ")


def test_a_negative_loop_is_named_in_the_files_own_numbers(outcore):
    name = outcore.write("w.mtx", BANNER + "3 3 1\n2 2 -1\n")
    outcore.fails(1, "graph", "apsp", name, saying="vertex 2 (counting from 1)")


@pytest.mark.parametrize(
    ("weights", "saying"),
    [
        ([[0, INF], [np.nan, 0]], "element [1, 0] is NaN"),
        ([[INF, -INF], [1, 0]], "element [0, 1] is minus infinity"),
        ([[0, 1e308], [1, 0]], "the edge from 0 to 1"),
        ([[0, 1j], [1, 0]], "must be real"),
        ([[0, 1, 2, 3], [1, 0, 2, 3.5]], "must be square"),
    ],
)
def test_bad_lengths_are_refused(outcore, weights, saying):
    outcore.fails(2, "graph", "apsp", outcore.save("w.npy", weights), "-o", "d.npy", saying=saying)


def test_bad_usage_is_refused(outcore):
    name = outcore.save("w.npy", np.eye(2))
    outcore.fails(2, "graph", "apsp", name, "-o", "d.mtx", saying="must end in .npy")
    outcore.fails(2, "graph", "apsp", name, "-o", name, saying="one of the inputs")
    outcore.fails(2, "graph", "paths", name, saying="not one of: bfs")
