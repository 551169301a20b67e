"""PageRank with weights, and folders that answer as the files that they were made from."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp


def exact_ranks(a):
    totals = a.sum(axis=1, keepdims=True)
    steps = np.where(totals > 0, a / np.where(totals > 0, totals, 1), 1 / len(a))
    return np.linalg.solve(np.eye(len(a)) - 0.85 * steps.T, np.full(len(a), 0.15 / len(a)))


def ranks(outcore, *words, **how):
    outcore.ok("graph", "pagerank", *words, "--tol", 1e-13, "-o", "r.csv", **how)
    return np.loadtxt("r.csv", delimiter=",", skiprows=1)[:, 1]


def random_edges(n=40, count=300):
    """With repeats, loops, weights of zero and vertices with no way out."""
    dice = np.random.default_rng(0)
    tails, heads = dice.integers(0, n - 3, count), np.arange(count) % n
    return tails, heads, dice.integers(0, 9, count) * (tails != 5) / 4


def write_table(name, header, *columns):
    np.savetxt(name, np.column_stack(columns), "%g", ",", header=header, comments="")
    return name


def test_pagerank_follows_a_named_weight_and_a_matrixs_values(outcore):
    tails, heads, weights = random_edges()
    a = sp.coo_matrix((weights, (tails, heads)), (40, 40))
    sp.save_npz("a.npz", a)
    scipy.io.mmwrite("a.mtx", a)
    named = write_table("g.csv", "Weight,source,target", weights, tails, heads)
    plain = write_table("plain.csv", "", tails, heads, weights)
    dense = outcore.save("a.npy", a.toarray())
    for words in ["a.npz"], ["a.mtx"], [named], [dense], [plain, "--columns", "1,2,3"]:
        np.testing.assert_allclose(ranks(outcore, *words), exact_ranks(a.toarray()), atol=1e-12)
    pattern = sp.coo_matrix((np.ones(300), (tails, heads)), (40, 40)).toarray() > 0
    lengths = write_table("l.csv", "source,target,length", tails, heads, weights)
    for words in ["a.mtx", "--unweighted"], [named, "--unweighted"], [plain], [lengths]:
        np.testing.assert_allclose(ranks(outcore, *words), exact_ranks(1.0 * pattern), atol=1e-12)


def test_an_undirected_edge_counts_once_if_all_are_listed_both_ways(outcore):
    tails, heads, weights = random_edges()
    a = sp.coo_matrix((weights, (tails, heads)), (40, 40)).toarray()
    both = a + a.T - np.diag(a.diagonal())
    write_table("once.csv", "source,target,weight", tails, heads, weights)
    for name in "once.csv", outcore.save("both.npy", both):
        np.testing.assert_allclose(
            ranks(outcore, name, "--undirected"), exact_ranks(both), atol=1e-12
        )


def test_weighted_ranks_have_the_same_bits_anywhere(outcore):
    dice = np.random.default_rng(0)
    n, count = 30_000, 900_000
    a = sp.coo_matrix((dice.random(count), dice.integers(0, n, (2, count))), (n, n)).tocsr()
    sp.save_npz("a.npz", a, compressed=False)
    words = "a.npz", "--tile", 4000
    found = ranks(outcore, *words)
    steps = (sp.diags(1 / np.ravel(a.sum(axis=1))) @ a).T
    np.testing.assert_allclose(found, 0.15 / n + 0.85 * steps @ found, atol=1e-13)
    least = outcore.least("graph", "pagerank", *words, "-o", "r.csv")
    np.testing.assert_array_equal(ranks(outcore, *words, "--memory", least), found)
    np.testing.assert_array_equal(ranks(outcore, *words, "--device", "emulated:2"), found)
    np.testing.assert_array_equal(ranks(outcore, *words, ranks=2), found)


def test_weights_on_a_few_diagonals_are_followed(outcore):
    a = sp.diags([np.arange(1.0, 600), 3, 2], [-1, 0, 7], (600, 600))
    sp.save_npz("a.npz", a)
    np.testing.assert_allclose(
        ranks(outcore, "a.npz", "--tile", 256), exact_ranks(a.toarray()), atol=1e-12
    )


@pytest.mark.parametrize(
    ("contents", "saying"),
    [
        ("u,v,weight\n7,8,1\n8,9,-2\n", "the edge from 8 to 9 has the weight -2"),
        ("u,v,weight\n7,8,1e308\n7,9,1.5e308\n", "leave vertex 7 add up to inf"),
        ("u,v,weight\n7,8,1\n8,9,\n", "g:3: "),
        ("u,v,weight\n7,8,heavy\n", 'g:2: the value "heavy" is not a number'),
        ("%%MatrixMarket matrix coordinate complex general\n2 2 1\n1 2 0 1\n", "complex"),
    ],
)
def test_what_is_no_weight_is_refused(outcore, contents, saying):
    refusal = outcore.fails(2, "graph", "pagerank", outcore.write("g", contents), saying=saying)
    assert "--unweighted" in refusal.json["error"]
    outcore.ok("graph", "pagerank", "g", "--unweighted")


def answers(outcore, *words):
    """The result of each algorithm, or its refusal's status."""
    found = {}
    for algorithm in "bfs", "pagerank", "components", "apsp":
        name = "x.npy" if algorithm == "apsp" else "x.csv"
        outcome = outcore.run("graph", algorithm, *words, "-o", name)
        found[algorithm] = outcome.status or (outcome.result, Path(name).read_bytes())
    return found


@pytest.mark.parametrize("options", ["", "--undirected", "--unweighted"])
@pytest.mark.parametrize("kind", ["weight", "length", "key", "weight,cost", "", "mtx", "pattern"])
def test_a_folder_gives_the_answers_of_its_file(outcore, kind, options):
    tails, heads, weights = random_edges()
    if kind in ("mtx", "pattern"):
        a = sp.coo_matrix((weights, (tails, heads)), (40, 40))
        scipy.io.mmwrite("g.mtx", a, field="pattern" if kind == "pattern" else "real")
        Path("g.mtx").rename("g")
    else:
        write_table(
            "g", kind and f"from,to,{kind}", tails, heads, *[weights] * len(kind.split(","))
        )
    outcore.ok("convert", "g", "-o", "folder", *options.split())
    assert answers(outcore, "folder") == answers(outcore, "g", *options.split())


def test_triplets_are_summed_for_a_product_and_the_least_is_the_length(outcore):
    outcore.ok("convert", outcore.write("t", "0 0 1\n0 1 5\n0 1 3\n1 1 2\n0 0 1\n"), "-o", "a")
    np.testing.assert_array_equal(outcore.read_back("a", 2), [[2, 8], [0, 2]])
    assert outcore.ok("graph", "apsp", "a").result["longest_distance"] == 3
    assert json.loads(Path("a/format.json").read_text())["outcore_csr"] == 2


@pytest.mark.parametrize("field", ["integer", "pattern"])
def test_a_folder_of_integers_is_multiplied_exactly_or_not_at_all(outcore, field):
    scipy.io.mmwrite("a.mtx", sp.coo_matrix([[1, 1], [0, 1]]), field=field)
    outcore.ok("convert", "a.mtx", "-o", "a")
    for name in "a.mtx", "a":
        outcore.fails(
            2, "matmul", name, outcore.save("b.npy", [2**53, 1]), "-o", "c.npy", saying="exact"
        )


def test_convert_stores_no_value_that_the_file_lacks(outcore):
    for contents in "1 2 5km\n", "1 2 3.5\n2 3\n", "from,to,length\n1,2,\n":
        outcore.fails(2, "convert", outcore.write("g", contents), "-o", "a", saying="--unweighted")
    outcore.ok("convert", outcore.save("d.npy", np.eye(4)), "-o", "a")
    outcore.fails(2, "graph", "apsp", "a", "--zero-edges", saying="lacks its zeros")
    outcore.write("g", "1 2 1e300\n")
    outcore.fails(2, "convert", "g", "-o", "b", "--precision", "single", saying="too large")
