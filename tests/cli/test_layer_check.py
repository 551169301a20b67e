import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / ".ci/check_layers.py"


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("src/run/a.h", "plan/steps.h", True),
        ("src/plan/a.h", "run/executor.h", False),
        ("src/plan/a.h", "../run/executor.h", False),
        ("src/backends/cpu/a.h", "backends/disk/file.h", False),
        ("src/workloads/dense/a.h", "outcore/graph.h", True),
        ("src/workloads/dense/a.h", "workloads/sparse/kernels.h", False),
        ("include/outcore/a.h", "machine/machine.h", False),
    ],
)
def test_the_layer_check_tells_allowed_includes_from_others(tmp_path, source, header, allowed):
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f'#include "{header}"\n')
    assert (subprocess.run([sys.executable, CHECK, tmp_path]).returncode == 0) == allowed
