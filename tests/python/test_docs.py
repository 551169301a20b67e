"""The code in the manual runs."""

import re
from pathlib import Path


def test_the_pages_code_runs_from_top_to_bottom():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(code, names)
    assert abs(names["gram"].to_numpy() - names["a"].T @ names["a"]).max() < 1e-9
