"""The memory behind offloaded tensors."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any, NamedTuple

import torch

from .. import _core

if TYPE_CHECKING:
    from ._recorder import Recorder


class Origin(NamedTuple):
    """Where a storage's values lie in a file."""

    file: _core.InputFile
    offset: int
    dtype: torch.dtype
    """As stored."""
    reader: _core.StoredTensor
    size: int
    """The bytes of an element as the reader gives it."""


class Storage:
    """Recorded operations refer to it, and tensors do so through its `Owner`. So it is known
    whether anything could read it after those operations."""

    __slots__ = (
        "__weakref__",
        "array",
        "changes",
        "export",
        "is_buffer",
        "is_weight",
        "lost_nothing",
        "loss",
        "origin",
        "owner",
        "piece",
        "stays",
        "total",
    )

    def __init__(self, owner: Owner, total: int, piece: int) -> None:
        self.owner, self.total, self.piece = weakref.ref(owner), total, piece
        self.array: _core.Array | None = None
        """Its blocks, once a run has left values in them."""
        self.origin: Origin | None = None
        """It is set for as long as there are no such blocks."""
        self.stays: bool | None = None
        """Whether what is read from the origin is kept."""
        self.loss: str | None = None
        """Why it has no values."""
        self.lost_nothing = False
        """Whether its loss is only that of the first values that it was to get."""
        self.is_weight = self.is_buffer = False
        self.changes = 0
        self.export: Any = None
        """A plain copy, for as long as that is current."""


class Owner:
    __slots__ = ("__weakref__", "recorder", "storage")

    def __init__(self, recorder: Recorder, total: int, piece: int) -> None:
        self.recorder = recorder
        self.storage = Storage(self, total, piece)
