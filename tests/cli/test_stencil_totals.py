"""Sums and maxima over the grid, and runs that stop by them."""

import math
from pathlib import Path

import numpy as np
import pytest
from test_stencil import stencil

JACOBI = """
param tolerance = 2e-2
grid 19, 23 f64
field u = 0, shown = 0
boundary u value(0)
stage { u' = u + (laplace(u, 2) + 1) / 4 }
stage { shown' = step }
record probe = u at (3:5, 4)
record residual = max(abs(laplace(u, 2) + 1))
stop when residual < tolerance
"""
OUTPUTS = [word for name in ("u", "probe", "residual") for word in ("--out", f"{name}={name}.npy")]


def jacobi(tolerance):
    u, probes, residuals = np.zeros((21, 25)), [], [1.0]

    def defect():
        return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1] + 1

    while residuals[-1] >= tolerance:
        u[1:-1, 1:-1] += defect() / 4
        probes.append(u[4:6, 5].copy())
        residuals.append(np.abs(defect()).max())
    return {"u": u[1:-1, 1:-1], "probe": probes, "residual": residuals[1:]}


def check_stop(outcore, *options):
    """Returns the outputs' bytes."""
    expected = jacobi(2e-2)
    result = stencil(outcore, JACOBI, 10**9, *OUTPUTS, *options).result
    assert (result["stopped"], result["steps"]) == (True, len(expected["residual"]))
    assert result["fields"]["shown"]["max"] == result["steps"] - 1
    for name, values in expected.items():
        np.testing.assert_allclose(np.load(f"{name}.npy"), values, 1e-9)
    return [Path(f"{name}.npy").read_bytes() for name in expected]


def check_exact_sums(outcore, *options):
    dice = np.random.default_rng(0)
    x = dice.normal(size=(5, 30, 70))
    x[1] *= 10 ** dice.uniform(-300, 300, x[1].shape)
    x[2] = np.concatenate([x[1, :15], -x[1, :15]])
    x[2, 7, 7] = x[2, 22, 7] = 1e-305
    x[3] = -np.abs(x[3])
    x[4] = 0
    text = """frames x; grid like x f64; field u = 0
        record total = sum(x); record least = min(x); record most = max(x) over [1:, :-3]"""
    outputs = [
        word for name in ("total", "least", "most") for word in ("--out", f"{name}={name}.npy")
    ]
    stencil(outcore, text, 5, "--in", f"x={outcore.save('x.npy', x)}", *outputs, *options)
    assert list(np.load("total.npy")) == [math.fsum(frame.flat) for frame in x]
    np.testing.assert_array_equal(np.load("least.npy"), x.min((1, 2)))
    np.testing.assert_array_equal(np.load("most.npy"), x[:, 1:, :-3].max((1, 2)))


def check_guard(outcore, *options):
    """The fields overflow later in the same pass."""
    text = "grid 9 f32\nfield u = 1\nstage { u' = 1e5 * u }\nstop when "
    options = "--depth", 16, *options
    assert stencil(outcore, text + "max(u) > 1e12", 99, *options).result["steps"] == 3
    words = "stencil", outcore.write("s.stencil", text + "step > 50"), "--steps", 99, *options
    outcore.fails(1, *words, saying='"u" became NaN or infinite in steps 0 to 15')


@pytest.mark.parametrize("options", [(), ("--tile", 13, "--depth", 2, "--device", "emulated:2")])
def test_sums_are_exact(outcore, options):
    check_exact_sums(outcore, *options)


def test_a_run_stops_at_the_same_step_with_the_same_bits_in_any_passes(outcore):
    expected = check_stop(outcore)
    assert check_stop(outcore, "--tile", 8, "--depth", 7, "--device", "emulated:2") == expected
    assert check_stop(outcore, "--depth", 1, "--checkpoint", "ck") == expected


def test_a_stop_comes_before_a_blow_up(outcore):
    check_guard(outcore)


def test_a_run_that_does_not_stop_warns_and_has_its_snapshots(outcore):
    report = stencil(outcore, JACOBI, 25, *OUTPUTS, "--every", 10).json
    assert (report["result"]["stopped"], report["result"]["steps"]) == (False, 25)
    assert "did not hold in any of the 25 steps" in report["warnings"][0]
    probes = np.load("probe.npy")
    np.testing.assert_allclose(probes, jacobi(0.5)["probe"][:25])
    np.testing.assert_array_equal(np.load("u_000020.npy")[3:5, 4], probes[19])


def test_only_the_snapshots_before_a_stop_count_against_their_limit(outcore):
    steps = stencil(outcore, JACOBI, 10**9, *OUTPUTS, "--every", 100).result["steps"]
    assert len(list(Path().glob("u_*.npy"))) == steps // 100 > 0


def test_a_condition_on_nan_is_an_error(outcore):
    text = "grid 9 f32\nfield u = i\nstop when max(sqrt(u - step)) < 0"
    words = "stencil", outcore.write("s.stencil", text), "--steps", 9
    outcore.fails(1, *words, saying="that stop reads became NaN or infinite in step 1")
