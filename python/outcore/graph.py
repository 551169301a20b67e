"""Algorithms on graphs whose edges need not fit in memory.

A graph is a SciPy sparse matrix, a square array, an E x 2 or 2 x E array of edges, a DataFrame or a
list of edges, a NetworkX graph or its edges, a file, or a list of files that hold one edge list.
Vertices go by its own ids or names, and those of a DataFrame with the same labels on both axes by
these labels. `out` sends the values to a CSV file in place of returning them, or to an array's file
with the ids in `vertices`.

`undirected=True` lets each edge also lead back, and `directed=True` overrides a file that calls
itself undirected. `pagerank` uses a matrix's values or a column named as a weight, and `apsp` uses
lengths, unless `unweighted=True`. Where the input leaves doubt, say what it is with `format`, or
choose its `columns`: the source, the target and perhaps the value, by name or by number from 1.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Source
from ._call import Call, expected_bytes
from ._checkpoints import label_of
from ._chunks import comes_from
from ._edge_tables import (
    Adjacency,
    adjacency_of,
    edges_of_networkx,
    input_of_table,
    is_frame,
    is_table,
    names_of,
    require_one_reading,
)
from ._errors import InputError
from ._options import Options, Path, as_text
from ._plan import Plan
from ._results import Out
from ._tiles import Runtime

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Values", "apsp", "bfs", "color", "components", "pagerank"]


class GraphOptions(Options, total=False):
    undirected: bool
    directed: bool
    unweighted: bool
    format: Literal["auto", "edges", "names", "edge-rows", "adjlist", "metis", "matrix"] | None
    columns: str | Sequence[str | int] | None
    out: Out


class VertexOptions(GraphOptions, total=False):
    vertices: Path | None


class BfsOptions(VertexOptions, total=False):
    source: int | str | None


class PagerankOptions(VertexOptions, total=False):
    damping: float | None
    tol: float | None
    max_iterations: int | None
    keep_unconverged: bool
    top: int | None


class ColorOptions(VertexOptions, total=False):
    distance: Literal[1, 2] | None


class ApspOptions(GraphOptions, total=False):
    zero_edges: bool
    no_zero_edges: bool


@dataclass(frozen=True)
class Values:
    """A value for each vertex. With `out`, both arrays are empty."""

    vertices: NDArray[Any]
    """The ids or the names, rising."""
    values: NDArray[Any]
    result: dict[str, Any]
    """As in `--json`: `edges`, and `level_sizes`, `top`, `components` or `colors`."""


def _keywords(call: Call, graph: Source) -> tuple[dict[str, Any], dict[str, Any]]:
    """What says which graph is meant, for the library and for a checkpoint."""
    options, algorithm = call.options, call.name.removeprefix("graph.")
    is_undirected = False
    if comes_from(graph, "networkx"):
        graph, is_undirected = edges_of_networkx(graph, algorithm == "pagerank")
    is_many = isinstance(graph, list | tuple) and graph and isinstance(graph[0], str | os.PathLike)
    parts = graph if is_many else [graph]
    columns = options.get("columns")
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
        "graph": [
            input_of_table(call, part) if is_table(part) else call.input("<graph>", part)
            for part in parts
        ],
        "columns": [as_text(str(column).strip()) for column in columns],
        "undirected": labels["undirected"],
    }
    if isinstance(graph, Adjacency):
        keywords["format"] = options.get("format", "matrix")
    return keywords, labels


def _run(
    name: str, known: Any, graph: Source, dry_run: bool, options: Mapping[str, Any]
) -> Values | Plan:
    call = Call(f"graph.{name}", known, options, dry_run, [graph])
    out, source = options.get("out"), options.get("source")
    if isinstance(out, Runtime) or isinstance(options.get("vertices"), Runtime):
        raise InputError(
            f"{name}() cannot keep its values in a Runtime; name a file, or leave out unset to "
            "have them returned"
        )
    if adjacency := adjacency_of(graph, is_sorted=True):
        if out is not None:
            raise InputError(
                "<graph>: out would lose its labels; save the values that are returned"
            )
        graph, source = adjacency, None if source is None else adjacency.place_of(source)

    def attempt() -> Any:
        keywords, labels = _keywords(call, graph)
        if out is None:
            values, vertices = call.result("values.npy", None), call.result("vertices.npy", None)
            keywords.update(out=values.output, vertices=vertices.output)
        for keyword in "out", "vertices":
            if options.get(keyword) is not None:
                if out is None:
                    raise TypeError(f"{name}() with vertices needs out")
                keywords[keyword] = call.result(keyword, options[keyword]).output
        labels["output"] = out or call.path_in_checkpoint("values.csv")
        keywords["source"] = None if source is None else as_text(source)
        result = call.run(_core.graph, labels, **keywords, wants_summary=True)["summary"].get(
            "result"
        )
        if out is not None or dry_run:
            return Values(
                np.empty(0, np.int64), np.empty(0, float if name == "pagerank" else int), result
            )
        ids, found = (call.take(each, is_always_loaded=True) for each in (vertices, values))
        if adjacency or ids.ndim == 2:
            ids = adjacency.relabel(result) if adjacency else names_of(ids)
            found = ids[found] if name == "components" else found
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

    A vertex passes its rank on by the weights of its edges, if they have any.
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
def color(
    graph: Source, *, dry_run: Literal[False] = False, **options: Unpack[ColorOptions]
) -> Values: ...
@overload
def color(graph: Source, *, dry_run: Literal[True], **options: Unpack[ColorOptions]) -> Plan: ...
def color(
    graph: Source, *, dry_run: bool = False, **options: Unpack[ColorOptions]
) -> Values | Plan:
    """Colours from 0, which differ between vertices at most `distance` apart."""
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
    DataFrame with the same labels on both axes by its index.
    """
    out = options.get("out")
    call = Call("graph.apsp", ApspOptions, options, dry_run, [graph, out])
    graph = adjacency_of(graph, is_sorted=False) or graph
    is_square = len(set(getattr(graph, "shape", ()))) == 1

    def attempt() -> Any:
        keywords, labels = _keywords(call, graph)
        distances = call.result("result.npy", out, expected_bytes(graph, graph) * is_square)
        call.run(
            _core.graph, {**labels, "output": distances.label}, **keywords, out=distances.output
        )
        return call.take(distances)

    return call.perform(attempt)
