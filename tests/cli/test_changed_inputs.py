"""An input that changes while a run reads it never gives a blend of old and new."""

import contextlib
import gzip
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import matrices
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from jobs import HEAT

pytestmark = pytest.mark.usefixtures("cache_of_kernels")
PRODUCT = "matmul", "a.npy", "a.npy", "--tile", 100, "-o", "out/c.npy"


@contextlib.contextmanager
def paused(outcore, words, **moment):
    """The body runs while the program stands still. Then the list gets its status and its JSON."""
    Path("out").mkdir(exist_ok=True)
    environment = outcore.environment(signal=int(signal.SIGSTOP), **moment)
    command, ended = outcore.command([*words, "--json"]), []
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        try:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            yield ended
        finally:
            process.send_signal(signal.SIGCONT)
        report = json.loads(process.stdout.read())
    ended += [process.returncode, report]


def overwrite(name):
    with open(name, "r+b") as file:
        file.seek(-2, os.SEEK_END)
        file.write(b"7")


def overwrite_and_set_the_time_back(name):
    before = os.stat(name)
    overwrite(name)
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace(name):
    np.save("new.npy", np.zeros((300, 300)))
    os.replace("new.npy", name)


def assert_noticed(ended, name):
    status, report = ended
    assert status == 1
    assert report["error"].startswith(f"{name}: it was changed during the run")
    assert not os.listdir("out")


@pytest.fixture
def a(outcore):
    return np.load(outcore.save("a.npy", matrices.random((300, 300))))


@pytest.mark.parametrize("write", [1, 5])
@pytest.mark.parametrize(
    "change", [overwrite, overwrite_and_set_the_time_back, lambda name: os.truncate(name, 1000)]
)
def test_each_way_of_rewriting_is_noticed(outcore, a, change, write):
    with paused(outcore, PRODUCT, kill=write) as ended:
        change("a.npy")
    assert_noticed(ended, "a.npy")


@pytest.mark.parametrize(
    "change",
    [
        replace,
        os.remove,
        lambda name: os.rename(name, "moved.npy"),
        lambda name: os.link(name, "backup.npy"),
        lambda name: os.chmod(name, 0o400),
    ],
)
def test_what_leaves_the_contents_alone_does_no_harm(outcore, a, change):
    with paused(outcore, PRODUCT, kill=1) as ended:
        change("a.npy")
    assert ended[0] == 0
    np.testing.assert_allclose(np.load("out/c.npy"), a @ a, atol=1e-11)


def test_a_checkpoint_never_holds_a_blend(outcore, a):
    words = *PRODUCT, "--checkpoint", "ck", "--checkpoint-every", 1e-9
    with paused(outcore, words, kill=1) as ended:
        np.save("a.npy", -2 * a)
    assert_noticed(ended, "a.npy")
    np.save("a.npy", a)
    outcore.ok(*words)
    np.testing.assert_allclose(np.load("out/c.npy"), a @ a, atol=1e-11)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.npy", "solve a.npy -o out/x.npy"),
        ("a.mtx", "solve a.mtx -o out/x.npy"),
        ("a.mtx.gz", "matmul a.mtx.gz a.npy -o out/c.npy"),
        ("a.npz", "solve a.npz --method cg -o out/x.npy"),
        ("csr/data.npy", "matmul csr a.npy -o out/c.npy"),
        ("e.txt", "graph components e.txt"),
        ("e.txt", "graph apsp e.txt -o out/d.npy"),
        ("e.txt", "convert e.txt -o out/g"),
        ("u.npy", f"stencil {HEAT} --set n=8 --steps 1 --in u=u.npy --out u=out/u.npy"),
        ("c.qasm", "circuit c.qasm"),
    ],
)
def test_each_reader_notices(outcore, name, line):
    sparse = scipy.sparse.csr_matrix(np.load(outcore.save("a.npy", 2 * np.eye(9))))
    scipy.sparse.save_npz("a.npz", sparse)
    scipy.io.mmwrite("a.mtx", sparse)
    outcore.write("a.mtx.gz", gzip.compress(Path("a.mtx").read_bytes()))
    os.mkdir("csr")
    for member in "data", "indices", "indptr":
        np.save(f"csr/{member}.npy", getattr(sparse, member))
    outcore.write("e.txt", "0 1\n1 2\n2 5\n5 0\n")
    outcore.save("u.npy", np.ones((8, 8, 8), np.float32))
    outcore.write("c.qasm", "OPENQASM 3; qubit q; U(1, 0, 0) q;")
    with paused(outcore, line.split(), on_read=name) as ended:
        overwrite(name)
    assert_noticed(ended, name)


def test_a_program_may_be_edited_once_it_has_been_read(outcore):
    program = shutil.copy(HEAT, "heat.stencil")
    words = "stencil", program, "--set", "n=8", "--steps", 1, "--out", "u=out/u.npy"
    outcore.ok(*words[:-2])  # It compiles, so that the first write below is the output's.
    with paused(outcore, words, kill=1) as ended:
        overwrite(program)
    assert ended[0] == 0
