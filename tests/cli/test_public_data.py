"""Real files against reference values. OUTCORE_DATA names a folder with `matrices/` and
`formats/`, each with its `expected.json`."""

import gzip
import json
import os
from pathlib import Path

import numpy as np
import pytest

DATA = os.environ.get("OUTCORE_DATA")


def references(folder):
    if not DATA:
        return [pytest.param(None, None, marks=pytest.mark.skip(reason="OUTCORE_DATA is not set"))]
    root = Path(DATA).resolve() / folder
    files = json.loads((root / "expected.json").read_text())["files"]
    return [pytest.param(root / name, expected, id=name) for name, expected in files.items()]


@pytest.mark.parametrize(("path", "expected"), references("matrices"))
def test_suitesparse_matrices_at_a_fifth_of_their_dense_size(outcore, path, expected):
    budget = max(8 * expected["n"] ** 2 // 5, outcore.least("solve", path))
    if expected["kind"] == "singular":
        assert "singular" in outcore.run("solve", path, "--memory", budget).stderr
        return
    result = outcore.ok("solve", path, "--memory", budget).result
    assert result["method"] == ("cholesky" if expected["kind"] == "spd" else "lu")
    assert result["det_sign"] == expected["det_sign"]
    assert result["log_abs_det"] == pytest.approx(expected["log_abs_det"], rel=1e-6)
    assert result["backward_error"] < 1e-13
    assert 0.5 < result["rcond"] * expected["cond1_est"] < 3


@pytest.mark.parametrize(("path", "expected"), references("formats"))
def test_matrix_market_variants(outcore, path, expected):
    dense = np.array(expected["dense_rows"]) + 1j * np.array(expected.get("dense_rows_imag", 0))
    for name in (path, outcore.write("a.mtx.gz", gzip.compress(path.read_bytes()))):
        np.testing.assert_array_equal(outcore.read_back(name, expected["shape"][1]), dense)
