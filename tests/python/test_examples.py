"""The examples, at several times their budgets, beside plain NumPy and SciPy."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg
import scipy.ndimage
import xarray

EXAMPLES = f"import sys; sys.path.append({str(Path(__file__).parents[2] / 'examples')!r})\n"
DICE = np.random.default_rng(0)


def added_by(added_mib, imports, call, mebibytes):
    setup = f"{EXAMPLES}{imports}; outcore.config(memory='{mebibytes}M')"
    return added_mib(setup, call) / mebibytes


def test_the_deconvolution(added_mib):
    waves = (
        np.cos(np.pi / 20 * np.arange(200))[:, None, None]
        * np.sin(np.pi / 9 * np.arange(180))[:, None]
    )
    sharp = (waves + np.cos(np.pi / 8 * np.arange(512))).astype("f4")  # 70 MiB.
    np.save("blurred.npy", scipy.ndimage.gaussian_filter(sharp, 2, mode="wrap"))
    call = "deconvolve('blurred.npy', 'sharp.npy', 2)"
    assert added_by(added_mib, "from deconvolve import deconvolve", call, 40) <= 1
    assert (
        abs(np.load("sharp.npy") - sharp).max()
        < 2e-3
        < 0.2
        < abs(np.load("blurred.npy") - sharp).max()
    )


def test_the_search_for_a_code(added_mib):
    code = DICE.choice([-1, 1], 1024).astype("f4")
    period = np.roll(code, 333) * np.exp(-2j * np.pi * np.arange(1024) / 1024)
    signal = 0.02 * period * np.exp(2j * np.pi * DICE.random((8000, 1)))
    noise = DICE.standard_normal(2 * signal.size, "f4").view("c8")  # 62 MiB.
    np.save("recording.npy", noise + signal.ravel().astype("c8"))
    np.save("code.npy", code)
    call = "np.save('found.npy', find_code('recording.npy', 'code.npy'))"
    assert added_by(added_mib, "from find_code import find_code", call, 40) <= 1
    assert np.load("found.npy").tolist() == [333, -1]


def test_the_non_negative_factors(added_mib):
    v = DICE.random((8000, 4)) @ DICE.random((4, 1500))  # 92 MiB.
    np.save("v.npy", v)
    call = "[np.savez(f'{n}.npz', *outcore.compute(*factorise('v.npy', 4, n))) for n in (0, 4)]"
    assert added_by(added_mib, "from nmf import factorise", call, 40) <= 1
    f, s, g = np.load("0.npz").values()
    for _ in range(4):
        f *= v @ g @ s.T / (f @ s @ g.T @ g @ s.T)
        s *= f.T @ v @ g / (f.T @ f @ s @ g.T @ g)
        g *= v.T @ f @ s / (g @ s.T @ f.T @ f @ s)
    for ours, theirs in zip(np.load("4.npz").values(), (f, s, g), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def test_the_join(added_mib):
    left, right = DICE.integers(3_000_000, size=3_000_000), DICE.permutation(2_000_000)
    np.save("left.npy", left)
    np.save("right.npy", right)
    call = "join('left.npy', 'right.npy', 'pairs.npy')"
    assert added_by(added_mib, "from join import join", call, 40) <= 1
    i, j = np.load("pairs.npy").T
    assert np.array_equal(left[i], right[j])
    assert np.array_equal(np.sort(i), np.flatnonzero(left < len(right)))


def test_the_gaussian_process(added_mib):
    x, queries = DICE.random((4500, 2)), DICE.random((600, 2))  # A kernel matrix of 154 MiB.
    y = np.sin(6 * x[:, 0]) * x[:, 1] + 0.1 * DICE.standard_normal(len(x))
    np.savez("data.npz", x, y, queries)
    setup = (
        EXAMPLES + "from gaussian_process import predict; data = list(np.load('data.npz').values())"
    )
    assert added_mib(setup, "np.save('out.npy', predict(*data, '48M'))") <= 48

    def kernel(a, b):
        return np.exp(((a * a).sum(1)[:, None] - 2 * a @ b.T + (b * b).sum(1)) / -0.18)

    cross = kernel(x, queries)
    weights = scipy.linalg.solve(kernel(x, x) + 0.01 * np.eye(len(x)), cross, assume_a="pos")
    expected = np.column_stack([y @ weights, 1 - (cross * weights).sum(0)])
    np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-8)


def test_the_climatology(added_mib):
    time, lat = pd.date_range("1981-01-01", periods=240, freq="MS"), np.linspace(-80, 80, 200)
    patterns = DICE.standard_normal((3, 200 * 500), "f4")
    field = DICE.standard_normal((240, 3), "f4") * np.float32([9, 5, 2]) @ patterns  # 92 MiB.
    field += np.float32(280 + 10 * np.cos(time.month.values))[:, None]
    field[:, :700] = np.nan
    cube = xarray.DataArray(field.reshape(240, 200, 500), dims=("time", "lat", "lon"), name="sst")
    cube.assign_coords(time=time, lat=lat).to_netcdf("sst.nc")
    imports = "from climatology import *; import netCDF4, zarr; xarray.DataArray([1]).chunk()"
    assert added_by(added_mib, imports, "analyse('sst.nc', 'sst', 'out.zarr')", 95) <= 1

    found, years = xarray.load_dataset("out.zarr"), field.reshape(20, 12, -1)
    climatology = years.mean(0, float)
    anomaly = (years - climatology).reshape(240, -1)
    np.testing.assert_allclose(found.climatology.values.reshape(12, -1), climatology, atol=1e-4)
    np.testing.assert_allclose(found.anomaly.values.reshape(240, -1), anomaly, atol=1e-4)
    weighted = np.nan_to_num(anomaly) * np.repeat(np.sqrt(np.cos(np.deg2rad(lat))), 500)
    variances, amplitudes = np.linalg.eigh(weighted @ weighted.T)
    eofs = amplitudes[:, :-4:-1].T @ weighted / np.sqrt(variances[:-4:-1, None])
    np.testing.assert_allclose(abs(found.eof.values.reshape(3, -1) @ eofs.T), np.eye(3), atol=1e-4)
    np.testing.assert_allclose((found.amplitude**2).sum("time"), variances[:-4:-1], rtol=1e-4)
