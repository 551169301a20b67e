"""FDK on the GPU, in device memory and with a fifth of the volume there, beside the CPU."""

import array
import math
from pathlib import Path

from harness import Figure

from . import jobs
from .session import GIB, ON_GPU, Session
from .table import Table


def sample_of(volume: Path) -> list[float]:
    """Runs of voxels from all over a `.npy` file."""
    values, size = array.array("f"), volume.stat().st_size
    with volume.open("rb") as file:
        for n in range(1, 200):
            file.seek(size * n // 200 // 4 * 4)
            values.frombytes(file.read(4096))
    return values.tolist()


def check(session: Session, table: Table) -> None:
    session.measure_gpu()
    job = jobs.cone_beam(session, session.data_bytes(GIB))
    volume = session.folder / "volume.npy"
    on_cpu = session.outcore(*job.words, "--device", "cpu")
    expected = sample_of(volume)
    fifth = session.least_device_memory(*job.words) + job.data_bytes // 5
    for case, cap in (job.name, ()), ("a fifth of it on the device", ("--device-memory", fifth)):
        with table.case(case):
            run = session.outcore(*job.words, *ON_GPU, *cap)
            error = math.dist(sample_of(volume), expected) / math.hypot(*expected)
            updates = job.data_bytes // 4 * run.report["result"]["views"]
            table.add(
                case,
                f"{run.seconds:.1f} s, {updates / run.seconds / 1e9:.3g} billion updates a second",
                f"the CPU: {on_cpu.seconds:.1f} s",
                Figure(on_cpu.seconds / run.seconds, "times as fast", style=".1f"),
                Figure(error, "from the CPU's volume", at_most=1e-3, style=".0e"),
            )
