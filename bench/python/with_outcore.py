"""Runs one case through the package, and prints the seconds and what it added to the process."""

import json
import re
import sys
import time
from pathlib import Path

import outcore


def resident(key: str) -> int:
    found = re.search(key + r":\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) * 1024 if found else 0


def main() -> None:
    case, a, b, out = sys.argv[1:]
    before, began = resident("VmRSS"), time.perf_counter()
    # The interpreter counts too, as it does for the peer.
    memory, scratch = 2**30 - before, Path(out).parent
    if case == "product":
        outcore.matmul(a, b, out=out, memory=memory, scratch=scratch, device="cpu")
    else:
        outcore.solve(
            a, b, out=out, method="cholesky", memory=memory, scratch=scratch, device="cpu"
        )
    print(json.dumps({"seconds": time.perf_counter() - began, "before_bytes": before}))


if __name__ == "__main__":
    main()
