"""Small inputs with known right outcomes, from the folder that OUTCORE_CASES names.

Each case is a folder with its inputs and a `case.json`. That has the `args` to run, and outcomes of
which any one will do: a `result`, an `output` or `exact_output` in `x.npy`, or a pattern for the
message of a run that is `refused` or has `failed`.
"""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

FOLDER = os.environ.get("OUTCORE_CASES")
CASES = sorted(Path(FOLDER).glob("*/case.json")) if FOLDER else []


@pytest.mark.parametrize("path", CASES, ids=[path.parent.name for path in CASES])
def test_a_case_has_a_right_outcome(outcore, path):
    case = json.loads(path.read_text())
    for file in path.parent.iterdir():
        shutil.copyfile(file, file.name)
    words = case["args"]
    outcome = outcore.run(*words, *["-o", "x.npy"] * (words[0] == "matmul" and "-o" not in words))
    if outcome.status != 0:
        pattern = case.get({1: "failed", 2: "refused"}.get(outcome.status))
        assert pattern and re.search(pattern, outcome.json["error"]), outcome.stderr
        assert not Path("x.npy").exists()
    elif "exact_output" in case:
        assert np.load("x.npy").tolist() == case["exact_output"]
    elif "output" in case:
        expected = np.nan_to_num(np.array(case["output"], float), nan=np.inf)
        np.testing.assert_allclose(np.load("x.npy").squeeze(), expected, atol=1e-6)
    else:
        for key, value in case["result"].items():
            assert outcome.result[key] == pytest.approx(value, abs=1e-6)
