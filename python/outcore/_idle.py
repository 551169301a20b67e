"""An offloaded model keeps its blocks in memory between steps, and yields them to other work."""

import os
import threading
import weakref

from . import _core

lock = threading.RLock()
"""Whoever records or runs PyTorch's operations holds it."""
_holder: list[weakref.ref[_core.Session]] = []
os.register_at_fork(after_in_child=_holder.clear)


def make_way_for(session: _core.Session | None = None) -> None:
    """That session, if any, then holds the budget. A model at work on another thread stays."""
    if not lock.acquire(blocking=False):
        return
    try:
        holder = _holder.pop()() if _holder else None
        if holder is not None and holder is not session:
            _core.spill(holder)
        if session is not None:
            _holder.append(weakref.ref(session))
    finally:
        lock.release()
