"""Computations too large for memory, inside a hard memory budget.

    x = outcore.solve(a, b, memory="2G")

`outcore.numpy` has lazy arrays with NumPy's functions; `compute` and `plan` evaluate those.

An input is a path, a lazy array, a NumPy array or memmap, a SciPy sparse matrix, an `Array` of a
`Runtime`, or anything with a shape, a dtype and slices, such as an h5py or Zarr dataset. Each is
read where it lies, and none is changed. Packed values are unpacked, and missing ones are errors
unless `Dataset` gives them a value.

Keywords are the command line's options, with `_` for `-`. `config` gives them defaults. Every
workload takes these:

    memory    cap on what the call adds to the process: "512M", "1.5G", or a number of bytes
    scratch   where blocks go that do not fit
    threads, device, device_memory, gpus, precision, tile
    checkpoint, checkpoint_every, trace, report
    dry_run   True returns a `Plan` and computes nothing; then also `machine` and `sweep`
    summary   a dict that receives what `--json` prints
    quiet     True hides the progress that a long call shows in a terminal or a notebook; False
              logs the iterations where there is neither

`out` says where a result goes:

    None      It is returned. If it does not fit in the budget, it is a memmap of a nameless file.
    a path    A `.npy` file is returned as a read-only memmap. For a `.zarr` or `.h5` file, the path
              itself is returned.
    Runtime   It is returned as an `Array` of that runtime, which can be the input of another call.
"""

from . import _core, graph
from ._circuit import CircuitResult, circuit
from ._datasets import Dataset
from ._errors import BudgetError, Error, InputError, SolveError
from ._lazy import compute, persist, plan
from ._matmul import matmul, operator
from ._options import config
from ._plan import Plan
from ._ranks import count_ranks, this_rank
from ._reconstruct import reconstruct
from ._solve import Factors, factor, solve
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
    "compute",
    "config",
    "count_ranks",
    "factor",
    "graph",
    "matmul",
    "operator",
    "persist",
    "plan",
    "read",
    "reconstruct",
    "solve",
    "stencil",
    "this_rank",
    "update",
    "write",
]
