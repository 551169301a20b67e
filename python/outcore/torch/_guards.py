"""Steers PyTorch away from paths that offloaded tensors cannot take."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from .._errors import InputError
from ._calls import Operation, aten
from ._recorder import lock
from ._tensor import Offloaded

# Only a call with a tensor subclass has this key, and it comes before autograd takes calls apart.
KEY = "PythonTLSSnapshot"
_library = torch.library.Library("aten", "IMPL")


def guards(func: Operation) -> Callable[[Callable[..., Any]], None]:
    """The function gets the arguments, and first a function that goes on with the call."""

    def register(guard: Callable[..., Any]) -> None:
        usual = torch.library.get_kernel(func, KEY)

        def kernel(keys: Any, *args: Any) -> Any:
            return guard(lambda: usual.call_boxed(keys, *args), *args)

        _library.impl(func, kernel, KEY, with_keyset=True)

    return register


@guards(aten._has_compatible_shallow_copy_type.default)
def refuse_as_data(go_on: Callable[[], bool], tensor: torch.Tensor, data: torch.Tensor) -> bool:
    """The plain tensor would be left pointing at nothing."""
    if type(data) is Offloaded and type(tensor) is not Offloaded:
        raise InputError(
            "an offloaded tensor cannot become the .data of a plain one; write plain.data.copy_(x) "
            "or plain.data = outcore.torch.fetch(x), or offload the plain tensor or its module"
        )
    return go_on()


@guards(aten.lstm.input)
def step_by_step(go_on: Callable[[], Any], *args: Any) -> Any:
    """oneDNN's fused layer takes a workspace of a size that nobody foretells."""
    own = next((each for each in tree_leaves(args) if type(each) is Offloaded), None)
    if own is None:
        return go_on()
    with lock:
        own._owner.recorder.flush()  # No recorded convolution may run while the library is off.
        was_enabled, torch.backends.mkldnn.enabled = torch.backends.mkldnn.enabled, False
        try:
            return go_on()
        finally:
            torch.backends.mkldnn.enabled = was_enabled
