"""Trains and runs unchanged PyTorch models inside a memory budget.

    outcore.config(memory="500M")
    model = outcore.torch.offload(model)
    optimizer = torch.optim.AdamW(model.parameters())

The loop that follows stays as it is. Operations on offloaded tensors are recorded, and run when a
value is needed or the next step begins. The budget is the one that `outcore.config` gives when a
function of this module is called.
"""

from __future__ import annotations

import contextlib
import os
from typing import Any, TypeVar

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'outcore.torch needs PyTorch, which pip install "outcore[torch]" brings', name=error.name
    ) from error

from .._arrays import Source
from .._errors import InputError
from .._inputs import Inputs, require_file
from .._options import Path, as_text, with_defaults
from .._plan import Plan
from . import _dispatch, _files, _guards, _pretrained  # noqa: F401
from ._modules import offload_module
from ._recorder import Recorder, lock, recorders
from ._sparse import SparseMatrix
from ._tensor import Offloaded, adopt, fetch

__all__ = [
    "Offloaded",
    "SparseMatrix",
    "fetch",
    "from_pretrained",
    "load",
    "offload",
    "plan",
    "sparse",
    "synchronize",
]

T = TypeVar("T")


def _shared_recorder() -> Recorder:
    """Tensors that were offloaded under the same settings share one budget."""
    options = with_defaults({})
    with lock:
        alike = [each for each in recorders if each.options == options]
        return alike[0] if alike else Recorder(options)


def offload(value: T) -> T:
    """Moves a module's parameters and buffers under the budget, in place, and returns the module.
    For a tensor, it returns an offloaded copy."""
    if issubclass(type(value), torch.nn.Module):
        with lock:
            offload_module(_shared_recorder(), value)
        return value
    if not isinstance(value, torch.Tensor):
        raise TypeError(f"offload() takes a module or a tensor, and no {type(value).__name__}")
    if not value.is_leaf:
        raise InputError("this tensor is a result in autograd's graph; offload its inputs instead")
    copy: Any = adopt(_shared_recorder(), value)
    is_parameter = isinstance(value, torch.nn.Parameter)
    result: T = (torch.nn.Parameter(copy, False) if is_parameter else copy).requires_grad_(
        value.requires_grad
    )
    return result


def from_pretrained(model_class: Any, name: Path, *args: Any, **keywords: Any) -> Any:
    """As `model_class.from_pretrained(name, ...)` of Transformers, but the model is offloaded, and
    is never whole in memory. Its safetensors files are read in place, and never changed."""
    recorder = _shared_recorder()
    result = _pretrained.build(recorder, model_class, os.fspath(name), args, keywords)
    with lock:
        offload_module(recorder, result[0] if isinstance(result, tuple) else result)
    return result


def load(path: Path) -> Any:
    """Reads a file as offloaded tensors, inside the budget.

    A file of `torch.save` gives what `torch.load` does. A `.safetensors` file gives a dictionary,
    and a `.npy` file one tensor. These two are read in place, so they must stay as they are.
    """
    require_file(path)
    readers = {".safetensors": _files.open_safetensors, ".npy": _files.open_npy}
    reader: Any = readers.get(os.path.splitext(path)[1].lower(), _files.load_checkpoint)
    return reader(_shared_recorder(), os.fspath(path))


def sparse(matrix: Source) -> SparseMatrix:
    """Takes a SciPy sparse matrix, or the path of any file that `outcore.matmul` reads."""
    return SparseMatrix(_shared_recorder(), matrix)


def synchronize() -> None:
    """Runs all that has been recorded. It is needed only for timing, or to meet an error early."""
    with lock:
        for recorder in list(recorders):
            recorder.flush()


def plan(*, sweep: bool = False) -> Plan:
    """What the operations that have been recorded, and have not yet run, will cost. With `sweep`,
    the plan also has the memory–time curve. They stay recorded."""
    with lock:
        recorder = max(recorders, key=lambda each: len(each.entries), default=None)
        if recorder is None or not recorder.entries:
            raise InputError(
                "no operations are waiting; call plan() after a step, before any value is read"
            )
        program, storages = recorder.lower(recorder.imports + recorder.entries, wants_all=False)
        with contextlib.closing(Inputs(recorder.session)) as files:
            path = files.temporary("plan.html")
            bindings = recorder.bindings(program, storages)
            costs, curve = program.core.plan(recorder.session, *bindings, as_text(path), sweep)
            with open(path, encoding="utf-8", errors="replace") as page:
                return Plan(*costs, page.read(), tuple(curve))
