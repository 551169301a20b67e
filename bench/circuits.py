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
    MIB,
    ROOT,
    Run,
    describe,
    install_peers,
    measure,
    median_seconds,
    outcore,
    verdict,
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
    print(f"{path.stem}, in memory")
    trials = []
    for peer in "qsim", "Aer":
        row = [(time_peer(peer, path, size, first), peer, size) for size in FUSION_SIZES]
        print(f"  {peer:<8}", ", ".join(f"{each:.2f} s at fusion {size}" for each, _, size in row))
        trials += row
    _, peer, fusion = min(trials)
    ours: list[Run] = []
    theirs: list[Run] = []
    for _ in range(repeats):
        ours.append(run_ours(path, folder))
        theirs.append(Run(time_peer(peer, path, fusion, first), 0, 0, None))
    print(f"  in turns: {peer} {describe(theirs, 2)}, outcore {describe(ours, 2)}")
    speedup = median_seconds(theirs) / median_seconds(ours)
    print(f"  {speedup:.2f} times the faster peer (target {target}): {verdict(speedup >= target)}")
    return speedup >= target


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
    peak = max(run.peak_bytes for run in bounded) / MIB
    moved = max(run.disk_bytes for run in bounded) / (8 << result["qubits"])
    few = result["passes"] <= most_passes and moved <= 2 * result["passes"] and peak <= 1024
    print(
        f"{path.stem}\n"
        f"  no budget  {describe(unbounded)}\n"
        f"  1G         {describe(bounded)}, peak {peak:.0f} MiB\n"
        f"  {result['passes']} passes (target {most_passes}), {moved:.2f} states moved: "
        f"{verdict(few)}\n"
        f"  the disk alone {on_disk:.1f} s, at {disk['read_gb_per_s']} and "
        f"{disk['write_gb_per_s']} GB/s\n"
        f"  {ratio:.2f} of the larger (target 1.25): {verdict(ratio <= 1.25)}"
    )
    return few and ratio <= 1.25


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
    print(
        f"an adder on {qubits} qubits, {result['gates']} gates, at 4G\n"
        f"  {run.seconds:.0f} s, peak {run.peak_bytes / MIB:.0f} MiB, {result['passes']} passes, "
        f"{run.report['memory']['scratch_bytes'] / 2**30:.1f} GiB of scratch, "
        f"{run.disk_bytes / 2**30:.0f} GiB moved\n"
        f"  the sum has probability {result['top'].get(total, 0):.9f}: {verdict(right)}"
    )
    return bool(right)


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
        if options.only == "large":  # It needs 32 GiB of disk.
            met.append(beyond_memory(32, Path(name)))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
