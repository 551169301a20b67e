"""The .deb's files, and the examples as a separate project that finds them."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_separate_project_builds_against_the_package(outcore):
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "packed")
    (package,) = Path("packed").glob("*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert "libopenblas" in depends
    assert "mpi" not in depends
    output_of("dpkg-deb", "--extract", package, "root")
    prefix = Path("root/usr").resolve()
    examples = prefix / "share/outcore/examples"
    output_of("cmake", "-G", "Ninja", "-S", examples, "-B", "own", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", "own", "--target", "power_iteration", "mlp")
    assert str(prefix / "lib/liboutcore.so") in output_of("ldd", "own/mlp")
    assert "largest eigenvalue" in output_of("own/power_iteration", env=outcore.environment())

    # Both find the plug-ins where they were installed.
    two_ranks = outcore.launcher(2)
    assert "losses" in output_of(*two_ranks, "own/mlp", "100M", 2, 64, 1, "cpu")
    outcore.program = prefix / "bin/outcore"
    assert outcore.ok("generate", "spd", 9, "-o", "a.npy", ranks=2).json["plan"]["ranks"] == 2


def noise(stream, width):
    n = np.arange(stream * width**2, (stream + 1) * width**2, dtype=np.uint64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        n = (n ^ n >> np.uint64(shift)) * np.uint64(factor)
    return ((n >> np.uint64(40)) * 2.0**-23 - 1).reshape(width, width)


def losses_in_numpy(layers, width, steps):
    weights = [noise(3 + n, width) * (6 / width) ** 0.5 for n in range(layers)]
    m, v = np.zeros((2, layers, width, width))
    for step in range(1, steps + 1):
        x = [noise(1, width)]
        for w in weights:
            x.append(x[-1] @ w if w is weights[-1] else np.maximum(x[-1] @ w, 0))
        delta = x[-1] - noise(2, width)
        yield (delta**2).mean()
        for n in reversed(range(layers)):
            gradient, delta = x[n].T @ delta, delta @ weights[n].T * (x[n] > 0)
            m[n] += 0.1 * (gradient - m[n])
            v[n] += 0.001 * (gradient**2 - v[n])
            unbiased = m[n] / (1 - 0.9**step) / (np.sqrt(v[n] / (1 - 0.999**step)) + 1e-8)
            weights[n] -= 0.02 / width * unbiased


def train(program, memory, device):
    return json.loads(output_of(BUILD / program, memory, 12, 512, 3, device))


@pytest.fixture(scope="module")
def expected_losses():
    return pytest.approx(list(losses_in_numpy(12, 512, 3)), rel=1e-3)


def test_the_perceptron_learns_as_in_numpy_at_any_budget(outcore, expected_losses):
    small, large = train("mlp", "36M", "cpu"), train("mlp", "1G", "cpu")
    assert small["scratch_bytes"] > 0 == large["scratch_bytes"]
    assert small["losses"] == large["losses"] == expected_losses
    assert small["losses"][-1] < 0.9 * small["losses"][0]
    if (BUILD / "mlp_cuda").exists():
        assert train("mlp_cuda", "1G", "emulated:2")["losses"] == large["losses"]


@pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="needs a GPU")
def test_the_perceptron_on_a_gpu(outcore, expected_losses):
    assert train("mlp_cuda", "8G", "cuda")["losses"] == expected_losses
