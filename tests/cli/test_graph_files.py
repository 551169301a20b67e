"""Graphs in the forms in which people have them: each gives the right answer, or is refused."""

import bz2
import csv
import gzip
import io
import itertools
import lzma
import subprocess
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from scipy.sparse import csgraph

INF = np.inf


def distances(outcore, *words):
    outcore.ok("graph", "apsp", *words, "-o", "d.npy")
    return np.load("d.npy")


def table(name):
    with open(name, encoding="utf-8", newline="") as file:
        return dict(list(csv.reader(file))[1:])


def random_lengths(n, density=0.2, seed=0, symmetric=False):
    dice = np.random.default_rng(seed)
    a = dice.integers(1, 9, (n, n)) * (dice.random((n, n)) < density)
    np.fill_diagonal(a, 0)
    return np.triu(a) + np.triu(a).T if symmetric else a


def metis(a, code=""):
    sizes, vertex_weights, edge_weights = (digit == "1" for digit in code[:3].rjust(3, "0"))
    lines = [f"% a mesh\n{len(a)} {np.count_nonzero(a) // 2} {code}"]
    for row in a:
        own = [7] * sizes + [3] * vertex_weights * int(code[4:] or 1)
        ends = [(j + 1, row[j])[: 1 + edge_weights] for j in np.flatnonzero(row)]
        lines.append(" ".join(map(str, [*own, *np.ravel(ends)])))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("code", ["", "1", "10", "011 2", "111"])
def test_metis_is_read_with_any_weights_and_isolated_vertices(outcore, code):
    a = random_lengths(30, symmetric=True)
    a[[4, 29]] = a[:, [4, 29]] = 0
    expected = csgraph.floyd_warshall(a, unweighted=not code[:3].endswith("1"))
    np.testing.assert_array_equal(distances(outcore, outcore.write("g", metis(a, code))), expected)
    report = outcore.ok("graph", "components", "g").json
    assert report["result"]["components"] == csgraph.connected_components(a)[0]
    assert report["result"]["edges"] == np.count_nonzero(a) // 2
    assert (report["input"]["format"], report["input"]["direction"]) == ("METIS", "undirected")


def test_metis_may_have_lines_of_any_length_and_is_checked_to_its_end(outcore):
    n = 40_000
    star = f"{n} {n - 1}\n" + " ".join(map(str, range(2, n + 1))) + "\n" + "1\n" * (n - 1)
    outcore.write("g.gz", gzip.compress(star.encode()))
    assert outcore.ok("graph", "bfs", "g.gz", "--source", 2).result["level_sizes"] == [1, 1, n - 2]
    outcore.fails(2, "graph", "bfs", outcore.write("g", star[:-8]), saying="g:1: truncated")
    outcore.fails(2, "graph", "bfs", outcore.write("g", star[:-2] + "2\n"), saying="both of its")


def test_a_ring_in_metis_needs_its_name_or_the_option(outcore):
    ring = "4 4\n2 4\n1 3\n2 4\n1 3\n"
    outcore.fails(2, "graph", "bfs", outcore.write("g", ring), saying="--format metis")
    for words in ["g", "--format", "metis"], [outcore.write("g.graph", ring)]:
        assert outcore.ok("graph", "bfs", *words).result["level_sizes"] == [1, 2, 1]


@pytest.mark.parametrize("n", [4, 12, 300])
@pytest.mark.parametrize("style", [{"fmt": "%d"}, {"delimiter": ","}])
def test_an_adjacency_matrix_in_text_is_read(outcore, n, style):
    a = random_lengths(n, 0.4)
    np.savetxt("g", a, **style)
    np.testing.assert_array_equal(distances(outcore, "g"), csgraph.floyd_warshall(a))
    assert outcore.ok("graph", "bfs", "g").result["edges"] == np.count_nonzero(a)


@pytest.mark.parametrize("edges", [9, 30_000])
def test_two_rows_are_sources_and_targets(outcore, edges):
    rows = np.array([np.arange(edges), np.arange(edges) + 1]) + 100
    np.savetxt("g.txt", rows, "%d")
    np.savez_compressed("g.npz", edge_index=rows)
    np.save("g.npy", rows)
    np.save("f.npy", np.asfortranarray(rows))
    for name in "g.txt", "g.npz", "g.npy", "f.npy":
        sizes = outcore.ok("graph", "bfs", name, "--source", 102).result["level_sizes"]
        assert sizes == [1] * (edges - 1)


PATH = [[0, 1, 2], [INF, 0, 1], [INF, INF, 0]]
ROAD = [[0, 5, 12], [INF, 0, 7], [INF, INF, 0]]
BOTH_WAYS = [[0, 1, 2], [1, 0, 1], [2, 1, 0]]


@pytest.mark.parametrize(
    ("contents", "saying", "options", "expected"),
    [
        ("1 2\n2 3\n3\n", "--format adjlist", "--format adjlist", PATH),
        ("a: b\nb: c\nc:\n", "adjlist", "--format adjlist", PATH),
        ("9 10 10\n10 11\n", "fewer columns", "--format adjlist", PATH),
        ("1 2 3 1\n2 3 1 2\n1 2 3 1\n", "adjacency list", "--columns 1,2", PATH),
        ("1 2 2 1\n2 3 3 2\n", "two rows", "--format edge-rows", PATH),
        ("0 1 0\n0 0 1\n0 0 0\n", "adjacency matrix", "--format matrix", PATH),
        ("3 2\n2 1\n1 0\n", "sizes", "--format edges --undirected", None),
        ("3 2\n1 2 5\n2 3 7\n", "g:1: ", "--columns 1,2", None),
        ("1,2,5,9000\n2,3,7,9001\n1,2,6,9002\n", "decimal comma", "--columns 1,2,3", ROAD),
        ("1 2 5\n2 3\n", "g:2: ", "--columns 1,2", PATH),
        ("1 2 5km\n2 3 7km\n", "--unweighted", "--unweighted", PATH),
        ("1 2\n" * 3000 + "2 3 7\n", "g:3001: ", "--columns 1,2", PATH),
        ("source,target,key\n1,2,0\n2,3,0\n", "lengths", "--unweighted", PATH),
        ("u v timestamp\n1 2 99\n2 3 99\n", "lengths", "--columns u,v", PATH),
        ("from,to,weight,cost\n1,2,1,5\n2,3,1,7\n", "lengths", "--columns From,to,4", ROAD),
        ("key,x,y\n0,1,2\n1,2,3\n", "ambiguous", "--columns x,y", PATH),
        ("time,user\n1,2\n2,3\n", "ambiguous", "--columns 1,2", PATH),
        ("who,whom\nal,bo\nbo,cy\n", "may be a header", "--columns who,whom", PATH),
        ("al knows bo\nbo knows cy\n", "--columns", "--columns 1,3", PATH),
        ("2020-01-05 1 2\n2020-01-06 2 3\n", "a date", "--columns 2,3", PATH),
        ("1 2\n2 x\n", "--format names", "--format names", PATH),
        ("a b {'km': 5, 'cost': 1}\nb c {'km': 7}\n", "lengths", "--columns 1,2,km", ROAD),
        ("# Nodes: 9 Edges: 9\n1 2\n2 3\n", "g:1: truncated", "--format edges", PATH),
        ("target_gene,regulator\n2,1\n3,2\n", "target of an edge comes", "--columns 2,1", PATH),
        ("user,from_user\n2,1\n3,2\n", "target of an edge comes", "--columns 2,1", PATH),
        ("from_user,to_user,source,target\n1,2,7,8\n2,3,7,8\n", "several", "--columns 1,2", PATH),
        ("0,1,2\n1,2,3\n2,1,2\n3,2,3\n4,1,2\n", "counts from 0", "--columns 2,3", PATH),
        (
            "0,a,b,5.0\n1,b,c,7.0\n2,a,b,6.5\n3,a,b,8.5\n4,a,b,9.5\n",
            "counts from 0",
            "--columns 2,3,4",
            ROAD,
        ),
        ("0 1 2 5.0\n1 2 3 7\n2 1 2 6.5\n3 1 2 8\n4 2 3 9\n", "from 0", "--columns 2,3,4", ROAD),
        ("1 1 2 5.0\n2 2 3 7\n3 1 2 6.5\n4 1 2 8\n5 2 3 9\n", "from 1", "--columns 2,3,4", ROAD),
        ("0\t1\t2\n1\t2\t3\n2\t1\t2\n3\t2\t3\n", "from 0", "--columns 2,3", PATH),
        (
            "".join(f"{n},{2**63 + n % 2},{2**63 + n % 2 + 1}\n" for n in range(4)),
            "counts from 0",
            "--columns 2,3",
            PATH,
        ),
        ("paper,cited_by\n2,1\n3,2\n", "target of an edge comes", "--columns 2,1", PATH),
        ("from,to,minutes,toll_cost\n1,2,5,1\n2,3,7,1\n", "lengths", "--columns 1,2,3", ROAD),
        ("# 1\n2 5\n# 2\n3 7\n", "LGL", "--format edges", None),
        ("1,2\n" * 3000 + '2,"2"\n2,"02"\n', "g:3002: ", "--format names", None),
        ("0704.0001 0704.0002\n0704.0002 0704.0003\n", "--format names", "--format names", PATH),
        ("who,whom\nal,bo\nwho,whom\nbo,cy\n", "or delete it", "--columns who,whom", PATH),
        ("who,whom,how\nal,bo,x\nbo,cy,x\n", "is a header", "--columns who,whom", PATH),
        (np.array([[1, 2, 5], [2, 3, 7], [1, 2, 6]]), "3 edges", "--format edges", ROAD),
        (np.array([[1, 2, 1], [2, 3, 2]]), "transposed", "--format edge-rows", PATH),
        (np.array([[9, 5, 1, 2], [9, 7, 2, 3]] * 3), "square", "--columns 3,4,2", ROAD),
    ],
    ids=itertools.count(),
)
def test_doubt_is_refused_and_an_option_settles_it(outcore, contents, saying, options, expected):
    name = (
        outcore.write("g", contents)
        if isinstance(contents, str)
        else outcore.save("g.npy", contents)
    )
    outcore.fails(2, "graph", "apsp", name, saying=saying)
    found = distances(outcore, name, *options.split())
    if expected is not None:
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("contents", "saying"),
    [
        ("0 1 2 3\n1 2\n2 3\n", "g:2: "),
        ("0 1\n1 2 3\n", "g:2: "),
        ("0 1\n" * 99_999 + "1 2 3\n", "g:100000: "),
        ("5 4\n1 2 1.5\n", "gives sizes"),
        ("4\n1 2\n", "g:1: "),
        ("from,to\n1,2\n2,3,4\n", "more columns than the header"),
        ("New York Boston\nBoston Salem\n", "more than 2 columns"),
        ("al,bo\n#tag,al\nbo,cy\n", "may be a comment or an edge"),
        ("al bo 1,5\nbo cy 2,5\n", "decimal comma"),
        ("al,bo\nbo,#N/A\n", "spreadsheet's error"),
        ("al bo\nbo " + "c" * 5000, "limit of 4096"),
        ("% asym dynamic\n1 2 +1 5\n", "dynamic"),
        ("Source,Target,Type\n1,2,Directed\n2,3,Undirected\n", "its type differs"),
        (",x,y,z\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "adjacency matrix"),
        ("# al\nbo 2.5\ncy\n# bo\ncy 1\n", "LGL"),
        ("TF,Target,Source\na,b,db\nb,c,db\n", "no source is also a target"),
        ("name,name\nal,bo\nbo,cy\n", "or delete it"),
        ("a,b,c\n0,1,0\n1,0,1\n0,1,0\n", "adjacency matrix"),
        ("p edge 3 4\ne 1 2\ne 2 3\n", "g:1: truncated"),
        ("p sp 3 1\na 1 2 1\na 2 3 1\n", "claims 1 edges, but the file lists 2"),
        ("% x\n*vertices 2\n*Arcs\n1 2\n", "Pajek"),
        ("graph [\n node [\n id 0\n", "GML"),
        ('<?xml version="1.0"?>\n<graphml>\n', "GraphML"),
        ("digraph G {\na -> b\n}\n", "Graphviz"),
        ('{\n "nodes": []}', "JSON"),
    ],
    ids=itertools.count(),
)
def test_what_is_no_edge_list_does_not_pass_for_one(outcore, contents, saying):
    outcore.fails(2, "graph", "components", outcore.write("g", contents), saying=saying)


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        ("source,target,key,travel_time\n1,2,0,5\n2,3,0,7\n", ROAD),
        ("weight\tfollower\tfollowee\n5\t1\t2\n7\t2\t3\n", ROAD),
        ("protein1 protein2 edge_weight\nP1 P2 5\nP2 P3 7\n", ROAD),
        ("Flights, 2024\n\nOrigin;Destination;Miles\nAlta Vista;Bo, NO;5\nBo, NO;Cy;7\n", ROAD),
        (",who,whom,cost\n0,al,bo,5\n1,bo,cy,7\n", ROAD),
        ("0,1,2\n1.0,2.0,5.0\n2.0,3.0,7.0\n", ROAD),
        ('"","V1","V2","V3"\n"1",1,2,5\n"2",2,3,7\n', ROAD),
        ("# source target weight\n1 2 5\n2 3 7\n", ROAD),
        ("1 2 5 1700000000\n2 3 7 1700000001\n1 2 6 1700000002\n1 2 8 1700000003\n", ROAD),
        ("1 2 {'by': 'a, {b}', 'weight': np.float64(5.0)}\n2 3 {'weight': 7}\n", ROAD),
        ("a,b,{}\nb,c,{}\n", PATH),
        ("node1 node2\nnode2 node3\n", PATH),
        ("u v\nv w\n", PATH),
        ("50 Cent,Dr Dre\nDr Dre,Eve\n", PATH),
        ("p edge 3 4\ne 1 2\ne 2 1\ne 2 3\ne 3 2\n", BOTH_WAYS),
        ("p edge 3 2\ne 1 2\ne 2 3\n", BOTH_WAYS),
        ("0,1\nal,bo\nbo,cy\n", PATH),
        ("0,1,2\nal,bo,5\n0,1,2\nbo,cy,7\n", ROAD),
        ("source,target\nal,bo\nsource,target\nbo,cy\n", PATH),
        ("source,target\n1,2\nsource,target\n2,3\n", PATH),
        ("SOURCE_SUBREDDIT\tTARGET_SUBREDDIT\nal\tbo\nbo\tcy\n", PATH),
        ("from_name,to_name\nal,bo\nbo,cy\n", PATH),
        ('"007","07"\n"07","7"\n', PATH),
        ('"1","2"\n"2","3"\n', PATH),
        ("% sym unweighted\n% 2 3 3\n1 2 1 99\n2 3 1 99\n", BOTH_WAYS),
        ("% asym posweighted\n1 2 5 3\n2 3 7 3\n", ROAD),
        ("# Undirected graph: x.txt\n# Nodes: 3 Edges: 2\n1\t2\n2\t3\n", BOTH_WAYS),
        ("# Directed graph (each unordered pair of nodes is saved once)\n1\t2\n2\t3\n", PATH),
    ],
    ids=itertools.count(),
)
def test_what_a_file_says_of_itself_counts(outcore, contents, expected):
    np.testing.assert_array_equal(distances(outcore, outcore.write("g", contents)), expected)
    outcore.ok("convert", "g", "-o", "folder")
    np.testing.assert_array_equal(distances(outcore, "folder"), expected)
    if expected is BOTH_WAYS:
        assert outcore.ok("graph", "bfs", "g", "--source", 3).result["level_sizes"] == [1, 1, 1]
        outcore.fails(2, "graph", "bfs", "folder", "--directed", saying="convert the file again")
    if expected is BOTH_WAYS and "e 2 1" not in contents:
        np.testing.assert_array_equal(distances(outcore, "g", "--directed"), PATH)


@pytest.mark.parametrize(
    "header",
    [
        "to_user,from_user",
        "target_name,source_name",
        "cited_paper_id,citing_paper_id",
        "receiverName,senderName",
        ":END_ID,:START_ID",
        "end,start",
        "protein2,protein1",
    ],
)
def test_a_pair_of_names_may_put_the_target_first(outcore, header):
    texts = [f"{header}\n2,1\n3,2\n"] + [f"{header}\nb,a\nc,b\n"] * ("2" not in header)
    for text in texts:
        np.testing.assert_array_equal(distances(outcore, outcore.write("g", text)), PATH)


@pytest.mark.parametrize(
    ("header", "ends"),
    [
        ("sender,receiver,source", ["sender", "receiver"]),
        ("origin,destination,source", ["origin", "destination"]),
        ("from_user,to_user,source", ["from_user", "to_user"]),
        ("user_id,friend_id,created_at", ["user_id", "friend_id"]),
        ("time,to_user,from_user", ["from_user", "to_user"]),
        ("source_name,target_name,source,target", ["source", "target"]),
        ("source,target,start,end", ["source", "target"]),
        ("other,target,source", ["source", "target"]),
    ],
)
def test_the_ends_are_one_whole_pair(outcore, header, ends):
    width = header.count(",") + 1
    rows = [",".join(str(n + k) for k in range(width)) for n in (1, 2)]
    report = outcore.ok("graph", "bfs", outcore.write("g", "\n".join([header, *rows]))).json
    assert report["input"]["columns"] == ends


@pytest.mark.parametrize("header", [":START_ID,:END_ID,weight:float", "# i,j,weight"])
def test_pagerank_finds_the_weights(outcore, header):
    def ranks(top):
        name = outcore.write("g", top + "\n1,2,99\n1,3,1\n2,1,1\n3,1,1\n")
        return outcore.ok("graph", "pagerank", name).result["top"]

    assert ranks(header) == ranks("source,target,weight") != ranks("# no header")


@pytest.mark.parametrize("corner", ["", "node"])
@pytest.mark.parametrize("labels", [[1, 2, 3], [0, 1, 2, 3], [9, 10, 25, 400], ["a", "b", "c d"]])
def test_a_labelled_adjacency_matrix_is_read_by_its_labels(outcore, corner, labels):
    n = len(labels)
    a = random_lengths(n, 0.7, seed=1)
    for rows, cols in (range(n), range(n)), (np.roll(range(n), 1), range(n)[::-1]):
        cells = [[corner, *(labels[j] for j in cols)]]
        cells += [[labels[i], *a[i, cols]] for i in rows]
        outcore.write("g", "".join(",".join(map(str, row)) + "\n" for row in cells))
        np.testing.assert_array_equal(distances(outcore, "g"), csgraph.floyd_warshall(a))
        outcore.ok("graph", "bfs", "g", "--source", labels[1], "-o", "l.csv")
        hops = csgraph.shortest_path(a, unweighted=True)[1]
        levels = np.where(hops < INF, hops, -1)
        assert table("l.csv") == {str(x): f"{y:.0f}" for x, y in zip(labels, levels, strict=True)}
    outcore.fails(2, "convert", "g", "-o", "folder", saying="order of their labels")
    if not corner:
        outcore.fails(2, "graph", "bfs", "g", "--format", "adjlist", saying="first cell is empty")


def test_sources_that_count_are_not_dropped_as_a_header(outcore):
    name = outcore.write("g", "0 1\n1 2\n5 7\n")
    outcore.fails(2, "graph", "apsp", name, "--format", "edge-rows", saying="may be the first row")


def test_the_sides_of_a_bipartite_graph_have_ids_of_their_own(outcore):
    name = outcore.write("g", "% bip unweighted\n1 1\n2 1\n3 2\n")
    outcore.ok("graph", "components", name, "-o", "c.csv")
    assert table("c.csv") == {"L1": "L1", "L2": "L1", "L3": "L3", "R1": "L1", "R2": "L3"}


def test_the_summary_says_what_was_taken(outcore):
    name = outcore.write("g", "time,Target,Source,Type,Weight\n9,1,2,Undirected,3\n")
    taken = {"format": "edge list", "columns": ["Source", "Target"], "direction": "undirected"}
    report = outcore.ok("graph", "pagerank", name).json
    assert report["input"] == {**taken, "weights": "column Weight", "names": False}
    text = subprocess.check_output([outcore.program, "graph", "bfs", name], text=True)
    assert "edge list, columns Source and Target; undirected; no weights\n" in text


def test_parts_of_a_list_follow_the_first(outcore):
    first = outcore.write("a", "source,target,weight\nal,bo,5\n")
    np.testing.assert_array_equal(distances(outcore, first, outcore.write("b", "bo,cy,7\n")), ROAD)
    other = outcore.write("b", "source,target\nbo,cy\n")
    outcore.fails(2, "graph", "apsp", first, other, saying="only one of it and a")


NAMES = [
    "=1+1",
    "'=x",
    "'tis",
    "007",
    "7",
    'say "hi"',
    "a,b",
    "#tag",
    "Zoë",
    "-x",
    "@me",
    "\x1b[1m",
]


def test_names_stay_text_in_every_output(outcore):
    with open("g", "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerows([("source", "target"), *zip(NAMES, NAMES[1:], strict=False)])
    outcore.ok("convert", "g", "-o", "folder")
    shown = ["'" + name if name in ("=1+1", "'=x", "-x", "@me") else name for name in NAMES]
    for name in "g", "folder":
        assert (
            outcore.ok("graph", "bfs", name, "--source", "=1+1", "-o", "l.csv").result["source"]
            == "=1+1"
        )
        assert table("l.csv") == {name: str(level) for level, name in enumerate(shown)}
        assert list(table("l.csv")) == [shown[n] for n in np.argsort(NAMES)]
        assert set(outcore.ok("graph", "pagerank", name, "--top", 99).result["top"]) == set(NAMES)
    assert b"\x1b" not in subprocess.check_output([outcore.program, "graph", "pagerank", "g"])
    outcore.fails(2, "graph", "bfs", "g", "--source", "007 ", saying="is not a vertex")


def test_many_long_names_stay_within_the_least_budget(outcore):
    ends = np.random.default_rng(0).integers(0, 150_000, (200_000, 2))
    url = "https://example.org/{:0120}".format
    outcore.write("g", "".join(f"{url(a)}\t{url(b)}\n" for a, b in ends) + f"{url(0)}\t{url(1)}\n")
    words = "graph", "components", "g", "--format", "names", "-o", "c.csv"
    outcore.ok(*words, "--memory", outcore.least(*words))
    outcore.ok("graph", "components", outcore.save("g.npy", [*ends, (0, 1)]), "-o", "n.csv")
    numbers = table("n.csv")
    assert table("c.csv") == {url(int(a)): url(int(b)) for a, b in numbers.items()}


@pytest.mark.parametrize("name", ["r.parquet", "r.XLSX", "r.json.gz", "r.csv.bz2"])
def test_an_output_is_not_filled_with_another_format(outcore, name):
    outcore.fails(2, "graph", "bfs", outcore.write("g", "1 2\n"), "-o", name, saying="name it .csv")


def test_a_tsv_output_has_tabs(outcore):
    outcore.ok("graph", "bfs", outcore.write("g", "1 2\n"), "-o", "r.tsv")
    assert Path("r.tsv").read_text() == "vertex\tlevel\n1\t0\n2\t1\n"


def test_containers_are_named_with_what_to_do(outcore):
    text = b"1 2\n2 3\n"
    scipy.io.savemat("5.mat", {"a": np.eye(2)})
    scipy.io.savemat("4.mat", {"a": np.eye(2)}, format="4")
    scipy.io.hb_write("a.rua", sp.eye(3, format="csc"))
    with tarfile.open("a.tgz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("g"), io.BytesIO())
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("g.txt", text)
    sayings = {
        "5.mat": "scipy.io.loadmat",
        "4.mat": "MATLAB",
        "a.rua": "Harwell-Boeing",
        "a.tgz": "tar -xf",
        "a.zip": "unzip",
        outcore.write("a.bz2", bz2.compress(text)): "bunzip2",
        outcore.write("a.xz", lzma.compress(text)): "unxz",
        outcore.write("a.txt", text.decode().encode("utf-16")): "UTF-8",
    }
    for name, saying in sayings.items():
        outcore.fails(2, "solve", name, saying=saying)
        outcore.fails(2, "graph", "bfs", name, saying=saying)
