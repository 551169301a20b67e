"""Settings of the whole process, which a call changes for a while."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager


class SharedSetting:
    """Calls on several threads may overlap, so only the last of them puts the setting back."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._changes = contextlib.ExitStack()
        self._threads: list[int] = []
        os.register_at_fork(
            before=self._lock.acquire,
            after_in_parent=self._lock.release,
            after_in_child=self._forget_other_threads,
        )

    @contextlib.contextmanager
    def hold(
        self, change: Callable[[], AbstractContextManager[object]], again: bool = False
    ) -> Iterator[None]:
        """Only the first call enters `change()`, unless a later one says `again`."""
        with self._lock:
            if again or not self._threads:
                self._changes.enter_context(change())
            self._threads.append(threading.get_ident())
        try:
            yield
        finally:
            with self._lock:
                self._threads.remove(threading.get_ident())
                if not self._threads:
                    self._changes.close()

    def _forget_other_threads(self) -> None:
        """The child's next call puts the setting back. A library may not be ready for it yet."""
        self._threads = [each for each in self._threads if each == threading.get_ident()]
        self._lock.release()
