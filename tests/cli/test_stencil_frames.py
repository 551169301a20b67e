"""Inputs and records that have the whole grid for each step. Random programs have them too."""

import shlex

import numpy as np
import pytest
from conftest import ROOT
from matrices import MIB
from test_stencil import field, pixels_of, stencil

GRADIENT = ROOT / "examples" / "stencil" / "gradient"


def test_the_seismic_gradient_agrees_with_finite_differences(outcore):
    dice = np.random.default_rng(0)
    vp, towards = 2000 + 200 * dice.random((2, 110, 150))
    steps = "--steps", 200, "--precision", "double"
    forward = "stencil", GRADIENT / "forward.stencil", *steps, "--set", "nz=110", "--set", "nx=150"

    def gather(model, *options):
        model = outcore.save("vp.npy", model)
        outcore.ok(*forward, "--in", f"vp={model}", "--out", "gather=gather.npy", *options)
        return np.load("gather.npy")

    observed = gather(vp + 100)
    towards -= 2100
    more, less = (np.sum((gather(vp + e * towards) - observed) ** 2) / 2 for e in (1e-4, -1e-4))
    gather(vp, "--out", "curvature=curvature.npy")
    outcore.save("observed.npy", observed)
    names = "vp", "gather", "observed", "curvature"
    inputs = [word for name in names for word in ("--in", f"{name}={name}.npy")]
    outcore.ok("stencil", GRADIENT / "adjoint.stencil", *steps, *inputs, "--out", "gradient=g.npy")
    assert np.sum(np.load("g.npy") * towards) == pytest.approx((more - less) / 2e-4, rel=1e-6)


def test_the_gradients_commands_hold_a_wavefield_of_twice_their_budget(outcore):
    lines = (GRADIENT / "adjoint.stencil").read_text().splitlines()
    for _, _, _, program, *options in (
        shlex.split(line) for line in lines if "#   outcore" in line
    ):
        words = "stencil", GRADIENT / program, *options
        planned = outcore.ok(*words, "--dry-run").json["traffic"]
        traffic = outcore.ok(*words).json["traffic"]
        for way in "disk_read_bytes", "disk_write_bytes":
            assert traffic[way] == pytest.approx(planned[way], abs=20_000)
    assert np.load("curvature.npy", "r").nbytes > 200 * MIB
    assert np.ptp(pixels_of("gradient.png")) > 100


@pytest.mark.parametrize(
    ("direction", "rows", "first", "read"),
    [("", 9, 2, [2, 3, 4]), ("backwards", 9, 2, [6, 5, 4]), ("backwards", 3, 2, [2, 1, 0])],
)
def test_frames_and_series_give_a_run_the_same_rows(outcore, direction, rows, first, read):
    text = f"""frames m {direction}; series s {direction}; grid 2 f64; field u = 0
        stage {{ u' = 10 * u + (i == 0 ? m : s) }}"""
    numbers = np.arange(rows)
    files = outcore.save("m.npy", numbers[:, None]), outcore.save("s.npy", numbers)
    words = "--in", f"m={files[0]}", "--in", f"s={files[1]}", "--first-step", first, "--depth", 2
    assert list(field(outcore, text, 3, *words)) == [np.dot(read, [100, 10, 1])] * 2


@pytest.mark.parametrize("name", ["m.npy", "m.zarr"])
def test_a_record_of_over_a_million_cells_is_played_back(outcore, name):
    grid = "grid 3, 1100, 1000 f32\nfield u = 0\n"
    record = "record m = step + 4 * (j + 1100 * k) at (1, :, 2:)"
    stencil(outcore, grid + record, 3, "--out", f"m={name}", "--tile", 600)
    text = "frames m backwards\ngrid like m f32\nfield u = 0\nstage { u' = m - u }"
    j, k = np.ogrid[:1100, 2:1000]
    found = field(outcore, text, 3, "--in", f"m={name}")
    np.testing.assert_array_equal(found, 1 + 4 * (j + 1100 * k))


def test_a_frame_that_is_not_finite_is_not_saved(outcore):
    text = "grid 200, 100 f32\nfield u = 1\nrecord r = u / (step - 2 + i) at (:, :)"
    words = "stencil", outcore.write("s.stencil", text), "--steps", 1, "--first-step", 2
    outcore.fails(1, *words, "--out", "r=r.npy", saying='"r" became NaN or infinite in step 2')
