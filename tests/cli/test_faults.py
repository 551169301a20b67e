"""Each fault has its exit status and its message, and leaves every file as it was."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from matrices import MIB, random


@pytest.fixture
def job(outcore):
    outcore.save("a.npy", random((1200, 1200)))
    outcore.write("out.npy", "an older result")
    return "matmul", "a.npy", "a.npy", "-o", "out.npy", "--memory", "24M"


@pytest.mark.parametrize("name", ["scratch file in", "out.npy"])
def test_too_little_disk_is_found_before_the_work(outcore, job, name):
    words = job if name == "out.npy" else ("solve", *job[2:])
    # Any write beyond the output's header would fail with another message.
    outcome = outcore.fails(1, *words, saying="not enough disk space", free_bytes=MIB, writes=128)
    assert outcome.json["error"].startswith(name)


@pytest.mark.parametrize("plain", [0, 1])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_disk_that_fills_later_ends_the_run_cleanly(outcore, job, share, plain):
    writes = int(share * outcore.ok(*job, "--dry-run").json["traffic"]["disk_write_bytes"])
    outcore.fails(1, *job, saying="No space left on device", writes=writes, plain=plain)


def test_a_full_disk_that_shows_only_at_the_end_is_found(outcore, job):
    outcore.fails(1, *job, saying="out.npy: cannot write: No space left", fsync=1)


@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_a_read_error_ends_the_run_cleanly(outcore, job, share):
    reads = int(share * outcore.ok(*job, "--dry-run").json["traffic"]["disk_read_bytes"])
    outcore.fails(1, *job, saying="cannot read: Input/output error", reads=reads)


def test_a_file_system_without_direct_io_or_unnamed_files_works(outcore, job):
    outcore.ok(*job, plain=1)
    a = np.load("a.npy")
    np.testing.assert_allclose(np.load("out.npy"), a @ a, atol=1e-10)
    assert set(outcore.snapshot()) == {"a.npy", "out.npy"}


@pytest.mark.parametrize("name", ["big.npy", "big.mtx", "big.mtx.gz"])
def test_a_file_size_limit_is_an_error_not_a_crash(outcore, name):
    words = "prlimit", "--fsize=100000", outcore.program, "generate", "spd", "500", "-o", name
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, outcore.snapshot()) == (1, {})
    assert "File too large" in done.stderr


def test_a_limit_on_address_space_is_an_error_not_a_hang(outcore):
    outcore.ok("generate", "spd", 1500, "-o", "a.npy")
    for threads, status in (("16", 1), ("1", 0)):
        words = outcore.program, "solve", "a.npy", "--threads", threads, "--memory", "200M"
        done = subprocess.run(
            ["prlimit", f"--as={1024 * MIB}", *words],
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert (done.returncode, "ulimit -v" in done.stderr) == (status, status == 1)


@pytest.mark.parametrize(
    ("number", "status", "plain"),
    [
        (signal.SIGINT, 130, 0),
        (signal.SIGINT, 130, 1),
        (signal.SIGTERM, 143, 0),
        (signal.SIGKILL, -9, 0),
    ],
)
def test_a_signal_leaves_nothing_behind(outcore, job, number, status, plain):
    outcore.ok("generate", "general", 4000, "-o", "a.npy")
    before = outcore.snapshot()
    process = subprocess.Popen([outcore.program, *job], env=outcore.environment(plain=plain))
    while int(Path(f"/proc/{process.pid}/io").read_text().split()[3]) < 4 * MIB:  # wchar
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(number)
    assert process.wait(60) == status
    assert outcore.snapshot() == before


def test_an_output_that_is_an_input_is_refused_under_any_name(outcore):
    outcore.save("a.npy", np.eye(3))
    outcore.save("b.npy", np.ones(3))
    os.symlink("a.npy", "soft.npy")
    os.link("b.npy", "hard.npy")
    for output in ("a.npy", "./b.npy", "soft.npy", "hard.npy"):
        for command in ("solve", "matmul"):
            outcore.fails(2, command, "a.npy", "b.npy", "-o", output, saying="one of the inputs")


def test_an_older_output_keeps_its_link_and_its_permissions(outcore):
    os.chmod(outcore.write("real.npy", "old"), 0o600)
    os.symlink("real.npy", "link.npy")
    outcore.ok("generate", "spd", 3, "-o", "link.npy")
    assert os.path.islink("link.npy")
    assert np.load("real.npy").shape == (3, 3)
    assert os.stat("real.npy").st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        ("solve missing.npy", "missing.npy: cannot open: No such file"),
        ("solve folder.npy", "is a directory"),
        ("solve pipe.npy", "not a regular file"),
        ("solve wide.npy", "wide.npy: the matrix must be square, but its shape is 2 x 3"),
        ("solve a.npy wide.npy", "wide.npy: the shapes do not fit: it is 2 x 3, but needs 3 rows"),
        ("matmul a.npy wide.npy -o c.npy", "the shapes do not fit"),
        ("solve a.npy -o missing/x.npy", "directory does not exist"),
        ("solve a.npy -o folder.npy", "not a regular file"),
        ("solve a.npy -o x.txt", "must end in .npy"),
        ("solve a.npy --scratch missing", "missing: the scratch directory does not exist"),
        ("solve a.npy --memory 1,5G", "with a decimal point"),
        ("solve a.npy --threads 0", "--threads"),
        ("solve a.npy --tile -3", "--tile"),
        ("solve a.npy --method qr", "not one of: auto, cholesky, lu"),
        ("solve a.npy --device emulated:0", "emulated:N"),
        ("solve a.npy --frobnicate", "--frobnicate"),
        ("matmul a.npy a.npy", "--output is required"),
        ("generate spd 100000 -o g.npy --tile 1", "too large for tiles of 1 x 1"),
        ("slove a.npy", 'unknown command "slove"'),
    ],
)
def test_bad_usage_is_refused_with_its_cause(outcore, words, saying):
    outcore.save("a.npy", np.eye(3))
    outcore.save("wide.npy", np.ones((2, 3)))
    os.mkdir("folder.npy")
    os.mkfifo("pipe.npy")
    outcore.fails(2, *words.split(), saying=saying)


def test_a_new_output_never_has_another_name(outcore):
    for point in range(1, 12):
        outcore.run("generate", "spd", 10, "-o", "a.npy", kill=point)
        Path("a.npy").unlink(missing_ok=True)
        assert not outcore.snapshot()
