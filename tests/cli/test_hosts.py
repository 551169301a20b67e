"""Ranks on separate hosts, which hosts.sh makes of namespaces. They talk over TCP."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import matrices
import numpy as np
import pytest
from conftest import Outcore
from jobs import HEAT, prepare, take_results

SCRIPT = Path(__file__).with_name("hosts.sh")
pytestmark = pytest.mark.usefixtures("cache_of_kernels")


class OnHosts(Outcore):
    def launcher(self, ranks):
        super().launcher(ranks)
        names = (name for name in self.passed if name.startswith(("FAULT_", "LD_")))
        return [SCRIPT, str(ranks), *(word for name in names for word in ("-x", name))]

    def run(self, *words, ranks=2, **faults):
        self.passed = self.environment(**faults)
        return super().run(*words, "--scratch", "local", ranks=ranks, **faults)


@pytest.fixture
def hosts(outcore):
    trial = subprocess.run([SCRIPT, "3"], capture_output=True, text=True)
    if trial.returncode != 0:
        pytest.skip(f"namespaces cannot be made here: {trial.stderr}")
    return OnHosts(outcore.folder)


def product(outcore):
    """Some pages of the result have parts from two ranks."""
    Path("out").mkdir()
    a = outcore.save("a.npy", matrices.random((150, 150)))
    return "matmul", a, a, "--tile", 50, "-o", "out/c.npy"


@pytest.mark.parametrize("name", ["cholesky", "cg"])
def test_hosts_give_the_bits_of_one_process_from_their_own_scratch(outcore, hosts, name):
    words = prepare(outcore, name)
    expected = take_results(outcore.ok(*words))
    outcome = hosts.ok(*words, "--memory", hosts.least(*words, ranks=2))
    assert take_results(outcome) == expected
    assert outcome.json["memory"]["scratch_bytes"] > 0
    assert outcome.json["traffic"]["network_bytes"] > 0


@pytest.mark.parametrize("plain", [0, 1])
def test_hosts_keep_each_others_bytes_on_nfs(outcore, hosts, plain):
    hosts.ok(*product(outcore), "--trace", "out/t.json", ranks=3, nfs=1, plain=plain)
    a = np.load("a.npy")
    np.testing.assert_allclose(np.load("out/c.npy"), a @ a, atol=1e-12)
    assert json.loads(Path("out/t.json").read_text())["traceEvents"]
    assert sorted(os.listdir("out")) == ["c.npy", "t.json"]
    assert os.stat("out/c.npy").st_mode == os.stat("a.npy").st_mode


def test_hosts_keep_each_others_parts_of_a_grid_on_nfs(outcore, hosts):
    Path("out").mkdir()
    words = "stencil", HEAT, "--set", "n=24", "--steps", 2, "--tile", 12, "--depth", 1
    words = *words, "--out", "u=out/u.npy"
    expected = take_results(outcore.ok(*words))
    assert take_results(hosts.ok(*words, ranks=3, nfs=1)) == expected


def test_what_a_kill_leaves_of_a_shared_output_is_private(outcore, hosts):
    assert hosts.run(*product(outcore), rank=0, kill=1).status == 128 + signal.SIGKILL
    assert [path.stat().st_mode & 0o777 for path in Path("out").iterdir()] == [0o600]


def test_each_host_may_have_a_copy_of_an_input_but_no_other_contents(outcore, hosts):
    a = matrices.random((400, 400))
    shutil.copy2(outcore.save("host1/a.npy", a), "host2/a.npy")
    words = "matmul", "local/a.npy", outcore.save("b.npy", np.ones(400)), "-o", "c.npy"
    hosts.ok(*words)
    np.testing.assert_allclose(np.load("c.npy"), a.sum(axis=1), atol=1e-11)
    a[321, 123] += 1
    shutil.copystat("host1/a.npy", outcore.save("host2/a.npy", a))
    hosts.fails(2, *words, saying="local/a.npy on rank 1 has other contents")
    os.remove("host2/a.npy")
    hosts.fails(2, *words, saying="rank 1: local/a.npy: cannot open")


def test_outputs_and_checkpoints_that_only_one_host_sees_are_refused(outcore, hosts):
    words = "generate", "spd", 100, "-o"
    hosts.fails(2, *words, "local/a.npy", saying="all ranks must see its folder")
    hosts.fails(2, *words, "a.npy", "--checkpoint", "local/ck", saying="all ranks must see")
    assert not [path for path in Path("host1").rglob("*") if path.is_file()]
