"""The code in the manual runs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray

import outcore


def code_of(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    return re.findall(r"```python\n(.*?)```", text, re.S)


def names_after_running(page):
    names = {}
    for code in code_of(page):
        exec(code, names)
    return names


def test_the_pages_code_runs_from_top_to_bottom():
    names = names_after_running("python.md")
    np.testing.assert_allclose(names["square"], names["a"] @ names["a"])


def test_the_page_on_tasks_multiplies_its_matrix():
    names = names_after_running("python-tasks.md")
    assert abs(names["gram"].to_numpy() - names["a"].T @ names["a"]).max() < 1e-9


def test_the_page_on_numpy_runs():
    with outcore.config(memory=None):
        names = names_after_running("numpy.md")
    u = np.asarray(names["u"])
    np.testing.assert_allclose(
        names["np"].load("anomaly.zarr"), (u - u.mean(0)) / u.std(0), atol=1e-11
    )
    np.testing.assert_allclose(names["slopes"], np.gradient(u, axis=0))


def test_the_page_on_factor_files_solves_its_system():
    names = names_after_running("factors.md")
    np.testing.assert_allclose(names["a"] @ names["x"], names["b"])


def test_the_tutorial_solves_its_system():
    names = names_after_running("tutorial.md")
    np.testing.assert_allclose(names["x"], np.linalg.solve(names["a"], names["b"]), atol=1e-8)


def test_the_page_on_qiskit_runs():
    names = names_after_running("qiskit.md")
    np.testing.assert_allclose(names["result"].values[:, 0], names["energies"])
    assert names["slopes"].shape == (20, 48)
    assert 20 < names["counts"]["01"] < 80


def test_the_page_on_scans_finds_its_disc(capsys):
    volume = names_after_running("reconstruct.md")["volume"]
    assert capsys.readouterr().out == "(1, 64, 64) 30.5\n"
    np.testing.assert_allclose(volume[0, 28:36, 38:46], 1, atol=0.02)


def test_the_page_on_xarray_and_scikit_learn_runs():
    dice, time = np.random.default_rng(0), pd.date_range("2001-01-01", periods=24, freq="MS")
    t2m, x = xarray.DataArray(dice.random(24), {"time": time}, name="t2m"), dice.random((50, 4))
    t2m.to_netcdf("era5.nc")
    np.save("x.npy", x)
    np.save("y.npy", x.sum(1))
    # The page sets defaults for its whole process.
    program = "\n".join(code_of("xarray.md"))
    environment = {**os.environ, "SCIPY_ARRAY_API": "1"}
    score = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert 0.99 < float(score) < 1 and np.load("components.npy").shape == (50, 3)
    found = xarray.load_dataset("anomaly.zarr").anomaly
    np.testing.assert_allclose(found[:12], (t2m.values[:12] - t2m.values[12:]) / 2)
