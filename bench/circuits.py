#!/usr/bin/python3
"""Times `outcore circuit` beside qsim and Qiskit Aer, and with an eighth of the state's memory.

outcore is timed as a whole process; the peers time their simulation alone, at each fusion size.
They are installed from PyPI into build/circuit-peers. Run it while nothing else does.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from harness import (
    BUILD,
    CORES,
    MISSED,
    ROOT,
    Figure,
    Run,
    describe,
    install_peers,
    measure,
    median_seconds,
    outcore,
    require,
    row,
    with_peak,
)

PEERS = BUILD / "circuit-peers" / "bin" / "python"
FUSION_SIZES = 2, 3, 4, 5


def behind_rotations(path: Path, qubits: int, folder: Path) -> Path:
    dice = random.Random(0)
    layer = "".join(
        f"u3({dice.uniform(0, 3)},{dice.uniform(0, 6)},{dice.uniform(0, 6)}) q[{qubit}];\n"
        for qubit in range(qubits)
    )
    declaration = f"qreg q[{qubits}];\n"
    head, gates = path.read_text().split(declaration)
    rotated = folder / f"rotated_{path.name}"
    rotated.write_text(head + declaration + layer + gates)
    return rotated


def run_ours(path: Path, folder: Path, *options: str) -> Run:
    place = "--device", "cpu", "--scratch", folder
    return outcore("circuit", path, "--precision", "single", "--top", 1, *place, *options)


def time_peer(peer: str, path: Path, fusion: int, ours: Run) -> float:
    ((bits, probability),) = ours.report["result"]["top"].items()
    script = ROOT / "bench" / "circuit" / "peers.py"
    report = measure([PEERS, script, peer, path, bits, str(fusion), str(CORES)], []).report
    if abs(report["probability"] / probability - 1) > 1e-3:
        sys.exit(f"{path.name}: {peer} gives another probability for {bits}")
    return float(report["seconds"])


def beside_peers(path: Path, target: float, folder: Path, repeats: int) -> bool:
    first = run_ours(path, folder)
    trials = sorted(
        (time_peer(peer, path, size, first), peer, size)
        for peer in ("qsim", "Aer")
        for size in FUSION_SIZES
    )
    _, peer, fusion = trials[0]
    slower, other, _ = next(trial for trial in trials if trial[1] != peer)
    ours: list[Run] = []
    theirs: list[Run] = []
    for _ in range(repeats):
        ours.append(run_ours(path, folder))
        theirs.append(Run(time_peer(peer, path, fusion, first), 0, 0, None))
    return row(
        f"`{path.stem}`",
        describe(ours, 2),
        f"{peer}, fusion {fusion}: {describe(theirs, 2)}; {other}: {slower:.1f} s",
        Figure(median_seconds(theirs) / median_seconds(ours), "times as fast", at_least=target),
    )


def out_of_core(path: Path, most_passes: int, folder: Path, repeats: int) -> bool:
    disk = outcore("machine", "--device", "cpu", "--scratch", folder).report["result"]["disk"]
    unbounded: list[Run] = []
    bounded: list[Run] = []
    for _ in range(repeats):
        unbounded.append(run_ours(path, folder))
        bounded.append(run_ours(path, folder, "--memory", "1G"))
    result, traffic = bounded[0].report["result"], bounded[0].report["traffic"]
    if result["top"].keys() != unbounded[0].report["result"]["top"].keys():
        sys.exit(f"{path.name}: the likeliest state depends on the budget")
    on_disk = sum(
        traffic[f"disk_{way}_bytes"] / disk[f"{way}_gb_per_s"] / 1e9 for way in ("read", "write")
    )
    ratio = median_seconds(bounded) / max(median_seconds(unbounded), on_disk)
    moved = max(run.disk_bytes for run in bounded) / (8 << result["qubits"])
    return row(
        f"`{path.stem}`, 8 GiB at 1G",
        with_peak(bounded),
        f"no budget: {describe(unbounded)}; the disk alone: {on_disk:.1f} s",
        Figure(ratio, "of the longer", 1.25),
        Figure(result["passes"], "passes", most_passes, style=".0f"),
        Figure(moved, "states moved", 2 * result["passes"], style=".1f"),
    )


def beyond_memory(qubits: int, folder: Path) -> bool:
    """Draper's adder: a Fourier transform, a phase on each qubit, and the transform undone."""
    dice = random.Random(1)
    first, second = dice.getrandbits(qubits), dice.getrandbits(qubits)
    transform = []
    for high in reversed(range(qubits)):
        transform.append(f"h q[{high}];")
        transform += [f"cp(pi/2^{high - low}) q[{high}], q[{low}];" for low in range(high)]
    lines = [
        f'OPENQASM 2.0; include "qelib1.inc"; qreg q[{qubits}]; creg c[{qubits}];',
        *(f"x q[{n}];" for n in range(qubits) if first >> n & 1),
        *transform,
        *(f"p(pi*{second % (2 << n)}/2^{n}) q[{n}];" for n in range(qubits)),
        *(line.replace("(pi", "(-pi") for line in reversed(transform)),
        "measure q -> c;",
    ]
    path = folder / "adder.qasm"
    path.write_text("\n".join(lines))
    run = run_ours(path, folder, "--memory", "4G", "--shots", "100")
    result, total = run.report["result"], f"{(first + second) % 2**qubits:0{qubits}b}"
    right = result["counts"] == {total: 100} and result["top"][total] > 1 - 1e-5
    require(right, f"the adder's sum is wrong: {result}")
    return row(
        f"an adder on {qubits} qubits, {result['gates']} gates, at 4G",
        f"{with_peak([run])}, {result['passes']} passes, {run.disk_bytes >> 30} GiB moved",
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuits", type=Path, help="a folder with the four circuits")
    parser.add_argument("--only", choices=["peers", "disk", "large"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    options = parser.parse_args()
    met = []
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        rest = Path(name), options.repeats
        if options.only in (None, "peers"):
            install_peers(PEERS, "qsimcirq==0.22.1", "qiskit-aer==0.18.4")
            qft = behind_rotations(options.circuits / "qft_n26.qasm", 26, Path(name))
            met.append(beside_peers(options.circuits / "qv_n26_d10.qasm", 1.2, *rest))
            met.append(beside_peers(qft, 3, *rest))
        if options.only in (None, "disk"):
            met.append(out_of_core(options.circuits / "qv_n30_d10.qasm", 5, *rest))
            met.append(out_of_core(options.circuits / "google_rqc_n30.qasm", 7, *rest))
        if options.only in (None, "large"):  # It needs 32 GiB of disk.
            met.append(beyond_memory(32, Path(name)))
    return 0 if all(met) else MISSED


if __name__ == "__main__":
    sys.exit(main())
