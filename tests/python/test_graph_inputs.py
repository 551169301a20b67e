"""Graphs as pandas, pyarrow and NetworkX hold and write them. NetworkX gives the answers."""

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

import outcore


@pytest.fixture
def network():
    graph = nx.gnm_random_graph(30, 90, seed=1, directed=True)
    for n, (tail, head) in enumerate(graph.edges):
        graph[tail][head]["weight"] = n % 7 + 0.5
    return nx.relabel_nodes(graph, lambda vertex: f"={vertex}")


def as_dict(found):
    return dict(zip(found.vertices, found.values, strict=True))


def test_pagerank_agrees_with_networkx_on_all_that_it_writes(network, tmp_path):
    expected = pytest.approx(nx.pagerank(network, tol=1e-13, max_iter=999), abs=1e-8)
    frame = nx.to_pandas_edgelist(network).assign(timestamp=1)
    nx.write_edgelist(network, tmp_path / "g.edgelist")
    frame.to_csv(tmp_path / "g.csv")
    for graph in frame, frame[frame.columns[::-1]], tmp_path / "g.edgelist", tmp_path / "g.csv":
        assert as_dict(outcore.graph.pagerank(graph)) == expected
    triples = list(network.edges.data("weight"))
    assert as_dict(outcore.graph.pagerank(triples, columns=[1, 2, 3])) == expected
    by_place = outcore.graph.pagerank(nx.to_scipy_sparse_array(network)).values
    assert dict(zip(network, by_place, strict=True)) == expected
    plain = nx.pagerank(network, weight=None, tol=1e-13, max_iter=999)
    assert as_dict(outcore.graph.pagerank(frame, unweighted=True)) == pytest.approx(plain, abs=1e-8)


def test_an_adjacency_list_keeps_its_isolated_vertices(tmp_path):
    graph = nx.gnm_random_graph(40, 25, seed=2)
    nx.write_adjlist(graph, tmp_path / "g.adjlist")
    found = outcore.graph.components(tmp_path / "g.adjlist", format="adjlist")
    assert as_dict(found) == {v: min(part) for part in nx.connected_components(graph) for v in part}


def test_a_frames_names_decide_its_columns():
    frame = pd.DataFrame({"source": [1, 2], "target": [2, 3], "key": [0, 0], "hours": [4.5, 1]})
    with pytest.raises(outcore.InputError, match="which column holds the lengths"):
        outcore.graph.apsp(frame)
    assert outcore.graph.apsp(frame, columns=["source", "target", "hours"])[0, 2] == 5.5
    assert outcore.graph.apsp(frame, unweighted=True)[0, 2] == 2
    with pytest.raises(outcore.InputError, match="ambiguous"):
        outcore.graph.bfs(frame.set_axis(["time", "x", "y", "z"], axis=1))
    with pytest.raises(outcore.InputError, match=r"column hours: element \[1\] is NaN.*a length"):
        outcore.graph.apsp(frame.assign(hours=[1, None]), columns="source,target,hours")


def test_text_stays_text_and_numbers_stay_whole():
    frame = pd.DataFrame({"who": ["007", "7"], "whom": ["08", "007"]})
    assert as_dict(outcore.graph.bfs(frame, source="7")) == {"7": 0, "007": 1, "08": 2}
    assert as_dict(outcore.graph.components([("#a", "-b"), ("c", "d")]))["-b"] == "#a"
    large = pd.DataFrame({"u": [2**62 + 1], "v": [2**62], "weight": [0.5]})
    assert list(outcore.graph.pagerank(large).vertices) == [2**62, 2**62 + 1]


@pytest.mark.parametrize("index", [True, False])
def test_files_from_pandas_and_scipy_are_solved(tmp_path, index):
    a, b = np.random.default_rng(0).random((5, 5)), np.arange(5.0)
    pd.DataFrame(a).to_csv(tmp_path / "a.csv", index=index)
    pd.Series(b).to_csv(tmp_path / "b.csv", index=index)
    sp.save_npz(tmp_path / "b.npz", sp.coo_array(b))
    for name in "b.csv", "b.npz":
        x = outcore.solve(tmp_path / "a.csv", tmp_path / name)
        np.testing.assert_allclose(x, np.linalg.solve(a, b))
        np.testing.assert_allclose(outcore.matmul(a, tmp_path / name), a @ b)


@pytest.mark.parametrize("label", [lambda n: 100 - 3 * n, lambda n: f"v{n}"])
def test_an_adjacency_frame_goes_by_its_labels(network, label):
    graph = nx.relabel_nodes(network, lambda vertex: label(int(vertex[1:])))
    frame = nx.to_pandas_adjacency(graph)
    frame = frame[frame.columns[::-1]]
    expected = nx.pagerank(graph, tol=1e-13, max_iter=999)
    ranks = outcore.graph.pagerank(frame, top=1)
    assert as_dict(ranks) == pytest.approx(expected, abs=1e-8)
    assert list(ranks.result["top"]) == [str(max(expected, key=expected.get))]
    levels = as_dict(outcore.graph.bfs(frame, source=label(4)))
    assert {v: n for v, n in levels.items() if n >= 0} == nx.shortest_path_length(graph, label(4))
    assert set(outcore.graph.components(frame).values) == {min(graph)}
    np.testing.assert_allclose(outcore.graph.apsp(frame), nx.floyd_warshall_numpy(graph))


def test_the_dicts_of_a_list_of_edges_hold_its_weights(network):
    for graph in network, nx.convert_node_labels_to_integers(network):
        expected = pytest.approx(nx.pagerank(graph, tol=1e-13, max_iter=999), abs=1e-8)
        for edges in graph.edges(data=True), list(graph.edges(data=True)):
            assert as_dict(outcore.graph.pagerank(edges)) == expected


def test_values_and_their_vertices_go_to_arrays_in_files():
    outcore.graph.bfs(np.array([[7, 9], [9, 4], [4, 4]]), source=7, out="l.npy", vertices="v.npy")
    assert (np.load("v.npy").tolist(), np.load("l.npy").tolist()) == ([4, 7, 9], [2, 0, 1])


def test_a_networkx_graph_and_its_views_know_their_direction(network):
    for graph in nx.karate_club_graph(), network:
        for given, weight in (
            (graph, "weight"),
            (graph.edges(data=True), "weight"),
            (graph.edges, None),
        ):
            expected = nx.pagerank(graph, weight=weight, tol=1e-13, max_iter=999)
            assert as_dict(outcore.graph.pagerank(given)) == pytest.approx(expected, abs=1e-8)
    path = nx.path_graph(3)
    assert outcore.graph.bfs(path.edges, source=2).values.tolist() == [2, 1, 0]
    assert outcore.graph.bfs(path.edges, source=2, directed=True).values.tolist() == [-1, -1, 0]


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_a_multigraphs_keys_are_no_lengths(kind):
    graph = kind([(0, 1), (0, 1), (1, 2), (2, 3), (3, 3)])
    for given in graph, graph.edges, graph.edges(), graph.edges(keys=True, data=True):
        np.testing.assert_array_equal(outcore.graph.apsp(given), nx.floyd_warshall_numpy(graph))
        expected = pytest.approx(nx.pagerank(graph, tol=1e-13, max_iter=999), abs=1e-8)
        assert as_dict(outcore.graph.pagerank(given)) == expected


def test_columns_that_could_be_labels_or_places_are_refused():
    frame = pd.DataFrame([[1, 2, 3], [4, 5, 6]])
    with pytest.raises(outcore.InputError, match="labels, or places"):
        outcore.graph.components(frame, columns=(1, 2))
    for given, columns in (
        (frame, (2, 3)),
        (frame.set_axis([1, 2, 3], axis=1), (2, 3)),
        (frame.add_prefix("c"), ("c1", "c2")),
    ):
        assert outcore.graph.components(given, columns=columns).vertices.tolist() == [2, 3, 5, 6]


def test_a_runtime_does_not_keep_the_values_of_vertices():
    with pytest.raises(outcore.InputError, match="cannot keep its values in a Runtime"):
        outcore.graph.bfs(nx.path_graph(4), out=outcore.Runtime(memory="64M"))


def test_pagerank_that_does_not_converge_is_a_solve_error(network):
    with pytest.raises(outcore.SolveError, match="did not converge"):
        outcore.graph.pagerank(network, max_iterations=1)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
def test_a_networkx_graph_keeps_any_labels_and_its_isolated_nodes(kind):
    graph = kind(nx.gnm_random_graph(30, 50, seed=3, directed=True))
    graph.add_edges_from([(4, 4), (5, 6), (5, 6)])
    graph = nx.relabel_nodes(graph, lambda n: (n % 5, n) if n % 2 else f"v{n}")
    graph.add_node(frozenset())
    for n, (*_, cells) in enumerate(graph.edges(data=True)):
        cells.update({"weight": n % 4, "km": n / 8} if n % 3 else {})
    for key in "weight", "km":
        found = outcore.graph.sssp(graph, source=(1, 1), weight=key)
        reached = {node: value for node, value in as_dict(found).items() if value < np.inf}
        assert reached == nx.single_source_dijkstra_path_length(graph, (1, 1), weight=key)
    assert found.result["source"] == (1, 1)
    for restarts in None, {"v2": 3, (3, 3): 1, frozenset(): 1}:
        expected = nx.pagerank(graph, personalization=restarts, tol=1e-13, max_iter=999)
        found = outcore.graph.pagerank(graph, personalization=restarts)
        assert as_dict(found) == pytest.approx(expected, abs=1e-8)
    roots = as_dict(outcore.graph.scc(graph))
    parts = {frozenset(node for node in graph if roots[node] == root) for root in roots.values()}
    assert parts == set(map(frozenset, nx.strongly_connected_components(graph.to_directed())))
    np.testing.assert_array_equal(outcore.graph.apsp(graph), nx.floyd_warshall_numpy(graph))
    with pytest.raises(outcore.InputError, match="out would lose"):
        outcore.graph.bfs(graph, out="levels.csv")


def test_the_attributes_of_a_networkx_graph_are_never_guessed():
    graph = nx.Graph([("a", "b", {"km": 2.5}), ("b", "c", {"km": -1})])
    for options, saying in (
        ({}, "weight='km'"),
        ({"weight": "miles"}, "no edge has the attribute"),
        ({"weight": "km"}, "from 'b' to 'c' has the km -1"),
    ):
        with pytest.raises(outcore.InputError, match=saying):
            outcore.graph.sssp(graph, **options)
    graph["b"]["c"]["km"] = 1
    outcore.graph.sssp(graph, source="c", weight="km", out="d.csv")
    assert pd.read_csv("d.csv").values.tolist() == [["a", 3.5], ["b", 1], ["c", 0]]


@pytest.mark.parametrize("prefix", ["", "é"])
def test_parquet_files_and_arrow_tables_give_what_their_frame_does(prefix, tmp_path):
    ends = np.random.default_rng(0).integers(0, 3000, (40_000, 2))
    frame = pd.DataFrame({"when": pd.Timestamp(0), "src": ends[:, 0], "dst": ends[:, 1]})
    frame = frame.assign(weight=ends.sum(axis=1) / 7).sample(frac=1, random_state=0)
    if prefix:
        frame = frame.assign(src=prefix + frame.src.astype(str), dst=prefix + frame.dst.astype(str))
    expected = as_dict(outcore.graph.sssp(frame))
    frame = frame.astype({"src": "category"})
    frame.to_parquet("g.parquet", row_group_size=17_000)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "_SUCCESS").touch()
    for n, part in enumerate([frame[:0], frame[:25_000], frame[25_000:]]):
        part.to_parquet(tmp_path / "parts" / f"{n}.parquet")
    table = pq.read_table("g.parquet")
    for graph in "g.parquet", tmp_path / "parts", table, [table[:9], table[9:]]:
        assert as_dict(outcore.graph.sssp(graph)) == expected
    assert as_dict(outcore.graph.sssp("g.parquet", checkpoint="ck")) == expected
    with pytest.raises(outcore.InputError, match="one of the inputs"):
        outcore.graph.bfs("g.parquet", out="g.parquet")
    with pytest.raises(outcore.InputError, match="column when: its cells are of type timestamp"):
        outcore.graph.bfs(table, columns="src,when")


def test_gaps_and_damage_in_arrow_inputs_are_named(tmp_path):
    for cells, saying in ([1, None], "has no value"), (["a", None], "has no vertex"):
        with pytest.raises(outcore.InputError, match=f"column v: edge 1 .* {saying}"):
            outcore.graph.bfs(pa.table({"u": cells[:1] * 2, "v": cells}))
    (tmp_path / "g.parquet").write_bytes(b"PAR1\x15 and no more")
    with pytest.raises(outcore.InputError, match=r"g\.parquet: "):
        outcore.graph.bfs(tmp_path / "g.parquet")


def test_the_least_budget_for_an_arrow_table_works_the_first_time():
    ends = np.random.default_rng(0).integers(0, 10**10, (2, 100_000))
    table = pa.table({"u": ends[0], "v": ends[1]})
    with pytest.raises(outcore.BudgetError) as refusal:
        outcore.graph.components(table, memory="1M")
    found = outcore.graph.components(table, memory=refusal.value.least_memory)
    np.testing.assert_array_equal(found.vertices, np.unique(ends))


def test_ends_in_an_index_are_read_and_those_in_the_names_of_folders_are_refused():
    frame = pd.DataFrame({"u": [1, 2], "v": [2, 3], "key": 0, "lanes": 4, "length": [0.5, 2]})
    indexed = frame.set_index(["u", "v", "key"])
    assert outcore.graph.sssp(indexed, source=1).values.tolist() == [0, 0.5, 2.5]
    frame.to_parquet("parts", partition_cols=["key"])
    with pytest.raises(outcore.InputError, match="column key is only in the names of folders"):
        outcore.graph.bfs("parts")
    assert outcore.graph.bfs("parts", columns="u,v", source=1).values.tolist() == [0, 1, 2]


def test_the_habits_of_networkx_users_work_or_are_named():
    graph = nx.DiGraph([("a", "b", {"weight": -2}), ("b", "a", {"weight": 1}), ("b", "c", {})])
    assert outcore.graph.sssp(graph, source="a", weight=None).values.tolist() == [0, 1, 2]
    expected = nx.pagerank(graph, personalization={"a": 1, "c": 1}, weight=None, tol=1e-12)
    found = outcore.graph.pagerank(graph, source=["a", "c"], weight=None)
    assert as_dict(found) == pytest.approx(expected, abs=1e-8)
    with pytest.raises(outcore.InputError, match="a search starts from one"):
        outcore.graph.bfs(graph, source=["a", "c"])
    with pytest.raises(outcore.Error, match="cycle through vertex '[ab]', so"):
        outcore.graph.apsp(graph)
    with pytest.raises(outcore.InputError, match="from 'b' to 'c' lacks the attribute"):
        outcore.graph.sssp(graph.edges(data="weight"))


def test_the_budget_covers_importing_pyarrow(added_mib):
    ends = np.random.default_rng(0).integers(0, 50_000, (2, 300_000))
    pq.write_table(pa.table({"u": ends[0], "v": ends[1]}), "g.parquet")
    with pytest.raises(outcore.BudgetError) as refusal:
        outcore.graph.bfs("g.parquet", memory="1M")
    least = refusal.value.least_memory
    call = f"outcore.graph.bfs('g.parquet', memory={least}); assert 'pandas' not in sys.modules"
    assert added_mib("import sys", call) <= least / 2**20


@pytest.mark.parametrize("stem", ["https://doi.org/10.1000/j.", "https://example.org/Łódź/"])
def test_the_least_budget_holds_the_names_that_are_returned(added_mib, stem):
    with open("edges.csv", "w", encoding="utf-8") as file:
        file.write(f"citing,cited\n{stem},{stem * 8}\n")
        file.writelines(f"{stem}{n:07},{stem}{n + 1:07}\n" for n in range(0, 500_000, 2))
    with pytest.raises(outcore.BudgetError) as refusal:
        outcore.graph.components("edges.csv", memory="1M")
    least = refusal.value.least_memory
    call = f"""
        found = outcore.graph.components("edges.csv", memory={least})
        assert found.vertices[-1] == {stem * 8!r} and found.values[-2] == "{stem}0499998"
    """
    assert added_mib("", call) <= least / 2**20
