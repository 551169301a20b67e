"""Edges in Parquet files and Arrow tables. pyarrow decodes the chosen columns a batch at a time."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import MIB, SCALARS
from ._call import Call
from ._chunks import comes_from
from ._errors import InputError
from ._options import as_text

BATCH_ROWS = 1 << 14
LONGEST_NAME = 4096
# What pyarrow's code and its allocator come to hold, with the pages of three columns.
ARROW_BYTES = 24 * MIB
PARQUET_BYTES = 104 * MIB
Batches = Callable[[], Iterator[Any]]
"""Gives a column from its start, as arrays of at most `BATCH_ROWS` cells."""


def is_parquet(path: Any) -> bool:
    if not isinstance(path, str | os.PathLike) or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"PAR1" and file.read(1) in (b"\x15", b"\x19")


def parquet_files_in(folder: Any, has_chosen_columns: bool) -> list[str]:
    """The parts of a table, as Spark and Dask write them. Other things have none."""
    if not isinstance(folder, str | os.PathLike) or not os.path.isdir(folder):
        return []
    files = []
    for parent, folders, names in os.walk(os.fsdecode(folder)):
        folders[:] = [name for name in folders if not name.startswith((".", "_"))]
        files += [os.path.join(parent, name) for name in names if not name.startswith((".", "_"))]
        if files and not is_parquet(min(files)):
            return []
    if stray := next((path for path in files if not is_parquet(path)), None):
        raise InputError(f"{stray}: it lies among the parts of a table, but is no Parquet file")
    keys = re.findall(r"([^/=]+)=[^/]*/", os.path.relpath(min(files), folder)) if files else []
    if keys and not has_chosen_columns:
        raise InputError(
            f"{os.fspath(folder)}: its column {keys[0]} is only in the names of folders, which are "
            "not read; choose among the others with columns=, or pass pyarrow's read_table() of it"
        )
    return sorted(files)


def is_arrow(graph: Any) -> bool:
    return comes_from(graph, "pyarrow") or is_parquet(graph)


class ArrowColumn:
    """Gives the library a column as numbers, or as rows of bytes. It is read from start to end."""

    def __init__(self, name: str, kind: Any, rows: int, batches: Batches) -> None:
        import pyarrow as pa

        self.name, self._batches = name, batches
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        self.shape: tuple[int, ...] = (rows,)
        self.dtype: np.dtype[Any]
        self.is_text = (
            any(word in str(kind) for word in ("string", "binary")) and not kind.num_fields
        )
        if self.is_text:
            self._kind, self.dtype = pa.large_binary(), np.dtype(np.uint8)
            width = max((self._spans(part)[2].max(initial=1) for part in self._parts()), default=1)
            if width > LONGEST_NAME:
                raise InputError(f"{name}: a name is longer than the limit of {LONGEST_NAME} bytes")
            self.shape = rows, int(width)
        elif pa.types.is_integer(kind) or pa.types.is_floating(kind):
            self._kind, self.dtype = kind, np.dtype(kind.to_pandas_dtype())
        elif pa.types.is_decimal(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
            self._kind, self.dtype = pa.float64(), np.dtype(np.float64)
        else:
            raise InputError(f"{name}: its cells are of type {kind}, and neither numbers nor text")
        self.chunk = min(BATCH_ROWS, MIB // int(np.prod(self.shape[1:]))), *self.shape[1:]
        self._rewind()

    def _parts(self) -> Iterator[Any]:
        import pyarrow as pa

        try:
            for part in self._batches():
                yield part.cast(self._kind)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.name}: {error}") from None

    def _rewind(self) -> None:
        self._left = self._parts()
        self._part: Any = ()
        self._first = 0

    @staticmethod
    def _spans(texts: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The bytes, and each cell's start and length in them. A null has no length."""
        _, offsets, data = texts.buffers()
        ends = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
        lengths = np.diff(ends)
        if texts.null_count:
            lengths[texts.is_null().to_numpy(zero_copy_only=False)] = 0
        return np.frombuffer(data or b"", np.uint8), ends[:-1], lengths

    def _values(self, cells: Any, first: int) -> NDArray[Any]:
        if not self.is_text:
            if cells.null_count:
                edge = first + cells.is_null().index(True).as_py()
                raise InputError(f"{self.name}: edge {edge} (counting from 0) has no value there")
            # `to_numpy` would import pandas, which takes 45 MiB.
            start = cells.offset * self.dtype.itemsize
            return np.frombuffer(cells.buffers()[1], self.dtype, len(cells), start)
        data, starts, lengths = self._spans(cells)
        rows = np.zeros((len(cells), self.shape[1]), np.uint8)
        for place in range(lengths.max(initial=0)):
            longer = np.flatnonzero(lengths > place)
            rows[longer, place] = data[starts[longer] + place]
        if np.count_nonzero(rows) != lengths.sum():
            raise InputError(f"{self.name}: a name holds a null character")
        return rows

    def read(
        self, begin: Sequence[int], size: Sequence[int]
    ) -> Iterator[tuple[list[int], NDArray[Any]]]:
        """Yields pieces that cover the part, each with its corner."""
        row, end = begin[0], begin[0] + size[0]
        if row < self._first:
            self._rewind()
        while row < end:
            while row >= self._first + len(self._part):
                self._first += len(self._part)
                if (part := next(self._left, None)) is None:
                    raise InputError(f"{self.name}: it ends after {self._first} of its rows")
                self._part = part
            cells = self._part.slice(row - self._first, min(end - row, self.chunk[0]))
            yield [row, 0][: len(self.shape)], self._values(cells, row)
            row += len(cells)
        if end == self.shape[0]:
            self._rewind()  # That frees the reader's buffers.


def open_parquet(path: Any) -> Any:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise InputError(
            f"{path}: it is a Parquet file, which needs `pip install pyarrow`"
        ) from None
    try:
        # With a buffer, it holds one page of a column at a time, and not all of a row group's.
        return pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: {error}") from None


def batches_of_parquet(source: Any, column: str) -> Iterator[Any]:
    file = source if hasattr(source, "iter_batches") else open_parquet(source)
    for batch in file.iter_batches(BATCH_ROWS, columns=[column], use_threads=False):
        yield batch.column(0)


def batches_of_table(source: Any, column: str) -> Iterator[Any]:
    cells = source.column(column)
    for chunk in getattr(cells, "chunks", [cells]):
        yield from (chunk.slice(row, BATCH_ROWS) for row in range(0, len(chunk), BATCH_ROWS))


def input_of_arrow(call: Call, graph: Any) -> _core.Input:
    """`graph` is a Parquet file's path, or a ParquetFile, Table or RecordBatch of pyarrow."""
    name, table = "<graph>", graph
    if isinstance(graph, str | os.PathLike):
        name, table = os.fsdecode(graph), open_parquet(graph)
        call.files.append(name)
    if hasattr(table, "iter_batches"):
        schema, rows, batches = table.schema_arrow, table.metadata.num_rows, batches_of_parquet
    elif hasattr(table, "column") and hasattr(table, "num_rows"):
        schema, rows, batches = table.schema, table.num_rows, batches_of_table
    else:
        raise InputError(
            f"<graph>: pass a Table, a RecordBatch, or Parquet files, not {type(graph).__name__}"
        )
    held = PARQUET_BYTES if batches is batches_of_parquet else ARROW_BYTES
    call.open_bytes = max(call.open_bytes, held)
    # pandas stores a row index that has no name as a column.
    fields = [field for field in schema if not field.name.startswith("__index_level_")]

    @functools.cache
    def open_column(place: int) -> _core.Input:
        field = fields[place]
        title = f"{name}: column {field.name}"
        if schema.names.count(field.name) > 1:
            raise InputError(f"{title}: several columns have that name")
        column = ArrowColumn(title, field.type, rows, lambda: batches(graph, field.name))
        call.held.append(read := column.read)
        return _core.Input.of_dataset(
            call.session, title, column.shape, SCALARS[column.dtype], column.chunk, read
        )

    call.held.append(open_column)
    header = [as_text(field.name) if field.name else b"" for field in fields]
    return _core.Input.of_table(call.session, as_text(name), header, open_column)
