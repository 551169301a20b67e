"""Turns whatever the caller has into the library's inputs."""

import contextlib
import functools
import os
import shutil
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import DTYPES, MIB, SCALARS, Source, mapped_file, shared_mapping
from ._chunks import comes_from
from ._datasets import Dataset, Reader, as_array
from ._errors import Error, InputError
from ._options import Path, as_text
from ._plan import Plan
from ._reading import FIXED_BYTES, Reading
from ._stores import files_behind, path_of_store
from ._tiles import Array

# The data, and then the minor and the major indices.
SPARSE_ARRAYS = {
    "csr": ("data", "indices", "indptr"),
    "csc": ("data", "indices", "indptr"),
    "bsr": ("data", "indices", "indptr"),
    "coo": ("data", "col", "row"),
    "dia": ("data", "offsets"),
}
MAPPED_BYTES = 5 * MIB  # What every session holds for the pages of mapped inputs.


def remove_folder(folder: str, owner: int) -> None:
    """A forked child leaves its parent's files alone."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Inputs:
    """Holds all that its inputs refer to, until it is closed."""

    def __init__(self, session: _core.Session, is_for_tasks: bool = False) -> None:
        """The caller's own tasks take NaN. Their graph gets no second attempt, so a dataset's type
        must be right, and the budget must have room left for whatever they need."""
        self.session = session
        self.is_for_tasks = is_for_tasks
        self.options: dict[str, Any] = {}
        self.dry_run = False
        self.reads_stores = True
        """Whether the library may read a Zarr or HDF5 object from its file."""
        self.is_sparing = False
        """Whether the budget has proved too small to read datasets beside the engine's work."""
        self.types: dict[str, np.dtype[Any]] = {}
        """Those of the datasets whose slices have proved wider than they said."""
        self.readings: list[Reading] = []
        self.in_place: list[Reading] = []
        self.files: list[str] = []
        """Those behind the inputs of which the engine knows only the values."""
        self.datasets: list[Any] = []
        """As they were given. They are searched for files only if an output would replace one."""
        self.held: list[object] = []
        self.earlier_plans: list[Plan] = []
        """In a dry run, for the lazy inputs that a real run would compute first."""
        self.open_bytes = 0
        """What the library holds for the many files that it may have to keep open."""
        self._turn_bytes = self._plugin_bytes = 0
        self._has_mappings = False
        self._folder: str | None = None

    def close(self) -> None:
        self.held, self.readings, self.in_place, self.datasets = [], [], [], []
        self.earlier_plans = []
        self.open_bytes = self._turn_bytes = self._plugin_bytes = 0
        self.remove_files()

    def remove_files(self) -> None:
        """Whoever has opened one of the temporary files keeps it."""
        if self._folder is not None:
            self._remove_folder()
            self._folder = None

    @functools.cached_property
    def budget(self) -> int:
        return self.session.budget()

    def temporary(self, name: str) -> str:
        if self._folder is None:
            # `tempfile` takes a lock, which a forked child might inherit.
            scratch = os.path.abspath(os.fsdecode(self.session.scratch()))
            folder = os.path.join(scratch, f"outcore-{os.urandom(8).hex()}")
            os.mkdir(folder, 0o700)
            self._folder = folder
            self._remove_folder = weakref.finalize(self, remove_folder, folder, os.getpid())
        return os.path.join(self._folder, name.replace("/", "_"))

    def refuse_as_output(self, path: Path) -> None:
        if not os.path.exists(path):
            return
        for each in filter(os.path.exists, {*self.files, *files_behind(self.datasets)}):
            if os.path.samefile(path, each):
                raise InputError(
                    f"{path}: the output is one of the inputs, which are never changed"
                )

    def kept_bytes(self) -> int:
        return self._plugin_bytes + sum(reading.kept_bytes for reading in self.readings)

    def reading_bytes(self) -> int:
        """What the datasets take during a run, beyond what the session holds anyway."""
        others = self.kept_bytes() + self.open_bytes + self._turn_bytes
        if not self.in_place:
            return others
        own = sum(each.peak_bytes - each.kept_bytes - FIXED_BYTES for each in self.in_place)
        return others + own + FIXED_BYTES - (0 if self._has_mappings else MAPPED_BYTES)

    @contextlib.contextmanager
    def being_read(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for reading in self.in_place:
                stack.enter_context(reading.under_way())
            yield

    def input(self, name: str, source: Source) -> _core.Input:
        if isinstance(source, str | os.PathLike):
            if not self.dry_run:  # That also takes descriptions.
                require_file(source)
            return _core.Input(as_text(source))
        if isinstance(source, Array):
            return source._as_input(self.session)
        # xarray holds the array itself, where that is lazy.
        inner: Any = source
        if comes_from(source, "xarray"):
            inner = getattr(getattr(source, "variable", source), "_data", None)
        if hasattr(inner, "__outcore_input__"):
            lazy: _core.Input = inner.__outcore_input__(self, name)
            return lazy
        if isinstance(source, Dataset) and hasattr(source.source, "tocoo"):
            source = source.source
        if hasattr(source, "tocoo"):
            return self._sparse(name, source)
        source = as_array(name, source, self.is_for_tasks)
        if type(source) is np.ndarray:
            return self.array(name, source)
        return self.dataset(name, source, self.is_for_tasks)

    def dataset(self, name: str, source: Source, allows_nan: bool) -> _core.Input:
        self.datasets.append(source)
        return self._dataset(Reader(name, source, allows_nan))

    def array(self, name: str, array: NDArray[Any]) -> _core.Input:
        if array.dtype.kind not in "biufc":
            raise InputError(f"{name}: its elements are of type {array.dtype}, and no numbers")
        if array.dtype not in SCALARS or not array.flags.aligned:
            return self._dataset(Reader(name, Dataset(array, raw=True), allows_nan=True))
        self._note_file(array)
        mapping = shared_mapping(array)
        self._has_mappings |= mapping is not None
        # While a view of it lives, a mapping cannot be closed.
        self.held += array, mapping and memoryview(mapping)
        return _core.Input.of_array(self.session, name, array, SCALARS[array.dtype], mapping)

    def _note_file(self, source: Any) -> None:
        if isinstance(source, np.ndarray) and (path := mapped_file(source)):
            self.files.append(path)

    def _sparse(self, name: str, matrix: Any) -> _core.Input:
        if matrix.format not in SPARSE_ARRAYS:
            matrix = matrix.tocoo()
        keys = SPARSE_ARRAYS[matrix.format][: 1 + len(matrix.shape)]
        arrays = [self.array(f"{name}: {key}", getattr(matrix, key)) for key in keys]
        return _core.Input.of_sparse(name, matrix.format, matrix.shape, arrays)

    def _dataset(self, reader: Reader) -> _core.Input:
        self._note_file(reader.source)
        if file_and_path := path_of_store(reader.source):
            self.files.append(file_and_path[0])
            if self.reads_stores and (stored := self._store(reader, file_and_path[1])):
                return stored
        reader.dtype = self.types.get(reader.name, reader.dtype)
        reading = Reading(reader, min(self.budget // 16, 128 * MIB))
        # Beside it the engine must have room for the blocks that a chunk fills, or it would ask for
        # that chunk again and again.
        share = self.budget // 3 if self.is_for_tasks else self.budget * 3 // 4
        if self.is_sparing or self.reading_bytes() + reading.peak_bytes - MAPPED_BYTES > share:
            return self._copy(reader)
        self.readings.append(reading)
        if self.is_for_tasks and reader.may_widen():
            self.session.reserve(reading.peak_bytes)
            reading.settle_type()
            self.session.reserve(0)
        return self.in_its_place(reading)

    def in_its_place(self, reading: Reading) -> _core.Input:
        reader, read = reading.reader, reading.read
        self.in_place.append(reading)
        self.held.append(read)
        return _core.Input.of_dataset(
            self.session, reader.name, reader.shape, SCALARS[reader.dtype], reading.chunk, read
        )

    def in_turn(self, name: str, source: Source) -> _core.Input:
        """For one of very many datasets. They keep nothing between reads, and so share one room."""
        reader = Reader(name, source, allows_nan=True)
        reading = Reading(reader, min(self.budget // 16, 128 * MIB))

        def read(begin: Sequence[int], size: Sequence[int]) -> Iterator[Any]:
            with reading.under_way():
                yield from reading.read(begin, size)

        self._turn_bytes = max(self._turn_bytes, reading.peak_bytes)
        self.datasets.append(source)
        self.held.append(read)
        return _core.Input.of_dataset(
            self.session, name, reader.shape, SCALARS[reader.dtype], reading.chunk, read
        )

    def _store(self, reader: Reader, path: str) -> _core.Input | None:
        """None unless the library would read the same values from the file."""
        if not reader.is_plain():
            return None
        if self.is_sparing:
            if comes_from(reader.source, "h5py"):  # The attempt before this one has opened it.
                self._plugin_bytes = _core.hdf5_loading_bytes
            return None
        stored = _core.Input(as_text(path))
        with contextlib.suppress(Error):  # The dataset's own library may know more codecs.
            shape, scalar, _ = _core.describe(self.session, stored)
            if (tuple(shape), DTYPES[scalar]) == (reader.shape, reader.dtype):
                return stored
        return None

    def _copy(self, reader: Reader) -> _core.Input:
        """Decodes a dataset to scratch with the whole budget, before the engine takes any."""
        others = self.kept_bytes()
        reading = Reading(reader, 0)
        reading = Reading(reader, self.budget - others - reading.kept_bytes - FIXED_BYTES)
        self.readings.append(reading)
        if self.dry_run or self.shortest():
            return self.array(
                reader.name, np.broadcast_to(np.zeros((), reader.dtype), reader.shape)
            )
        # The blocks of earlier runs may fill the budget.
        self.session.reserve(reading.peak_bytes)
        self.session.reserve(0)
        if self.is_for_tasks and reader.may_widen():
            reading.settle_type()
        reading.copy_to(path := self.temporary(reader.name))
        return _core.Input(as_text(path))

    def least_bytes(self, reading: Reading) -> int:
        """For reading it at all, beside the caches of the others."""
        return reading.least_bytes + self.kept_bytes() - reading.kept_bytes

    def shortest(self) -> Reading | None:
        """The dataset for which the budget is too small even to copy it, if there is one."""
        largest = max(self.readings, key=self.least_bytes, default=None)
        return largest if largest and self.least_bytes(largest) > self.budget else None


def require_file(path: Path) -> None:
    """Raises the usual `OSError`. A path may go on inside an HDF5 file."""
    with contextlib.suppress(NotADirectoryError):
        os.stat(path)
