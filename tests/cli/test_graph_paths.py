"""`graph sssp` and `scc`, `apsp` by searches, and searches of thin graphs beyond the budget."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse import csgraph
from sparse_cases import grid_edges, skewed_edges, strong_components


def with_lengths(edges, seed=0):
    """Some are zero."""
    lengths = np.random.default_rng(seed).random(len(edges))
    return np.column_stack([edges, np.where(lengths < 0.05, 0, lengths)])


def matrix_of(table):
    """The ids, and the least length of each edge. SciPy takes a stored zero for an edge."""
    ids, ends = np.unique(table[:, :2].astype(np.int64), return_inverse=True)
    rows, columns = ends.reshape(-1, 2).T
    order = np.argsort(table[:, 2])
    order = order[np.unique((rows * len(ids) + columns)[order], return_index=True)[1]]
    return ids, sp.csr_matrix((table[order, 2], (rows[order], columns[order])), (len(ids),) * 2)


def values_of(outcore, *words):
    outcome = outcore.ok("graph", *words, "-o", "x.npy", "--vertices", "v.npy")
    return np.load("x.npy"), outcome


def least_of(outcore, *words):
    return "--memory", outcore.least("graph", *words, "-o", "x.npy", "--vertices", "v.npy")


@pytest.mark.parametrize("seed", range(4))
def test_distances_are_those_of_scipy(outcore, seed):
    table = with_lengths(skewed_edges(6 * 5**seed, 9 * 6**seed, seed), seed)
    ids, lengths = matrix_of(table)
    options = ("--undirected",) * (seed % 2) + ("--tile", 7 * seed) * (seed > 1)
    found, outcome = values_of(outcore, "sssp", outcore.save("g.npy", table), *options)
    start = np.searchsorted(ids, outcome.result["source"])
    expected = csgraph.dijkstra(lengths, seed % 2 == 0, start)
    np.testing.assert_array_equal(found, expected)
    reached = expected[np.isfinite(expected)]
    assert outcome.result["reached"] == len(reached)
    assert outcome.result["longest_distance"] == reached.max()


def test_lengths_are_checked_and_may_be_missing(outcore):
    def distances(text, *options):
        outcore.ok("graph", "sssp", outcore.write("g.txt", text), "-o", "o.csv", *options)
        return Path("o.csv").read_text()

    assert distances("a b 2\nb c inf\na b 0.5\n") == "vertex,distance\na,0\nb,0.5\nc,inf\n"
    assert distances("1 2\n2 3\n") == "vertex,distance\n1,0\n2,1\n3,2\n"
    assert distances("1 2 -3\n", "--unweighted") == "vertex,distance\n1,0\n2,1\n"
    for text, saying in (
        ("5 7 1\n7 9 -2\n", "from 7 to 9 has the length -2"),
        ("5 7 1\n7 9 nan\n", "g.txt:2"),
        ("5 7 1e308\n7 9 1e308\n", "could overflow"),
    ):
        outcore.fails(2, "graph", "sssp", outcore.write("g.txt", text), saying=saying)
    outcore.fails(2, "graph", "sssp", "g.txt", "--source", 5, "--source", 7, saying="more than")
    dense = np.full((4, 4), np.inf)
    dense[[0, 1], [1, 2]] = 0, 3
    words = "sssp", outcore.save("d.npy", dense), "--source", 0
    outcore.fails(2, "graph", *words, saying="--zero-edges or --no-zero-edges")
    assert values_of(outcore, *words, "--zero-edges")[0].tolist() == [0, 0, 3, np.inf]
    assert values_of(outcore, *words, "--no-zero-edges")[1].result["reached"] == 1


@pytest.mark.parametrize("shape", ["shuffled", "hub"])
def test_a_search_beyond_the_budget_reads_the_edges_only_a_few_times(outcore, shape):
    edges = grid_edges(300, reach=3)
    if shape == "shuffled":
        edges = np.random.default_rng(0).permutation(90_000)[edges]
    if shape == "hub":  # Its row is longer than a block, and is reached late.
        edges = np.vstack(
            [edges, np.column_stack([np.full(270_000, 9), 90_000 + np.arange(270_000)])]
        )
    ids, lengths = matrix_of(table := with_lengths(edges))
    outcore.save("g.npy", table)
    for algorithm in "bfs", "sssp":
        words = algorithm, "g.npy", "--undirected", "--source", 45_150
        found, outcome = values_of(outcore, *words, *least_of(outcore, *words))
        expected = csgraph.dijkstra(lengths, False, 45_150, unweighted=algorithm == "bfs")
        np.testing.assert_array_equal(found, expected)
        assert outcome.json["memory"]["scratch_bytes"] > 0
        assert outcome.json["traffic"]["disk_read_bytes"] < 25 * table.nbytes


@pytest.mark.parametrize("seed", range(4))
def test_strong_components_are_those_of_scipy(outcore, seed):
    edges = skewed_edges(5 * 6**seed, 8 * 6**seed, seed)
    options = ("--tile", 5 * seed) * (seed > 1)
    found, outcome = values_of(outcore, "scc", outcore.save("g.npy", edges), *options)
    np.testing.assert_array_equal(found, expected := strong_components(edges))
    sizes = np.unique(expected, return_counts=True)[1]
    assert outcome.result["components"] == len(sizes)
    assert outcome.result["largest_component"] == sizes.max()


def test_strong_components_need_room_for_only_a_few_edges(outcore):
    """The graph has cycles of four, each with edges to the next few."""
    dice = np.random.default_rng(1)
    tails = dice.integers(0, 60_000, 1_200_000)
    ahead = np.column_stack([tails, tails // 4 * 4 + dice.integers(4, 60, len(tails))])
    cycles = np.column_stack([every := np.arange(60_000), every // 4 * 4 + (every + 1) % 4])
    edges = dice.permutation(60_100)[np.vstack([ahead, cycles])]
    words = "scc", outcore.save("g.npy", edges)
    found, outcome = values_of(outcore, *words, *least_of(outcore, *words))
    np.testing.assert_array_equal(found, strong_components(edges))
    assert outcome.json["traffic"]["disk_read_bytes"] < 15 * edges.nbytes


def test_apsp_searches_a_sparse_graph_unless_a_length_is_negative(outcore):
    table = with_lengths(skewed_edges(1400, 2400))
    expected = csgraph.dijkstra(matrix_of(table)[1])
    words = "graph", "apsp", outcore.save("g.npy", table), "-o", "d.npy"
    outcome = outcore.ok(*words)
    assert outcome.json["plan"]["method"] == "dijkstra"
    np.testing.assert_array_equal(np.load("d.npy"), expected)
    blocked = outcore.ok(*words, "--method", "floyd-warshall")
    assert blocked.result == pytest.approx(outcome.result)
    outcore.ok(*words, "--unweighted", "--undirected", "--precision", "single")
    hops = csgraph.dijkstra(matrix_of(table)[1], directed=False, unweighted=True)
    np.testing.assert_array_equal(np.load("d.npy"), hops.astype(np.float32), strict=True)
    outcore.save("g.npy", np.vstack([table, [-1, -2, -0.5]]))
    assert outcore.ok(*words).json["plan"]["reason"] == "an edge has a negative length"
    outcore.fails(2, *words, "--method", "dijkstra", saying="from -1 to -2 has the length -0.5")
