"""Runs NetworKit's PageRank and BFS on the undirected graph in a CSR folder, and prints the seconds
of `run()` alone with the answers, by the folder's own ids."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import networkit as nk
import numpy as np
import scipy.sparse as sp

OTHER_SOURCES = 3


def load(folder: Path) -> tuple[Any, Any, int]:
    """The graph, its vertices' ids, and the vertex of the largest degree."""
    indices, indptr = (np.load(folder / f"{name}.npy") for name in ("indices", "indptr"))
    vertices = len(indptr) - 1
    degrees = np.diff(indptr)
    if degrees.min() == 0:
        sys.exit(f"{folder}: a vertex is isolated, or the graph is not undirected")
    matrix = sp.csr_array((np.ones(len(indices), bool), indices, indptr), (vertices, vertices))
    upper = sp.triu(matrix, format="coo")
    graph = nk.Graph(vertices)
    # In this order, each vertex's neighbours end up sorted.
    graph.addEdges((upper.row.astype(np.uint64), upper.col.astype(np.uint64)))
    named = folder / "ids.npy"
    return graph, np.load(named) if named.exists() else np.arange(vertices), int(degrees.argmax())


def seconds_to_run(algorithm: Any) -> float:
    began = time.perf_counter()
    algorithm.run()
    return time.perf_counter() - began


def pagerank(graph: Any, ids: Any) -> dict[str, Any]:
    ranking = nk.centrality.PageRank(graph, damp=0.85, tol=1e-9)
    ranking.norm = nk.centrality.Norm.L1_NORM
    seconds = seconds_to_run(ranking)
    scores = np.array(ranking.scores())
    # More than outcore lists, as ties may fall either way.
    top = {str(ids[vertex]): float(scores[vertex]) for vertex in np.argsort(-scores)[:100]}
    return {"seconds": seconds, "iterations": ranking.numberOfIterations(), "top": top}


def bfs(graph: Any, ids: Any, source: int) -> tuple[dict[str, Any], Any]:
    """Also returns the vertices that are reached."""
    search = nk.distance.BFS(graph, source, storePaths=False)
    seconds = seconds_to_run(search)
    levels = np.array(search.getDistances())
    reached = np.flatnonzero(levels < len(ids))
    sizes = np.bincount(levels[reached].astype(int)).tolist()
    return {"source": int(ids[source]), "seconds": seconds, "level_sizes": sizes}, reached


def main() -> None:
    folder, threads = sys.argv[1:]
    nk.setNumberOfThreads(int(threads))
    graph, ids, hub = load(Path(folder))
    first, component = bfs(graph, ids, hub)
    others = np.random.default_rng(0).choice(component, OTHER_SOURCES, replace=False)
    searches = [first, *(bfs(graph, ids, int(source))[0] for source in others)]
    size = {"vertices": graph.numberOfNodes(), "edges": graph.numberOfEdges()}
    print(json.dumps({**size, "pagerank": pagerank(graph, ids), "bfs": searches}))


if __name__ == "__main__":
    main()
