"""An offloaded model keeps its blocks in memory between steps, and yields them to other work."""

import weakref

from . import _core

_holder: list[weakref.ref[_core.Session]] = []


def make_way_for(session: _core.Session | None = None) -> None:
    """That session, if any, then holds the budget."""
    holder = _holder.pop()() if _holder else None
    if holder is not None and holder is not session:
        _core.spill(holder)
    if session is not None:
        _holder.append(weakref.ref(session))
