"""What an output may replace, and who can read what a run writes."""

import json
import os
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from jobs import HEAT

ACL = "system.posix_acl_access"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
# The last word of each is an output, and each has a writer of its own.
WRITERS = [
    "generate spd 3 -o x.npy",
    "generate spd 3 -o x.mtx",
    "generate poisson3d 2 -o x.npz",
    "graph components e.txt -o x.csv",
    "circuit c.qasm --state x.npy",
    "graph components e.txt --trace x.json",
    "graph components e.txt --report x.html",
    "convert e.txt -o x",
]


@pytest.fixture(autouse=True)
def _inputs(outcore):
    outcore.write("e.txt", "0 1\n1 2\n2 5\n5 0\n")
    outcore.write("c.qasm", "OPENQASM 3; qubit q; U(1, 0, 0) q;")
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return os.stat(path).st_mode & 0o7777


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def let_a_user_read(path, attribute=ACL):
    """Sets the list u::rwx, u:me:r, g::-, m::r, o::-, in the kernel's format, and returns it."""
    nobody = 2**32 - 1
    entries = (1, 7, nobody), (2, 4, os.geteuid()), (4, 0, nobody), (16, 4, nobody), (32, 0, nobody)
    packed = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, attribute, packed)
    except OSError:
        pytest.skip("this file system has no access lists")
    return packed


@pytest.mark.parametrize("line", WRITERS)
def test_a_write_protected_output_is_refused_before_the_work(outcore, line):
    *_, name = words = line.split()
    outcore.ok(*words)
    os.chmod(name, 0o555)
    outcore.fails(2, *words, saying=f"{name}: the output exists and is write-protected", writes=0)


@pytest.mark.parametrize("plain", [0, 1])
@pytest.mark.parametrize("line", WRITERS)
def test_an_older_output_keeps_its_owner_group_mode_and_access_list(outcore, line, plain):
    *_, name = words = line.split()
    outcore.ok(*words, plain=plain)
    assert mode(name) == (0o755 if os.path.isdir(name) else 0o644)
    paths = [Path(name), *Path(name).glob("*")]
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    for path in paths:
        os.chown(path, *owner)
        access_list = let_a_user_read(path)
    older = os.stat(name).st_ino
    outcore.ok(*words, plain=plain)
    assert os.stat(name).st_ino != older
    for path in paths:
        assert (path.stat().st_uid, path.stat().st_gid, mode(path)) == (*owner, 0o740)
        assert os.getxattr(path, ACL) == access_list


def test_only_a_new_output_inherits_its_folders_access_list(outcore):
    os.chmod(outcore.write("old.npy", "old"), 0o640)
    let_a_user_read(".", "system.posix_acl_default")
    for name in "old.npy", "new.npy":
        outcore.ok("generate", "spd", 3, "-o", name, plain=1)
        assert (ACL in os.listxattr(name), mode(name)) == (name == "new.npy", 0o640)


@as_root
def test_an_owner_that_cannot_be_kept_is_refused(outcore):
    os.chown(outcore.write("x.npy", "theirs"), 1234, 5678)
    command = outcore.command(["generate", "spd", 3, "-o", "x.npy"])
    done = subprocess.run(
        ["setpriv", "--bounding-set=-chown", *command], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "cannot be given its owner and group (1234:5678)" in done.stderr
    assert Path("x.npy").read_text() == "theirs"


@pytest.mark.parametrize("line", WRITERS)
def test_a_link_to_nothing_is_followed(outcore, line):
    *_, name = words = line.split()
    os.mkdir("far")
    os.symlink("far/link", name)
    os.symlink("end", "far/link")
    outcore.ok(*words)
    assert os.path.islink(name)
    assert os.path.islink("far/link")
    assert os.path.getsize("far/end") > 0


def test_a_link_that_leads_nowhere_is_refused(outcore):
    os.symlink("missing/x.npy", "x.npy")
    os.symlink("loop.npy", "loop.npy")
    outcore.fails(2, "generate", "spd", 3, "-o", "x.npy", saying="directory does not exist")
    outcore.fails(2, "generate", "spd", 3, "-o", "loop.npy", saying="symbolic links")


@pytest.mark.parametrize(
    ("arrays", "end_of_json"),
    [
        ("data", None),
        ("indptr indices data", None),
        ("indptr indices data", "\n"),
        ("indptr indices data ids", ""),
    ],
)
def test_convert_never_replaces_a_folder_that_a_user_made(outcore, arrays, end_of_json):
    os.mkdir("data")
    for name in arrays.split():
        np.save(f"data/{name}.npy", np.arange(3))
    if end_of_json is not None:
        text = json.dumps({"outcore_csr": 1, "shape": [2, 2]})
        outcore.write("data/format.json", text + end_of_json)
    before = contents("data")
    outcore.fails(2, "convert", "e.txt", "-o", "data", saying="outcore did not write this folder")
    assert contents("data") == before


def test_convert_replaces_an_empty_folder_its_own_and_that_of_the_first_release(outcore):
    words = "convert", "e.txt", "-o", "g"
    os.mkdir("g")
    outcore.ok(*words)
    expected = contents("g")
    outcore.ok(*words)
    shutil.rmtree("g")
    os.mkdir("g")
    for name in "indptr", "indices", "data", "ids":
        np.save(f"g/{name}.npy", np.arange(3))
    outcore.write("g/format.json", '{"outcore_csr": 1, "shape": [12, 12]}\n')
    outcore.ok(*words)
    assert contents("g") == expected
    os.chmod("g/data.npy", 0o444)
    outcore.fails(2, *words, saying="g/data.npy: the output exists and is write-protected")


def test_checkpoints_and_hidden_outputs_are_private(outcore):
    a = outcore.save("a.npy", np.random.default_rng(0).random((64, 64)))
    words = "matmul", a, a, "--tile", 16, "-o", "c.npy", "--threads", 1
    kept = "--checkpoint", "runs/ck/", "--checkpoint-every", 1e-9
    outcore.run(*words, *kept, kill=10, after="runs/ck/outcore.manifest", plain=1)
    assert mode("runs/ck") == 0o700
    assert {mode(path) for path in Path("runs/ck").iterdir()} == {0o600}
    assert [mode(path) for path in Path().glob(".outcore-*")] == [0o600]


def test_the_cache_of_kernels_is_private(outcore, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(outcore.folder))
    outcore.ok("stencil", HEAT, "--set", "n=8", "--steps", 1)
    assert mode("outcore/kernels") == 0o700
    assert {mode(path) for path in Path("outcore/kernels").iterdir()} == {0o600}
