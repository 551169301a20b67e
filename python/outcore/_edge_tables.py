"""Graphs in DataFrames and in lists: tables of edges, and adjacency matrices with labels."""

import abc
import functools
import mmap
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import MIB, SCALARS, shared_mapping
from ._call import Call
from ._datasets import Box, Reader, type_of_table
from ._errors import InputError
from ._options import as_text
from ._reading import Reading

ROWS_AT_ONCE = 1 << 13
Cells = Callable[[slice], list[Any]]
"""Gives some rows of a column, with None where a cell is empty."""


def is_frame(graph: Any) -> bool:
    return hasattr(graph, "iloc") and hasattr(graph, "columns")


def is_numeric(frame: Any) -> bool:
    return all(dtype.kind in "biuf" for dtype in frame.dtypes)


class Labelled(abc.ABC):
    """A graph that the library sees as a matrix, and whose vertices have labels of their own."""

    @abc.abstractmethod
    def place_of(self, label: Any) -> int: ...

    @abc.abstractmethod
    def as_array(self) -> NDArray[Any]:
        """All the labels."""

    def relabel(self, result: dict[str, Any]) -> NDArray[Any]:
        """Puts labels for places in an algorithm's totals, and returns all the labels."""
        labels = self.as_array()
        if result.get("source") is not None:
            result["source"] = labels.item(result["source"])
        if "top" in result:
            result["top"] = {str(labels.item(int(n))): v for n, v in result["top"].items()}
        return labels

    def relabel_message(self, message: str) -> str:
        """Puts labels for the places that a message counts from 0."""

        def name_places(found: re.Match[str]) -> str:
            return re.sub(r"\d+", lambda place: repr(self.as_array().item(int(place[0]))), found[1])

        return re.sub(r"(vertex \d+|from \d+ to \d+) \(counting from 0\)", name_places, message)


class Adjacency(Labelled):
    """A DataFrame that has the same labels on both axes, with both in the order of `labels`."""

    def __init__(self, frame: Any, labels: Any) -> None:
        self.labels, self._frame = labels, frame
        self._places = [axis.map(str).get_indexer(labels.map(str)) for axis in frame.axes]
        self.shape, self.dtype = frame.shape, type_of_table("<graph>", frame)

    def __getitem__(self, box: Box) -> NDArray[Any]:
        part = self._frame.iloc[self._places[0][box[0]], self._places[1][box[1]]]
        values = part.to_numpy(self.dtype, na_value=0)
        return np.ma.MaskedArray(values, part.isna().to_numpy())

    def place_of(self, label: Any) -> int:
        if (place := int(self.labels.map(str).get_indexer([str(label)])[0])) < 0:
            raise InputError(f"<graph>: it has no vertex {label!r}")
        return place

    def as_array(self) -> NDArray[Any]:
        return np.asarray(self.labels)


def adjacency_of(graph: Any, is_sorted: bool) -> Adjacency | None:
    """None also if the labels are just the places, since such a DataFrame is a plain array."""
    if not is_frame(graph) or len(set(graph.shape)) != 1 or not is_numeric(graph):
        return None
    # A DataFrame that was read from a file has text for the labels of its columns.
    rows, columns = (set(map(str, axis)) for axis in graph.axes)
    is_plain = all(list(axis) == list(range(len(graph))) for axis in graph.axes)
    if is_plain or rows != columns or len(rows) != len(graph):
        return None
    return Adjacency(graph, graph.index.sort_values() if is_sorted else graph.index)


def require_one_reading(frame: Any, columns: Sequence[str]) -> None:
    """A number in `columns` is a place from 1, but the caller may mean a label."""
    labels = [str(label) for label in frame.columns]
    numbers = [word for word in columns if word.isdecimal()]
    are_both = all(word in labels and 1 <= int(word) <= len(labels) for word in numbers)
    if are_both and any(labels[int(word) - 1] != word for word in numbers):
        raise InputError(
            f"<graph>: columns {', '.join(numbers)} could be its labels, or places from 1; give "
            'its columns names, as by add_prefix("c"), and choose by those'
        )


def is_table(graph: Any) -> bool:
    """A DataFrame of one type of numbers is an array, unless its columns have names."""
    if is_frame(graph):
        is_unnamed = list(graph.columns) == list(range(graph.shape[1]))
        is_array = len(set(graph.dtypes)) == 1 or graph.index.equals(graph.columns)
        return not (is_unnamed and is_array and is_numeric(graph))
    if isinstance(graph, np.ndarray):
        return graph.ndim == 2 and graph.size > 0 and isinstance(graph[0, 0], str)
    first = next(iter(graph), None) if isinstance(graph, list | tuple) else None
    return isinstance(first, list | tuple) and any(isinstance(x, str | Mapping) for x in first)


class Column:
    """Encodes a column's cells when they are asked for: as numbers, or as rows of bytes."""

    def __init__(self, cells: Cells, rows: int) -> None:
        self._cells, self._rows = cells, rows
        self.shape: tuple[int, ...] = (rows,)
        if any(isinstance(cell, str) for part in self._parts() for cell in part):
            width = max(len(text) for part in self._parts() for text in map(encoded, part))
            self.shape, self.dtype = (rows, max(width, 1)), np.dtype(np.uint8)
        else:
            self.dtype = np.result_type(
                np.int8, *(numbers_of(part).dtype for part in self._parts())
            )
        self.chunks = ROWS_AT_ONCE, *self.shape[1:]

    def _parts(self) -> Iterator[list[Any]]:
        starts = range(0, self._rows, ROWS_AT_ONCE)
        return (self._cells(slice(start, start + ROWS_AT_ONCE)) for start in starts)

    def __getitem__(self, box: Box) -> NDArray[Any]:
        cells = self._cells(box[0])
        if len(box) == 1:
            return numbers_of(cells)
        texts = np.array([encoded(cell) for cell in cells], f"S{self.shape[1]}")
        return texts.view(np.uint8).reshape(len(cells), self.shape[1])[:, box[1]]


def encoded(cell: Any) -> bytes:
    text = b"" if cell is None else str(cell).encode(errors="surrogateescape")
    if b"\0" in text:
        raise InputError(f"<graph>: {cell!r} holds a null character")
    return text


def numbers_of(cells: list[Any]) -> NDArray[Any]:
    numbers = np.array([np.nan if cell is None else cell for cell in cells])
    if numbers.ndim != 1 or numbers.dtype.kind not in "biuf":
        raise InputError(f"<graph>: a column holds cells such as {cells[0]!r}, not numbers or text")
    return numbers


def cells_of_series(series: Any, rows: slice) -> list[Any]:
    part = series.iloc[rows].astype(object)
    return list(part.where(part.notna(), None))


def cells_of_level(index: Any, level: int, rows: slice) -> list[Any]:
    return cells_of_series(index[rows].get_level_values(level).to_series(), slice(None))


def columns_of_list(edges: Sequence[Any]) -> dict[Any, Cells]:
    """NetworkX puts a dict after the two ends of an edge. Each of its keys is a column."""
    width = len(edges[0])
    for place, edge in enumerate(edges):
        if len(edge) != width:
            raise InputError(f"<graph>: edge {place} has {len(edge)} cells, and edge 0 has {width}")

    def by_place(place: int, rows: slice) -> list[Any]:
        return [edge[place] for edge in edges[rows]]

    def by_key(key: Any, rows: slice) -> list[Any]:
        return [edge[-1].get(key) for edge in edges[rows]]

    if not isinstance(edges[0][-1], Mapping):
        return {place: functools.partial(by_place, place) for place in range(width)}
    keys = dict.fromkeys(key for edge in edges for key in edge[-1])
    ends = {name: functools.partial(by_place, n) for n, name in enumerate(["source", "target"])}
    return ends | {key: functools.partial(by_key, key) for key in keys if key not in ends}


def input_of_table(call: Call, graph: Any) -> _core.Input:
    """The library chooses the columns by their names, and only those are ever looked at."""
    columns: list[Any]
    if is_frame(graph):
        names, columns = list(graph.columns), [series for _, series in graph.items()]
        # OSMnx keeps the ends of the edges in such an index.
        for level, name in enumerate(graph.index.names if graph.index.nlevels > 1 else []):
            if name is not None and name not in names:
                names.append(name)
                columns.append(functools.partial(cells_of_level, graph.index, level))
    else:
        names, columns = map(list, zip(*columns_of_list(graph).items(), strict=True))

    @functools.cache
    def open_column(place: int) -> _core.Input:
        column, name = columns[place], f"<graph>, column {names[place]}"
        if not callable(column):
            if column.dtype in SCALARS:
                return call.array(name, column.to_numpy())
            column = functools.partial(cells_of_series, column)
        reader = Reader(name, Column(column, len(graph)), allows_nan=True)
        return call.in_its_place(Reading(reader, MIB))

    call.held.append(open_column)
    header = [as_text(name) if str(name) else b"" for name in names]
    return _core.Input.of_table(call.session, "<graph>", header, open_column)


def names_of(rows: NDArray[np.uint8]) -> NDArray[Any]:
    """From rows of bytes that are padded with zeros."""
    names, mapping = np.empty(len(rows), object), shared_mapping(rows)
    step = MIB // (rows.shape[1] + 64) + 1
    for first in range(0, len(rows), step):
        some = rows[first : first + step].view(f"S{rows.shape[1]}")[:, 0].tolist()
        names[first : first + step] = [name.decode(errors="surrogateescape") for name in some]
        if mapping is not None:
            mapping.madvise(mmap.MADV_DONTNEED)
    return names
