"""What `auto` takes, what a GPU's first use does, and how much of a GPU a job takes.

No GPU takes part. support/cuda_cards_stand_in.cpp lists the variables that describe the stand-in's.
"""

import json
import os
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT
from matrices import MIB, distances, lengths, random
from random_circuit import RandomCircuit, check_unitary
from sparse_cases import dominant, poisson, residual, save

FIRST_GPU = "--device", "cuda:0", "--memory", "4G"
AUTO = "--memory", "4G"
HEAT = "grid {0}, {0} f64\nfield u = i * j\nstage [1:-1, 1:-1] {{ u' = u + 0.2 * laplace(u, 2) }}"


@pytest.fixture(scope="session")
def name_of_machine_file(tmp_path_factory):
    """What the cache calls this computer, with the disk of the tests."""
    folder = tmp_path_factory.mktemp("measured")
    command = BUILD / "outcore", "machine", "--device", "cpu", "--memory", "2G", "--scratch", folder
    subprocess.run(command, env={**os.environ, "XDG_CACHE_HOME": str(folder)}, check=True)
    return next(folder.glob("outcore/*.json")).name


@pytest.fixture
def slow_cpu(stand_in, name_of_machine_file):
    """The cached machine file has no GPU, and cores so slow that a tiny job gains by one."""
    machine = json.loads((ROOT / "machines" / "laptop.json").read_text())
    core = machine["cpu"]["each_core"]
    core["double_gflops"] = dict.fromkeys(core["double_gflops"], 0.01)
    core["memory_gb_per_s"] = 0.01
    (stand_in / name_of_machine_file).write_text(json.dumps({**machine, "gpus": []}))
    return stand_in


@pytest.fixture
def calls(monkeypatch, tmp_path_factory):
    """Returns the lines that the stand-in has logged since the last call."""
    log = tmp_path_factory.mktemp("log") / "calls"
    monkeypatch.setenv("STAND_IN_LOG", str(log))

    def take():
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    return take


def arenas(lines):
    """Their sizes. Each of a GPU's two streams has 64 MiB of workspace."""
    sizes = [int(line.split()[1]) for line in lines if line.startswith("allocated")]
    return [size for size in sizes if size != 64 * MIB]


def product(outcore, n=500):
    return "matmul", outcore.save("a.npy", random((n, n))), "a.npy", "-o", "c.npy"


def multiply(outcore, *options, n=500, ranks=1):
    outcome = outcore.ok(*product(outcore, n), *options, ranks=ranks)
    np.testing.assert_allclose(np.load("c.npy"), np.load("a.npy") @ np.load("a.npy"), atol=1e-11)
    return outcome


def on_gpus(outcome):
    return outcome.json["traffic"]["from_device_bytes"] > 0


def forget_checks(cache):
    for path in cache.glob("gpus/check-*"):
        path.unlink()


def change_speeds(cache, **figures):
    (path,) = cache.glob("gpus/*.json")
    machine = json.loads(path.read_text())
    machine["gpus"][0].update(figures)
    path.write_text(json.dumps(machine))


def refused_and_passed_over(outcore, status, saying):
    outcore.fails(status, *product(outcore), *FIRST_GPU, saying=saying)
    outcome = multiply(outcore, *AUTO)
    (warning,) = outcome.json["warnings"]
    assert warning.startswith("running on the CPU: ")
    assert saying in warning
    assert not on_gpus(outcome)


@pytest.mark.parametrize(
    "family", ["dense", "min-plus", "sparse", "gate", "back-projection", "stencil"]
)
def test_a_gpu_with_wrong_results_is_never_used(outcore, slow_cpu, monkeypatch, calls, family):
    forget_checks(slow_cpu)
    monkeypatch.setenv("STAND_IN_WRONG", family)
    saying = f"GPU 0 (stand-in) failed its check: the {family} kernels"
    outcore.fails(1, *product(outcore), *FIRST_GPU, saying=saying)
    assert arenas(calls())
    monkeypatch.delenv("STAND_IN_WRONG")
    refused_and_passed_over(outcore, 1, saying)
    assert set(calls()) == {"start"}


def test_the_machine_command_checks_a_failed_gpu_again(outcore, slow_cpu, monkeypatch):
    forget_checks(slow_cpu)
    monkeypatch.setenv("STAND_IN_WRONG", "dense")
    assert "failed its check" in multiply(outcore, *AUTO).json["warnings"][0]
    monkeypatch.delenv("STAND_IN_WRONG")
    outcore.fails(1, *product(outcore), *FIRST_GPU, saying="`outcore machine` checks it again")
    (gpu,) = outcore.run("machine", *FIRST_GPU).result["gpus"]
    assert gpu["model"] == "stand-in"
    assert on_gpus(multiply(outcore, *FIRST_GPU))


def test_a_check_that_could_not_run_is_tried_again(outcore, stand_in, monkeypatch):
    forget_checks(stand_in)
    monkeypatch.setenv("FAULT_CUDA", "20")
    saying = "failed its check: the dense kernels did not run"
    outcore.fails(1, *product(outcore, 9), *FIRST_GPU, saying=saying)
    monkeypatch.delenv("FAULT_CUDA")
    assert on_gpus(multiply(outcore, *FIRST_GPU, n=9))


@pytest.mark.parametrize("change", ["card", "driver", "version", "damage"])
def test_a_passed_check_holds_for_one_card_driver_and_version(
    outcore, stand_in, monkeypatch, change
):
    monkeypatch.setenv("STAND_IN_WRONG", "dense")  # A product does not notice, but a check does.
    assert on_gpus(multiply(outcore, *FIRST_GPU, n=9))
    if change in ("card", "driver"):
        monkeypatch.setenv(f"STAND_IN_{'MODEL' if change == 'card' else 'DRIVER'}", "99010")
    for path in stand_in.glob("gpus/check-*"):
        text = path.read_text()
        changed = {"version": text.replace("outcore: ", "outcore: 1"), "damage": text[:-3]}
        path.write_text(changed.get(change, text))
    outcore.fails(1, *product(outcore, 9), *FIRST_GPU, saying="the dense kernels")


@pytest.mark.parametrize(
    ("variable", "value", "saying"),
    [
        ("ARCHITECTURE", 61, "there is no code for GPU 0 (stand-in): it is sm_61"),
        (
            "DRIVER",
            11040,
            "driver is too old: it supports CUDA 11.4, and outcore was built with CUDA 1",
        ),
        ("DRIVER", 0, "libcuda.so.1 was not found"),
    ],
)
@pytest.mark.usefixtures("slow_cpu")
def test_what_rules_a_gpu_out_is_named(outcore, monkeypatch, variable, value, saying):
    monkeypatch.setenv(f"STAND_IN_{variable}", str(value))
    refused_and_passed_over(outcore, 2, saying)


def test_auto_loads_cuda_only_for_a_job_that_gains_by_it(outcore, slow_cpu, calls):
    assert not on_gpus(multiply(outcore, *AUTO, n=50))
    assert not calls()
    assert on_gpus(multiply(outcore, *AUTO, n=300))
    assert calls()
    change_speeds(slow_cpu, start_s=60)
    assert not on_gpus(multiply(outcore, *AUTO, n=300))
    assert not calls()


@pytest.mark.usefixtures("slow_cpu")
def test_work_with_no_gpu_kernels_never_loads_cuda(outcore, calls):
    options = *AUTO, "--checkpoint", "ck"
    outcore.ok("generate", "rmat", 10, "-o", "g.npy", *options)
    outcore.ok("graph", "bfs", "g.npy", *options)
    outcore.ok("convert", "g.npy", "-o", "folder", *options)
    assert not calls()


def test_auto_leaves_a_slower_gpu_alone(outcore, slow_cpu, calls):
    change_speeds(slow_cpu, memory_gb_per_s=0.001)
    words = "stencil", outcore.write("heat.stencil", HEAT.format(500)), "--steps", 20
    outcome = outcore.ok(*words, *AUTO)
    assert outcome.json["time"]["predicted_s"] > 2.1  # More than the GPUs take to start.
    assert not on_gpus(outcome)
    assert not calls()


def test_auto_takes_the_gpus_for_each_kind_of_workload(outcore, slow_cpu):
    change_speeds(slow_cpu, start_s=0.01)
    words = "stencil", outcore.write("heat.stencil", HEAT.format(300)), "--steps", 10
    outcome = outcore.ok(*words, *AUTO)
    assert on_gpus(outcome)
    # The product of the indices is harmonic, so it stays as it is.
    assert outcome.result["fields"]["u"]["sum"] == pytest.approx(sum(range(300)) ** 2)

    weights = lengths(150, np.float64)
    assert on_gpus(
        outcore.ok("graph", "apsp", outcore.save("w.npy", weights), "-o", "d.npy", *AUTO)
    )
    np.testing.assert_array_equal(np.load("d.npy"), distances(weights))

    a, b = dominant(poisson(12), hermitian=True), random((12**3, 1))
    words = "solve", save("a.npz", a), outcore.save("b.npy", b), "-o", "x.npy", "--method", "cg"
    assert on_gpus(outcore.ok(*words, *AUTO))
    assert residual(a, np.load("x.npy"), b) <= 1e-8

    assert on_gpus(check_unitary(outcore, RandomCircuit(1, 15, gates=100), *AUTO))


def test_a_gpu_that_the_machine_file_lacks_is_measured_once(outcore, slow_cpu, calls):
    change_speeds(slow_cpu, model="the card before")
    words = *product(outcore), "--dry-run"
    outcore.ok(*words, *AUTO)
    assert arenas(calls()) == [128 * MIB] * 2
    (path,) = slow_cpu.glob("gpus/*.json")
    gpus = json.loads(path.read_text())["gpus"]
    assert [gpu["model"] for gpu in gpus] == ["stand-in"] * 2
    assert gpus[0]["double_gflops"]["vector"] < 100  # The nominal figure is 4000.

    # The figures that were measured are the ones in use.
    before = outcore.ok(*words, *FIRST_GPU).json["time"]["predicted_s"]
    change_speeds(slow_cpu, start_s=gpus[0]["start_s"] + 100)
    after = outcore.ok(*words, *FIRST_GPU).json["time"]["predicted_s"]
    assert after == pytest.approx(before + 100, abs=0.1)
    assert not arenas(calls())


def test_with_no_cache_only_a_long_job_is_worth_a_check(outcore, stand_in, monkeypatch, calls):
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    monkeypatch.setenv("STAND_IN_WRONG", "dense")
    words = *AUTO, "--dry-run", "--threads", 1
    assert not outcore.ok("solve", "general:7000", *words).json["warnings"]
    assert not calls()
    assert "failed its check" in outcore.ok("solve", "general:20000", *words).json["warnings"][0]


def test_ranks_choose_together(outcore, slow_cpu, monkeypatch):
    assert on_gpus(multiply(outcore, *AUTO, ranks=2))
    assert not on_gpus(multiply(outcore, *AUTO, n=9, ranks=2))
    # Only the second rank's GPU has failed.
    path = next(p for p in slow_cpu.glob("gpus/check-*") if "stand-in, 01" in p.read_text())
    path.write_text(path.read_text().replace("passed", "it was wrong"))
    outcome = multiply(outcore, *AUTO, ranks=2)
    assert not on_gpus(outcome)
    assert "GPU 1 (stand-in) failed its check: it was wrong" in outcome.json["warnings"][0]


def test_a_checkpoint_keeps_its_processors_whatever_the_forecast(outcore, slow_cpu, monkeypatch):
    options = *AUTO, "--tile", 32, "--checkpoint", "ck", "--checkpoint-every", 1e-9
    monkeypatch.setenv("FAULT_CUDA", "3000")
    assert "launch failure" in outcore.run(*product(outcore), *options).json["error"]
    monkeypatch.delenv("FAULT_CUDA")
    change_speeds(slow_cpu, start_s=600)
    outcome = multiply(outcore, *options)
    assert outcome.json["resumed"]
    assert on_gpus(outcome)


@pytest.mark.usefixtures("stand_in")
def test_a_job_takes_only_the_device_memory_that_its_plan_needs(outcore, calls):
    multiply(outcore, *FIRST_GPU, "--tile", 100)
    (arena,) = arenas(calls())
    assert arena <= 3 * 8 * 500**2 + 2 * MIB


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize("tile", [("--tile", 100), ()])
def test_memory_that_another_process_takes_is_planned_around(outcore, monkeypatch, calls, tile):
    """The tile that the job would choose for itself does not fit either."""
    monkeypatch.setenv("STAND_IN_FREE_LATER", str(129 * MIB))
    assert on_gpus(multiply(outcore, *FIRST_GPU, *tile))
    lines = calls()
    assert sum(line.startswith("refused") for line in lines) == 1
    assert max(arenas(lines)) <= MIB


def test_a_gpu_that_has_become_too_full_is_left_by_auto(outcore, slow_cpu, monkeypatch):
    monkeypatch.setenv("STAND_IN_FREE_LATER", str(128 * MIB))
    outcore.fails(3, *product(outcore), *FIRST_GPU, saying="too little free memory")
    assert not on_gpus(multiply(outcore, *AUTO))


@pytest.mark.parametrize(
    ("job", "faster"),
    [
        ("stencil heat.stencil --steps 2000", "cpu"),
        ("solve spd:5000", "cpu"),
        ("solve spd:60000:f32 --method cholesky --tile 3000", "cpu+cuda"),
    ],
)
def test_auto_plans_for_the_faster_of_a_desktops_processors(outcore, job, faster):
    outcore.write("heat.stencil", HEAT.format(8000))
    words = *job.split(), "--machine", ROOT / "machines" / "desktop.json", "--device"
    seconds = {
        device: outcore.ok(*words, device).json["time"]["predicted_s"]
        for device in ("auto", "cpu", "cpu+cuda")
    }
    assert seconds["auto"] == pytest.approx(seconds[faster], rel=0.01)
    assert 1.5 * seconds[faster] < max(seconds.values())


def test_a_stencil_in_double_takes_the_time_of_its_arithmetic_on_a_consumer_gpu(outcore):
    """A five-point update has about seven operations, and this GPU does 105 G of them a second."""
    words = "stencil", outcore.write("heat.stencil", HEAT.format(8000)), "--steps", 2000
    report = outcore.ok(*words, "--machine", ROOT / "machines" / "desktop.json", "--device", "cuda")
    assert 6 < report.json["time"]["predicted_s"] * 105e9 / (8000**2 * 2000) < 12


@pytest.mark.usefixtures("stand_in")
def test_a_stencil_runs_in_the_least_device_budget_that_is_named(outcore):
    """Its first pass reads no block, so it needs less than the others."""
    words = "stencil", outcore.write("heat.stencil", HEAT.format(200)), "--steps", 4, *FIRST_GPU
    refusal = outcore.fails(3, *words, "--device-memory", "1M", saying="device memory")
    least = refusal.json["memory"]["minimum_device_bytes"]
    outcome = outcore.ok(*words, "--device-memory", least)
    assert outcome.result["fields"]["u"]["sum"] == pytest.approx(sum(range(200)) ** 2)


@pytest.mark.parametrize(
    ("job", "machine", "saying"),
    [
        ("spd:500", "laptop", "the CPU, because the machine file has no GPU"),
        ("spd:500 --memory 2G", "desktop", "the CPU, because `auto` needs a budget of 3 GiB"),
        ("spd:500", "desktop", "the CPU, because the job takes less time than the GPUs need"),
        ("spd:30000 --tile 3000", "desktop", "the CPU, because the GPUs are not predicted"),
        ("spd:30000 --tile 3000", "h100", "1 GPU, because that is predicted to be faster"),
    ],
)
def test_the_summary_says_what_auto_chose_and_why(outcore, job, machine, saying):
    words = "solve", *job.split(), "--machine", ROOT / "machines" / f"{machine}.json"
    assert f"auto chose {saying}" in " ".join(output_of(outcore, outcore.program, *words)[0])
    assert "chose" not in output_of(outcore, outcore.program, *words, "--device", "cpu")[0]


def test_auto_says_that_the_device_budget_is_too_small(outcore):
    words = "solve", "spd:30000", "--tile", 3000, "--machine", ROOT / "machines" / "h100.json"
    (warning,) = outcore.ok(*words, "--device-memory", "1M").json["warnings"]
    assert warning.startswith("running on the CPU: a device memory budget of 1 MiB is too small")


def output_of(outcore, *command, **variables):
    environment = {**outcore.environment(), **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout.split(), done.stderr


@pytest.mark.parametrize(
    ("works", "places"),
    [
        ("short-task small-product", "cpu cpu"),
        ("short-task long-task", "cpu gpu"),
        ("gpu-only-task small-product gpu-only-task", "gpu cpu gpu"),
        ("count-gpus", "2-gpus:cpu"),
        ("many-short-tasks", "gpu"),
    ],
)
@pytest.mark.usefixtures("stand_in")
def test_a_cpp_program_starts_its_gpus_when_they_pay(outcore, calls, works, places):
    assert output_of(outcore, BUILD / "auto_device_user", *works.split())[0] == places.split()
    assert bool(calls()) == ("gpu" in places)


@pytest.mark.parametrize("work", ["large-product", "large-lazy-product"])
def test_a_cpp_workload_is_forecast_and_checked(outcore, slow_cpu, work):
    command = BUILD / "auto_device_user", work, "long-task"
    assert output_of(outcore, *command) == (["gpu", "gpu"], "")
    forget_checks(slow_cpu)
    places, warnings = output_of(outcore, *command, STAND_IN_WRONG="min-plus")
    assert places == ["cpu", "cpu"]
    assert "running on the CPU: GPU 0 (stand-in) failed its check: the min-plus" in warnings
