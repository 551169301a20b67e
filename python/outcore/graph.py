"""Algorithms on graphs whose edges need not fit in memory.

A graph is a SciPy sparse matrix, a square array, an E x 2 or 2 x E array of edges, a DataFrame or a
list of edges, a file, or a list of files that hold one edge list. Vertices go by its own ids or
names. `out` sends the values to a CSV file, in place of returning them.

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

from ._call import Call, Source, array_from
from ._edge_tables import is_edge_frame, is_list_of_names, read_vertices, split_columns, write_edges
from ._options import Options, Path
from ._plan import Plan

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Values", "apsp", "bfs", "color", "components", "pagerank"]


class GraphOptions(Options, total=False):
    undirected: bool
    directed: bool
    unweighted: bool
    format: Literal["auto", "edges", "names", "edge-rows", "adjlist", "metis", "matrix"] | None
    columns: str | Sequence[str | int] | None
    out: Path | None


class BfsOptions(GraphOptions, total=False):
    source: int | str | None


class PagerankOptions(GraphOptions, total=False):
    damping: float | None
    tol: float | None
    max_iterations: int | None
    keep_unconverged: bool
    top: int | None


class ColorOptions(GraphOptions, total=False):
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


def _inputs(call: Call, graph: Source) -> list[bytes]:
    if is_edge_frame(graph) or is_list_of_names(graph):
        path = call.output("graph.csv", None)
        write_edges(graph, path, call.options)
        graph = path
    if call.options.get("columns") is not None:
        call.options["columns"] = ",".join(map(str, split_columns(call.options["columns"])))
    is_many = isinstance(graph, list | tuple) and graph and isinstance(graph[0], str | os.PathLike)
    return [call.input("graph", each) for each in (graph if is_many else [graph])]


def _run(
    name: str, value: Any, known: Any, graph: Source, dry_run: bool, options: Mapping[str, Any]
) -> Values | Plan:
    with Call(f"graph.{name}", known, options, dry_run) as call:
        out = call.options.pop("out", None)
        inputs, path = _inputs(call, graph), call.output("values.csv", out)
        if dry_run:
            return call.plan(inputs, output=path)
        summary = call.run(inputs, output=path)
        result = summary["result"]
        if out is not None or result["vertices"] == 0:
            return Values(np.empty(0, np.int64), np.empty(0, value or np.int64), result)
        return Values(*read_vertices(path, value, summary["input"]["names"]), result)


@overload
def bfs(
    graph: Source, *, dry_run: Literal[False] = False, **options: Unpack[BfsOptions]
) -> Values: ...
@overload
def bfs(graph: Source, *, dry_run: Literal[True], **options: Unpack[BfsOptions]) -> Plan: ...
def bfs(graph: Source, *, dry_run: bool = False, **options: Unpack[BfsOptions]) -> Values | Plan:
    """Each vertex's distance in edges from `source`, or -1. By default that has the most edges."""
    return _run("bfs", np.int64, BfsOptions, graph, dry_run, options)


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
    return _run("pagerank", np.float64, PagerankOptions, graph, dry_run, options)


@overload
def components(
    graph: Source, *, dry_run: Literal[False] = False, **options: Unpack[GraphOptions]
) -> Values: ...
@overload
def components(
    graph: Source, *, dry_run: Literal[True], **options: Unpack[GraphOptions]
) -> Plan: ...
def components(
    graph: Source, *, dry_run: bool = False, **options: Unpack[GraphOptions]
) -> Values | Plan:
    """Each vertex's weak component, which is named by its least id."""
    return _run("components", None, GraphOptions, graph, dry_run, options)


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
    return _run("color", np.int64, ColorOptions, graph, dry_run, options)


@overload
def apsp(
    graph: Source, *, dry_run: Literal[False] = False, **options: Unpack[ApspOptions]
) -> NDArray[Any]: ...
@overload
def apsp(graph: Source, *, dry_run: Literal[True], **options: Unpack[ApspOptions]) -> Plan: ...
def apsp(
    graph: Source, *, dry_run: bool = False, **options: Unpack[ApspOptions]
) -> NDArray[Any] | Plan:
    """The distances between all pairs of vertices, with inf where there is no path.

    The elements are the edges' lengths. A zero in a dense array is no edge, unless `zero_edges`.
    Here `out` is a `.npy` file, of which a read-only memmap is returned.
    """
    with Call("graph.apsp", ApspOptions, options, dry_run) as call:
        return array_from(call, _inputs(call, graph))
