"""Tasks are the parallelism, so while any run, each BLAS of the process has one thread."""

import contextlib
import threading
from collections.abc import Iterator

import threadpoolctl

_lock = threading.Lock()
_limits = contextlib.ExitStack()
_runs = 0


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    global _runs
    with _lock:
        if _runs == 0:
            _limits.enter_context(threadpoolctl.threadpool_limits(1, "blas"))
        _runs += 1
    try:
        yield
    finally:
        with _lock:
            _runs -= 1
            if _runs == 0:
                _limits.close()
