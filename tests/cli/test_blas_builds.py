"""Each build of OpenBLAS that a system may pick gives the same bits."""

import os
from pathlib import Path

import matrices
import numpy as np
import pytest


@pytest.mark.parametrize("build", ["openmp", "serial"])
def test_threads_do_not_change_the_bits(outcore, monkeypatch, build):
    root = Path(os.environ.get("OUTCORE_BLAS_ROOT", "/"))
    folders = list(root.glob(f"usr/lib/*/openblas-{build}"))
    if not folders:
        pytest.skip(f"libopenblas0-{build} is not installed")
    words = "solve", outcore.save("a.npy", matrices.random((1500, 1500))), "--tile", 500, "-o"
    outcore.ok(*words, "expected.npy")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folders[0]))
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    # OpenMP then names each thread of every team that it starts.
    monkeypatch.setenv("OMP_DISPLAY_AFFINITY", "true")
    outcome = outcore.ok(*words, "x.npy", "--threads", 4)
    assert "affinity" not in outcome.stderr
    np.testing.assert_array_equal(np.load("x.npy"), np.load("expected.npy"))
