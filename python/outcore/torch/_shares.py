"""How the budget is divided."""

from __future__ import annotations

from typing import NamedTuple

from .._arrays import MIB

ENGINE_BYTES = 16 * MIB  # The engine's threads and buffers, and a small plan.
LIBRARY_BYTES = 40 * MIB  # PyTorch's kernels as they are first run, and its BLAS's buffers.
BYTES_PER_THREAD = 4 * MIB  # What that BLAS keeps for each of its threads.
BYTES_PER_TASK = 1536  # Its recipe, its record, its tensors and its node in autograd's graph.
MOST_RETAINED_BYTES = 64 * MIB  # Freed memory that glibc keeps at the top of a thread's heap.
GPU_LIBRARY_BYTES = 512 * MIB  # What PyTorch's CUDA libraries take on the device,
GPU_HOST_BYTES = 1024 * MIB  # and on the host.


class Shares(NamedTuple):
    budget: int
    libraries: int
    records: int
    """For the operations that wait to be run, and for what is remembered of earlier ones."""
    snapshots: int
    """For copies of the plain tensors that they read."""
    heap: int
    """The most that is set aside for what kernels allocate."""
    piece: int
    """The most bytes in a block of a tensor."""
    task: int
    """The bytes of blocks above which an operation is cut."""
    temporaries: int
    """Likewise, for what its kernel allocates."""

    def outside(self, heap: int) -> int:
        """All that is not the engine's, while kernels allocate up to `heap` bytes."""
        retained = min(heap, self.heap, MOST_RETAINED_BYTES)
        return self.libraries + self.records + self.snapshots + heap + retained

    @property
    def arena(self) -> int:
        """The least that is left for blocks."""
        return self.budget - self.outside(self.heap) - ENGINE_BYTES

    def admits(self, blocks: int, temporaries: int) -> bool:
        """Whether a task fits if it has all of the memory to itself."""
        return blocks + max(temporaries - self.heap, 0) <= self.arena


def divide(budget: int, libraries: int, device_room: int | None = None) -> Shares:
    """With a device, the blocks and the tasks suit the smaller memory."""
    spare = max(budget - libraries - ENGINE_BYTES, 0)
    smaller = min(spare, device_room or spare)
    return Shares(
        budget,
        libraries,
        records=min(max(spare // 12, 4 * MIB), 256 * MIB),
        snapshots=min(spare // 32, 256 * MIB),
        heap=spare // 7,
        piece=smaller // 18,
        task=smaller // 4,
        temporaries=smaller // 9,
    )
