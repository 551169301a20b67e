"""Algorithms on graphs whose edges need not fit in memory.

A graph is a SciPy sparse matrix, a square array, an E x 2 or 2 x E array of edges, a DataFrame, an
Arrow table or a list of edges, a NetworkX graph or its edges, a file, or a list of files that hold
one edge list. Files may be Parquet. Vertices go by its own ids, names or labels. `out` sends the
values to a CSV file in place of returning them, or to an array's file with the ids in `vertices`.

`undirected=True` lets each edge also lead back, and `directed=True` overrides a file that calls
itself undirected. `pagerank` uses a matrix's values or a column named as a weight, and `sssp` and
`apsp` use lengths, unless `unweighted=True`. Where the input leaves doubt, say what it is with
`format`, or choose its `columns`: the source, the target and perhaps the value, by name or by
number from 1. In a NetworkX graph, `weight` names the attribute that holds the values.
"""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import MIB, Source
from ._arrow import input_of_arrow, is_arrow, parquet_files_in
from ._call import Call, expected_bytes
from ._checkpoints import label_of
from ._chunks import comes_from
from ._edge_tables import (
    Adjacency,
    Labelled,
    adjacency_of,
    input_of_table,
    is_frame,
    is_table,
    names_of,
    require_one_reading,
)
from ._errors import Error, InputError
from ._networkx import Network, edges_of_view, is_network
from ._options import Options, Path, as_text
from ._plan import Plan
from ._results import Out
from ._tiles import Runtime

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Values", "apsp", "bfs", "color", "components", "pagerank", "scc", "sssp"]


class GraphOptions(Options, total=False):
    undirected: bool
    directed: bool
    unweighted: bool
    format: Literal["auto", "edges", "names", "edge-rows", "adjlist", "metis", "matrix"] | None
    columns: str | Sequence[str | int] | None
    weight: Hashable | None
    out: Out


class VertexOptions(GraphOptions, total=False):
    vertices: Path | None


class BfsOptions(VertexOptions, total=False):
    source: Hashable | None


class SsspOptions(BfsOptions, total=False):
    zero_edges: bool
    no_zero_edges: bool


class PagerankOptions(VertexOptions, total=False):
    source: Hashable | list[Any] | set[Any] | NDArray[Any] | None
    personalization: Mapping[Any, float] | Source | None
    damping: float | None
    tol: float | None
    max_iterations: int | None
    keep_unconverged: bool
    top: int | None


class ColorOptions(VertexOptions, total=False):
    distance: Literal[1, 2] | None
    partial: Literal["rows", "columns"] | None


class ApspOptions(GraphOptions, total=False):
    method: Literal["auto", "floyd-warshall", "dijkstra"] | None
    zero_edges: bool
    no_zero_edges: bool


@dataclass(frozen=True)
class Values:
    """A value for each vertex. With `out`, both arrays are empty."""

    vertices: NDArray[Any]
    """The ids or the names, rising."""
    values: NDArray[Any]
    result: dict[str, Any]
    """As in `--json`: `edges`, and such as `reached`, `top`, `components` or `colors`."""


def _input_of(call: Call, part: Any) -> _core.Input:
    if isinstance(part, Network):
        return part.as_matrix(call)
    if is_arrow(part):
        return input_of_arrow(call, part)
    return input_of_table(call, part) if is_table(part) else call.input("<graph>", part)


def _with_labels(graph: Source, algorithm: str, options: Mapping[str, Any]) -> Labelled | None:
    if is_network(graph):
        return Network(graph, algorithm, options)
    if options.get("weight") is not None:
        raise InputError("weight is for a NetworkX graph; choose a table's values with columns")
    return adjacency_of(graph, is_sorted=algorithm != "apsp")


def _keywords(
    call: Call, graph: Source, is_undirected: bool = False
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What says which graph is meant, for the library and for a checkpoint."""
    options, algorithm = call.options, call.name.removeprefix("graph.")
    if isinstance(graph, Network):
        is_undirected = graph.is_undirected
    elif comes_from(graph, "networkx"):
        graph, is_undirected = edges_of_view(graph, algorithm == "pagerank")
    first = graph[0] if isinstance(graph, list | tuple) and graph else None
    is_many = isinstance(first, str | os.PathLike) or is_arrow(first)
    columns = options.get("columns")
    parts = graph if is_many else parquet_files_in(graph, bool(columns)) or [graph]
    columns = columns.split(",") if isinstance(columns, str) else columns or []
    if is_frame(graph):
        require_one_reading(graph, [str(column).strip() for column in columns])
    labels = {
        "ALGORITHM": algorithm,
        "FILE": [label_of("<graph>", part) for part in parts],
        "columns": ",".join(map(str, columns)) or None,
        "undirected": options.get("undirected") or not options.get("directed", not is_undirected),
    }
    keywords = {
        "algorithm": algorithm,
        "graph": [_input_of(call, part) for part in parts],
        "columns": [as_text(str(column).strip()) for column in columns],
        "undirected": labels["undirected"],
    }
    if isinstance(graph, Adjacency):
        keywords["format"] = options.get("format", "matrix")
    return keywords, labels


def _starts(call: Call, labelled: Labelled | None) -> dict[str, Any]:
    """The keywords for the vertices at which a search or PageRank's surfer starts."""
    source: Any = call.options.get("source")
    given = call.options.get("personalization")

    def id_of(vertex: Any) -> bytes:
        return as_text(labelled.place_of(vertex) if labelled else vertex)

    if isinstance(source, Mapping):
        raise InputError("source takes no weights; pagerank takes them as personalization")
    is_several = isinstance(source, list | set | np.ndarray)
    if call.name != "graph.pagerank":
        if is_several:
            raise InputError("source lists vertices, but a search starts from one")
        return {"source": None if source is None else id_of(source)}
    if source is not None and given is not None:
        raise InputError("give either source or personalization, and not both")
    if source is not None:
        given = Counter(source if is_several else [source])
    if given is None:
        return {}
    if hasattr(given, "items") and getattr(given, "ndim", 1) == 1:  # A Series goes by its index.
        if len(given) == 0:
            raise InputError("the personalization: it gives no vertex a weight above 0")
        restarts = dict(sorted((id_of(vertex), float(weight)) for vertex, weight in given.items()))
        return {"source": None, "personalization": None, "restarts": restarts}
    if isinstance(given, list | tuple | set):
        raise InputError(
            "personalization could list vertices or weights; give a dict, as by "
            "dict.fromkeys(vertices, 1), or an array with a weight for each vertex"
        )
    if labelled:
        raise InputError("<graph>: its vertices have labels, so personalization must be a dict")
    return {"personalization": call.input("<personalization>", given)}


def _run(
    name: str, known: Any, graph: Source, dry_run: bool, options: Mapping[str, Any]
) -> Values | Plan:
    call = Call(f"graph.{name}", known, options, dry_run, [graph])
    out = options.get("out")
    if isinstance(out, Runtime) or isinstance(options.get("vertices"), Runtime):
        raise InputError(
            f"{name}() cannot keep its values in a Runtime; name a file, or leave out unset to "
            "have them returned"
        )
    labelled = _with_labels(graph, name, options)
    is_undirected = False
    if labelled and out is not None:
        if not isinstance(labelled, Network):
            raise InputError(
                "<graph>: out would lose its labels; save the values that are returned"
            )
        graph, is_undirected, labelled = labelled.as_edges(), labelled.is_undirected, None

    def attempt() -> Any:
        keywords, labels = _keywords(call, labelled or graph, is_undirected)
        keywords.update(_starts(call, labelled))
        given, restarts = options.get("personalization"), keywords.get("restarts")
        if restarts or given is not None:
            labels["source"] = None
            labels["personalization"] = (
                hashlib.sha256(repr(restarts).encode()).hexdigest()
                if restarts
                else label_of("<personalization>", given)
            )
        if out is None:
            values, vertices = call.result("values.npy", None), call.result("vertices.npy", None)
            keywords.update(out=values.output, vertices=vertices.output, returns_names=True)
        for keyword in "out", "vertices":
            if options.get(keyword) is not None:
                if out is None:
                    raise TypeError(f"{name}() with vertices needs out")
                keywords[keyword] = call.result(keyword, options[keyword]).output
        labels["output"] = out or call.path_in_checkpoint("values.csv")
        result = call.run(_core.graph, labels, **keywords, wants_summary=True)["summary"].get(
            "result"
        )
        if out is not None or dry_run:
            is_real = name in ("pagerank", "sssp")
            return Values(np.empty(0, np.int64), np.empty(0, float if is_real else int), result)
        ids, found = vertices.take(MIB), call.take(values, is_always_loaded=True)
        if not labelled and ids.ndim == 1:
            ids = call.take(vertices, is_always_loaded=True)
        else:
            ids = labelled.relabel(result) if labelled else names_of(ids)
            found = ids[found] if name in ("components", "scc") else found
        return Values(ids, found, result)

    answer: Values | Plan = call.perform(attempt)
    return answer


@overload
def bfs(
    graph: Source, *, dry_run: Literal[False] = False, **options: Unpack[BfsOptions]
) -> Values: ...
@overload
def bfs(graph: Source, *, dry_run: Literal[True], **options: Unpack[BfsOptions]) -> Plan: ...
def bfs(graph: Source, *, dry_run: bool = False, **options: Unpack[BfsOptions]) -> Values | Plan:
    """Each vertex's distance in edges from `source`, or -1. By default that has the most edges."""
    return _run("bfs", BfsOptions, graph, dry_run, options)


@overload
def sssp(
    graph: Source, *, dry_run: Literal[False] = False, **options: Unpack[SsspOptions]
) -> Values: ...
@overload
def sssp(graph: Source, *, dry_run: Literal[True], **options: Unpack[SsspOptions]) -> Plan: ...
def sssp(graph: Source, *, dry_run: bool = False, **options: Unpack[SsspOptions]) -> Values | Plan:
    """Each vertex's distance from `source` by the edges' lengths, or inf. None may be negative."""
    return _run("sssp", SsspOptions, graph, dry_run, options)


@overload
def pagerank(
    graph: Source, *, dry_run: Literal[False] = False, **options: Unpack[PagerankOptions]
) -> Values: ...
@overload
def pagerank(
    graph: Source, *, dry_run: Literal[True], **options: Unpack[PagerankOptions]
) -> Plan: ...
def pagerank(
    graph: Source, *, dry_run: bool = False, **options: Unpack[PagerankOptions]
) -> Values | Plan:
    """Ranks that sum to 1, with a `damping` of 0.85, until they change by less than `tol`.

    A vertex passes its rank on by the weights of its edges, if they have any. The surfer restarts
    at any vertex, or only at `source`, which may be a list, or by the weights in `personalization`.
    That is a dict, a file, or an array with a weight for each vertex.
    """
    return _run("pagerank", PagerankOptions, graph, dry_run, options)


@overload
def components(
    graph: Source, *, dry_run: Literal[False] = False, **options: Unpack[VertexOptions]
) -> Values: ...
@overload
def components(
    graph: Source, *, dry_run: Literal[True], **options: Unpack[VertexOptions]
) -> Plan: ...
def components(
    graph: Source, *, dry_run: bool = False, **options: Unpack[VertexOptions]
) -> Values | Plan:
    """Each vertex's weak component, which is named by its least id."""
    return _run("components", VertexOptions, graph, dry_run, options)


@overload
def scc(
    graph: Source, *, dry_run: Literal[False] = False, **options: Unpack[VertexOptions]
) -> Values: ...
@overload
def scc(graph: Source, *, dry_run: Literal[True], **options: Unpack[VertexOptions]) -> Plan: ...
def scc(graph: Source, *, dry_run: bool = False, **options: Unpack[VertexOptions]) -> Values | Plan:
    """Each vertex's strong component, which is named by its least id."""
    return _run("scc", VertexOptions, graph, dry_run, options)


@overload
def color(
    graph: Source, *, dry_run: Literal[False] = False, **options: Unpack[ColorOptions]
) -> Values: ...
@overload
def color(graph: Source, *, dry_run: Literal[True], **options: Unpack[ColorOptions]) -> Plan: ...
def color(
    graph: Source, *, dry_run: bool = False, **options: Unpack[ColorOptions]
) -> Values | Plan:
    """Colours from 0, which differ between vertices at most `distance` apart.

    With `partial="columns"`, `graph` is a matrix of any shape, whose columns differ if they have an
    entry in the same row. `partial="rows"` colours its rows likewise.
    """
    return _run("color", ColorOptions, graph, dry_run, options)


@overload
def apsp(
    graph: Source, *, dry_run: Literal[False] = False, **options: Unpack[ApspOptions]
) -> Any: ...
@overload
def apsp(graph: Source, *, dry_run: Literal[True], **options: Unpack[ApspOptions]) -> Plan: ...
def apsp(graph: Source, *, dry_run: bool = False, **options: Unpack[ApspOptions]) -> Any:
    """The distances between all pairs of vertices, with inf where there is no path.

    The elements are the edges' lengths. A zero in a dense array is no edge, unless `zero_edges`.
    Here `out` is as for `outcore.solve`. The rows and columns go by rising id or name, but for a
    DataFrame with the same labels on both axes by its index, and for a NetworkX graph by `list(G)`.
    """
    out = options.get("out")
    call = Call("graph.apsp", ApspOptions, options, dry_run, [graph, out])
    graph = _with_labels(graph, "apsp", options) or graph
    is_square = len(set(getattr(graph, "shape", ()))) == 1

    def attempt() -> Any:
        keywords, labels = _keywords(call, graph)
        distances = call.result("result.npy", out, expected_bytes(graph, graph) * is_square)
        call.run(
            _core.graph, {**labels, "output": distances.label}, **keywords, out=distances.output
        )
        return call.take(distances)

    try:
        return call.perform(attempt)
    except Error as error:
        if isinstance(graph, Labelled):
            error.args = (graph.relabel_message(str(error)),)
        raise
