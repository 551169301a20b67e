"""Tasks are the parallelism, so a BLAS that they call has one thread."""

from contextlib import AbstractContextManager

import threadpoolctl

from ._settings import SharedSetting

_threads = SharedSetting()


def blas_threads(count: int | None = None) -> AbstractContextManager[None]:
    """With no count, it leaves the setting to the workload, which changes only its own BLAS."""
    return _threads.hold(lambda: threadpoolctl.threadpool_limits(count, "blas"), count is not None)
