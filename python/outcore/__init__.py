"""Computations too large for memory, inside a hard memory budget.

    x = outcore.solve(a, b, memory="2G")

An input is a path, a NumPy array or memmap, a SciPy sparse matrix, or anything with a shape, a
dtype and slices, such as an h5py or Zarr dataset. None is changed. Packed values are unpacked, and
missing ones are errors unless `Dataset` gives them a value.

Keywords are the command line's options, with `_` for `-`. Every workload takes these:

    memory    cap on what the call adds to the process: "512M", "1.5G", or a number of bytes
    scratch   where blocks go that do not fit
    threads, device, device_memory, gpus, precision, tile
    checkpoint, checkpoint_every, trace, report
    dry_run   True returns a `Plan` and computes nothing; then also `machine` and `sweep`
    summary   a dict that receives what `--json` prints
    quiet     False shows a progress bar on a terminal, or logs the iterations

A result that does not fit in the budget comes as a memmap of a nameless file on scratch.
"""

from . import _core, graph
from ._circuit import CircuitResult, circuit
from ._datasets import Dataset
from ._errors import BudgetError, Error, InputError, SolveError
from ._linalg import Factors, factor, matmul, solve
from ._plan import Plan
from ._stencil import stencil
from ._tasks import Graph, read, update, write
from ._tiles import Array, Runtime, Tile

__version__ = _core.version
__all__ = [
    "Array",
    "BudgetError",
    "CircuitResult",
    "Dataset",
    "Error",
    "Factors",
    "Graph",
    "InputError",
    "Plan",
    "Runtime",
    "SolveError",
    "Tile",
    "circuit",
    "factor",
    "graph",
    "matmul",
    "read",
    "solve",
    "stencil",
    "update",
    "write",
]
