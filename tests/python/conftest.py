"""Tests of the Python package, wherever it is imported from."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

# The peak is reset once all is set up, so it shows what the call adds.
WEIGH = """
import json, re
import numpy as np, outcore
{setup}
def status(key):
    return int(re.search(key + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
{call}
print(json.dumps(status("VmHWM") - before))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Also checks that nothing is left on scratch."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    yield
    assert not list((tmp_path / "scratch").iterdir())


@pytest.fixture
def added_mib():
    def weigh(setup, call):
        program = WEIGH.format(setup=textwrap.dedent(setup), call=textwrap.dedent(call))
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) / 2**20

    return weigh
