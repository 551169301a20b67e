"""NetworkX's graphs, and the views of their edges."""

import contextlib
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._call import Call
from ._chunks import comes_from
from ._edge_tables import Labelled
from ._errors import InputError

BYTES_PER_NODE = 160  # In the list and the dict of the labels, and in the result.


def is_network(graph: Any) -> bool:
    return comes_from(graph, "networkx") and hasattr(graph, "is_directed")


def edges_of_view(edges: Any, counts_repeats: bool) -> tuple[list[Any], bool]:
    """A list of them, and whether they lead both ways."""
    view = getattr(edges, "_viewer", edges)
    if not hasattr(view, "dataview"):
        raise InputError(f"<graph>: pass a NetworkX graph or its edges, not {type(edges).__name__}")
    has_keys = view._graph.is_multigraph() and (edges is view or edges.keys)
    # With a dict, even two pairs of numbers are edges, and no matrix.
    listed = [(*edge[:2], *(edge[3 if has_keys else 2 :] or [{}])) for edge in edges]
    if bare := next((edge for edge in listed if edge[2] is None), None):
        raise InputError(
            f"<graph>: the edge from {bare[0]!r} to {bare[1]!r} lacks the attribute; give edges() "
            "a default"
        )
    if counts_repeats and view._graph.is_multigraph() and listed and type(listed[0][2]) is dict:
        # Without weights, the repeats of an undirected edge would count as one.
        listed = [(tail, head, {"weight": 1, **cells}) for tail, head, cells in listed]
    return listed, not view._graph.is_directed()


def choose_attribute(graph: Any, given: Any, algorithm: str) -> Any:
    """The key of the edges' values, or None if they have none that the algorithm uses."""
    if algorithm not in ("pagerank", "sssp", "apsp"):
        return None
    keys = {key: value for *_, cells in graph.edges(data=True) for key, value in cells.items()}
    if given is not None and given not in keys and graph.number_of_edges():
        raise InputError(f"<graph>: no edge has the attribute {given!r}; they have {list(keys)}")
    if given is not None or "weight" in keys:
        return "weight" if given is None else given
    others = [key for key, value in keys.items() if isinstance(value, numbers.Real)]
    if others and algorithm != "pagerank":
        raise InputError(
            f"<graph>: its edges have no weight, but they have {others}; name their length, as by "
            f"weight={others[0]!r}, or count edges with unweighted=True"
        )
    # The repeats of an edge add up only if they have weights.
    return "weight" if graph.is_multigraph() else None


class Network(Labelled):
    """A graph as a sparse matrix, whose rows go by `labels`."""

    def __init__(self, graph: Any, algorithm: str, options: Mapping[str, Any]) -> None:
        if options.get("columns") or options.get("format"):
            raise InputError("<graph>: a NetworkX graph takes weight=, but no columns or format")
        self._graph, self._takes_negative = graph, algorithm == "apsp"
        self._attribute = None
        # As in NetworkX, weight=None counts the edges.
        if not options.get("unweighted") and options.get("weight", "") is not None:
            self._attribute = choose_attribute(graph, options.get("weight"), algorithm)
        self.is_undirected = not graph.is_directed()
        self.labels = list(graph)
        if algorithm != "apsp":
            with contextlib.suppress(TypeError):
                self.labels = sorted(self.labels)
        self._places = {label: place for place, label in enumerate(self.labels)}
        self.shape = len(self.labels), len(self.labels)

    def place_of(self, label: Any) -> int:
        if label not in self._graph:
            raise InputError(f"<graph>: it has no vertex {label!r}")
        return self._places[label]

    def as_array(self) -> NDArray[Any]:
        if all(type(label) is int and abs(label) < 2**63 for label in self.labels):
            return np.array(self.labels, np.int64)
        return np.fromiter(self.labels, object, len(self.labels))

    def _column(self, cell: Callable[[Any, Any, Any], Any], dtype: Any) -> NDArray[Any]:
        edges = self._graph.edges(data=True)
        return np.fromiter((cell(*edge) for edge in edges), dtype, len(edges))

    def _value(self, tail: Any, head: Any, cells: Any) -> Any:
        value = cells.get(self._attribute, 1)
        is_number = hasattr(value, "__float__") and not isinstance(value, str | complex)
        if is_number and (value >= 0 or (value < 0 and self._takes_negative)):
            return value
        raise InputError(
            f"<graph>: the edge from {tail!r} to {head!r} has the {self._attribute} {value!r}, but "
            f"it must be a number{'' if self._takes_negative else ' that is not negative'}; "
            "unweighted=True ignores it"
        )

    def as_matrix(self, call: Call) -> _core.Input:
        rows = self._column(lambda tail, _, __: self._places[tail], np.int32)
        columns = self._column(lambda _, head, __: self._places[head], np.int32)
        values: NDArray[Any] = np.ones(len(rows), np.int8)
        if self._attribute is not None:
            values = self._column(self._value, np.float64)
        arrays = values, columns, rows
        call.open_bytes += sum(each.nbytes for each in arrays) + BYTES_PER_NODE * len(self.labels)
        inputs = [call.array("<graph>", each) for each in arrays]
        return _core.Input.of_sparse("<graph>", "coo", self.shape, inputs)

    def as_edges(self) -> list[Any]:
        """For an output in a file, which the library itself gives the labels."""
        kinds = {int if isinstance(x, numbers.Integral) else type(x) for x in self.labels}
        if kinds not in ({int}, {str}) or any(degree == 0 for _, degree in self._graph.degree):
            raise InputError(
                "<graph>: out would lose its isolated nodes, or labels that are not all integers "
                "or all text; save the values that are returned"
            )
        edges = self._graph.edges(data=True)
        if self._attribute is None:
            return [(tail, head, {}) for tail, head, _ in edges]
        return [(*edge[:2], {"weight": float(self._value(*edge))}) for edge in edges]
