"""Writes a file of so many MiB in a folder, and prints the best speed of direct reads from it."""

import json
import mmap
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

MIB = 1 << 20
REQUESTS = MIB // 4, MIB, 8 * MIB
THREADS = 1, 4, 8


def bytes_per_second(path: str, request: int, threads: int) -> float:
    size = os.path.getsize(path)
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECT)

    def read_share(first: int) -> int:
        with mmap.mmap(-1, request, mmap.MAP_PRIVATE) as buffer:
            buffer.madvise(mmap.MADV_HUGEPAGE)
            offsets = range(first * request, size, threads * request)
            return sum(os.preadv(descriptor, [buffer], offset) for offset in offsets)

    with ThreadPoolExecutor(threads) as pool:
        began = time.perf_counter()
        done = sum(pool.map(read_share, range(threads)))
        seconds = time.perf_counter() - began
    os.close(descriptor)
    return done / seconds


def main() -> None:
    folder, mebibytes = sys.argv[1:]
    with tempfile.NamedTemporaryFile(dir=folder) as file:
        for _ in range(int(mebibytes)):
            file.write(os.urandom(MIB))
        file.flush()
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        speed, request, threads = max(
            (bytes_per_second(file.name, request, threads), request, threads)
            for request in REQUESTS
            for threads in THREADS
        )
    print(json.dumps({"bytes_per_s": speed, "request": request, "threads": threads}))


if __name__ == "__main__":
    main()
