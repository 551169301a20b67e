"""Defines outcore's own operations. Each changes its first argument and returns nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

_library = torch.library.Library("outcore", "DEF")


def operation(arguments: str) -> Callable[[Callable[..., None]], Any]:
    """The function is the kernel, for plain tensors on any device."""

    def define(kernel: Callable[..., None]) -> Any:
        _library.define(f"{kernel.__name__}({arguments}) -> ()")
        _library.impl(kernel.__name__, kernel, "CompositeExplicitAutograd")
        return getattr(torch.ops.outcore, kernel.__name__).default

    return define
