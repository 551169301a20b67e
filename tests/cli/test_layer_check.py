import json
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
        ("src/workloads/routes/a.h", "workloads/sparse/sparse.h", True),
        ("src/workloads/multifrontal/a.h", "workloads/dense/kernels.h", True),
        ("src/workloads/dense/a.h", "workloads/multifrontal/outline.h", False),
        ("src/workloads/common/a.h", "workloads/sparse/sparse.h", False),
        ("include/outcore/a.h", "machine/machine.h", False),
    ],
)
def test_the_layer_check_tells_allowed_includes_from_others(tmp_path, source, header, allowed):
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f'#include "{header}"\n')
    assert (subprocess.run([sys.executable, CHECK, tmp_path]).returncode == 0) == allowed


@pytest.mark.parametrize(("home", "allowed"), [("graph", True), ("runtime", False)])
def test_the_layer_check_finds_a_link_that_no_include_shows(tmp_path, home, allowed):
    commands = []
    for folder, text in ("plan", "void f(); void g() { f(); }"), (home, "void f() {}"):
        source = tmp_path / "src" / folder / "a.cpp"
        source.parent.mkdir(parents=True)
        source.write_text(text)
        command = f"c++ -o {folder}.o -c {source}"
        subprocess.run(command.split(), cwd=tmp_path, check=True)
        commands.append({"directory": str(tmp_path), "command": command, "file": str(source)})
    (tmp_path / "compile_commands.json").write_text(json.dumps(commands))
    done = subprocess.run([sys.executable, CHECK, tmp_path, tmp_path])
    assert (done.returncode == 0) == allowed
