"""Tasks are the parallelism, so a BLAS that they call has one thread."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import threadpoolctl

from ._settings import SharedSetting

_threads = SharedSetting()


@functools.lru_cache(1)
def blas_libraries(modules: int) -> Any:
    """Finding them takes milliseconds, so it is done again only once more has been imported."""
    return threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers


@contextlib.contextmanager
def set_threads(count: int | None) -> Iterator[None]:
    before = [(each, each.get_num_threads()) for each in blas_libraries(len(sys.modules))]
    try:
        for library, _ in before if count else ():
            library.set_num_threads(count)
        yield
    finally:
        for library, threads in before:
            if library.get_num_threads() != threads:
                library.set_num_threads(threads)


def blas_threads(count: int | None = None) -> AbstractContextManager[None]:
    """With no count, it leaves the setting to the workload, which changes only its own BLAS."""
    return _threads.hold(lambda: set_threads(count), count is not None)
