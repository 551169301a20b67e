"""Defaults, progress, and the spelling of messages."""

import io
import re
import sys
import time

import numpy as np
import pytest
import scipy.sparse as sp

import outcore


def budget_in_mib(**options):
    outcore.solve(np.eye(2), summary=(summary := {}), **options)
    return summary["memory"]["budget_bytes"] >> 20


def test_a_keyword_comes_before_the_configuration_and_that_before_the_environment(monkeypatch):
    monkeypatch.setenv("OUTCORE_MEMORY", "70M")
    assert budget_in_mib() == 70
    with outcore.config(memory="80M"):
        assert (budget_in_mib(), budget_in_mib(memory="90M")) == (80, 90)
        outcore.config(memory="1M")
        with pytest.raises(outcore.BudgetError):
            outcore.Runtime().zeros(1, 1).to_numpy()
    assert budget_in_mib() == 70


def test_a_wrong_default_is_refused_at_once():
    with pytest.raises(outcore.InputError, match="memory: .*lots"):
        outcore.config(memory="lots")
    with pytest.raises(TypeError, match="'tol'"):
        outcore.config(tol=1)
    assert budget_in_mib() > 0


class Terminal(io.StringIO):
    def isatty(self):
        return True


Notebook = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})


@pytest.mark.parametrize(
    ("stream", "options", "is_shown"),
    [
        (Terminal, {}, True),
        (Notebook, {}, True),
        (io.StringIO, {}, False),
        (Terminal, {"quiet": True}, False),
    ],
)
def test_a_long_call_shows_progress_where_somebody_watches(monkeypatch, stream, options, is_shown):
    monkeypatch.setattr(sys, "stderr", stream())
    runtime = outcore.Runtime(**options)
    a, graph = runtime.zeros(1, 1), outcore.Graph(runtime)
    for _ in range(26):
        graph.task(lambda view: time.sleep(0.05), outcore.update(a[0]), flops=1e9)
    graph.run()
    shown = sys.stderr.getvalue()
    assert bool(re.search(r"\r.*\[#+ *\] +\d+%.*\r +\r$", shown, re.S)) == bool(shown) == is_shown


def test_a_short_call_shows_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    outcore.solve(sp.eye(3), method="cg")
    assert sys.stderr.getvalue() == ""


SLOW = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (50, 50))
NEEDY = "grid 3 f64\ninput c\nfield u = 0\nstage { u' = c }"


@pytest.mark.parametrize(
    ("call", "saying"),
    [
        (lambda: outcore.solve(-np.eye(2), method="cholesky"), 'try method="lu"$'),
        (
            lambda: outcore.solve(SLOW, method="cg", max_iterations=1),
            "max_iterations=.*keep_unconverged=True keeps",
        ),
        (lambda: outcore.solve(SLOW, method="cg", tol=-1), "^tol=-1 is not"),
        (lambda: outcore.solve(SLOW, restart=0), "^restart=0 is not a whole number from 1"),
        (lambda: outcore.solve(SLOW, method="qr"), '^method: "qr" is not one of'),
        (lambda: outcore.stencil(NEEDY, 1), 'give inputs={"c": FILE.npy}'),
    ],
)
def test_a_message_names_keywords(call, saying):
    with pytest.raises(outcore.Error, match=saying) as caught:
        call()
    assert "--" not in str(caught.value)


def test_so_does_a_warning():
    with pytest.warns(RuntimeWarning, match='^tol= has no effect on a direct method; method="cg"'):
        outcore.solve(np.eye(2), tol=1e-3)


def test_the_callers_own_text_is_left_as_it_is():
    np.save(name := "run --method lu --tile 3.npy", -np.eye(2))
    with pytest.raises(outcore.Error, match=f'^{name}: .*try method="lu"$'):
        outcore.solve(name, method="cholesky")
    with pytest.raises(outcore.InputError, match="u' = u --tile 3"):
        outcore.stencil("grid 3 f64\nfield u = 0\nstage { u' = u --tile 3 }", 1)
