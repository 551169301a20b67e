#!/usr/bin/env python3
"""Times small calls from Python beside NumPy and Qiskit, and a product that reads Zarr in place.

Needs `scripts/build --tests`, and 1 GiB of disk. Run it while nothing else does.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, MIB, MISSED, ROOT, Figure, install_peers, measure, require, row

PYTHON = Path(os.environ.get("OUTCORE_PEERS", BUILD / "small-peers" / "bin" / "python"))
SCRIPT = ROOT / "bench" / "python" / "each_small_call.py"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default="/var/tmp", help="on the disk to measure")
    options = parser.parse_args()
    if "OUTCORE_PEERS" not in os.environ:
        install_peers(PYTHON, "qiskit==2.2.3", "zarr==3.0.10", "threadpoolctl")
    os.environ["PYTHONPATH"] = str(BUILD / "python")

    ours, peer = measure([PYTHON, SCRIPT, "solve"], []).report["milliseconds"]
    figure = Figure(ours, "ms", 1)
    met = [row("a 50 × 50 solve from Python", f"{ours:.2f} ms", f"NumPy: {peer:.2f} ms", figure)]
    for case, title in ("circuit", "layered"), ("random-circuit", "random"):
        ours, peer = measure([PYTHON, SCRIPT, case], []).report["milliseconds"]
        figure = Figure(ours / peer, "of its time", 0.5)
        beside = f"Qiskit's `Statevector`: {peer:.1f} ms"
        met.append(row(f"a {title} 12-qubit circuit", f"{ours:.1f} ms", beside, figure))

    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        os.environ["TMPDIR"], store = folder, Path(folder) / "a.zarr"
        subprocess.run([BUILD / "outcore", "machine"], check=True, capture_output=True)
        subprocess.run([PYTHON, SCRIPT, "write", store], check=True, capture_output=True)
        chunks = [path for path in store.rglob("*") if path.is_file()]
        # A first reading updates the times of access, which the kernel counts as written.
        peer = measure([PYTHON, "-B", SCRIPT, "product-by-zarr", store], chunks).report["seconds"]
        for _ in range(2):
            found = measure([PYTHON, "-B", SCRIPT, "product", store], chunks).report
    require(found["added_bytes"] <= 120 * MIB, "the product broke its budget")
    figure = Figure(found["written_bytes"], "bytes written", 0, style=".0f")
    case = "a compressed Zarr matrix of 763 MiB times a vector, at 120M"
    met.append(row(case, f"{found['seconds']:.1f} s", f"Zarr and NumPy: {peer:.1f} s", figure))
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(main())
