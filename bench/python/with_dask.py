"""Runs one case on Dask arrays, with one worker that is told to stay within 1 GiB by spilling."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.distributed import Client


class File:
    """Maps the file anew for each chunk, so that its pages do not stay in the process."""

    def __init__(self, path: str) -> None:
        mapped = np.load(path, "r")
        self.path, self.shape, self.dtype, self.ndim = path, mapped.shape, mapped.dtype, mapped.ndim

    def __getitem__(self, part: Any) -> Any:
        return np.array(np.load(self.path, "r")[part])

    def __setitem__(self, part: Any, values: Any) -> None:
        np.load(self.path, "r+")[part] = values


def main() -> None:
    case, left, right, out, chunk = sys.argv[1:]
    # A worker that pauses near its limit may never go on, so it only spills.
    dask.config.set(
        {"distributed.worker.memory.pause": False, "temporary-directory": str(Path(out).parent)}
    )
    threads = len(os.sched_getaffinity(0))
    settings = {"processes": False, "dashboard_address": None, "silence_logs": 50}
    with Client(n_workers=1, threads_per_worker=threads, memory_limit="1GiB", **settings):
        began = time.perf_counter()
        a, b = (da.from_array(File(path), chunks=int(chunk)) for path in (left, right))
        result = a @ b if case == "product" else da.linalg.solve(a, b, assume_a="pos")
        np.lib.format.open_memmap(out, "w+", result.dtype, result.shape)
        da.store(result, File(out), lock=False)
        with open(out, "rb") as file:
            os.fsync(file.fileno())
        print(json.dumps({"seconds": time.perf_counter() - began}))


if __name__ == "__main__":
    main()
