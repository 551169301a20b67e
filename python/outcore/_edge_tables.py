"""Tables of edges for the graph algorithms, and the tables of vertices that they give back."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._options import Path

ROWS_AT_ONCE = 1 << 13
GUARDED = re.compile(r"'+[=+\-@\t]")
"""A name that was given an apostrophe, so that no spreadsheet takes it for a formula."""


def is_edge_frame(graph: Any) -> bool:
    """A DataFrame of numbers with no column names, or with the same on both axes, is an array."""
    if not hasattr(graph, "iloc") or not hasattr(graph, "columns"):
        return False
    is_numeric = all(dtype.kind in "biuf" for dtype in graph.dtypes)
    is_unnamed = list(graph.columns) == list(range(graph.shape[1]))
    has_one_type = len(set(graph.dtypes)) == 1
    return not (is_numeric and (is_unnamed and has_one_type or graph.index.equals(graph.columns)))


def is_list_of_names(graph: Any) -> bool:
    if isinstance(graph, np.ndarray):
        return graph.ndim == 2 and graph.size > 0 and isinstance(graph[0, 0], str)
    first = graph[0] if isinstance(graph, list | tuple) and graph else None
    return isinstance(first, list | tuple) and any(isinstance(end, str) for end in first[:2])


def rows_of(frame: Any) -> Iterator[Sequence[Any]]:
    for start in range(0, len(frame), ROWS_AT_ONCE):
        part = frame.iloc[start : start + ROWS_AT_ONCE].astype(object)
        yield from part.where(part.notna(), None).to_numpy().tolist()


def write_edges(graph: Any, path: Path, options: dict[str, Any]) -> None:
    """Writes it as pandas would, so that its columns are chosen just as a file's are.

    Sets `format` and `columns` in `options`, as they apply to that file.
    """
    is_frame = is_edge_frame(graph)
    names = list(graph.columns) if is_frame else list(range(len(graph[0])))
    first = next(rows_of(graph), ()) if is_frame else graph[0]
    if options.get("columns") is not None:
        places = [place_of(column, names) for column in split_columns(options["columns"])]
        options["columns"] = [place + 2 for place in places]
        first = [first[place] for place in places[:2] if place < len(first)]
    texts = [cell for cell in first if isinstance(cell, str)]
    is_text = not is_frame or sum(text.lstrip("+-")[:1].isdigit() for text in texts) > 1
    if is_text and options.get("format") in (None, "auto", "edges"):
        options["format"] = "names"
    with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(["", *names])
        for row in rows_of(graph) if is_frame else graph:
            writer.writerow([0, *map(on_one_line, row)])


def on_one_line(cell: Any) -> Any:
    if isinstance(cell, str) and ("\n" in cell or "\r" in cell):
        raise InputError(f"<graph>: {cell!r} has a line break; remove it, or drop its column")
    return cell


def split_columns(columns: str | Sequence[str | int]) -> list[str | int]:
    return [*columns.split(",")] if isinstance(columns, str) else list(columns)


def place_of(column: str | int, names: list[Any]) -> int:
    """A number counts from 1, as on the command line."""
    if isinstance(column, str) and column in names:
        return names.index(column)
    if str(column).isdigit() and 0 < int(column) <= len(names):
        return int(column) - 1
    raise InputError(f"columns: {column!r} is neither a number from 1 nor one of {names}")


def read_vertices(path: Path, value: Any, has_names: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    """With no type for `value`, the values are vertices too."""
    if has_names:
        with open(path, encoding="utf-8", errors="surrogateescape", newline="") as text:
            cells = np.array(list(csv.reader(text))[1:], object)
        unguard = np.frompyfunc(lambda name: name[1:] if GUARDED.match(name) else name, 1, 1)
        return unguard(cells[:, 0]), cells[:, 1].astype(value) if value else unguard(cells[:, 1])
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - 256))
        highest = int(file.readlines()[-1].split(b",")[0])
    ids = np.int64 if highest < 2**63 else np.uint64
    table = np.loadtxt(
        path, [("id", ids), ("value", value or ids)], delimiter=",", skiprows=1, ndmin=1
    )
    return table["id"], table["value"]
