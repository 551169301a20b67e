"""The work is done before `run` returns. So Ctrl-C stops it, and no two jobs share the memory."""

import uuid
from typing import Any

from qiskit.primitives import BasePrimitiveJob
from qiskit.providers import JobStatus, JobV1


class Finished:
    _result: Any

    def result(self, timeout: float | None = None) -> Any:
        return self._result

    def status(self) -> Any:
        return JobStatus.DONE

    def done(self) -> bool:
        return True

    def running(self) -> bool:
        return False

    def cancelled(self) -> bool:
        return False

    def in_final_state(self) -> bool:
        return True

    def cancel(self) -> bool:
        return False


class PrimitiveJob(Finished, BasePrimitiveJob):  # type: ignore[misc]
    def __init__(self, result: Any) -> None:
        super().__init__(str(uuid.uuid4()))
        self._result = result


class BackendJob(Finished, JobV1):  # type: ignore[misc]
    _async = False

    def __init__(self, backend: Any, result: Any) -> None:
        super().__init__(backend, result.job_id)
        self._result = result

    def submit(self) -> None:
        raise RuntimeError("the job has run already")
