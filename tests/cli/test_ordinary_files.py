"""Every text reader, on files as people and their editors write them, and at its limits."""

import json
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

MARKET = (
    "%%MatrixMarket matrix coordinate real symmetric\n% note\n2 2 3\n1 1 4.5\n2 1 -1\n2 2 3e1\n"
)
# These two declare their names in capitals, which the change of case then leaves alone.
STENCIL = """param RATE = 0.125  # note
table W = [0.5, 2]
grid 6, 7 f64
field U = sin(pi * W{0} / 3)
boundary U value(0.25)
stage {
  U' = U + RATE * laplace(U, 2)
}
"""
GATES = "gate PAIR(T) A, B {\n  cx A, B; // note\n  rx(T / 2) B;\n}\n"
CIRCUIT = "qreg Q[3];\nry(0.75) Q[0];\nPAIR(pi / 3) Q[0], Q[1];\nh Q[2];\n"
LAPTOP = json.loads((ROOT / "machines" / "laptop.json").read_text())
del LAPTOP["name"], LAPTOP["sources"], LAPTOP["cpu"]["model"]  # JSON takes no tab inside quotes.
MACHINE = json.dumps(LAPTOP, indent=1) + "\n"

APSP = "graph apsp {} -o out.npy"
ASK = "circuit circuit.qasm --seed 1"
# Each has its command, in which {} stands for the file, and a clean file.
READERS = {
    "market": ("solve {} eye.npy -o out.npy", MARKET),
    "market-sparse": ("matmul {} eye.npy -o out.npy", MARKET),
    "market-array": (
        "matmul {} eye.npy -o out.npy",
        "%%MatrixMarket matrix array real general\n1 2\n4.5\n-1\n",
    ),
    "edges": (APSP, "# note\n0 1 4.5\n1 2 2\n"),
    "table": (APSP, "weight, target, source\n4.5, 1, 0\n2, 2, 1\n"),
    "names": (APSP, "# note\nash birch 4.5\nbirch cedar 2\n"),
    "networkx": (APSP, "# note\n0 1 {}\n1 2 {}\n"),
    "text-matrix": ("matmul {} eye.npy -o out.npy", "# note\n4.5 -1\n2 3e1\n"),
    "dimacs-gr": (APSP, "c note\np sp 3 2\na 1 2 4.5\na 2 3 2\n"),
    "dimacs-col": (APSP, "c note\np edge 3 2\ne 1 2\ne 2 3\n"),
    "stencil": ("stencil {} --steps 2 --out U=out.npy", STENCIL),
    "qasm": (
        "circuit {} --seed 1 --state out.npy",
        'OPENQASM 2.0;\ninclude "qelib1.inc";\n' + GATES + CIRCUIT,
    ),
    "include": ("circuit including.qasm --seed 1 --state out.npy", GATES),
    "observable": (ASK + " --observable {}", "# note\n4.5 z0 z1\n-2 xii\n"),
    "amplitudes": (ASK + " --amplitudes {}", "# note\n000\n0 1 1\n"),
    "machine": ("solve spd:3000 --machine {}", MACHINE),
    "format.json": ("matmul {} eye.npy -o out.npy", '{\n"outcore_csr": 1,\n"shape": [1, 2]\n}\n'),
}
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "capitals": str.upper,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \t\n"),
    "blanks at the ends": lambda text: "  " + text.replace("\n", " \n  "),
    "no final newline": str.rstrip,
    "accents in comments": lambda text: text.replace("note", "à peu près"),
}
ODD = "Données d'été/größe Matrix №1"


@pytest.fixture
def lay_out(outcore, monkeypatch, tmp_path_factory):
    """Writes a reader's file and what goes with it, and gives the command."""
    # The stencils share one compiled kernel.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "kernels"))
    outcore.save("eye.npy", np.eye(2))
    outcore.write("circuit.qasm", GATES + CIRCUIT)

    def lay_out(reader, text, name="input"):
        path = Path(name, "format.json") if reader == "format.json" else Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        outcore.write(path, text)
        outcore.write("including.qasm", f'include "{name}";\n{CIRCUIT}')
        if reader == "format.json":
            np.save(f"{name}/indptr.npy", [0, 1])
            np.save(f"{name}/indices.npy", [1])
        return [name if word == "{}" else word for word in READERS[reader][0].split()]

    return lay_out


def answer(outcore, words):
    """All that a run gives, for comparing."""
    report = outcore.ok(*words).json
    saved = np.load("out.npy").tolist() if "out.npy" in " ".join(words) else None
    return report.get("result") or report["time"]["predicted_s"], report["warnings"], saved


@pytest.mark.parametrize("reader", READERS)
def test_each_form_gives_the_clean_files_result(outcore, lay_out, reader):
    text = READERS[reader][1]
    clean = answer(outcore, lay_out(reader, text))
    for name, form in FORMS.items():
        assert answer(outcore, lay_out(reader, form(text))) == clean, name
    for name in "tabs", "capitals", "crlf", "no final newline", "byte-order mark":
        text = FORMS[name](text)
    assert answer(outcore, lay_out(reader, text, ODD)) == clean


@pytest.mark.parametrize(
    ("reader", "changes"),
    [
        ("table", {"weight, target, source": "Length (km), To Node, From Node"}),
        ("edges", {"# note": "Départ\tArrivée à\tDistance (km)", " 1 ": "\t1\t", " 2 ": "\t2\t"}),
        ("stencil", {"RATE": "de\u0301bit", "W": "θ"}),
        ("qasm", {"PAIR": "paré", "Q[": "état["}),
        ("observable", {"-": "\u2212"}),
    ],
)
def test_names_may_have_accents_and_columns_spaces(outcore, lay_out, reader, changes):
    text = READERS[reader][1]
    clean = answer(outcore, lay_out(reader, text))
    for old, new in changes.items():
        text = text.replace(old, new)
    assert answer(outcore, lay_out(reader, text)) == clean


def test_a_field_keeps_its_accents_in_options_results_and_files(outcore, lay_out):
    words = lay_out("stencil", STENCIL.replace("U", "densité"))
    assert list(outcore.ok(*words[:-1], "densité=é.vti").result["fields"]) == ["densité"]
    assert 'Name="densité"'.encode() in Path("é.vti").read_bytes()


def test_every_file_and_folder_may_have_spaces_and_accents(outcore, lay_out):
    words = lay_out("market", MARKET, ODD)[:3]
    flags = {"-o": ".npy", "--report": ".html", "--trace": ".json", "--checkpoint": " à garder"}
    options = [word for flag, end in flags.items() for word in (flag, ODD + end)]
    outcore.ok(*words, *options, "--scratch", Path(ODD).parent)
    np.testing.assert_allclose(np.load(ODD + ".npy") @ [[4.5, -1], [-1, 30]], np.eye(2), atol=1e-15)
    assert Path(ODD).name in Path(ODD + ".html").read_text("utf-8")
    assert json.loads(Path(ODD + ".json").read_text("utf-8"))
    outcore.fails(2, "solve", ODD + "é", saying=ODD + "é: cannot open")


@pytest.mark.parametrize(
    ("reader", "old", "new"),
    [
        ("market", "4.5", "4,5"),
        ("market", "1 1 4.5", "1,1,4,5"),
        ("market-sparse", "1 1 4.5", "1;1;4,5"),
        ("market-array", "4.5", "4,5"),
        ("edges", "4.5", "4,5"),
        ("table", "4.5", "4,5"),
        ("dimacs-gr", "4.5", "4,5"),
        ("stencil", "0.125", "0,125"),
        ("stencil", "0.25", "0,25"),
        ("stencil", "/ 3", "/ 3,5"),
        ("stencil", "RATE * ", "0,5 * "),
        ("stencil", "RATE * ", "min(U, 0,5) * "),
        ("stencil", "RATE * ", "MAX(-0,5 * U,U) * "),
        ("stencil", "stage", "record R = U at (1, 2,5)\nstage"),
        ("qasm", "0.75", "0,75"),
        ("qasm", "0.75", "sqrt(0,75)"),
        ("include", "T / 2", "T * 0,5"),
        ("observable", "4.5", "4,5"),
        ("machine", '"version": 1', '"version": 1,0'),
        ("format.json", ": 1", ": 1,0"),
        ("stencil", "0.5", "0,5"),
        ("edges", "0 1 4.5\n1 2 2\n", "0,1,4,5\n1,2,2,25\n"),
        ("table", "2, 2, 1", "2, 2, 1\n" * 99_999 + "2,5, 2, 1"),
        ("text-matrix", "4.5", "4,5"),
    ],
    ids=lambda value: value[:16],
)
def test_a_decimal_comma_is_named(outcore, lay_out, reader, old, new):
    words = lay_out(reader, READERS[reader][1].replace(old, new))
    assert "comma" in outcore.fails(2, *words, saying="decimal").json["error"]


@pytest.mark.parametrize(
    ("reader", "text"),
    [
        ("edges", "from,to,cost,year\n0,1,4,2020\n"),
        ("edges", "0,1,4.5,2020\n1,2,2,2020-01-31\n2,3,1, 7\n"),
        ("stencil", STENCIL.replace("RATE * ", "min(0,5) * max(U[1,0],U[0,1],2, 1,0.5) * ")),
    ],
    ids=["header", "cells", "stencil"],
)
def test_commas_that_cannot_be_decimal_pass(outcore, lay_out, reader, text):
    assert outcore.ok(*lay_out(reader, text)).json["warnings"] == []


LONG = "1" * 70_000
WIDE = "source,target" + ",x" * 70 + ",weight\n0,1" + ",2" * 71


@pytest.mark.parametrize(
    ("reader", "text", "saying"),
    [
        ("market", "\n" * 101 + MARKET, "no line at its start begins with %%MatrixMarket"),
        ("market", MARKET.replace("2 2 3\n", f"2 2 {10**18}\n"), "bytes can hold"),
        ("market-sparse", MARKET + LONG, "longer than the limit of 65536 bytes"),
        ("edges", "0 1\n" + LONG, "longer than the limit of 65536 bytes"),
        ("edges", "A title\n" * 21 + "0 1\n", "is not an edge"),
        ("table", WIDE, "only the first 64 columns are read"),
        ("dimacs-gr", f"p sp {2**31} 0\n", "from 0 to 2147483647"),
        ("stencil", "param " + "é" * 33, "a name has at most 64 bytes"),
        ("qasm", "qubit " + "a" * 1025, "a name has at most 1024 bytes"),
        ("qasm", f"bit c; if (c == {LONG}) x $0;", "at most 20000 digits"),
        ("qasm", "inv @ " * 65 + "x $0;", "at most 64 of inv and pow"),
        ("observable", "1" + " z0" * 2**17, "a line has at most 131072 words"),
        ("machine", "[" + "{}," * 80_000, "not valid JSON"),
        ("machine", json.dumps(dict.fromkeys(range(20_000), 0)), "more than 64 keys"),
        ("format.json", "[" * 60_000, "nested more than 8 deep"),
        ("format.json", LONG, "longer than the limit of 64 KiB"),
    ],
    ids=lambda value: value[:16],
)
def test_what_is_past_a_limit_is_refused_quickly(outcore, lay_out, reader, text, saying):
    words = lay_out(reader, text)
    start = time.monotonic()
    outcore.fails(2, *words, saying=saying)
    assert time.monotonic() - start < 5


@pytest.mark.parametrize("reader", ["qasm", "observable", "amplitudes"])
def test_a_circuits_file_past_its_size_is_refused_unread(outcore, lay_out, reader):
    words = lay_out(reader, "")
    with open("input", "wb") as file:
        file.truncate(257 << 20)
    assert outcore.fails(2, *words, saying="the limit is 256 MiB").peak < 100 << 20
