"""Tasks are the parallelism, so a BLAS that they call has one thread.

That setting is the process's. So the first of any calls that overlap notes each BLAS's own, and the
last puts it back.
"""

import contextlib
import threading
from collections.abc import Iterator

import threadpoolctl

_lock = threading.Lock()
_noted = contextlib.ExitStack()
_calls = 0


@contextlib.contextmanager
def blas_threads(count: int | None = None) -> Iterator[None]:
    """With no count, it leaves the setting to the workload, which changes only its own BLAS."""
    global _calls
    with _lock:
        if _calls == 0 or count is not None:
            _noted.enter_context(threadpoolctl.threadpool_limits(count, "blas"))
        _calls += 1
    try:
        yield
    finally:
        with _lock:
            _calls -= 1
            if _calls == 0:
                _noted.close()
