"""Stencils, circuits and CG, in device memory and with four times as much data as it holds.

The roofline is the longer of two times. One is for sweeping the data through device memory once for
each step, pair of qubits or iteration; work that fuses several can beat it. The other is for the
bytes that crossed the link to the host, in its busier direction.
"""

from collections.abc import Callable
from typing import Any

from harness import Figure, Run

from . import jobs
from .session import GIB, ON_GPU, Session
from .table import Table


def add_row(table: Table, case: str, job: jobs.Job, run: Run, gpu: Any) -> None:
    traffic, times = run.report["traffic"], run.report["time"]
    sweeping = job.swept_bytes / gpu["memory_gb_per_s"] / 1e9
    uploading = traffic["to_device_bytes"] / gpu["upload_gb_per_s"] / 1e9
    crossing = max(uploading, traffic["from_device_bytes"] / gpu["download_gb_per_s"] / 1e9)
    seconds = times.get("compute_s", run.seconds)  # A sparse job's time is without its reading.
    table.add_timed(
        case,
        f"{seconds:.1f} s, predicted {times['predicted_s']:.1f} s",
        f"device memory: {sweeping:.1f} s; the link: {crossing:.1f} s",
        Figure(max(sweeping, crossing) / seconds, "of the roofline's speed"),
    )


def check(session: Session, table: Table) -> None:
    gpu, allowance = session.measure_gpu(), session.device_allowance()
    data = session.data_bytes(8 * GIB)
    makers: dict[str, Callable[[], jobs.Job]] = {
        "a stencil": lambda: jobs.stencil(session, data, session.size(1024, 4)),
        "a circuit": lambda: jobs.circuit(session, data, session.size(100, 2)),
        "CG": lambda: jobs.conjugate_gradients(session, data // 2, session.size(200, 4)),
    }
    for family, make in makers.items():
        with table.case(family):
            job = make()
            whole = session.outcore(*job.words, *ON_GPU)
            add_row(table, f"{job.name}, {job.data_bytes / GIB:.2f} GiB", job, whole, gpu)
            # A quarter of a rehearsal's data may not hold one task.
            cap = max(allowance + job.data_bytes // 4, session.least_device_memory(*job.words))
            streamed = session.outcore(*job.words, *ON_GPU, "--device-memory", cap)
            job.require_agreement(whole, streamed)
            add_row(table, "the same, a quarter of it on the device", job, streamed, gpu)
