"""Decides whether a kind of call runs whole, in tiles, or as simpler calls."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from torch._decomp import decomposition_table

from .._errors import BudgetError
from ._axes import axes_of
from ._calls import Call, Operation, is_list
from ._recipes import Recipe, recipe_for
from ._recorder import Recorder
from ._shares import Shares
from ._tensor import Offloaded, allocate
from ._tiling import Search, fresh_bytes


class Context(NamedTuple):
    """What a decomposition is given beside the arguments."""

    call: Call
    recorder: Recorder

    def empty(self, output: int = 0) -> Offloaded:
        """A tensor like the call's result of that position."""
        form = self.call.form
        return allocate(self.recorder, self.call.outputs[form[output] if is_list(form) else form])

    def to_change(self, tensor: Any) -> Any:
        """The tensor itself if the call works in place, and otherwise a copy to be its result."""
        return self.empty().copy_(tensor) if self.call.outputs else tensor


Decomposition = Callable[[Any, Context], Any]
"""It takes the arguments by name. It may return NotImplemented, before it has changed any."""
DECOMPOSITIONS: dict[str, Decomposition] = {}
"""For calls that are large."""
REWRITES: dict[str, Decomposition] = {}
"""For calls of any size."""
OF_PYTORCH = set(
    """_softmax _log_softmax _safe_softmax _softmax_backward_data _log_softmax_backward_data
    native_group_norm native_group_norm_backward native_layer_norm native_layer_norm_backward
    _fused_rms_norm _fused_rms_norm_backward _weight_norm_interface linalg_vector_norm mse_loss
    mse_loss_backward smooth_l1_loss smooth_l1_loss_backward huber_loss huber_loss_backward
    binary_cross_entropy binary_cross_entropy_backward binary_cross_entropy_with_logits
    soft_margin_loss soft_margin_loss_backward log_sigmoid_forward log_sigmoid_backward
    _prelu_kernel_backward repeat pixel_shuffle pixel_unshuffle count_nonzero std_mean""".split()
)
"""Those for which PyTorch's own decomposition will do. Others of them take quadratic memory."""
FOR_DEVICES: set[str] = set()
"""Those whose kernel exists only for the CPU, so that a device takes their decomposition."""


def decomposes(
    names: str, table: dict[str, Decomposition] = DECOMPOSITIONS
) -> Callable[[Decomposition], Decomposition]:
    def register(function: Decomposition) -> Decomposition:
        table.update(dict.fromkeys(names.split(), function))
        return function

    return register


class Decision:
    """How all calls with the same layouts and constants are recorded."""

    def __init__(self, call: Call, recorder: Recorder) -> None:
        self.call, self.fits = call, False
        self.recipe: Recipe | None = None
        self.changed = [n for n, changes in enumerate(call.changes) if changes]
        self.decompositions: list[Decomposition] = []
        name, shares = call.traits.name, recorder.shares
        if name in REWRITES:
            self.decompositions = [REWRITES[name]]
            return
        if recorder.uses_devices and name in FOR_DEVICES:
            self.decompositions = [DECOMPOSITIONS[name]]
            return
        is_in_place = all(each.only_piece() is not None for each in call.inputs + call.outputs)
        gains_by_tiles = fresh_bytes(call, call.inputs + call.outputs) > 0
        if is_in_place and not gains_by_tiles and self._take(recipe_for(call), shares):
            return
        if axes := axes_of(call):
            tiling = Search(call, axes, shares).best()
            if self._take(recipe_for(call, axes, tiling), shares):
                return
        else:
            self._take(self.recipe or recipe_for(call), shares)
        if self.recipe and not self.fits:  # Only the host can make more room for one task.
            self.recipe.steps = [each._replace(suits_devices=False) for each in self.recipe.steps]
        self.decompositions = [DECOMPOSITIONS[name]] if name in DECOMPOSITIONS else []
        if not self.fits and name in OF_PYTORCH and call.func in decomposition_table:
            self.decompositions.append(as_pytorch_does)

    def _take(self, recipe: Recipe, shares: Shares) -> bool:
        self.recipe = recipe
        # The last tiles may lie worse than those that the search looked at.
        self.fits = (
            recipe.most_blocks(min(4096, shares.piece // 16)) <= 1.5 * shares.task
            and recipe.most_temporaries() <= 1.2 * shares.temporaries
        )
        return self.fits


_decomposing: set[Operation] = set()


def as_pytorch_does(arguments: Any, context: Context) -> Any:
    """Its decompositions may end in the same call, or in one that cannot be cut either."""
    call = context.call
    if call.func in _decomposing or any(call.changes):
        return NotImplemented
    _decomposing.add(call.func)
    try:
        args = [getattr(arguments, name) for name in call.traits.names[: call.positional]]
        kwargs = {name: getattr(arguments, name) for name in call.keywords}
        with contextlib.suppress(BudgetError, NotImplementedError):
            return decomposition_table[call.func](*args, **kwargs)
        return NotImplemented
    finally:
        _decomposing.remove(call.func)
