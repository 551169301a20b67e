"""What people and scripts read."""

import os
import pty
import re
import shlex
import subprocess

import numpy as np
import pytest


def test_the_json_has_every_promised_key(outcore):
    report = outcore.ok("solve", outcore.save("a.npy", np.eye(2))).json
    assert {"command", "version", "warnings", "tasks", "resumed"} <= report.keys()
    promised = {
        "result": "method n backward_error log_abs_det det_sign rcond",
        "memory": "budget_bytes peak_bytes minimum_bytes scratch_bytes",
        "time": "total_s plan_s stall_s predicted_s",
        "traffic": "disk_read_bytes disk_write_bytes to_device_bytes from_device_bytes "
        "network_bytes",
    }
    for group, keys in promised.items():
        assert set(keys.split()) <= report[group].keys()


def help_of(outcore, *words):
    return subprocess.check_output([outcore.program, *words, "--help"], text=True)


def test_each_command_gives_an_example_that_it_accepts(outcore):
    commands = re.findall(r"^  (\w+)  ", help_of(outcore), re.MULTILINE)
    assert {"solve", "graph", "machine"} < set(commands)
    for command in commands:
        examples = re.findall(rf"^  outcore ({command} .*)", help_of(outcore, command), re.M)
        assert examples
        for example in examples:
            failure = outcore.run(*shlex.split(example), "--scratch", "absent").json["error"]
            assert "absent: the scratch" in failure or "cannot open" in failure


def test_a_graph_algorithm_lists_only_its_own_options(outcore):
    own = {
        "bfs": {"--source"},
        "pagerank": {"--source", "--damping"},
        "color": {"--distance"},
        "apsp": {"--zero"},
        "components": set(),
    }
    every = set().union(*own.values())
    assert all(option in help_of(outcore, "graph") for option in every)
    for algorithm, options in own.items():
        text = help_of(outcore, "graph", algorithm)
        assert {option for option in every if option in text} == options
        assert re.findall(r"^  outcore graph (\w+)", text, re.MULTILINE) == [algorithm]


def test_a_name_that_is_not_utf8_still_gives_json(outcore):
    assert "cannot open" in outcore.run("solve", os.fsdecode(b'\xff"{}.npy')).json["error"]


def test_the_summary_is_the_same_in_any_locale(outcore):
    outcore.write("a.mtx", "%%MatrixMarket matrix array real general\n1 1\n-2.5\n")
    for locale in ("C", "de_DE.UTF-8", "not-a-locale"):
        words = outcore.program, "solve", "a.mtx", "--memory", "0.5G"
        done = subprocess.run(words, env={"LC_ALL": locale}, capture_output=True, text=True)
        assert done.stderr == ""
        assert "0.9162907319, sign -" in done.stdout
        assert "of 512 MiB" in done.stdout


@pytest.mark.parametrize("quiet", [[], ["--quiet"]])
def test_a_terminal_gets_a_progress_bar_unless_quiet(outcore, quiet):
    outcore.ok("generate", "general", 4000, "-o", "a.npy")
    ours, theirs = pty.openpty()
    words = outcore.program, "solve", "a.npy", "--threads", "1", "--memory", "40M", *quiet
    process = subprocess.Popen(words, stderr=theirs, stdout=subprocess.DEVNULL)
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError, match="Input/output"):  # A terminal's end of file.
        while True:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert process.wait() == 0
    assert bool(re.search(rb"\[#+ +\] +\d+%  \d+ s left", shown)) == (not quiet)
